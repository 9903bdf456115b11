//! Linker flags for the shared library.

use std::env;
use std::process::{Command, Stdio};

const LAYOUT: &str = "packaging/layout.ld";
/// No panic leaves the library, so it need not load libgcc_s to share an unwinder with its host.
const OWN_UNWINDER: &str = "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={LAYOUT}");
    match variable("CARGO_CFG_TARGET_OS").as_str() {
        "linux" => {
            // Our threads may outlive a plugin's dlclose, so the code must stay mapped. The soname has no version here,
            // so that programs run straight from target/release; `make install` links the versioned one.
            link_with("-Wl,-z,nodelete,-soname,libmcp_listen.so");
            if variable("PROFILE") == "release" {
                // These only save time and memory, and not every toolchain takes them.
                let layout = format!("-T{}/{LAYOUT}", variable("CARGO_MANIFEST_DIR"));
                [&layout, OWN_UNWINDER].into_iter().filter(|flag| linker_takes(flag)).for_each(link_with);
            }
        }
        "macos" => link_with("-Wl,-install_name,@rpath/libmcp_listen.dylib"),
        _ => {}
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn link_with(flag: &str) {
    println!("cargo::rustc-link-arg-cdylib={flag}");
}

/// Links an empty library as cargo will link ours.
fn linker_takes(flag: &str) -> bool {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["-", "--crate-type=cdylib", "--target", &variable("TARGET"), &format!("-Clink-arg={flag}")]);
    rustc.args(["--out-dir", &variable("OUT_DIR")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

//! How the shared library is linked. `make install` and every package ship the file that cargo links, so this is the
//! only place that says so.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// No panic leaves the library, so it need not load libgcc_s to share an unwinder with its host.
const OWN_UNWINDER: &str = "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let major = variable("CARGO_PKG_VERSION_MAJOR");
    match variable("CARGO_CFG_TARGET_OS").as_str() {
        "linux" => {
            let soname = format!("libmcp_listen.so.{major}");
            // Our threads may outlive a plugin's dlclose, so the code must stay mapped.
            link_with(&format!("-Wl,-z,nodelete,-soname,{soname}"));
            add_alias("libmcp_listen.so", &soname);
            if variable("PROFILE") == "release" && linker_takes(OWN_UNWINDER) {
                link_with(OWN_UNWINDER);
            }
        }
        "macos" => {
            let install_name = format!("libmcp_listen.{major}.dylib");
            link_with(&format!("-Wl,-install_name,@rpath/{install_name}"));
            add_alias("libmcp_listen.dylib", &install_name);
        }
        _ => {}
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn link_with(flag: &str) {
    println!("cargo::rustc-link-arg-cdylib={flag}");
}

/// A program looks for the library by its versioned name, which cargo does not write. With a link of that name,
/// programs run straight from target/release.
fn add_alias(library: &str, alias: &str) {
    let out_dir = variable("OUT_DIR");
    // OUT_DIR lies under the folder `build`, and the library lies beside that.
    let Some(build) = Path::new(&out_dir).ancestors().find(|folder| folder.ends_with("build")) else { return };
    let alias = build.with_file_name(alias);
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(library, &alias);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(library, &alias);
    if let Err(error) = linked
        && !alias.is_symlink()
    {
        println!("cargo::warning=copy {library} to {} to run programs from there: {error}", alias.display());
    }
}

/// Links an empty library as cargo will link ours, since not every toolchain has gcc's unwinder.
fn linker_takes(flag: &str) -> bool {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["-", "--crate-type=cdylib", "--target", &variable("TARGET"), &format!("-Clink-arg={flag}")]);
    rustc.args(["--out-dir", &variable("OUT_DIR")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

//! Linker flags for the shared library.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Our threads may outlive a plugin's dlclose, so the code must stay mapped. The soname has no version here,
        // so that programs run straight from target/release; `make install` links the versioned one.
        Ok("linux") => "-Wl,-z,nodelete,-soname,libmcp_listen.so",
        Ok("macos") => "-Wl,-install_name,@rpath/libmcp_listen.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib={flag}");
}

//! Compiles the check that is written in C.

fn main() {
    println!("cargo::rerun-if-changed=calls");
    println!("cargo::rerun-if-changed=../include/mcp_listen.h");
    let mut build = cc::Build::new();
    build.files(["calls/calls.c", "calls/mock.c"]).include("../include").std("c11").define("_GNU_SOURCE", None);
    build.warnings_into_errors(true).compile("calls");
}

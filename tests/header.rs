//! The committed header is what cbindgen makes of src/ffi. With WRITE_HEADER set, this test writes it.

use std::path::Path;
use std::{env, fs};

fn generate(root: &Path) -> String {
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/ffi/mod.rs"));
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    // What cbindgen has no setting for: a struct has a tag but is used without it, and `isize` is a descriptor.
    String::from_utf8(header)
        .unwrap()
        .replace("struct mcp_", "mcp_")
        .replace("typedef mcp_", "typedef struct mcp_")
        .replace("ptrdiff_t", "intptr_t")
        .replace("MCP_FOREVER -1", "MCP_FOREVER (-1)")
}

#[test]
fn the_header_is_not_stale() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (header, generated) = (root.join("include/mcp_listen.h"), generate(root));
    if env::var_os("WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read_to_string(&header).unwrap() == generated, "include/mcp_listen.h is stale: run `make header`");
}

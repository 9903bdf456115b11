//! Follow a Model Context Protocol server as it changes, through a C ABI.
//!
//! Imports point one way: `ffi` → `host` → `client` → `transport` → `protocol`. All but `protocol` may use `os`.

// Without HTTP, the parts of the lower layers that only it uses are left for the linker to drop.
#![cfg_attr(not(feature = "http"), allow(dead_code))]

mod client;
#[allow(unsafe_code)]
mod ffi;
mod host;
mod os;
mod panic;
mod pool;
mod protocol;
mod sync;
mod task;
mod transport;

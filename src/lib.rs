//! Follow a Model Context Protocol server as it changes, through a C ABI.

pub mod os;

//! The few calls to libc and Win32: child processes, threads, the wake descriptor, and staying loaded.
//!
//! Nothing here touches a thread-local with a destructor on a host's thread: glibc would then refuse to unload a plugin
//! that links the library statically.
#![allow(unsafe_code)]

mod command;
mod doorbell;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
#[cfg(feature = "http")]
mod proxy_settings;
mod unload;

use std::io;

pub use command::{Command, Exit};
pub use doorbell::Doorbell;
pub use platform::{
    Beacon, Child, INHERITED_ENV, Output, Spawned, Stdin, Thread, defer_cancellation, detach_threads, on_fork_in_child,
    pin_library,
};
#[cfg(feature = "http")]
pub use proxy_settings::ProxySettings;
#[cfg(feature = "tls")]
pub use unload::note_tls_key;
pub use unload::on_unload;

/// Hosts' callbacks run on our threads, so these get what a main thread has on Linux. Only the pages used are resident.
const STACK_BYTES: usize = 8 << 20;

/// Starts `command` with pipes for its three standard streams. Blocks on the file system.
pub fn spawn(command: &Command) -> io::Result<Spawned> {
    platform::spawn(&command.locate()?, command).map_err(|error| {
        if is_exhaustion(&error) {
            return error;
        }
        io::Error::new(error.kind(), format!("the command `{}` could not be started: {error}", command.program))
    })
}

/// Whether the process ran out of descriptors, threads or memory.
pub fn is_exhaustion(error: &io::Error) -> bool {
    error.raw_os_error().is_some_and(|code| platform::EXHAUSTION_CODES.contains(&code))
}

/// Tells our own shared library from a plugin that links us statically, and must stay free to unload.
#[cfg(not(target_os = "linux"))]
fn is_our_shared_library(module: &std::path::Path) -> bool {
    let name = module.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    name.trim_start_matches("lib").starts_with("mcp_listen.")
}

//! The few calls to libc and Win32: child processes, threads, signals, event descriptors and staying loaded.
//!
//! `unix` and `windows` offer the same names, so the layers above need no `cfg`. Nothing here touches a thread-local with
//! a destructor on a host's thread: glibc would then refuse to unload a plugin that links the library statically.
#![allow(unsafe_code)]

mod command;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
#[cfg(feature = "http")]
pub mod private;
#[cfg(feature = "http")]
mod proxy_settings;
mod wakeup;

use std::io;

pub use command::{Command, Exit};
#[cfg(feature = "tls")]
pub use platform::note_tls_key;
pub use platform::{
    CallbackSignals, Child, EventDescriptor, INHERITED_ENV, Output, Spawned, Stdin, Thread, defer_cancellation,
    on_fork_in_child, pin_library,
};
#[cfg(feature = "http")]
pub use proxy_settings::ProxySettings;
pub use wakeup::Wakeup;

/// The host's callbacks run on our threads, so each gets the stack of a main thread on Linux. Only the pages that are
/// used take memory.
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

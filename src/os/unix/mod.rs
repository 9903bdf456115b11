//! The implementation for Linux and macOS. What differs between the two is in `system`.

mod child;
mod event_descriptor;
mod file_actions;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod keys;
mod signals;
mod spawn;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod thread;
mod wait;

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

pub use child::{Child, Output, Spawned, Stdin};
pub use event_descriptor::EventDescriptor;
#[cfg(all(feature = "tls", target_os = "linux", target_env = "gnu"))]
pub use keys::note_tls_key;
pub use signals::CallbackSignals;
pub use spawn::spawn;
pub use system::pin_library;
pub use thread::{Thread, defer_cancellation};

/// What a server gets of the host's environment: the official SDKs' set, the locale, and where to put temporary files.
pub const INHERITED_ENV: &[&str] =
    &["HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];

pub const EXHAUSTION_CODES: &[i32] = &[libc::EMFILE, libc::ENFILE, libc::EAGAIN, libc::ENOMEM, libc::ENOBUFS];

const FIRST_FREE_DESCRIPTOR: c_int = 3;

/// Runs `handler` in the child of every later fork. libc forgets it when the module that holds us is unloaded.
pub fn on_fork_in_child(handler: extern "C" fn()) {
    // SAFETY: the handler is a safe function, and the other two are optional.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Only glibc's keys need to be given back.
#[cfg(all(feature = "tls", not(all(target_os = "linux", target_env = "gnu"))))]
pub fn note_tls_key(_first_use: impl FnOnce()) {}

/// For the calls that return an error number instead of setting errno.
fn check(error_number: c_int) -> io::Result<()> {
    if error_number == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(error_number)) }
}

/// Takes the result of a call that opens a descriptor.
///
/// # Safety
/// `result` is -1, or an open descriptor that has no other owner.
unsafe fn adopt(result: c_int) -> io::Result<OwnedFd> {
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    clear_of_stdio(unsafe { OwnedFd::from_raw_fd(result) })
}

/// Moves a descriptor above 2. A host that has closed 0, 1 or 2 may still print there, or `dup2` over them.
fn clear_of_stdio(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor.as_raw_fd() >= FIRST_FREE_DESCRIPTOR {
        return Ok(descriptor);
    }
    // SAFETY: the original is open, and its duplicate is new.
    unsafe { adopt(libc::fcntl(descriptor.as_raw_fd(), libc::F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR)) }
}

/// The read end and the write end, both close-on-exec.
fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((clear_of_stdio(reader.into())?, clear_of_stdio(writer.into())?))
}

//! Linux and macOS. What differs between them is in `system`.

mod beacon;
mod child;
mod joinable;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod keys;
mod spawn;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod thread;

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

pub use beacon::Beacon;
pub use child::{Child, Output, Spawned, Stdin};
pub use joinable::detach_all as detach_threads;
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

/// A host that has closed 0, 1 or 2 may still print there, or `dup2` over them.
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

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: the set is plain data, and both calls only write to it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Every signal that a program can catch, block or ignore.
fn catchable_signals() -> impl Iterator<Item = c_int> {
    (1..32).chain(system::real_time_signals()).filter(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(signal))
}

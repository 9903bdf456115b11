//! What only macOS has.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, iter, mem, ptr};

use libc::pid_t;

use super::file_actions::FileActions;
use super::{adopt, pipe};
use crate::os::is_our_shared_library;

pub const SPAWN_FLAGS: i16 = libc::POSIX_SPAWN_CLOEXEC_DEFAULT as i16;
// These two are in <sys/spawn.h> and <sys/fcntl.h>, but not in the libc crate.
pub const SPAWN_SETSID: i16 = 0x0400;
const F_SETNOSIGPIPE: c_int = 73;

pub const PTHREAD_CANCEL_DISABLE: c_int = 0;

/// Keeps the shared library mapped for good, since our threads may outlive a plugin's dlclose.
pub fn pin_library() {
    // SAFETY: Dl_info is plain data, and the name in it lives as long as this code does.
    unsafe {
        let mut module: libc::Dl_info = mem::zeroed();
        if libc::dladdr(pin_library as *const c_void, &mut module) != 0
            && is_our_shared_library(Path::new(OsStr::from_bytes(CStr::from_ptr(module.dli_fname).to_bytes())))
        {
            libc::dlopen(
                module.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_LOCAL | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
}

pub fn real_time_signals() -> impl Iterator<Item = c_int> {
    iter::empty()
}

pub fn name_this_thread(name: &CStr) {
    // SAFETY: the string is copied.
    unsafe { libc::pthread_setname_np(name.as_ptr()) };
}

pub fn move_this_thread_to(_directory: &CStr) -> io::Result<()> {
    Err(io::Error::other("a working directory needs macOS 10.15 or later"))
}

pub fn wake_descriptors() -> io::Result<(OwnedFd, Option<OwnedFd>)> {
    let (watched, written) = pipe()?;
    for end in [&watched, &written] {
        // SAFETY: the descriptor is open.
        unsafe { libc::fcntl(end.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    }
    Ok((watched, Some(written)))
}

/// Here SIGPIPE goes to the process, so blocking it on our threads would only hand it to one of the host's.
pub fn tune_pipes(stdin: &OwnedFd, _stdout: &OwnedFd) {
    // SAFETY: the descriptor is open.
    unsafe { libc::fcntl(stdin.as_raw_fd(), F_SETNOSIGPIPE, 1) };
}

/// POSIX_SPAWN_CLOEXEC_DEFAULT, in `SPAWN_FLAGS`, closes them.
pub fn close_other_descriptors(_actions: &mut FileActions) -> io::Result<()> {
    Ok(())
}

/// A kqueue whose one event is the exit. It is never read, so it stays readable.
pub fn exit_notice(pid: pid_t) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new.
    let queue = unsafe { adopt(libc::kqueue()) }?;
    let exit = libc::kevent {
        ident: pid as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: ptr::null_mut(),
    };
    // SAFETY: one change is read, and no event is written.
    if unsafe { libc::kevent(queue.as_raw_fd(), &exit, 1, ptr::null_mut(), 0, ptr::null()) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(queue)
}

pub fn wait_target(pid: pid_t, _queue: Option<&OwnedFd>) -> (libc::idtype_t, libc::id_t) {
    (libc::P_PID, pid as libc::id_t)
}

/// The kernel refuses to signal a group that holds only zombies.
pub fn live_groups(leader: pid_t) -> Vec<pid_t> {
    // SAFETY: signal 0 only checks.
    Vec::from_iter((unsafe { libc::killpg(leader, 0) } == 0).then_some(leader))
}

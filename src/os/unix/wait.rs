//! Asking the kernel whether a process exists, and how a child has ended.

use std::ffi::c_int;
use std::{io, mem};

use libc::pid_t;

use crate::os::Exit;

/// Whether a process has this pid, or for a negative one, a group.
pub fn exists(pid: pid_t) -> bool {
    // SAFETY: signal 0 only checks.
    unsafe { libc::kill(pid, 0) == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH) }
}

/// `waitid`. `None` if `options` has WNOHANG and the child is still running.
pub fn wait((kind, id): (libc::idtype_t, libc::id_t), options: c_int) -> io::Result<Option<Exit>> {
    // SAFETY: siginfo_t is plain data. waitid fills in a child's fields, or leaves them zero if none has exited.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        while libc::waitid(kind, id, &mut info, libc::WEXITED | options) != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(match info.si_code {
            libc::CLD_EXITED => Some(Exit::Status(info.si_status())),
            libc::CLD_KILLED | libc::CLD_DUMPED => Some(Exit::Signal(info.si_status())),
            _ => None,
        })
    }
}

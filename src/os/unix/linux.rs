//! What only Linux has. Everything here works on glibc 2.17, and uses newer calls where it finds them.

use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, OwnedFd};
use std::{fs, io};

use libc::pid_t;

use super::file_actions::FileActions;
use super::wait::{exists, wait};
use super::{FIRST_FREE_DESCRIPTOR, adopt};

/// Without it, glibc before 2.24 would fork.
pub const SPAWN_FLAGS: i16 = libc::POSIX_SPAWN_USEVFORK;
pub const SPAWN_SETSID: i16 = libc::POSIX_SPAWN_SETSID;
pub const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// Four times the default, for bursts and long lines. Not more, as all of a user's pipes share 64 MiB.
const STDOUT_PIPE_BYTES: c_int = 256 << 10;

/// The shared library is linked with `-z nodelete`, which keeps it mapped.
pub fn pin_library() {}

pub fn real_time_signals() -> impl Iterator<Item = c_int> {
    libc::SIGRTMIN()..=libc::SIGRTMAX()
}

pub fn name_this_thread(name: &CStr) {
    // SAFETY: the kernel copies the first 15 bytes of the string.
    unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
}

/// Gives this thread a working directory of its own. The host's stays as it is.
pub fn move_this_thread_to(directory: &CStr) -> io::Result<()> {
    // SAFETY: the kernel only reads the string.
    let has_moved = unsafe { libc::unshare(libc::CLONE_FS) == 0 && libc::chdir(directory.as_ptr()) == 0 };
    if has_moved { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub fn wake_descriptors() -> io::Result<(OwnedFd, Option<OwnedFd>)> {
    // SAFETY: the descriptor is new.
    Ok((unsafe { adopt(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK)) }?, None))
}

/// SIGPIPE needs no care here: it goes to the thread that wrote, and ours block it.
pub fn tune_pipes(_stdin: &OwnedFd, stdout: &OwnedFd) {
    // SAFETY: the descriptor is open. If the kernel refuses, the pipe keeps its size.
    unsafe { libc::fcntl(stdout.as_raw_fd(), libc::F_SETPIPE_SZ, STDOUT_PIPE_BYTES) };
}

pub fn close_other_descriptors(actions: &mut FileActions) -> io::Result<()> {
    // SAFETY: this function takes the lowest descriptor to close.
    if unsafe { actions.add_if_supported(c"posix_spawn_file_actions_addclosefrom_np", FIRST_FREE_DESCRIPTOR) }? {
        return Ok(());
    }
    // Before glibc 2.34, and on musl, each is named. One that has been closed by then is no error.
    numbered_entries("/proc/self/fd")?
        .filter(|&open| open >= FIRST_FREE_DESCRIPTOR)
        .try_for_each(|fd| actions.close(fd))
}

/// A pidfd, provided that `waitid` takes one, which came a kernel release later than the pidfd itself.
pub fn exit_notice(pid: pid_t) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new.
    let pidfd = unsafe { adopt(libc::syscall(libc::SYS_pidfd_open, pid, 0) as c_int) }?;
    match wait(wait_target(pid, Some(&pidfd)), libc::WNOHANG | libc::WNOWAIT) {
        Err(error) if error.raw_os_error() != Some(libc::ECHILD) => Err(error),
        _ => Ok(pidfd),
    }
}

/// Unlike a pid, a pidfd cannot come to name another of the host's children.
pub fn wait_target(pid: pid_t, pidfd: Option<&OwnedFd>) -> (libc::idtype_t, libc::id_t) {
    pidfd.map_or((libc::P_PID, pid as libc::id_t), |pidfd| (libc::P_PIDFD, pidfd.as_raw_fd() as libc::id_t))
}

/// The process groups in `leader`'s session in which a process still runs. It scans /proc, so it may block.
///
/// It looks at the whole session, since `timeout` and shells with job control move their children to other groups.
pub fn live_groups(leader: pid_t) -> Vec<pid_t> {
    let Ok(everyone) = numbered_entries("/proc") else {
        return Vec::from_iter(exists(-leader).then_some(leader));
    };
    let group_if_ours = |pid| {
        // SAFETY: no memory is involved.
        let (group, session) = unsafe { (libc::getpgid(pid), libc::getsid(pid)) };
        (group > 0 && (group == leader || session == leader) && !is_zombie(pid)).then_some(group)
    };
    let mut groups: Vec<_> = everyone.filter_map(group_if_ours).collect();
    groups.sort_unstable();
    groups.dedup();
    groups
}

/// A process whose first thread has ended reads as a zombie too, while its other threads run on.
fn is_zombie(pid: pid_t) -> bool {
    let status = fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}

fn numbered_entries(directory: &str) -> io::Result<impl Iterator<Item = c_int>> {
    Ok(fs::read_dir(directory)?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()))
}

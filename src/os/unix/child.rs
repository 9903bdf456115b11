//! A running server and its descendants, without a SIGCHLD handler.
//!
//! The server leads a session and a process group, both named by its pid. Once it has exited it is left a zombie until
//! the `Child` is dropped, which keeps that number from being given to a stranger.

use std::cell::Cell;
use std::ffi::c_int;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, mem};

use libc::pid_t;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
pub use tokio::net::unix::pipe::{Receiver as Output, Sender as Stdin};

use super::{Thread, pipe, system};
use crate::os::{Exit, is_exhaustion};

/// The status can trail the notice of an exit, for instance while a debugger holds the process.
const STATUS_RETRY: Duration = Duration::from_millis(5);
/// A killed process is gone in a moment, unless it is stuck in the kernel. Then a zombie is better than a stall.
const REAP_PATIENCE: Duration = Duration::from_secs(2);
const REAP_RETRY: Duration = Duration::from_micros(200);

/// A process that has started but is not yet known to a runtime. Dropping it kills and reaps.
pub struct Spawned {
    pub(super) process: Process,
    pub(super) stdin: OwnedFd,
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
}

impl Spawned {
    /// Registers with the current runtime. Gives the child, its stdin, its stdout and its stderr.
    pub fn attach(self) -> io::Result<(Child, Stdin, Output, Output)> {
        // SAFETY: an OwnedFd stays open, and the same, for as long as it is held.
        let register = |notice| unsafe { AsyncFd::register_with_interest(notice, Interest::READABLE) };
        let notice = self.process.exit_notice.clone().map(register).transpose()?;
        Ok((
            Child { notice, process: self.process },
            Stdin::from_owned_fd(self.stdin)?,
            Output::from_owned_fd(self.stdout)?,
            Output::from_owned_fd(self.stderr)?,
        ))
    }
}

/// Dropping it kills the tree and reaps.
pub struct Child {
    notice: Option<AsyncFd<Arc<OwnedFd>>>,
    process: Process,
}

impl Child {
    /// Waits for the process itself, whoever still holds its pipes. Cancel-safe, and may be awaited again.
    pub async fn exited(&self) -> Exit {
        if let Some(notice) = &self.notice {
            // Readiness is never cleared. An error means that the runtime is shutting down.
            let _ = notice.readable().await;
        }
        loop {
            if let Some(exit) = self.process.status(libc::WNOWAIT) {
                return exit;
            }
            tokio::time::sleep(STATUS_RETRY).await;
        }
    }

    /// Asks the whole tree to stop.
    pub fn terminate(&self) {
        self.process.signal_tree(libc::SIGTERM);
    }

    pub fn kill(&self) {
        self.process.signal_tree(libc::SIGKILL);
    }

    /// Zombies do not count.
    pub fn tree_is_alive(&self) -> bool {
        self.process.status(libc::WNOWAIT).is_none() || !self.process.live_groups().is_empty()
    }
}

pub struct Process {
    pid: pid_t,
    /// Readable once the process has exited. None if it had before we could ask.
    exit_notice: Option<Arc<OwnedFd>>,
    /// Gives the notice where the kernel has no descriptor for it.
    waiter: Option<Thread>,
    /// Once reaped, by us or by the host, the pid may name another process.
    reaped: Cell<bool>,
    last_status: Cell<Option<Exit>>,
}

impl Process {
    pub fn watch(pid: pid_t) -> io::Result<Self> {
        let mut process =
            Self { pid, exit_notice: None, waiter: None, reaped: Cell::new(false), last_status: Cell::new(None) };
        match system::exit_notice(pid) {
            Ok(notice) => process.exit_notice = Some(Arc::new(notice)),
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(error) if is_exhaustion(&error) => return Err(error),
            // Linux before 5.4, or a sandbox that forbids pidfds.
            Err(_) => {
                let (notice, held_until_exit) = pipe()?;
                process.waiter = Some(Thread::spawn(c"mcp-child", move || {
                    let _ = wait((libc::P_PID, pid as libc::id_t), libc::WNOWAIT);
                    drop(held_until_exit);
                })?);
                process.exit_notice = Some(Arc::new(notice));
            }
        }
        Ok(process)
    }

    /// None while the process runs. Reaps it unless `options` has WNOWAIT.
    fn status(&self, options: c_int) -> Option<Exit> {
        if !self.reaped.get() {
            let notice = self.exit_notice.as_deref().filter(|_| self.waiter.is_none());
            match wait(system::wait_target(self.pid, notice), options | libc::WNOHANG) {
                Ok(exit) => self.last_status.set(exit),
                Err(_no_such_child) => self.reaped.set(true),
            }
        }
        self.last_status.get().or(self.reaped.get().then_some(Exit::Unknown))
    }

    /// The process groups in which something of the tree still runs.
    fn live_groups(&self) -> Vec<pid_t> {
        self.status(libc::WNOWAIT);
        // A pid is not given out again while a group or a session bears it. If it has been, ours are empty.
        let pid_was_reused = self.reaped.get() && exists(self.pid);
        if pid_was_reused { Vec::new() } else { system::live_groups(self.pid) }
    }

    /// False if no process took the signal.
    fn signal_tree(&self, signal: c_int) -> bool {
        let mut groups = self.live_groups();
        // A list can miss a process that was forked while it was made; the leader's group is ours in any case.
        if !self.reaped.get() && !groups.contains(&self.pid) {
            groups.push(self.pid);
        }
        // SAFETY: no memory is involved.
        groups.into_iter().filter(|&group| unsafe { libc::killpg(group, signal) } == 0).count() > 0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let patience = if self.signal_tree(libc::SIGKILL) { REAP_PATIENCE } else { Duration::ZERO };
        let deadline = Instant::now() + patience;
        while self.status(libc::WNOWAIT).is_none() {
            if Instant::now() >= deadline {
                return;
            }
            std::thread::sleep(REAP_RETRY);
        }
        if let Some(waiter) = self.waiter.take() {
            waiter.join();
            // That was the waiter's pipe, which must not now be taken for a pidfd.
            self.exit_notice = None;
        }
        self.status(0);
    }
}

/// Whether a process has this pid, or for a negative one, a group.
pub fn exists(pid: pid_t) -> bool {
    // SAFETY: signal 0 only checks.
    unsafe { libc::kill(pid, 0) == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH) }
}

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

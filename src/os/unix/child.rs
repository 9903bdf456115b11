//! A running server and its descendants, without a SIGCHLD handler.
//!
//! The server leads a session and a process group, both named by its pid. Once it has exited it is left a zombie until
//! the `Child` is dropped, which keeps that number from being given to a stranger.

use std::ffi::c_int;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use libc::pid_t;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
pub use tokio::net::unix::pipe::{Receiver as Output, Sender as Stdin};

use super::wait::{exists, wait};
use super::{Thread, pipe, system};
use crate::os::{Exit, is_exhaustion};
use crate::sync::lock;

/// The status can trail the notice of an exit, for instance while a debugger holds the process.
const STATUS_RETRY: Duration = Duration::from_millis(5);
/// A killed process is gone in a moment, unless it is stuck in the kernel. Then a zombie is better than a stall.
const REAP_TIMEOUT: Duration = Duration::from_secs(2);
const REAP_RETRY: Duration = Duration::from_micros(200);

/// A process that has started but is not yet known to a runtime. Dropping it kills and reaps.
pub struct Spawned {
    pub(super) process: Process,
    pub(super) stdin: OwnedFd,
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
}

impl Spawned {
    /// Registers with the current runtime, and gives the child with its stdin, stdout and stderr. The child comes back
    /// even if that fails, because dropping it blocks.
    pub fn attach(self) -> (Child, io::Result<(Stdin, Output, Output)>) {
        let Self { process, stdin, stdout, stderr } = self;
        let mut child = Child { notice: None, process };
        let register = || {
            // SAFETY: an OwnedFd stays open, and the same, for as long as it is held.
            let watch = |notice| unsafe { AsyncFd::register_with_interest(notice, Interest::READABLE) };
            child.notice = child.process.exit_notice.clone().map(watch).transpose()?;
            Ok((Stdin::from_owned_fd(stdin)?, Output::from_owned_fd(stdout)?, Output::from_owned_fd(stderr)?))
        };
        let pipes = register();
        (child, pipes)
    }
}

/// Dropping it kills the tree and reaps. That may block, and so may every method but `exited`.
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
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Once the process is reaped, by us or by the host, its pid may name another.
    is_reaped: bool,
    exit: Option<Exit>,
}

impl Process {
    pub fn watch(pid: pid_t) -> io::Result<Self> {
        let mut process = Self { pid, exit_notice: None, waiter: None, state: Mutex::default() };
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
        let mut state = lock(&self.state);
        if !state.is_reaped {
            let notice = self.exit_notice.as_deref().filter(|_| self.waiter.is_none());
            match wait(system::wait_target(self.pid, notice), options | libc::WNOHANG) {
                Ok(exit) => state.exit = exit,
                Err(_no_such_child) => state.is_reaped = true,
            }
        }
        state.exit.or(state.is_reaped.then_some(Exit::Unknown))
    }

    /// The process groups in which something of the tree still runs.
    fn live_groups(&self) -> Vec<pid_t> {
        self.status(libc::WNOWAIT);
        // The kernel does not reuse a pid while a group or a session has that id. So if it has, ours are empty.
        let pid_was_reused = lock(&self.state).is_reaped && exists(self.pid);
        if pid_was_reused { Vec::new() } else { system::live_groups(self.pid) }
    }

    /// False if no process took the signal.
    fn signal_tree(&self, signal: c_int) -> bool {
        let mut groups = self.live_groups();
        // A list can miss a process that was forked while it was made; the leader's group is ours in any case.
        if !lock(&self.state).is_reaped && !groups.contains(&self.pid) {
            groups.push(self.pid);
        }
        // SAFETY: no memory is involved.
        groups.into_iter().filter(|&group| unsafe { libc::killpg(group, signal) } == 0).count() > 0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let timeout = if self.signal_tree(libc::SIGKILL) { REAP_TIMEOUT } else { Duration::ZERO };
        let deadline = Instant::now() + timeout;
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

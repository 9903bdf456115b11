//! Which signals the library's threads block.
//!
//! They block all that they can, so that a signal for the host's process goes to a thread of the host's. But a process
//! inherits the mask of the thread that starts it, so while one of them runs a callback it has an ordinary mask.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::system;
use crate::sync::OnDrop;

/// Raised by the thread's own instructions. If these were blocked, a crash would skip the host's crash handler.
const FAULTS: [c_int; 7] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGSYS, libc::SIGTRAP];

/// The signals that are unblocked while a callback runs.
#[derive(Clone, Copy)]
pub struct CallbackSignals(libc::sigset_t);

impl CallbackSignals {
    /// Those that the calling thread does not block. A host that blocks a signal in order to take it with `sigwait` or
    /// a signalfd would be killed by it if any thread let it through.
    ///
    /// SIGPIPE stays blocked, so that a write to a closed pipe on a thread of ours is only ever an error.
    pub fn of_this_thread() -> Self {
        let mask = change_mask(libc::SIG_BLOCK, &signal_set([]));
        // SAFETY: the set is initialised.
        let is_blocked = |signal| unsafe { libc::sigismember(&mask, signal) } == 1;
        Self(signal_set(blocked_on_our_threads().filter(|&signal| signal != libc::SIGPIPE && !is_blocked(signal))))
    }

    /// Only for a thread of the library's. The signals are blocked again when the result is dropped.
    pub fn unblock(&self) -> impl Sized {
        change_mask(libc::SIG_UNBLOCK, &self.0);
        OnDrop::new(|| _ = change_mask(libc::SIG_BLOCK, &self.0))
    }
}

/// For starting a thread. It inherits its creator's mask, so there is no moment in which it could take a signal.
pub fn with_signals_blocked<T>(create: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_BLOCK, &signal_set(blocked_on_our_threads()));
    let created = create();
    change_mask(libc::SIG_SETMASK, &before);
    created
}

fn blocked_on_our_threads() -> impl Iterator<Item = c_int> {
    catchable_signals().filter(|&signal| !FAULTS.contains(&signal) && !is_used_by_a_collector(signal))
}

/// A garbage collector stops each thread that has run a callback by sending it a signal, and waits for ever if that is
/// blocked. Mono and .NET use real-time signals. Boehm's collector, in Unity, uses SIGPWR and SIGXCPU.
fn is_used_by_a_collector(signal: c_int) -> bool {
    #[cfg(target_os = "linux")]
    if signal == libc::SIGPWR {
        return true;
    }
    signal == libc::SIGXCPU || system::real_time_signals().any(|real_time| real_time == signal)
}

/// Every signal that a program can catch, block or ignore.
pub fn catchable_signals() -> impl Iterator<Item = c_int> {
    (1..32).chain(system::real_time_signals()).filter(|signal| ![libc::SIGKILL, libc::SIGSTOP].contains(signal))
}

pub fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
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

/// Changes this thread's mask, and gives the one that it had.
fn change_mask(how: c_int, signals: &libc::sigset_t) -> libc::sigset_t {
    let mut before = signal_set([]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(how, signals, &mut before) };
    before
}

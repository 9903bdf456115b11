//! Threads that take none of the host's signals. `std::thread::spawn` would leave a thread-local on the caller.

use std::ffi::{CStr, c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, ptr};

use super::joinable::{self, Id};
use super::{catchable_signals, check, signal_set, system};
use crate::os::STACK_BYTES;
use crate::sync::OnDrop;

/// Raised by the thread's own instructions. Blocked, they would kill the host without running its crash handler.
const FAULTS: [c_int; 7] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGSYS, libc::SIGTRAP];

/// Dropping it detaches the thread.
pub struct Thread(Id);

impl Thread {
    pub fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        joinable::start(|| Self::create(Start { name, body: Box::new(body) })).map(Self)
    }

    fn create(start: Start) -> io::Result<Id> {
        let start = Box::into_raw(Box::new(start));
        let mut id = MaybeUninit::uninit();
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised before use. `start` is freed once: by the thread, or else here.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
            let outcome =
                with_signals_blocked(|| libc::pthread_create(id.as_mut_ptr(), attributes.as_ptr(), run, start.cast()));
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            check(outcome).inspect_err(|_| drop(Box::from_raw(start)))?;
            Ok(Id(id.assume_init()))
        }
    }

    /// Waits until the thread is gone, thread-local destructors included. A thread that joins itself is detached.
    ///
    /// Only for a thread whose work is over, since under ThreadSanitizer an exit waits for the join.
    pub fn join(self) {
        joinable::join(self.0);
        mem::forget(self);
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        joinable::detach(self.0);
    }
}

/// Puts off any `pthread_cancel` of this thread until the result is dropped. Unwinding through us would abort the host.
#[inline]
pub fn defer_cancellation() -> impl Sized {
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, earlier: &mut c_int) -> c_int;
    }
    let mut earlier = 0;
    pthread_setcancelstate(system::PTHREAD_CANCEL_DISABLE, &mut earlier);
    OnDrop::new(move || _ = pthread_setcancelstate(earlier, &mut 0))
}

struct Start {
    name: &'static CStr,
    body: Box<dyn FnOnce() + Send>,
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` gave this box up to the thread.
    let start = unsafe { Box::from_raw(start.cast::<Start>()) };
    system::name_this_thread(start.name);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    let _key = super::keys::hold();
    // Unwinding any further would abort the host.
    let _ = catch_unwind(AssertUnwindSafe(start.body));
    ptr::null_mut()
}

/// A garbage collector stops each thread that has run a callback by aiming a signal at it, and waits for ever if that is
/// blocked. Mono and .NET use real-time signals, and Boehm's, in Unity, SIGPWR and SIGXCPU.
fn may_suspend_for_collector(signal: c_int) -> bool {
    #[cfg(target_os = "linux")]
    if signal == libc::SIGPWR {
        return true;
    }
    signal == libc::SIGXCPU || system::real_time_signals().any(|real_time| real_time == signal)
}

/// A new thread inherits its creator's mask, so there is no moment in which it could take a signal.
fn with_signals_blocked<T>(create: impl FnOnce() -> T) -> T {
    let stays_as_it_is = |signal: &c_int| FAULTS.contains(signal) || may_suspend_for_collector(*signal);
    let asynchronous = signal_set(catchable_signals().filter(|signal| !stays_as_it_is(signal)));
    let mut before = signal_set([]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &asynchronous, &mut before) };
    let created = create();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    created
}

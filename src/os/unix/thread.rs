//! The library's own threads, which start with the host's signals blocked.
//!
//! They are made with `pthread_create`, because `std::thread::spawn` would leave a thread-local with a destructor on the
//! calling thread, which is often the host's.

use std::ffi::{CStr, c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, ptr};

use super::signals::with_signals_blocked;
use super::{check, system};
use crate::os::STACK_BYTES;
use crate::sync::OnDrop;

/// Dropping it detaches the thread.
pub struct Thread(libc::pthread_t);

// SAFETY: any thread may join or detach a pthread_t, which is a pointer in some C libraries.
unsafe impl Send for Thread {}
// SAFETY: nothing can be done through a shared reference.
unsafe impl Sync for Thread {}

impl Thread {
    pub fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let start = Box::into_raw(Box::new(Start { name, body: Box::new(body) }));
        let mut id = MaybeUninit::uninit();
        let mut attributes = MaybeUninit::uninit();
        // SAFETY: the attributes are initialised before use. `start` is freed once: by the thread, or else here.
        unsafe {
            libc::pthread_attr_init(attributes.as_mut_ptr());
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), STACK_BYTES);
            let outcome =
                with_signals_blocked(|| libc::pthread_create(id.as_mut_ptr(), attributes.as_ptr(), run, start.cast()));
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            if let Err(error) = check(outcome) {
                drop(Box::from_raw(start));
                return Err(error);
            }
            Ok(Self(id.assume_init()))
        }
    }

    /// Waits until the thread is gone, thread-local destructors included. A thread that joins itself is detached.
    pub fn join(self) {
        // SAFETY: the thread has been neither joined nor detached, since both use up `self`.
        if unsafe { libc::pthread_join(self.0, ptr::null_mut()) } == 0 {
            mem::forget(self);
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: as in `join`.
        unsafe { libc::pthread_detach(self.0) };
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

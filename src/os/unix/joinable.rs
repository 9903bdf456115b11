//! The threads that are yet to be joined or detached.
//!
//! A host may exit at any moment, and ThreadSanitizer fails it if such a thread has ended by then.

use std::ptr;
use std::sync::{Mutex, RwLock};
use std::time::{Duration, Instant};

use libc::pthread_t;

use crate::sync::lock;

/// A join takes no time, unless a destructor of the host's is stuck on that thread.
const JOIN_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub struct Id(pub pthread_t);

// SAFETY: any thread may join or detach a pthread_t, which is a pointer in some C libraries.
unsafe impl Send for Id {}

/// `None` once `detach_all` has run. Whoever takes an id out of it joins or detaches that thread.
static JOINABLE: Mutex<Option<Vec<Id>>> = Mutex::new(Some(Vec::new()));
/// Shared by those who are starting or joining a thread, which is then not in the list.
static HANDLING: RwLock<()> = RwLock::new(());

pub fn start<E>(create: impl FnOnce() -> Result<Id, E>) -> Result<Id, E> {
    let _handling = HANDLING.read();
    let id = create()?;
    match &mut *lock(&JOINABLE) {
        Some(joinable) => joinable.push(id),
        None => release(id),
    }
    Ok(id)
}

pub fn join(id: Id) {
    let _handling = HANDLING.read();
    // SAFETY: the thread has been neither joined nor detached. Only joining itself fails.
    if take(id) && unsafe { libc::pthread_join(id.0, ptr::null_mut()) } != 0 {
        release(id);
    }
}

pub fn detach(id: Id) {
    let _handling = HANDLING.read();
    if take(id) {
        release(id);
    }
}

/// For the exit: under ThreadSanitizer, every thread is detached from now on.
pub fn detach_all() {
    // No other host needs it, and in glibc a detach can touch the freed memory of a thread that is just ending.
    // SAFETY: the name is a C string, and the symbol is not used.
    if unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"__tsan_init".as_ptr()) }.is_null() {
        return;
    }
    let deadline = Instant::now() + JOIN_PATIENCE;
    while Instant::now() < deadline {
        // No lock is waited for, since a signal handler may call `exit` on a thread that holds it.
        if let Ok(mut joinable) = JOINABLE.try_lock() {
            joinable.take().into_iter().flatten().for_each(release);
            if HANDLING.try_write().is_ok() {
                return;
            }
        }
        std::thread::sleep(Duration::from_micros(100));
    }
}

fn take(id: Id) -> bool {
    let mut joinable = lock(&JOINABLE);
    let Some(ids) = &mut *joinable else { return false };
    let taken = ids.iter().position(|other| *other == id).map(|at| ids.swap_remove(at));
    // An empty list holds no memory, which a plugin that is unloaded would leak.
    if ids.is_empty() {
        ids.shrink_to_fit();
    }
    taken.is_some()
}

fn release(id: Id) {
    // SAFETY: the thread has been neither joined nor detached, and is not in the list.
    unsafe { libc::pthread_detach(id.0) };
}

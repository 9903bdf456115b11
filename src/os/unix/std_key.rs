//! Gives back the standard library's thread-specific key when a plugin that links us statically is unloaded.
//!
//! Each loaded copy of the standard library takes one key and never deletes it. glibc has 1024 for the whole process,
//! and the copy that finds none aborts, so an editor would die at about its thousandth reload.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::pthread_key_t;

use crate::sync::OnDrop;

const PTHREAD_KEYS_MAX: pthread_key_t = 1024;

static KEY: OnceLock<Option<pthread_key_t>> = OnceLock::new();
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The first thing that a new thread does. The key is kept until the result is dropped.
pub fn hold() -> impl Sized {
    THREADS.fetch_add(1, SeqCst);
    KEY.get_or_init(find);
    OnDrop::new(|| _ = THREADS.fetch_sub(1, SeqCst))
}

/// The standard library does not tell its key, but sets it to 1 when it first learns of a thread.
fn find() -> Option<pthread_key_t> {
    // SAFETY: glibc answers NULL for a key that is not in use.
    let value = |key| unsafe { libc::pthread_getspecific(key) }.addr();
    let unset: Vec<_> = (0..PTHREAD_KEYS_MAX).filter(|&key| value(key) == 0).collect();
    drop(std::thread::current());
    let mut candidates = unset.into_iter().filter(|&key| value(key) == 1);
    candidates.next().filter(|_| candidates.next().is_none())
}

pub fn give_back() {
    if let Some(&Some(key)) = KEY.get()
        && THREADS.load(SeqCst) == 0
    {
        // SAFETY: the key is this copy's, whose threads have ended and whose code is about to go.
        unsafe { libc::pthread_key_delete(key) };
    }
}

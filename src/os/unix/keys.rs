//! Gives back thread-specific keys when a plugin that links us statically is unloaded.
//!
//! Each loaded copy of the standard library, and of aws-lc, takes one key and never deletes it. glibc has 1024 for the
//! whole process, and the copy that finds none aborts, so an editor would die at about its thousandth reload.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libc::pthread_key_t;

use crate::sync::OnDrop;

const PTHREAD_KEYS_MAX: pthread_key_t = 1024;

static STD_KEY: OnceLock<Option<pthread_key_t>> = OnceLock::new();
static TLS_KEY: OnceLock<Option<pthread_key_t>> = OnceLock::new();
static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The first thing that a new thread does. The keys are kept until the result is dropped.
pub fn hold() -> impl Sized {
    THREADS.fetch_add(1, SeqCst);
    // The standard library sets its key to 1 when it first learns of a thread.
    STD_KEY.get_or_init(|| find(|| drop(std::thread::current()), |value| value == 1));
    OnDrop::new(|| _ = THREADS.fetch_sub(1, SeqCst))
}

/// Runs `first_use` once in the life of this copy, before any other use of the TLS library.
#[cfg(feature = "tls")]
pub fn note_tls_key(first_use: impl FnOnce()) {
    TLS_KEY.get_or_init(|| find(first_use, |value| value != 0));
}

/// Neither library tells which key is its own. It is found as the only one that `first_use` sets on this thread.
fn find(first_use: impl FnOnce(), is_theirs: fn(usize) -> bool) -> Option<pthread_key_t> {
    // SAFETY: glibc answers NULL for a key that is not in use.
    let value = |key| unsafe { libc::pthread_getspecific(key) }.addr();
    let unset: Vec<_> = (0..PTHREAD_KEYS_MAX).filter(|&key| value(key) == 0).collect();
    first_use();
    let mut candidates = unset.into_iter().filter(|&key| is_theirs(value(key)));
    candidates.next().filter(|_| candidates.next().is_none())
}

/// Runs when the module that holds us is unloaded, or the process exits. The low number puts it after a plugin's own
/// destructors, one of which may call `mcp_shutdown`.
#[used]
#[unsafe(link_section = ".fini_array.00099")]
static ON_UNLOAD: extern "C" fn() = give_back;

extern "C" fn give_back() {
    if THREADS.load(SeqCst) == 0 {
        for key in [&STD_KEY, &TLS_KEY].into_iter().filter_map(|key| *key.get()?) {
            // SAFETY: the key is this copy's, whose threads have ended and whose code is about to go.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
}

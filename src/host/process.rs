//! What holds for the whole process: no word on a panic, and no work after a fork.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::os;
use crate::protocol::{Error, Result};

/// I/O threads that have been started and not yet joined.
pub static RUNTIMES: AtomicUsize = AtomicUsize::new(0);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// The first thing that every call does. It takes no lock, since a fork may have left any lock held for ever.
#[inline]
pub fn enter() -> Result<()> {
    static PREPARED: Once = Once::new();
    if IS_FORKED.load(Relaxed) {
        return Err(Error::invalid(
            "the library cannot be used in the child of a fork, which has none of its threads; call mcp_shutdown before forking",
        ));
    }
    PREPARED.call_once(|| {
        // The hook belongs to this library's own copy of the standard library, so a Rust host keeps its own.
        std::panic::set_hook(Box::new(|_| {}));
        os::on_fork_in_child(note_fork);
        os::on_unload(|| {
            if !IS_FORKED.load(Relaxed) && RUNTIMES.load(Relaxed) > 0 {
                os::detach_threads();
            }
        });
        os::pin_library();
    });
    Ok(())
}

extern "C" fn note_fork() {
    IS_FORKED.fetch_or(RUNTIMES.load(Relaxed) > 0, Relaxed);
}

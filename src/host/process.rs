//! What holds for the whole process: the one-time setup, and refusing to work in the child of a fork.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::runtime;
use crate::os;
use crate::panic;
use crate::protocol::{Error, Result};

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// The first thing that every exported function does. It takes no lock, since a fork may have left any lock held.
#[inline]
pub fn enter() -> Result<()> {
    static PREPARED: Once = Once::new();
    if IS_FORKED.load(Relaxed) {
        return Err(Error::invalid(
            "the library cannot be used in the child of a fork, which has none of its threads; call mcp_shutdown before forking",
        ));
    }
    PREPARED.call_once(|| {
        panic::install_hook(runtime::log_to_every_client);
        os::on_fork_in_child(note_fork);
        os::pin_library();
    });
    Ok(())
}

/// A fork does no harm while the library has no threads.
extern "C" fn note_fork() {
    IS_FORKED.fetch_or(runtime::has_threads(), Relaxed);
}

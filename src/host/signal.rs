//! A wait on one of the host's threads, which a close can cut short.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use super::scope::Member;
use super::{Scope, callback};
use crate::protocol::{Error, Result};
use crate::sync::{lock, wait};

#[derive(Default)]
pub struct Signal {
    /// Whether a thread may be asleep. While none is, raising makes no system call.
    has_sleepers: Mutex<bool>,
    raised: Condvar,
}

struct Sleeper {
    signal: Arc<Signal>,
    is_cancelled: AtomicBool,
}

impl Member for Sleeper {
    fn cancel(self: Arc<Self>) {
        self.is_cancelled.store(true, SeqCst);
        self.signal.raise();
    }
}

impl Signal {
    /// Call it after making true what a thread may be waiting for.
    pub fn raise(&self) {
        if std::mem::take(&mut *lock(&self.has_sleepers)) {
            self.raised.notify_all();
        }
    }

    /// Waits until `find` finds something. `None` if `deadline` comes first.
    ///
    /// Closing `scope`, or the owner of the callback that this thread is in, cancels the wait.
    pub fn wait_for<T>(
        self: &Arc<Self>,
        scope: Option<&Arc<Scope>>,
        deadline: Option<Instant>,
        mut find: impl FnMut() -> Option<T>,
    ) -> Result<Option<T>> {
        callback::check_may_wait()?;
        let cancelled = || Error::cancelled("the wait was cancelled by a close");
        let sleeper = Arc::new(Sleeper { signal: Arc::clone(self), is_cancelled: AtomicBool::new(false) });
        let join = |scope: &Arc<Scope>| scope.join(Arc::downgrade(&sleeper)).ok_or_else(cancelled);
        let _memberships = (scope.map(join).transpose()?, callback::current().as_ref().map(join).transpose()?);

        let mut has_sleepers = lock(&self.has_sleepers);
        loop {
            if let Some(found) = find() {
                return Ok(Some(found));
            }
            if sleeper.is_cancelled.load(SeqCst) {
                return Err(cancelled());
            }
            *has_sleepers = true;
            let Some(woken) = wait(&self.raised, has_sleepers, deadline) else { return Ok(None) };
            has_sleepers = woken;
        }
    }
}

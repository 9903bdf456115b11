//! A condition variable for the host's blocking calls, whose waits a close can cancel.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use super::callback;
use super::scope::{Member, Scope};
use crate::protocol::{Error, Result};
use crate::sync::{lock, wait};

#[derive(Default)]
pub struct Notifier {
    /// Whether a thread may be asleep. While none is, notifying makes no system call.
    has_waiters: Mutex<bool>,
    notified: Condvar,
}

struct Waiter {
    notifier: Arc<Notifier>,
    is_cancelled: AtomicBool,
}

impl Member for Waiter {
    fn cancel(self: Arc<Self>) {
        self.is_cancelled.store(true, SeqCst);
        self.notifier.notify();
    }
}

impl Notifier {
    /// Call it after making true what a thread may be waiting for.
    pub fn notify(&self) {
        if std::mem::take(&mut *lock(&self.has_waiters)) {
            self.notified.notify_all();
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
        let waiter = Arc::new(Waiter { notifier: Arc::clone(self), is_cancelled: AtomicBool::new(false) });
        let join = |scope: &Arc<Scope>| scope.join(Arc::downgrade(&waiter)).ok_or_else(cancelled);
        let _memberships = (scope.map(join).transpose()?, callback::current().as_ref().map(join).transpose()?);

        let mut has_waiters = lock(&self.has_waiters);
        loop {
            if let Some(found) = find() {
                return Ok(Some(found));
            }
            if waiter.is_cancelled.load(SeqCst) {
                return Err(cancelled());
            }
            *has_waiters = true;
            let Some(woken) = wait(&self.notified, has_waiters, deadline) else { return Ok(None) };
            has_waiters = woken;
        }
    }
}

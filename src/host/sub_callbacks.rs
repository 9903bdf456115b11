//! A subscription's two callbacks: the one that takes events, and the one that only wakes.

use std::sync::{Arc, Mutex};

use super::dispatch::{Job, Turn};
use super::scope::Membership;
use super::sub::{Delivery, Sub};
use super::{SUBS, Scope, callback};
use crate::protocol::{Error, Result};
use crate::sync::{OnDrop, lock};

/// Says whether to go on.
pub type OnEvent = Arc<dyn Fn(Delivery) -> bool + Send + Sync>;
pub type OnWake = Box<dyn Fn() + Send + Sync>;

/// The callback, from its registration until its last call is over.
#[derive(Default)]
pub struct EventCallback(Mutex<Option<(OnEvent, Membership)>>);

impl EventCallback {
    pub fn is_present(&self) -> bool {
        lock(&self.0).is_some()
    }
}

#[derive(Default)]
pub struct Wake(Mutex<Option<WakeSlot>>);

struct WakeSlot {
    /// The function, and what keeps a close waiting for its calls. `None` once no further call may begin.
    live: Option<Arc<(OnWake, Membership)>>,
    /// The calls of that function that are running.
    running: Arc<Scope>,
}

impl Wake {
    pub fn ring(&self, sub: &Sub) {
        let slot = lock(&self.0);
        let Some(WakeSlot { live: Some(live), running }) = &*slot else { return };
        let (live, call) = (Arc::clone(live), running.hold());
        drop(slot);
        callback::run_wake(&sub.waits, &*live.0);
        drop((call, live));
    }

    pub fn retire(&self) {
        let retired = lock(&self.0).as_mut().and_then(|slot| slot.live.take());
        drop(retired);
    }
}

impl Sub {
    pub fn consume(self: Arc<Self>, on_event: OnEvent) -> Result<()> {
        let in_sub = self.scope.hold().ok_or_else(|| SUBS.closed())?;
        self.dispatcher.prepare()?;
        let mut consumer = lock(&self.consumer.0);
        if consumer.is_some() {
            return Err(Error::invalid("the subscription already has a callback"));
        }
        *consumer = Some((on_event, in_sub));
        drop(consumer);
        if self.queue.due() > 0 {
            Arc::clone(&self.dispatcher).schedule(self);
        }
        Ok(())
    }

    /// Returns once the earlier function is no longer running, unless this thread is inside a wake function.
    pub fn set_wake(&self, on_wake: Option<OnWake>) -> Result<()> {
        let mut slot = lock(&self.wake.0);
        // Taken under the lock, so that a close either refuses it or retires it.
        let in_sub = self.scope.hold();
        let outcome = if in_sub.is_some() { Ok(()) } else { Err(SUBS.closed()) };
        // Kept even for no function, since leaving the scope may run the end of a close, which no lock may be held for.
        let live = in_sub.map(|in_sub| Arc::new((on_wake.unwrap_or_else(|| Box::new(|| {})), in_sub)));
        let earlier = slot.replace(WakeSlot { live, running: Arc::default() });
        drop(slot);

        if let Some(earlier) = earlier {
            earlier.running.close();
            if !callback::is_waking() {
                earlier.running.wait(None);
            }
        }
        if self.queue.due() > 0 {
            self.wake.ring(self);
            callback::run_deferred();
        }
        outcome
    }
}

impl Job for Sub {
    fn turn(&self) -> &Turn {
        &self.turn
    }

    fn due(&self) -> usize {
        if self.consumer.is_present() { self.queue.due() } else { 0 }
    }

    fn run(&self, most: usize) -> usize {
        let Some(on_event) = lock(&self.consumer.0).as_ref().map(|(on_event, _)| Arc::clone(on_event)) else {
            return 0;
        };
        let dismiss = OnDrop::new(|| {
            let consumer = lock(&self.consumer.0).take();
            drop(consumer);
        });
        let mut ran = 0;
        let was_last_call = callback::run(&self.waits, || {
            while ran < most
                && let Some(delivery) = self.take()
            {
                ran += 1;
                let is_ending = matches!(delivery, Delivery::Ended(_));
                if !on_event(delivery) || is_ending {
                    return true;
                }
            }
            false
        });
        if was_last_call {
            drop(dismiss)
        } else {
            dismiss.disarm()
        }
        ran
    }
}

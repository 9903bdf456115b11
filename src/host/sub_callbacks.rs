//! The two callbacks that a subscription can have: the one that takes its events, and the one that only says to look.
//!
//! Each holds a membership of the subscription's scope, which is what makes a close wait for its last call.

use std::sync::{Arc, Mutex};

use super::callback;
use super::job::Budget;
use super::scope::{Membership, Scope};
use crate::client::queue::Event;
use crate::protocol::{Error, Result};
use crate::sync::{OnDrop, lock};

/// What the host gets from a subscription.
pub enum Delivery {
    Event(Event),
    Ended(Arc<Error>),
}

/// Returns whether to go on.
pub type OnEvent = Arc<dyn Fn(Delivery) -> bool + Send + Sync>;
pub type OnWake = Box<dyn Fn() + Send + Sync>;

/// The callback of `mcp_sub_next_cb`, from its registration until its last call is over.
#[derive(Default)]
pub struct EventCallback(Mutex<Option<(OnEvent, Membership)>>);

impl EventCallback {
    pub fn is_set(&self) -> bool {
        lock(&self.0).is_some()
    }

    pub fn set(&self, on_event: OnEvent, in_sub: Membership) -> Result<()> {
        let mut slot = lock(&self.0);
        if slot.is_some() {
            return Err(Error::invalid("the subscription already has a callback"));
        }
        *slot = Some((on_event, in_sub));
        Ok(())
    }

    /// Passes what `next` gives to the callback, within `budget`, and says how many calls that was.
    #[inline]
    pub fn run(&self, waits: &Arc<Scope>, budget: Budget, next: impl Fn() -> Option<Delivery>) -> usize {
        let Some(on_event) = lock(&self.0).as_ref().map(|(on_event, _)| Arc::clone(on_event)) else { return 0 };
        // A guard, so that a panic cannot leave a close waiting for a last call that never comes.
        let unset = OnDrop::new(|| {
            let registration = lock(&self.0).take();
            drop(registration);
        });
        let mut ran = 0;
        let was_last_call = callback::run(waits, || {
            while budget.allows_more(ran)
                && let Some(delivery) = next()
            {
                ran += 1;
                let is_ending = matches!(delivery, Delivery::Ended(_));
                if !on_event(delivery) || is_ending {
                    return true;
                }
            }
            false
        });
        if !was_last_call {
            unset.disarm();
        }
        ran
    }
}

/// The function of `mcp_sub_set_wake`. It is called directly, on whichever thread has news for the subscription.
#[derive(Default)]
pub struct WakeCallback(Mutex<Option<WakeSlot>>);

struct WakeSlot {
    /// `None` once no further call may begin.
    function: Option<Arc<(OnWake, Membership)>>,
    /// The calls of that function that are running.
    running: Arc<Scope>,
}

impl WakeCallback {
    pub fn call(&self, waits: &Arc<Scope>) {
        let slot = lock(&self.0);
        let Some(WakeSlot { function: Some(function), running }) = &*slot else { return };
        let (function, this_call) = (Arc::clone(function), running.hold());
        drop(slot);
        callback::run_wake(waits, &*function.0);
        drop((this_call, function));
    }

    /// Returns once the earlier function is not running, unless this thread is inside a wake function. `false` if the
    /// subscription, whose scope `sub` is, has been closed.
    pub fn replace(&self, on_wake: Option<OnWake>, sub: &Arc<Scope>) -> bool {
        let mut slot = lock(&self.0);
        // Joined under the lock, so that a close either refuses the function here or finds it to remove.
        let in_sub = sub.hold();
        let is_open = in_sub.is_some();
        // The membership is kept even with no function: dropping it may finish a close, and no lock may be held then.
        let function = in_sub.map(|in_sub| Arc::new((on_wake.unwrap_or_else(|| Box::new(|| {})), in_sub)));
        let earlier = slot.replace(WakeSlot { function, running: Arc::default() });
        drop(slot);

        if let Some(earlier) = earlier {
            earlier.running.close();
            if !callback::is_waking() {
                earlier.running.wait(None);
            }
        }
        is_open
    }

    /// For a close. Calls that have begun go on.
    pub fn remove(&self) {
        let removed = lock(&self.0).as_mut().and_then(|slot| slot.function.take());
        drop(removed);
    }
}

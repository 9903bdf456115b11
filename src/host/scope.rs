//! Things that are cancelled together, and waiting until the last of them is done.

use std::sync::{Arc, Condvar, Mutex, Weak};
use std::time::Instant;

use foldhash::HashMap;

use crate::sync::{lock, wait};

pub trait Member: Send + Sync {
    /// Must not wait. No lock is held.
    fn cancel(self: Arc<Self>);
}

/// A cancel token, or all that a client or a subscription has under way.
#[derive(Default)]
pub struct Scope {
    state: Mutex<State>,
    drained: Condvar,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    /// Made for the first member, which most of a subscription's scopes never have.
    roll: Option<Box<Roll>>,
}

#[derive(Default)]
struct Roll {
    members: HashMap<u64, Option<Weak<dyn Member>>>,
    joined: u64,
    on_drained: Option<Box<dyn FnOnce() + Send>>,
}

impl State {
    fn roll(&mut self) -> &mut Roll {
        self.roll.get_or_insert_default()
    }

    fn is_drained(&mut self) -> bool {
        self.is_closed && self.roll().members.is_empty()
    }
}

/// Dropping it leaves the scope. That may run the scope's `on_drained`, so no lock may be held then.
pub struct Membership {
    scope: Arc<Scope>,
    number: u64,
}

impl Scope {
    /// `None` if the scope is closed.
    pub fn join(self: &Arc<Self>, member: Weak<impl Member + 'static>) -> Option<Membership> {
        self.admit(Some(member))
    }

    /// For what cannot be cancelled, only waited for.
    pub fn hold(self: &Arc<Self>) -> Option<Membership> {
        self.admit(None)
    }

    fn admit(self: &Arc<Self>, member: Option<Weak<dyn Member>>) -> Option<Membership> {
        let mut state = lock(&self.state);
        if state.is_closed {
            return None;
        }
        let roll = state.roll();
        roll.joined += 1;
        roll.members.insert(roll.joined, member);
        Some(Membership { scope: Arc::clone(self), number: roll.joined })
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    pub fn close(self: &Arc<Self>) {
        self.close_then(|| {});
    }

    /// Cancels every member. On the first close only, `on_drained` runs once the last has left.
    pub fn close_then(self: &Arc<Self>, on_drained: impl FnOnce() + Send + 'static) {
        // The scope does not count as drained while it is still being closed.
        let Some(_closing) = self.hold() else { return };
        let mut state = lock(&self.state);
        if std::mem::replace(&mut state.is_closed, true) {
            return drop(state);
        }
        state.roll().on_drained = Some(Box::new(on_drained));
        let members: Vec<Weak<dyn Member>> = state.roll().members.values().flatten().cloned().collect();
        drop(state);
        members.iter().filter_map(Weak::upgrade).for_each(Member::cancel);
    }

    /// Waits until the scope is closed and its last member has left. `false` if `deadline` comes first.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut state = lock(&self.state);
        while !state.is_drained() {
            let Some(woken) = wait(&self.drained, state, deadline) else { return false };
            state = woken;
        }
        true
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let mut state = lock(&self.scope.state);
        // The last member stays until `on_drained` has run, so that whoever waits sees what that did.
        if state.roll().members.len() == 1
            && let Some(on_drained) = state.roll().on_drained.take()
        {
            drop(state);
            on_drained();
            state = lock(&self.scope.state);
        }
        state.roll().members.remove(&self.number);
        if state.is_drained() {
            self.scope.drained.notify_all();
        }
    }
}

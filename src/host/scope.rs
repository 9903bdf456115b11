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
    members: HashMap<u64, Option<Weak<dyn Member>>>,
    joined: u64,
    is_closed: bool,
    on_drained: Option<Box<dyn FnOnce() + Send>>,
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
        state.joined += 1;
        let number = state.joined;
        state.members.insert(number, member);
        Some(Membership { scope: Arc::clone(self), number })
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
        state.on_drained = Some(Box::new(on_drained));
        let members: Vec<Weak<dyn Member>> = state.members.values().flatten().cloned().collect();
        drop(state);
        members.iter().filter_map(Weak::upgrade).for_each(Member::cancel);
    }

    /// Waits until the scope is closed and its last member has left. `false` if `deadline` comes first.
    pub fn wait(&self, deadline: Option<Instant>) -> bool {
        let mut state = lock(&self.state);
        while !(state.is_closed && state.members.is_empty()) {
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
        if state.members.len() == 1
            && let Some(on_drained) = state.on_drained.take()
        {
            drop(state);
            on_drained();
            state = lock(&self.scope.state);
        }
        state.members.remove(&self.number);
        if state.is_closed && state.members.is_empty() {
            self.scope.drained.notify_all();
        }
    }
}

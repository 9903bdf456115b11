//! A *scope* is a set of things that are cancelled together, and can be waited for.
//!
//! A client and a subscription each have one for all that they have under way: calls, waits and running callbacks.
//! Closing the scope cancels those members and admits no more. It has *drained* once the last of them has left, and
//! that is what a close waits for. A cancel token is a scope that nobody waits for.

use std::sync::{Arc, Condvar, Mutex, Weak};
use std::time::Instant;

use foldhash::HashMap;

use crate::sync::{lock, wait};

pub trait Member: Send + Sync {
    /// Called with no lock held. It must not wait.
    fn cancel(self: Arc<Self>);
}

#[derive(Default)]
pub struct Scope {
    state: Mutex<State>,
    drained: Condvar,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    /// Allocated on first use, since most of a subscription's scopes never have a member.
    members: Option<Box<Members>>,
}

#[derive(Default)]
struct Members {
    /// `None` is a member that cannot be cancelled.
    by_id: HashMap<u64, Option<Weak<dyn Member>>>,
    last_id: u64,
    on_drained: Option<Box<dyn FnOnce() + Send>>,
}

impl State {
    fn members(&mut self) -> &mut Members {
        self.members.get_or_insert_default()
    }

    fn is_drained(&mut self) -> bool {
        self.is_closed && self.members().by_id.is_empty()
    }
}

/// Dropping it leaves the scope. That may run the scope's `on_drained`, so no lock may be held then.
pub struct Membership {
    scope: Arc<Scope>,
    id: u64,
}

impl Scope {
    /// `None` if the scope is closed.
    pub fn join(self: &Arc<Self>, member: Weak<impl Member + 'static>) -> Option<Membership> {
        self.admit(Some(member))
    }

    /// Like `join`, for what can be waited for but not cancelled, such as a running callback.
    pub fn hold(self: &Arc<Self>) -> Option<Membership> {
        self.admit(None)
    }

    fn admit(self: &Arc<Self>, member: Option<Weak<dyn Member>>) -> Option<Membership> {
        let mut state = lock(&self.state);
        if state.is_closed {
            return None;
        }
        let members = state.members();
        members.last_id += 1;
        members.by_id.insert(members.last_id, member);
        Some(Membership { scope: Arc::clone(self), id: members.last_id })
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
        state.members().on_drained = Some(Box::new(on_drained));
        let members: Vec<Weak<dyn Member>> = state.members().by_id.values().flatten().cloned().collect();
        drop(state);
        for member in members.iter().filter_map(Weak::upgrade) {
            member.cancel();
        }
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
        if state.members().by_id.len() == 1
            && let Some(on_drained) = state.members().on_drained.take()
        {
            drop(state);
            on_drained();
            state = lock(&self.scope.state);
        }
        state.members().by_id.remove(&self.id);
        if state.is_drained() {
            self.scope.drained.notify_all();
        }
    }
}

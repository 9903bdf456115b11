//! What all of a client's watches share: the time, timers, the scheduler of reads, and the actions to be done.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use tokio::time::Instant;

use super::scheduler::Scheduler;
use super::trust::Trust;
use super::{Action, Id};
use crate::protocol::Item;

pub enum Timer {
    Watch(Id),
    Item(Id, Item),
    Sweep,
}

/// When a timer is due, and an id that keeps two of the same instant apart.
pub type TimerKey = (Instant, Id);

pub struct Common {
    pub now: Instant,
    pub max_pending_events: usize,
    pub actions: Vec<Action>,
    pub scheduler: Scheduler,
    pub trust: Trust,
    timers: BTreeMap<TimerKey, Timer>,
    /// The hash of each watched item, with its watch. It spares a read of the host's a look into every watch.
    index: BTreeSet<(u64, Id)>,
    hasher: RandomState,
    last_id: Id,
}

impl Common {
    pub fn new(max_pending_events: usize, now: Instant) -> Self {
        Self {
            now,
            max_pending_events,
            actions: Vec::new(),
            scheduler: Scheduler::new(now),
            trust: Trust::default(),
            timers: BTreeMap::new(),
            index: BTreeSet::new(),
            hasher: RandomState::default(),
            last_id: 0,
        }
    }

    /// Forgets everything, but uses no id again.
    pub fn reset(&mut self) {
        *self = Self { last_id: self.last_id, ..Self::new(self.max_pending_events, self.now) };
    }

    #[inline]
    pub fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn set_timer(&mut self, due: Instant, timer: Timer) -> TimerKey {
        let key = (due, self.next_id());
        self.timers.insert(key, timer);
        key
    }

    pub fn cancel_timer(&mut self, key: TimerKey) {
        self.timers.remove(&key);
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((due, _), _)| *due)
    }

    pub fn pop_due_timer(&mut self) -> Option<Timer> {
        self.timers.first_entry().filter(|first| first.key().0 <= self.now).map(|first| first.remove())
    }

    pub fn index(&mut self, item: &Item, watch: Id) {
        self.index.insert((self.hasher.hash_one(item), watch));
    }

    pub fn unindex(&mut self, item: &Item, watch: Id) {
        self.index.remove(&(self.hasher.hash_one(item), watch));
    }

    pub fn watches_of(&self, item: &Item) -> Vec<Id> {
        let hash = self.hasher.hash_one(item);
        self.index.range((hash, 0)..=(hash, Id::MAX)).map(|(_, watch)| *watch).collect()
    }

    /// Of all watches together.
    pub fn item_count(&self) -> usize {
        self.index.len()
    }
}

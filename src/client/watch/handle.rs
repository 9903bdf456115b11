//! The part of a watch that the host's threads touch. The I/O thread keeps it up to date, so no call waits for it.

use std::sync::{Arc, Mutex};

use crate::client::queue::Queue;
use crate::protocol::{Filter, Item};
use crate::sync::lock;

pub enum Edit {
    Add(Filter),
    /// Made by `Shared::removal`.
    Remove(Filter),
}

/// How the watch learns of an item's changes, as the host is told.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Pushed,
    Polled,
}

/// For a loading bar.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub items: usize,
    /// Items whose first event on this connection the consumer has yet to take.
    pub pending: usize,
    /// Items whose last read failed.
    pub failing: usize,
}

pub struct Shared {
    pub queue: Arc<Queue>,
    sources: Mutex<Sources>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Sources {
    pushed: Filter,
    polled: Filter,
}

impl Shared {
    pub fn new(filter: &Filter) -> Arc<Self> {
        let items = filter.len();
        let counts = Mutex::new(Counts { items, pending: items, failing: 0 });
        Arc::new(Self { queue: Arc::default(), sources: Mutex::default(), counts })
    }

    pub fn pushed(&self) -> Filter {
        lock(&self.sources).pushed.clone()
    }

    pub fn polled(&self) -> Filter {
        lock(&self.sources).polled.clone()
    }

    pub fn counts(&self) -> Counts {
        let counts = *lock(&self.counts);
        Counts { pending: (counts.pending + self.queue.load().resyncs).min(counts.items), ..counts }
    }

    /// Silences `items` at once, and gives the edit that the watch must then get.
    pub fn removal(&self, items: Filter) -> Edit {
        for item in items.items() {
            self.set_source(&item, None);
            self.queue.mute(item);
        }
        Edit::Remove(items)
    }

    pub(super) fn set_source(&self, item: &Item, source: Option<Source>) {
        let Sources { pushed, polled } = &mut *lock(&self.sources);
        for (filter, its_source) in [(pushed, Source::Pushed), (polled, Source::Polled)] {
            if source == Some(its_source) { filter.insert(item.clone()) } else { filter.remove(item.borrowed()) }
        }
    }

    pub(super) fn clear_sources(&self) {
        *lock(&self.sources) = Sources::default();
    }

    /// `counts.pending` leaves out the events that are in the queue.
    pub(super) fn set_counts(&self, counts: Counts) {
        *lock(&self.counts) = counts;
    }
}

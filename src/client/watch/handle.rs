//! The part of a watch that the host's threads touch.

use std::sync::{Arc, Mutex};

use super::ledger::Source;
use crate::client::queue::Queue;
use crate::protocol::{Filter, Item};
use crate::sync::lock;

pub enum Edit {
    Add(Filter),
    /// Made by `Shared::removal`.
    Remove(Filter),
}

#[derive(Default)]
pub struct Shared {
    pub queue: Arc<Queue>,
    coverage: Mutex<Coverage>,
}

#[derive(Default)]
struct Coverage {
    pushed: Filter,
    polled: Filter,
}

impl Shared {
    pub fn pushed(&self) -> Filter {
        lock(&self.coverage).pushed.clone()
    }

    pub fn polled(&self) -> Filter {
        lock(&self.coverage).polled.clone()
    }

    /// Silences `items` at once, and gives the edit that the watch must then get.
    pub fn removal(&self, items: Filter) -> Edit {
        for item in items.items() {
            self.record(&item, Source::Unassigned);
            self.queue.mute(item);
        }
        Edit::Remove(items)
    }

    /// Says whether the removal has cost an event.
    pub(super) fn confirm_removal(&self, item: &Item) -> bool {
        self.record(item, Source::Unassigned);
        self.queue.unmute(item)
    }

    pub(super) fn record(&self, item: &Item, source: Source) {
        let Coverage { pushed, polled } = &mut *lock(&self.coverage);
        for (filter, belongs) in [(pushed, matches!(source, Source::Pushed(_))), (polled, source == Source::Polled)] {
            if belongs { filter.insert(item.clone()) } else { filter.remove(item.borrowed()) }
        }
    }

    pub(super) fn forget_coverage(&self) {
        *lock(&self.coverage) = Coverage::default();
    }
}

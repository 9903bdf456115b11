//! How far a client's watches can rely on the server to announce changes.

use tokio::time::Instant;

use super::Id;
use crate::protocol::Item;

/// A verification of all items at once.
#[derive(Clone, Copy)]
pub struct Sweep {
    /// An item that has had an event since is left out.
    pub since: Id,
    /// Whether it includes the items that have nothing to compare with, each of which gets a resync.
    pub is_of_all: bool,
}

/// What the client's watches know of the server's announcements.
#[derive(Default)]
pub struct Trust {
    /// For lists and for resources. Many SDKs announce the lists by themselves, which says nothing of the resources.
    has_announced: [bool; 2],
    pub last_announcement: Id,
    pub sweep: Option<Sweep>,
    pub next_sweep: Option<Instant>,
    pub next_replacement: Option<Instant>,
}

fn kind(item: Item<&str>) -> usize {
    usize::from(matches!(item, Item::Resource(_)))
}

impl Trust {
    #[inline]
    pub fn note_announcement(&mut self, item: Item<&str>, id: Id) {
        (self.has_announced[kind(item)], self.last_announcement) = (true, id);
        // An event from before this change says nothing of it.
        if let Some(sweep) = self.sweep.as_mut().filter(|sweep| sweep.is_of_all) {
            sweep.since = id;
        }
    }

    pub fn has_announced_the_like_of(&self, item: Item<&str>) -> bool {
        self.has_announced[kind(item)]
    }

    /// The next connection may be to another release of it.
    pub fn forget_server(&mut self) {
        self.has_announced = Default::default();
    }

    pub fn will_sweep_all(&self) -> bool {
        self.sweep.is_some_and(|sweep| sweep.is_of_all)
    }
}

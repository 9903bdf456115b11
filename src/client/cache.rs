//! Reads and lists, kept for their `ttlMs` or until an event makes them stale.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::fast::RandomState;
use hashlink::LinkedHashMap;
use hashlink::linked_hash_map::RawEntryMut;
use tokio::time::Instant;

use crate::protocol::server_result::ServerResult;
use crate::protocol::{Filter, Item, Listing, parents};

/// Names one request in flight.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket(u64);

enum Slot {
    /// An eviction removes this too, and then the answer is not stored.
    Awaited(Ticket),
    Fresh {
        answer: Arc<ServerResult>,
        until: Expiry,
        weight: usize,
    },
}

/// A moment on two clocks, which has passed once either says so. The monotonic clock stands still while a Linux or
/// macOS machine sleeps, and the wall clock can be set back.
struct Expiry(Instant, SystemTime);

impl Expiry {
    fn after(ttl: Duration) -> Option<Self> {
        Some(Self(Instant::now().checked_add(ttl)?, SystemTime::now().checked_add(ttl)?))
    }

    fn has_passed(&self) -> bool {
        Instant::now() >= self.0 || SystemTime::now() >= self.1
    }
}

pub struct Cache {
    /// The least recently used first.
    slots: LinkedHashMap<Item, Slot, RandomState>,
    reads: usize,
    bytes: usize,
    max_bytes: usize,
    tickets: u64,
    credentials: u64,
}

impl Cache {
    pub fn new(max_bytes: usize) -> Self {
        Self { slots: LinkedHashMap::default(), reads: 0, bytes: 0, max_bytes, tickets: 0, credentials: 0 }
    }

    /// Empties the cache if it was filled under other credentials.
    pub fn under(&mut self, credentials: u64) -> &mut Self {
        if self.credentials != credentials {
            *self = Self { credentials, tickets: self.tickets, ..Self::new(self.max_bytes) };
        }
        self
    }

    pub fn get(&mut self, item: &Item) -> Option<Arc<ServerResult>> {
        match self.slots.to_back(item)? {
            Slot::Fresh { answer, until, .. } if !until.has_passed() => Some(Arc::clone(answer)),
            _ => None,
        }
    }

    pub fn expect(&mut self, item: &Item) -> Ticket {
        self.tickets += 1;
        self.insert(item, Slot::Awaited(Ticket(self.tickets)));
        Ticket(self.tickets)
    }

    /// Ends the request of `ticket`. Its answer is stored only if nothing happened to the item in the meantime.
    pub fn settle(&mut self, item: &Item, ticket: Ticket, answer: Option<&Arc<ServerResult>>) {
        if !matches!(self.slots.get(item), Some(Slot::Awaited(awaited)) if *awaited == ticket) {
            return;
        }
        self.remove(item.borrowed());
        let Some(answer) = answer.filter(|answer| !answer.ttl.is_zero()) else { return };
        let weight = answer.weight() + if let Item::Resource(uri) = item { uri.len() } else { 0 };
        let Some(until) = Expiry::after(answer.ttl).filter(|_| weight <= self.max_bytes) else { return };
        self.insert(item, Slot::Fresh { answer: Arc::clone(answer), until, weight });
        while self.bytes > self.max_bytes
            && let Some((oldest, slot)) = self.slots.pop_front()
        {
            self.account_for_removal(&oldest, &slot);
        }
    }

    /// `item` changed, says a stream with this `filter`.
    #[inline]
    pub fn note_change(&mut self, item: Item<&str>, filter: &Filter) {
        match item {
            Item::Resource(_) if self.reads == 0 => {}
            // URIs are opaque, so one that was not asked for may be a part of any other.
            Item::Resource(_) if !filter.contains(item) => self.evict_reads(),
            _ => self.evict(item),
        }
    }

    /// A stream began or ended, so whatever it covers may have changed unseen.
    pub fn note_gap(&mut self, filter: &Filter) {
        for listing in filter.lists() {
            self.evict(Item::List(listing));
        }
        if filter.has_uris() {
            self.evict_reads();
        }
    }

    pub fn evict(&mut self, item: Item<&str>) {
        if self.slots.is_empty() {
            return;
        }
        self.remove(item);
        match item {
            Item::List(Listing::Resources) => self.remove(Item::List(Listing::Templates)),
            Item::List(_) => {}
            Item::Resource(uri) => {
                for parent in parents(uri) {
                    self.remove(Item::Resource(parent));
                }
            }
        }
    }

    pub fn evict_reads(&mut self) {
        if self.reads == 0 {
            return;
        }
        let reads: Vec<Item> = self.slots.keys().filter(|item| matches!(item, Item::Resource(_))).cloned().collect();
        for item in reads {
            self.remove(item.borrowed());
        }
    }

    fn insert(&mut self, item: &Item, slot: Slot) {
        self.remove(item.borrowed());
        self.reads += usize::from(matches!(item, Item::Resource(_)));
        self.bytes += slot.weight();
        self.slots.insert(item.clone(), slot);
    }

    fn remove(&mut self, item: Item<&str>) {
        let hash = self.slots.hasher().hash_one(item);
        if let RawEntryMut::Occupied(entry) = self.slots.raw_entry_mut().from_hash(hash, |key| key.borrowed() == item) {
            let (item, slot) = entry.remove_entry();
            self.account_for_removal(&item, &slot);
        }
    }

    fn account_for_removal(&mut self, item: &Item, slot: &Slot) {
        self.reads -= usize::from(matches!(item, Item::Resource(_)));
        self.bytes -= slot.weight();
    }
}

impl Slot {
    fn weight(&self) -> usize {
        if let Self::Fresh { weight, .. } = self { *weight } else { 0 }
    }
}

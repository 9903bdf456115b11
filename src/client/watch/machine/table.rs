//! A watch's items, with the counts and the line of ready reads that have to stay true to them.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::common::{Common, Timer};
use super::item::{Entry, Read, Reason, State};
use super::scheduler::{Lane, Priority, Turn};
use super::{Action, Id};
use crate::protocol::Item;

/// How many entries are of each kind.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub followed: usize,
    /// Followed, and still without its resync.
    pub unreported: usize,
    pub unpushed: usize,
    pub failing: usize,
    pub strays: usize,
}

impl Tally {
    fn of(entry: &Entry) -> Self {
        let is_unreported = entry.state.is_waiting() || entry.owed() == Some(Reason::Resync);
        Self {
            followed: entry.is_followed().into(),
            unreported: (entry.is_followed() && is_unreported).into(),
            unpushed: (entry.state == State::Polled).into(),
            failing: (entry.failures.as_ref().is_some_and(|failures| failures.count > 0)).into(),
            strays: (entry.state == State::Stray).into(),
        }
    }

    fn replace(&mut self, old: Self, new: Self) {
        self.followed = self.followed + new.followed - old.followed;
        self.unreported = self.unreported + new.unreported - old.unreported;
        self.unpushed = self.unpushed + new.unpushed - old.unpushed;
        self.failing = self.failing + new.failing - old.failing;
        self.strays = self.strays + new.strays - old.strays;
    }
}

/// What is to become of an item's next read.
#[derive(Clone, Copy)]
pub enum Plan {
    Nothing,
    At(Instant),
    Ready(Priority),
}

pub struct Table {
    watch: Id,
    entries: IndexMap<Item, Entry, RandomState>,
    tally: Tally,
    ready: BTreeMap<(Lane, Id), Item>,
    /// How many URIs have each length, so that finding a URI's watched prefixes takes few lookups.
    uri_lengths: BTreeMap<usize, usize>,
}

impl Table {
    pub fn new(watch: Id) -> Self {
        let (entries, tally, ready, uri_lengths) = Default::default();
        Self { watch, entries, tally, ready, uri_lengths }
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn get(&self, item: Item<&str>) -> Option<&Entry> {
        self.entries.get(&item)
    }

    /// For changes that `Tally` does not look at.
    #[inline]
    pub fn get_mut(&mut self, item: Item<&str>) -> Option<&mut Entry> {
        self.entries.get_mut(&item)
    }

    pub fn items_where(&self, test: impl Fn(&Item, &Entry) -> bool) -> Vec<Item> {
        self.entries.iter().filter(|(item, entry)| test(item, entry)).map(|(item, _)| item.clone()).collect()
    }

    /// The followed URIs that `uri` starts with, but for itself.
    pub fn prefixes_of<'a>(&self, uri: &'a str) -> Vec<&'a str> {
        let prefixes = self.uri_lengths.range(..uri.len()).filter_map(|(length, _)| uri.get(..*length));
        prefixes.filter(|prefix| self.get(Item::Resource(prefix)).is_some_and(Entry::is_followed)).collect()
    }

    /// Replaces any entry that the item has.
    pub fn insert(&mut self, common: &mut Common, item: Item, entry: Entry) {
        self.remove(common, &item);
        if let Item::Resource(uri) = &item {
            *self.uri_lengths.entry(uri.len()).or_default() += 1;
        }
        common.index(&item, self.watch);
        self.tally.replace(Tally::default(), Tally::of(&entry));
        self.entries.insert(item, entry);
    }

    /// Also cancels its read.
    pub fn remove(&mut self, common: &mut Common, item: &Item) -> Option<Entry> {
        self.plan(common, item.borrowed(), Plan::Nothing);
        let entry = self.entries.swap_remove(item)?;
        common.unindex(item, self.watch);
        self.tally.replace(Tally::of(&entry), Tally::default());
        if let Item::Resource(uri) = item
            && let Some(count) = self.uri_lengths.remove(&uri.len()).filter(|count| *count > 1)
        {
            self.uri_lengths.insert(uri.len(), count - 1);
        }
        Some(entry)
    }

    pub fn update<T>(&mut self, item: Item<&str>, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let entry = self.entries.get_mut(&item)?;
        let old = Tally::of(entry);
        let value = change(entry);
        self.tally.replace(old, Tally::of(entry));
        Some(value)
    }

    /// Asks for a read that starts after now: in its turn, or when the one in flight is done.
    pub fn want(&mut self, common: &mut Common, item: Item<&str>, reason: Reason, priority: Priority) {
        let needs_place = self.update(item, |entry| {
            entry.wanted = entry.wanted.max(Some(reason));
            match entry.read {
                Read::Idle | Read::Scheduled(_) => true,
                Read::Ready((lane, _)) => priority < lane.priority,
                Read::InFlight(..) => false,
            }
        });
        if needs_place == Some(true) {
            self.plan(common, item, Plan::Ready(priority));
        }
    }

    /// Replaces the item's timer, place in line or read in flight.
    pub fn plan(&mut self, common: &mut Common, item: Item<&str>, plan: Plan) {
        let Some((_, item, entry)) = self.entries.get_full_mut(&item) else { return };
        let old = Tally::of(entry);
        match entry.read {
            Read::Idle => {}
            Read::Scheduled(timer) => common.cancel_timer(timer),
            Read::Ready(place) => drop(self.ready.remove(&place)),
            Read::InFlight(read, _) => {
                if common.scheduler.cancel(read) {
                    common.actions.push(Action::Cancel(read));
                }
            }
        }
        entry.read = match plan {
            Plan::Nothing => Read::Idle,
            Plan::At(due) => Read::Scheduled(common.set_timer(due, Timer::Item(self.watch, item.clone()))),
            Plan::Ready(priority) => {
                let place = (Lane::new(priority, entry.size), common.next_id());
                self.ready.insert(place, item.clone());
                common.scheduler.offer(place.0, self.watch);
                Read::Ready(place)
            }
        };
        self.tally.replace(old, Tally::of(entry));
    }

    /// The item that is due in this turn.
    pub fn next_ready(&self, turn: Turn) -> Option<Item> {
        let mut line = self.ready.range((turn.lane, 0)..=(turn.lane, Id::MAX));
        if turn.is_from_back { line.next_back() } else { line.next() }.map(|(_, item)| item.clone())
    }

    pub fn start_read(&mut self, common: &mut Common, item: &Item, turn: Turn) {
        self.plan(common, item.borrowed(), Plan::Nothing);
        self.update(item.borrowed(), |entry| {
            let (read, reason) = (common.next_id(), entry.wanted.take().unwrap_or(Reason::Check));
            entry.read = Read::InFlight(read, reason);
            common.scheduler.start(read, turn, item.clone(), entry.size, common.now);
            common.actions.push(Action::Read { read, item: item.clone(), may_ask: reason != Reason::Verify });
        });
    }

    /// Tells the scheduler again of every lane in which an item is ready.
    pub fn offer_all(&self, common: &mut Common) {
        let mut next = self.ready.first_key_value();
        while let Some(((lane, _), _)) = next {
            common.scheduler.offer(*lane, self.watch);
            next = self.ready.range((*lane, Id::MAX)..).next();
        }
    }
}

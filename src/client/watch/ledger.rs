//! What a watch knows about each item: how it hears of changes, and what it still owes the consumer.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use hashlink::LinkedHashSet;
use indexmap::IndexMap;
use tokio::time::Instant;

use crate::protocol::Item;
use crate::task::Task;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// No stream has answered for it yet.
    Unassigned,
    /// By the stream with this number.
    Pushed(u64),
    Polled,
    /// Not pushed, and polling is off.
    Unfollowed,
    /// Not watched: a sub-resource that is being fetched for its one event.
    Stray,
}

/// What became of the last stream that asked for an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Untried,
    Accepted,
    /// So it does not share a stream with the others again.
    Refused,
}

/// Why an item is to be reported. A later one includes the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// Only if its contents turn out to differ.
    Check,
    Changed,
    Resync,
}

/// When, and a number that keeps two of the same instant apart.
type Alarm = (Instant, u64);

enum Phase {
    Idle,
    Ready,
    Reading { reason: Reason, _task: Task },
    Resting(Alarm),
}

pub struct Account {
    pub source: Source,
    /// Of what the consumer was last told.
    pub digest: Option<u64>,
    pub standing: Standing,
    /// Reads that have failed in a row.
    pub failures: u32,
    /// `Pace::answers` at the last of them.
    pub answers_at_failure: u64,
    /// What the next read is for.
    wanted: Option<Reason>,
    phase: Phase,
}

impl Account {
    fn new(source: Source) -> Self {
        Self {
            source,
            digest: None,
            standing: Standing::Untried,
            failures: 0,
            answers_at_failure: 0,
            wanted: None,
            phase: Phase::Idle,
        }
    }

    fn tally(&self) -> Tally {
        let reading = if let Phase::Reading { reason, .. } = self.phase { Some(reason) } else { None };
        let is_unassigned = self.source == Source::Unassigned;
        Tally {
            unassigned: is_unassigned.into(),
            unreported: (is_unassigned || self.wanted.max(reading) == Some(Reason::Resync)).into(),
            reading: reading.is_some().into(),
            strays: (self.source == Source::Stray).into(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub unassigned: usize,
    unreported: usize,
    pub reading: usize,
    pub strays: usize,
}

impl Tally {
    fn exchange(&mut self, before: Self, after: Self) {
        self.unassigned = self.unassigned + after.unassigned - before.unassigned;
        self.unreported = self.unreported + after.unreported - before.unreported;
        self.reading = self.reading + after.reading - before.reading;
        self.strays = self.strays + after.strays - before.strays;
    }
}

#[derive(Default)]
pub struct Ledger {
    accounts: IndexMap<Item, Account, RandomState>,
    pub tally: Tally,
    ready: LinkedHashSet<Item, RandomState>,
    resting: BTreeMap<Alarm, Item>,
    alarms_set: u64,
    /// How many watched URIs have each length, so that finding a URI's watched prefixes takes few lookups.
    uri_lengths: BTreeMap<usize, usize>,
}

impl Ledger {
    #[inline]
    pub fn source(&self, item: Item<&str>) -> Option<Source> {
        self.accounts.get(&item).map(|account| account.source)
    }

    pub fn account(&mut self, item: Item<&str>) -> Option<&mut Account> {
        self.accounts.get_mut(&item)
    }

    pub fn is_all_reported(&self) -> bool {
        self.tally.unreported == 0
    }

    pub fn items(&self) -> impl Iterator<Item = (&Item, &Account)> {
        self.accounts.iter()
    }

    /// The watched URIs that `uri` starts with, but for itself.
    pub fn prefixes_of<'a>(&self, uri: &'a str) -> Vec<&'a str> {
        let prefixes = self.uri_lengths.range(..uri.len()).filter_map(|(length, _)| uri.get(..*length));
        prefixes
            .filter(|prefix| self.source(Item::Resource(prefix)).is_some_and(|source| source != Source::Stray))
            .collect()
    }

    pub fn add(&mut self, item: Item) {
        self.remove(&item);
        if let Item::Resource(uri) = &item {
            *self.uri_lengths.entry(uri.len()).or_default() += 1;
        }
        self.open(item, Source::Unassigned);
    }

    pub fn add_stray(&mut self, item: Item) {
        self.open(item, Source::Stray);
    }

    fn open(&mut self, item: Item, source: Source) {
        let account = Account::new(source);
        self.tally.exchange(Tally::default(), account.tally());
        self.accounts.insert(item, account);
    }

    /// Also cancels its read. Says how it was followed.
    pub fn remove(&mut self, item: &Item) -> Option<Source> {
        self.change(item.borrowed(), |_| Some(Phase::Idle));
        let account = self.accounts.swap_remove(item)?;
        self.tally.exchange(account.tally(), Tally::default());
        if let Item::Resource(uri) = item
            && account.source != Source::Stray
            && let Some(count) = self.uri_lengths.remove(&uri.len()).filter(|count| *count > 1)
        {
            self.uri_lengths.insert(uri.len(), count - 1);
        }
        Some(account.source)
    }

    pub fn assign(&mut self, item: Item<&str>, source: Source) {
        self.change(item, |account| {
            account.source = source;
            None
        });
    }

    /// Forgets all that held for one connection.
    pub fn unassign_all(&mut self) {
        self.accounts.retain(|_, account| account.source != Source::Stray);
        for account in self.accounts.values_mut() {
            *account =
                Account { digest: account.digest, standing: account.standing, ..Account::new(Source::Unassigned) };
        }
        self.ready.clear();
        self.resting.clear();
        let count = self.accounts.len();
        self.tally = Tally { unassigned: count, unreported: count, ..Tally::default() };
    }

    /// So that the next read is reported whatever it finds.
    pub fn forget_contents(&mut self, item: Item<&str>) {
        self.account(item).into_iter().for_each(|account| account.digest = None);
    }

    /// Asks for a read that starts after now: at once, or when the one in flight is done.
    pub fn want(&mut self, item: Item<&str>, reason: Reason) {
        self.change(item, |account| {
            account.wanted = account.wanted.max(Some(reason));
            matches!(account.phase, Phase::Idle | Phase::Resting(_)).then_some(Phase::Ready)
        });
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn start_next_read(&mut self, read: impl FnOnce(Item) -> Task) {
        let Some(item) = self.ready.front().cloned() else { return };
        self.change(item.borrowed(), |account| {
            Some(Phase::Reading { reason: account.wanted.take().unwrap_or(Reason::Check), _task: read(item.clone()) })
        });
    }

    pub fn reason_of_read(&self, item: Item<&str>) -> Option<Reason> {
        if let Phase::Reading { reason, .. } = self.accounts.get(&item)?.phase { Some(reason) } else { None }
    }

    /// Ends the item's read. `unserved` is what that failed to report; `again` is when to read it unasked.
    pub fn finish_read(&mut self, item: &Item, unserved: Option<Reason>, again: Option<Instant>) {
        self.alarms_set += 1;
        let alarm = again.map(|at| (at, self.alarms_set));
        let mut is_spent = false;
        self.change(item.borrowed(), |account| {
            let changed_meanwhile = account.wanted.is_some();
            account.wanted = account.wanted.max(unserved);
            is_spent = account.source == Source::Stray && account.wanted.is_none();
            Some(if changed_meanwhile { Phase::Ready } else { alarm.map_or(Phase::Idle, Phase::Resting) })
        });
        if is_spent {
            self.remove(item);
        }
    }

    pub fn next_alarm(&self) -> Option<Instant> {
        self.resting.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn ring_next_alarm(&mut self) {
        if let Some((_, item)) = self.resting.pop_first() {
            self.want(item.borrowed(), Reason::Check);
        }
    }

    /// The one way to change an account, which keeps the tally and the two waiting lines true to it.
    fn change(&mut self, item: Item<&str>, next_phase: impl FnOnce(&mut Account) -> Option<Phase>) {
        let Some((_, item, account)) = self.accounts.get_full_mut(&item) else { return };
        let before = account.tally();
        if let Some(phase) = next_phase(account) {
            match std::mem::replace(&mut account.phase, phase) {
                Phase::Ready => drop(self.ready.remove(item)),
                Phase::Resting(alarm) => drop(self.resting.remove(&alarm)),
                Phase::Idle | Phase::Reading { .. } => {}
            }
            match account.phase {
                Phase::Ready => drop(self.ready.insert(item.clone())),
                Phase::Resting(alarm) => drop(self.resting.insert(alarm, item.clone())),
                Phase::Idle | Phase::Reading { .. } => {}
            }
        }
        self.tally.exchange(before, account.tally());
    }
}

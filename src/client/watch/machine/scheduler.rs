//! Decides whose read goes next, for all the watches of a client.
//!
//! A watch keeps its ready items in lanes, by priority and size, and offers itself in each lane that has any. The
//! scheduler hands out turns: by priority, round-robin among watches, and within the window and the budgets.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::fast::RandomState;
use hashlink::LinkedHashSet;
use tokio::time::Instant;

use super::budget::{Budget, Size};
use super::window::Window;
use super::{Id, ReadResult};
use crate::protocol::Item;

/// Announced changes may exceed a full window by this many reads.
const RESERVED_FOR_CHANGES: usize = 4;
/// With the reads that have left the window for being slow. It leaves the host's own requests some connections.
const MOST_IN_FLIGHT: usize = 160;
/// No read of a large item, or of one whose size is unknown, starts while this much is expected.
const MOST_BYTES_IN_FLIGHT: u64 = 32 * 1024 * 1024;
/// The consumer hears of a read that has taken this long, and four times the window's patience.
const OVERDUE: Duration = Duration::from_secs(10);
/// One turn in this many goes to each priority in rotation, so that none starves.
const FAIR_TURN: usize = 8;

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Announced,
    New,
    /// In a resync, and its entry in the list differs.
    Hinted,
    Resync,
    /// In a resync, and its last read failed. It waits for the others.
    Failing,
    /// In a resync, and a connection ended during its last read. It goes last and alone, which shows if it was the cause.
    Suspect,
    /// Also retries, and checks after a change that may concern any item.
    Poll,
    /// To be verified, and its entry in the list differs.
    VerifyHinted,
    Verify,
}

impl Priority {
    const ALL: [Self; 9] = [
        Self::Announced,
        Self::New,
        Self::Hinted,
        Self::Resync,
        Self::Failing,
        Self::Suspect,
        Self::Poll,
        Self::VerifyHinted,
        Self::Verify,
    ];

    pub fn is_of_sync(self) -> bool {
        (Self::New..=Self::Suspect).contains(&self)
    }

    /// An index into `Scheduler::budgets`.
    fn budget(self) -> Option<usize> {
        (self >= Self::Poll).then(|| usize::from(self > Self::Poll))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub priority: Priority,
    size: Size,
}

impl Lane {
    pub fn new(priority: Priority, bytes: Option<u64>) -> Self {
        Self { priority, size: Size::of(bytes) }
    }
}

/// Leave to start one read. The watch answers it with `Scheduler::start` or `Scheduler::withdraw`.
#[derive(Clone, Copy)]
pub struct Turn {
    pub watch: Id,
    pub lane: Lane,
    /// Every read in the window hangs, and their neighbors in line are the likeliest to do the same.
    pub is_from_back: bool,
}

struct InFlight {
    watch: Id,
    item: Item,
    lane: Lane,
    started: Instant,
    estimate: u64,
}

pub struct Scheduler {
    offers: BTreeMap<Lane, LinkedHashSet<Id, RandomState>>,
    /// The oldest first.
    reads: BTreeMap<Id, InFlight>,
    /// Older reads than this one are slow, and no longer count against the window.
    first_in_window: Id,
    /// Older reads than this one are overdue.
    first_in_time: Id,
    newest_finished: Id,
    /// When a read last started or finished.
    last_progress: Instant,
    window: Window,
    /// For polls, and for verification.
    budgets: [Budget; 2],
    /// A moving average, which stands in for a size that is unknown.
    usual_bytes: u64,
    held_until: Instant,
    turns: usize,
}

impl Scheduler {
    pub fn new(now: Instant) -> Self {
        Self {
            offers: BTreeMap::new(),
            reads: BTreeMap::new(),
            first_in_window: 0,
            first_in_time: 0,
            newest_finished: 0,
            last_progress: now,
            window: Window::default(),
            budgets: [Budget::for_polls(now), Budget::for_verification(now)],
            usual_bytes: 0,
            held_until: now,
            turns: 0,
        }
    }

    /// The watch has an item ready in this lane.
    pub fn offer(&mut self, lane: Lane, watch: Id) {
        self.offers.entry(lane).or_default().replace(watch);
    }

    /// The watch has nothing for this turn, and gets no other in its lane until it offers again.
    pub fn withdraw(&mut self, turn: Turn) {
        if self.offers.get_mut(&turn.lane).is_some_and(|watches| watches.remove(&turn.watch) && watches.is_empty()) {
            self.offers.remove(&turn.lane);
        }
    }

    /// No read starts before `until`.
    pub fn hold(&mut self, until: Instant) {
        self.held_until = self.held_until.max(until);
    }

    pub fn next_turn(&mut self, now: Instant) -> Option<Turn> {
        if self.offers.is_empty() || now < self.held_until {
            return None;
        }
        self.let_slow_reads_leave_window(now);
        for budget in &mut self.budgets {
            budget.fill(now);
        }
        let has_room = self.in_window().count() < self.window.size();
        // With no answer to compare with, the server may just be slow. So one more read at a time finds out.
        let is_stalled = !has_room && now >= self.last_progress + self.window.patience();
        let may_start = |lane: &Lane| {
            let has_place = (has_room || is_stalled) && self.reads.len() < MOST_IN_FLIGHT;
            (has_place || self.has_reserved_place(*lane)) && self.allows(*lane, now)
        };
        let (fair_turns, is_fair) = (self.turns / FAIR_TURN, self.turns % FAIR_TURN == FAIR_TURN - 1);
        let first_priority = if is_fair { fair_turns % Priority::ALL.len() } else { 0 };
        let rank = |lane: &Lane| {
            let priority = (lane.priority as usize + Priority::ALL.len() - first_priority) % Priority::ALL.len();
            (priority, (lane.size as usize + self.turns + fair_turns) % Size::ALL.len())
        };
        let lane = self.offers.keys().copied().filter(may_start).min_by_key(rank)?;
        Some(Turn { watch: *self.offers[&lane].front()?, lane, is_from_back: is_stalled })
    }

    pub fn start(&mut self, read: Id, turn: Turn, item: Item, size: Option<u64>, now: Instant) {
        // A listed size may be anything, and must not use up the budget of days.
        let (Turn { watch, lane, .. }, estimate) = (turn, size.unwrap_or(self.usual_bytes).min(MOST_BYTES_IN_FLIGHT));
        if let Some(watches) = self.offers.get_mut(&lane) {
            watches.to_back(&watch);
        }
        if let Some(budget) = lane.priority.budget() {
            self.budgets[budget].start(lane.size, estimate, now);
        }
        (self.turns, self.last_progress) = (self.turns + 1, now);
        self.reads.insert(read, InFlight { watch, item, lane, started: now, estimate });
    }

    /// Says whether the read was in flight.
    pub fn cancel(&mut self, read: Id) -> bool {
        self.reads.remove(&read).is_some()
    }

    /// Gives the read's watch and item, unless it has been cancelled.
    pub fn finish(&mut self, id: Id, result: &ReadResult, now: Instant) -> Option<(Id, Item)> {
        let was_full = self.in_window().count() >= self.window.size();
        let read = self.reads.remove(&id)?;
        (self.newest_finished, self.last_progress) = (self.newest_finished.max(id), now);
        // A read that has failed may have brought all of its bytes, unless it was refused.
        let is_refused =
            matches!(result, ReadResult::Outcome(Err(error)) if error.rpc_code != 0 || error.http_status != 0);
        let mut bytes = if is_refused { 0 } else { read.estimate };
        match result {
            ReadResult::Outcome(Ok(result)) => {
                bytes = result.wire_size() as u64;
                self.usual_bytes = if self.usual_bytes == 0 { bytes } else { (self.usual_bytes * 7 + bytes) / 8 };
                // A list may take many round trips.
                if id >= self.first_in_window && matches!(read.item, Item::Resource(_)) {
                    self.window.answered(now - read.started, was_full);
                }
            }
            ReadResult::Outcome(Err(error)) if matches!(error.http_status, 429 | 503) => self.window.overloaded(),
            _ => {}
        }
        if let Some(budget) = read.lane.priority.budget() {
            self.budgets[budget].settle(read.lane.size, read.estimate, bytes);
        }
        if self.reads.is_empty() && !self.offers.keys().any(|lane| lane.priority < Priority::Poll) {
            self.window.idle();
        }
        Some((read.watch, read.item))
    }

    /// The watch and item of a read that has just become overdue.
    pub fn next_overdue(&mut self, now: Instant) -> Option<(Id, Item)> {
        let (id, read) = self.reads.range(self.first_in_time..).next().filter(|(_, read)| self.due(read) <= now)?;
        self.first_in_time = id + 1;
        Some((read.watch, read.item.clone()))
    }

    /// The next moment at which time alone may change anything.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        let overdue = self.reads.range(self.first_in_time..).next().map(|(_, read)| self.due(read));
        if self.offers.is_empty() {
            return overdue;
        }
        let patience = self.window.patience();
        let slow = self.in_window().map(|read| read.started + patience).find(|slow| *slow > now);
        let budgets =
            self.offers.keys().filter_map(|lane| Some(self.budgets[lane.priority.budget()?].next_chance(lane.size)));
        let moments = [overdue, slow, Some(self.last_progress + patience), Some(self.held_until)];
        moments.into_iter().flatten().chain(budgets).filter(|moment| *moment > now).min()
    }

    fn due(&self, read: &InFlight) -> Instant {
        read.started + OVERDUE.max(self.window.patience() * 4)
    }

    fn in_window(&self) -> impl Iterator<Item = &InFlight> {
        self.reads.range(self.first_in_window..).map(|(_, read)| read)
    }

    /// A read is slow only if a later one has overtaken it. On a server that takes them in turn, none is.
    fn let_slow_reads_leave_window(&mut self, now: Instant) {
        while let Some((id, read)) = self.reads.range(self.first_in_window..).next()
            && *id < self.newest_finished
            && read.started + self.window.patience() <= now
        {
            self.first_in_window = id + 1;
        }
    }

    fn has_reserved_place(&self, lane: Lane) -> bool {
        let is_change = |lane: Lane| lane.priority == Priority::Announced;
        is_change(lane)
            && self.reads.len() < MOST_IN_FLIGHT + 8 * RESERVED_FOR_CHANGES
            && self.in_window().filter(|read| is_change(read.lane)).count() < RESERVED_FOR_CHANGES
    }

    fn allows(&self, lane: Lane, now: Instant) -> bool {
        let bytes_in_flight = || self.reads.range(self.first_in_time..).map(|(_, read)| read.estimate);
        if lane.size >= Size::Large && bytes_in_flight().sum::<u64>() >= MOST_BYTES_IN_FLIGHT {
            return false;
        }
        let others_go_first =
            || self.offers.keys().any(|other| (Priority::New..lane.priority).contains(&other.priority));
        let is_fresh_sync =
            |read: &InFlight| read.lane.priority.is_of_sync() && now < read.started + self.window.patience();
        match lane.priority {
            Priority::Failing => !others_go_first(),
            Priority::Suspect => !others_go_first() && !self.in_window().any(is_fresh_sync),
            priority => priority.budget().is_none_or(|budget| self.budgets[budget].allows(lane.size, now)),
        }
    }
}

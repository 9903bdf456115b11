//! Gets a watch's items onto streams, and keeps those few.
//!
//! A first filter, an addition and a reconnection all take one path: the items that wait go into one listen. If that
//! is refused it is split, and what is still refused is polled. The other items keep their streams, so they have no gap.
//!
//! Beside that runs upkeep: asking again for what is polled, replacing a stream that seems dead, and merging streams
//! of about the same size, as a log-structured store does. So an item moves a logarithmic number of times.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Watch;
use super::common::Common;
use super::item::{Reason, State};
use super::scheduler::Priority;
use super::{Action, Ending, Id};
use crate::protocol::backoff::Backoff;
use crate::protocol::{Error, Filter, Item, Status, code};
use crate::transport::Level;

/// Each may take a connection. A legacy server has one stream for all listens, so there they are not counted.
const MOST_STREAMS: usize = 64;
const MOST_SPLITS: u32 = 64;
/// Streams merge once this many are within this factor of each other's size.
const MERGE_FACTOR: usize = 4;
/// Additions closer together than this share a stream, for up to `LONGEST_RUN`.
const QUICK: Duration = Duration::from_millis(50);
const LONGEST_RUN: Duration = Duration::from_millis(500);
/// For asking again for what the server has declined to push.
const DECLINED: Backoff = Backoff { min: Duration::from_secs(8), max: Duration::from_secs(600) };
/// Only this often is a retry split, or a merge that has failed tried again. A server may refuse everything.
const RARELY: Duration = Duration::from_secs(600);

struct Stream {
    filter: Arc<Filter>,
    /// How many items of its filter it still serves.
    carried: usize,
    /// Its id, on a legacy server.
    legacy_listen: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// For the items that wait.
    First,
    Retry,
    /// For items that are on streams already, and stay there if this fails.
    Move,
}

/// The listens that it takes to place a set of items. They go one at a time.
struct Round {
    purpose: Purpose,
    /// The listen that has no answer yet.
    asked: Option<(Id, Arc<Filter>)>,
    parts: Vec<Vec<Item>>,
    splits_left: u32,
    smallest_refused: Option<usize>,
    last_refusal: Option<Error>,
}

impl Round {
    fn new(purpose: Purpose, items: Vec<Item>, splits_left: u32) -> Self {
        Self { purpose, asked: None, parts: vec![items], splits_left, smallest_refused: None, last_refusal: None }
    }
}

const FIRST: usize = 0;
const UPKEEP: usize = 1;

#[derive(Default)]
pub struct Streams {
    open: BTreeMap<Id, Stream>,
    /// At `FIRST` and `UPKEEP`. They run side by side, so that upkeep never holds up an addition.
    rounds: [Option<Round>; 2],
    waiting: Vec<Item>,
    /// The first and the last of the additions that wait.
    additions: Option<(Instant, Instant)>,
    /// A filter of this many items has been refused for its size.
    refused_size: Option<usize>,
    retry_at: Option<Instant>,
    retries: u32,
    last_splitting_retry: Option<Instant>,
    no_merge_before: Option<Instant>,
    seems_dead: Option<Id>,
}

impl Streams {
    pub fn for_items(waiting: Vec<Item>) -> Self {
        Self { waiting, ..Self::default() }
    }

    pub fn add(&mut self, item: Item, now: Instant) {
        self.waiting.push(item);
        self.additions.get_or_insert((now, now)).1 = now;
    }

    /// No more additions are to be expected just now.
    pub fn end_additions(&mut self) {
        self.additions = None;
    }

    /// The stream serves `item` no more. It is closed with its last.
    pub fn release(&mut self, common: &mut Common, id: Id, item: &Item) {
        let Some(stream) = self.open.get_mut(&id) else { return };
        stream.carried -= 1;
        if stream.carried == 0 {
            self.open.remove(&id);
            common.actions.push(Action::Cancel(id));
        } else if let (Some(listen), Item::Resource(uri)) = (stream.legacy_listen, item) {
            common.actions.push(Action::Unsubscribe { listen, uri: uri.clone() });
        }
    }

    pub fn replace(&mut self, stream: Id) {
        self.seems_dead = Some(stream);
    }

    pub fn retry_now(&mut self, now: Instant) {
        self.retry_at = self.retry_at.map(|_| now);
    }

    pub fn close(self, common: &mut Common) {
        let asked = self.rounds.into_iter().filter_map(|round| Some(round?.asked?.0));
        common.actions.extend(self.open.into_keys().chain(asked).map(Action::Cancel));
    }

    /// The round that waits for an answer to this listen, which it then no longer does, and the listen's filter.
    fn answered(&mut self, stream: Id) -> Option<(&mut Round, Arc<Filter>)> {
        self.rounds.iter_mut().flatten().find_map(|round| {
            let (_, filter) = round.asked.take_if(|(asked, _)| *asked == stream)?;
            Some((round, filter))
        })
    }

    fn due_to_merge(&self) -> Option<Vec<Id>> {
        if self.open.len() < MERGE_FACTOR {
            return None;
        }
        let mut tiers = BTreeMap::<u32, Vec<Id>>::new();
        for (id, stream) in &self.open {
            tiers.entry(stream.carried.ilog(MERGE_FACTOR)).or_default().push(*id);
        }
        let size = |ids: &[Id]| ids.iter().map(|id| self.open[id].carried).sum::<usize>();
        let groups = tiers.values().filter_map(|ids| ids.get(..MERGE_FACTOR));
        groups.map(<[Id]>::to_vec).find(|ids| self.refused_size.is_none_or(|refused| size(ids) < refused))
    }
}

/// Whether a smaller filter might fare better. mcp-proxy 6.11.8 answers 500 for a URI that its backend cannot push.
fn may_be_about_filter(refusal: &Error) -> bool {
    matches!(refusal.status, Status::Rejected | Status::Unauthorized)
        && refusal.rpc_code != code::METHOD_NOT_FOUND
        && refusal.http_status != 429
        && refusal.retry_after.is_none()
}

impl Watch {
    /// Sends the listens that are due, and says when more will be.
    pub fn open_streams(&mut self, common: &mut Common) -> Option<Instant> {
        let mut dues = [None; 2];
        for slot in [FIRST, UPKEEP] {
            while !self.continue_round(common, slot) {
                match if slot == FIRST { self.first_round(common.now) } else { self.upkeep_round(common.now) } {
                    Ok(round) => self.streams.rounds[slot] = Some(round),
                    Err(due) => {
                        dues[slot] = due;
                        break;
                    }
                }
            }
        }
        dues.into_iter().flatten().min()
    }

    /// The round for the items that wait, or else when there will be one.
    fn first_round(&mut self, now: Instant) -> Result<Round, Option<Instant>> {
        let streams = &mut self.streams;
        let due = streams.additions.map(|(first, last)| (first + LONGEST_RUN).min(last + QUICK));
        if streams.waiting.is_empty() || due.is_some_and(|due| due > now) {
            return Err(due);
        }
        streams.additions = None;
        Ok(Round::new(Purpose::First, std::mem::take(&mut streams.waiting), MOST_SPLITS))
    }

    /// The next round of upkeep, or else when there will be one.
    fn upkeep_round(&mut self, now: Instant) -> Result<Round, Option<Instant>> {
        let streams = &mut self.streams;
        if streams.retry_at.take_if(|at| *at <= now).is_some() {
            let last_split = *streams.last_splitting_retry.get_or_insert(now);
            let splits = now - last_split >= RARELY;
            streams.last_splitting_retry = Some(if splits { now } else { last_split });
            let polled = self.items.items_where(|_, entry| entry.state == State::Polled);
            return Ok(Round::new(Purpose::Retry, polled, if splits { MOST_SPLITS } else { 0 }));
        }
        streams.no_merge_before.take_if(|at| *at <= now);
        let may_merge = !self.is_legacy && streams.no_merge_before.is_none() && streams.rounds[FIRST].is_none();
        let moving =
            streams.seems_dead.take().map(|id| vec![id]).or_else(|| may_merge.then(|| streams.due_to_merge())?);
        let Some(moving) = moving else {
            return Err(streams.retry_at.into_iter().chain(streams.no_merge_before).min());
        };
        let items = moving.into_iter().flat_map(|stream| self.carried_by(stream)).collect();
        Ok(Round::new(Purpose::Move, items, 0))
    }

    fn carried_by(&self, id: Id) -> Vec<Item> {
        let items = self.streams.open.get(&id).into_iter().flat_map(|stream| stream.filter.items());
        items.filter(|item| self.state_of(item).and_then(State::stream) == Some(id)).collect()
    }

    fn state_of(&self, item: &Item) -> Option<State> {
        self.items.get(item.borrowed()).map(|entry| entry.state)
    }

    /// Sends the round's next listen. `false` if the slot has no round, or no longer.
    fn continue_round(&mut self, common: &mut Common, slot: usize) -> bool {
        let Some(mut round) = self.streams.rounds[slot].take() else { return false };
        while round.asked.is_none() {
            let Some(part) = round.parts.pop() else {
                self.end_round(common, &round);
                return false;
            };
            let is_needed = |state: State| match round.purpose {
                Purpose::First => state.is_waiting(),
                Purpose::Retry => state == State::Polled,
                Purpose::Move => state.stream().is_some(),
            };
            let filter: Filter = part.into_iter().filter(|item| self.state_of(item).is_some_and(is_needed)).collect();
            if round.purpose != Purpose::Move && !self.is_legacy && self.streams.open.len() >= MOST_STREAMS {
                self.poll_instead(common, filter.items());
            } else if !filter.is_empty() {
                let (stream, filter) = (common.next_id(), Arc::new(filter));
                round.asked = Some((stream, Arc::clone(&filter)));
                common.actions.push(Action::Listen { watch: self.id, stream, filter });
            }
        }
        self.streams.rounds[slot] = Some(round);
        true
    }

    fn end_round(&mut self, common: &Common, round: &Round) {
        let streams = &mut self.streams;
        // If a single item was refused, the larger refusals may have been about that item.
        if let Some(size) = round.smallest_refused.filter(|size| *size > 1) {
            streams.refused_size = Some(streams.refused_size.map_or(size, |known| known.min(size)));
        } else if round.purpose == Purpose::Move && round.last_refusal.is_some() {
            streams.no_merge_before = Some(common.now + RARELY);
        }
        if self.items.tally().unpushed == 0 {
            (streams.retry_at, streams.retries) = (None, 0);
        } else if streams.retry_at.is_none() {
            let passing = round.last_refusal.as_ref().filter(|refusal| refusal.retryable);
            let backoff = if passing.is_some() { self.options.backoff } else { DECLINED };
            let retry_after = passing.and_then(|refusal| refusal.retry_after);
            streams.retry_at = Some(common.now + backoff.pause(streams.retries, retry_after, self.random.f64()));
            streams.retries = streams.retries.saturating_add(1);
        }
    }

    pub fn acknowledged(&mut self, common: &mut Common, id: Id, honored: &Filter, legacy_listen: Option<u64>) {
        let Some((_, filter)) = self.streams.answered(id) else { return };
        self.note_connected(common.now);
        self.is_legacy = legacy_listen.is_some();
        let stream = Stream { filter: Arc::clone(&filter), carried: filter.len(), legacy_listen };
        self.streams.open.insert(id, stream);
        for item in filter.items() {
            let old = self.state_of(&item).filter(|state| *state != State::Stray);
            let new = old.map(|old| match old {
                _ if !honored.contains(item.borrowed()) => State::Polled,
                State::Unannounced(_) | State::Waiting { was_unannounced: true } => State::Unannounced(id),
                _ => State::Pushed(id),
            });
            if new.and_then(State::stream).is_none() {
                self.streams.release(common, id, &item);
            }
            if let (Some(old), Some(new)) = (old, new) {
                self.assign(common, &item, old, new);
            }
        }
    }

    fn assign(&mut self, common: &mut Common, item: &Item, old: State, new: State) {
        if old == new {
            return;
        }
        if let Some(stream) = old.stream() {
            self.streams.release(common, stream, item);
        }
        self.set_state(item, new);
        if old.is_waiting() { self.resync(common, item.borrowed()) } else { self.recheck(common, item.borrowed()) }
    }

    fn poll_instead(&mut self, common: &mut Common, items: impl Iterator<Item = Item>) {
        for item in items {
            if let Some(waiting) = self.state_of(&item).filter(|state| state.is_waiting()) {
                self.note_connected(common.now);
                self.assign(common, &item, waiting, State::Polled);
            }
        }
    }

    pub fn stream_ended(&mut self, common: &mut Common, id: Id, ending: Ending) {
        let has_no_stream = self.streams.open.is_empty();
        let (is_open, polls) = (self.streams.open.contains_key(&id), self.polls());
        let (round, filter, refusal) = match (self.streams.answered(id), ending) {
            (Some((round, filter)), Ending::Refused(refusal)) => (round, filter, refusal),
            (None, _) if !is_open => return,
            (_, Ending::Failed(cause) | Ending::Refused(cause)) => return self.go_offline(common, cause),
        };
        let mut items: Vec<Item> = filter.items().collect();
        if !may_be_about_filter(&refusal) {
            items.extend(round.parts.drain(..).flatten());
        } else {
            round.smallest_refused = Some(round.smallest_refused.map_or(items.len(), |size| size.min(items.len())));
            if items.len() > 1 && round.splits_left > 0 {
                round.splits_left -= 1;
                let second_half = items.split_off(items.len() / 2);
                return round.parts.extend([second_half, items]);
            }
        }
        // Without polls or a stream the watch sees nothing, so it must not say that it is synced.
        if !polls && has_no_stream && refusal.retryable && round.parts.is_empty() {
            return self.go_offline(common, refusal);
        }
        if round.purpose == Purpose::First && round.last_refusal.is_none() {
            common.actions.push(Action::Log(Level::Warn, format!("some of a watch's items are not pushed: {refusal}")));
        }
        round.last_refusal = Some(refusal);
        self.poll_instead(common, items.into_iter());
    }

    pub fn gap(&mut self, common: &mut Common, stream: Id) {
        for item in self.carried_by(stream) {
            self.report(common, item.borrowed(), Reason::Resync, Priority::Resync);
        }
    }
}

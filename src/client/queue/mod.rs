//! A subscription's waiting events: an ordered set, filled by the I/O thread and emptied by any other.
//!
//! `batcher` is the I/O thread's way in, and `backlog` says what happens when a consumer falls behind.

mod backlog;
mod batcher;

use std::hash::BuildHasher;
use std::mem;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{Poll, Waker};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashlink::LinkedHashMap;
use hashlink::linked_hash_map::RawEntryMut;

pub(super) use self::batcher::{Batcher, Producer};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Item, Text};
use crate::sync::lock;

/// So that a consumer never waits long for the lock.
const PUSHES_PER_LOCK: usize = 128;

/// What an event is about. Two events with the same cue are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cue<Uri = Text> {
    Changed(Item<Uri>),
    /// A resource has left a collection.
    Removed(Uri),
    Synced,
    Offline,
}

impl Cue {
    fn borrowed(&self) -> Cue<&str> {
        match self {
            Self::Changed(item) => Cue::Changed(item.borrowed()),
            Self::Removed(uri) => Cue::Removed(uri),
            Self::Synced => Cue::Synced,
            Self::Offline => Cue::Offline,
        }
    }
}

impl Cue<&str> {
    fn owned(self) -> Cue {
        match self {
            Self::Changed(item) => Cue::Changed(item.owned()),
            Self::Removed(uri) => Cue::Removed(Text::new(uri)),
            Self::Synced => Cue::Synced,
            Self::Offline => Cue::Offline,
        }
    }
}

pub type Outcome = Result<Arc<ServerResult>, Arc<Error>>;

#[derive(Debug, Default)]
pub struct Detail {
    pub resync: bool,
    /// The URI is not one of the watch's own.
    pub is_stray: bool,
    /// The consumer does not know of this resource yet.
    pub is_first: bool,
    pub outcome: Option<Outcome>,
}

#[derive(Debug)]
pub struct Event {
    pub cue: Cue,
    pub detail: Detail,
}

/// Where an event goes if one with its cue is waiting.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Kept,
    Last,
}

pub enum Next {
    /// With the waker of a producer that has been waiting for this room. It belongs to the I/O thread.
    Event(Event, Option<Waker>),
    Nothing,
    Ended(Arc<Error>),
}

/// Whoever takes the events out of a queue.
pub trait Consumer: Send + Sync {
    /// `Queue::take` may have something new to give.
    fn notify(self: Arc<Self>);
}

/// How full a queue is.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub events: usize,
    pub bytes: usize,
    pub strays: usize,
    pub resyncs: usize,
}

impl Load {
    #[inline]
    fn of(cue: Cue<&str>, detail: &Detail) -> Self {
        let uri = if let Cue::Changed(Item::Resource(uri)) | Cue::Removed(uri) = cue { uri.len() } else { 0 };
        let contents = if let Some(Ok(result)) = &detail.outcome { result.weight() } else { 0 };
        Self { events: 1, bytes: 128 + uri + contents, strays: detail.is_stray.into(), resyncs: detail.resync.into() }
    }

    #[inline]
    fn replace(&mut self, old: Self, new: Self) {
        self.events = self.events + new.events - old.events;
        self.bytes = self.bytes + new.bytes - old.bytes;
        self.strays = self.strays + new.strays - old.strays;
        self.resyncs = self.resyncs + new.resyncs - old.resyncs;
    }
}

/// What the consumer has done since `Queue::effort` was last called.
#[derive(Default)]
struct Effort {
    taken: usize,
    /// The fewest events that were waiting after it took one.
    low_water: Option<usize>,
}

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    consumer: OnceLock<Weak<dyn Consumer>>,
}

#[derive(Default)]
struct State {
    events: LinkedHashMap<Cue, Detail, RandomState>,
    load: Load,
    effort: Effort,
    ending: Option<Arc<Error>>,
    watching: Option<Box<Watching>>,
}

/// What only a watch's queue has.
#[derive(Default)]
struct Watching {
    /// Items that the host has removed, which the I/O thread has yet to learn.
    muted: HashMap<Item, Muted>,
    /// A producer that waits until fewer events than this are left.
    room_wanted: Option<(usize, Waker)>,
}

#[derive(Default)]
struct Muted {
    removals: usize,
    has_swallowed: bool,
}

impl State {
    fn watching(&mut self) -> &mut Watching {
        self.watching.get_or_insert_default()
    }

    fn entry(&mut self, cue: Cue<&str>) -> (u64, RawEntryMut<'_, Cue, Detail, RandomState>) {
        let hash = self.events.hasher().hash_one(cue);
        (hash, self.events.raw_entry_mut().from_hash(hash, |waiting| waiting.borrowed() == cue))
    }

    /// Adds an event, or folds it into the waiting one.
    #[inline]
    fn push(&mut self, cue: Cue<&str>, owned: impl FnOnce() -> Cue, detail: Detail, place: Place) {
        if self.ending.is_some() {
            return;
        }
        if let Cue::Changed(item) = cue
            && let Some(watching) = self.watching.as_mut().filter(|watching| !watching.muted.is_empty())
            && let Some(muted) = watching.muted.get_mut(&item.owned())
        {
            muted.has_swallowed = true;
            return;
        }
        match self.entry(cue) {
            (_, RawEntryMut::Occupied(mut entry)) => {
                let waiting = entry.get_mut();
                let old = Load::of(cue, waiting);
                waiting.resync |= detail.resync;
                waiting.outcome = detail.outcome;
                let new = Load::of(cue, waiting);
                if place == Place::Last {
                    entry.to_back();
                }
                self.load.replace(old, new);
            }
            (hash, RawEntryMut::Vacant(entry)) => {
                let new = Load::of(cue, &detail);
                entry.insert_hashed_nocheck(hash, owned(), detail);
                self.load.replace(Load::default(), new);
            }
        }
    }

    fn account_for_removal(&mut self, cue: &Cue, detail: &Detail) {
        self.load.replace(Load::of(cue.borrowed(), detail), Load::default());
    }

    fn withdraw(&mut self, cue: &Cue) -> Option<Detail> {
        let detail = self.events.remove(cue)?;
        self.account_for_removal(cue, &detail);
        Some(detail)
    }
}

impl Queue {
    pub fn set_consumer(&self, consumer: Weak<dyn Consumer>) {
        let _ = self.consumer.set(consumer);
    }

    fn push(&self, cue: Cue<&str>, detail: Detail, place: Place) {
        lock(&self.state).push(cue, || cue.owned(), detail, place);
    }

    /// A resource that comes and goes while the consumer is away leaves no event, which bounds the queue.
    fn push_removal(&self, uri: &str) {
        let mut state = lock(&self.state);
        if !state.withdraw(&Cue::Changed(Item::Resource(uri).owned())).is_some_and(|withdrawn| withdrawn.is_first) {
            state.push(Cue::Removed(uri), || Cue::Removed(uri).owned(), Detail::default(), Place::Kept);
        }
    }

    /// Pushes bare changes.
    fn extend(&self, mut items: impl ExactSizeIterator<Item = Item>) -> Load {
        loop {
            let mut state = lock(&self.state);
            for item in items.by_ref().take(PUSHES_PER_LOCK) {
                state.push(
                    Cue::Changed(item.borrowed()),
                    || Cue::Changed(item.clone()),
                    Detail::default(),
                    Place::Kept,
                );
            }
            if items.len() == 0 {
                return state.load;
            }
        }
    }

    /// Tells the consumer to look.
    fn notify(&self) {
        if let Some(consumer) = self.consumer.get().and_then(Weak::upgrade) {
            consumer.notify();
        }
    }

    /// The first ending stands. The consumer gets up to `backlog` events before it.
    pub(super) fn end(&self, ending: Error, backlog: usize) {
        let mut state = lock(&self.state);
        if state.ending.is_some() {
            return;
        }
        state.ending = Some(Arc::new(ending));
        while state.load.events > backlog
            && let Some((cue, detail)) = state.events.pop_back()
        {
            state.account_for_removal(&cue, &detail);
        }
        state.events.shrink_to_fit();
        drop(state);
        self.notify();
    }

    /// Replaces the backlog, and any other ending, with `ending`.
    pub fn close(&self, ending: Error) {
        let closed = State { ending: Some(Arc::new(ending)), ..State::default() };
        let backlog = mem::replace(&mut *lock(&self.state), closed);
        drop(backlog);
    }

    /// An event stops waiting the moment that it is taken, so a later one like it is never dropped.
    #[inline]
    pub fn take(&self) -> Next {
        let mut state = lock(&self.state);
        let Some((cue, detail)) = state.events.pop_front() else {
            return state.ending.clone().map_or(Next::Nothing, Next::Ended);
        };
        state.account_for_removal(&cue, &detail);
        let left = state.load.events;
        state.effort.taken += 1;
        state.effort.low_water = Some(state.effort.low_water.map_or(left, |lowest| lowest.min(left)));
        let producer =
            state.watching.as_mut().and_then(|watching| watching.room_wanted.take_if(|(below, _)| left < *below));
        Next::Event(Event { cue, detail }, producer.map(|(_, waker)| waker))
    }

    /// How many things `take` has to say: the events, and the ending.
    pub fn due(&self) -> usize {
        let state = lock(&self.state);
        state.load.events + usize::from(state.ending.is_some())
    }

    pub(super) fn holds(&self, cue: Cue<&str>) -> bool {
        matches!(lock(&self.state).entry(cue), (_, RawEntryMut::Occupied(_)))
    }

    pub(super) fn load(&self) -> Load {
        lock(&self.state).load
    }

    fn has_ended(&self) -> bool {
        lock(&self.state).ending.is_some()
    }

    fn effort(&self) -> Effort {
        mem::take(&mut lock(&self.state).effort)
    }

    pub(super) fn poll_room(&self, below: usize, waker: &Waker) -> Poll<()> {
        let mut state = lock(&self.state);
        if state.load.events < below {
            return Poll::Ready(());
        }
        state.watching().room_wanted = Some((below, waker.clone()));
        Poll::Pending
    }

    pub(super) fn withdraw(&self, cue: &Cue) {
        lock(&self.state).withdraw(cue);
    }

    /// Drops the item's waiting event, and all further ones until `unmute`.
    pub(super) fn mute(&self, item: Item) {
        let mut state = lock(&self.state);
        let was_waiting = state.withdraw(&Cue::Changed(item.clone())).is_some();
        let muted = state.watching().muted.entry(item).or_default();
        muted.removals += 1;
        muted.has_swallowed |= was_waiting;
    }

    /// Says whether an event was dropped.
    pub(super) fn unmute(&self, item: &Item) -> bool {
        let mut state = lock(&self.state);
        let Some(muted) = state.watching().muted.get_mut(item) else { return false };
        muted.removals -= 1;
        let has_swallowed = mem::take(&mut muted.has_swallowed);
        if muted.removals == 0 {
            state.watching().muted.remove(item);
        }
        has_swallowed
    }
}

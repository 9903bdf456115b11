//! The state machine of a client's watches. It does no I/O and reads no clock: inputs and the time go in, and events
//! and `Action`s come out. docs/architecture.md draws an item's states.
//!
//! This file has the inputs. `Watch` is one watch, whose methods are spread by topic over `connection`, `streams`,
//! `announcements`, `reads`, `verification` and `collection`. `Common` is what the watches share.

mod announcements;
mod budget;
mod collection;
mod common;
mod connection;
mod item;
mod reads;
mod scheduler;
mod streams;
mod table;
mod trust;
mod verification;
mod window;

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use tokio::time::Instant;

use self::announcements::Strays;
use self::collection::Collection;
use self::common::{Common, Timer, TimerKey};
use self::connection::Connection;
use self::streams::Streams;
use self::table::Table;
use super::{Edit, Options, Shared};
use crate::client::queue::Producer;
use crate::client::queue::Queue;
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Item, Result, Text};
use crate::transport::Level;

/// Names a watch, a stream or a read. All come from one counter, so ids also tell which of two things came first.
pub type Id = u64;

pub enum Action {
    Listen {
        watch: Id,
        stream: Id,
        filter: Arc<Filter>,
    },
    Read {
        read: Id,
        item: Item,
        /// Whether the server's requests for input go to the host.
        may_ask: bool,
    },
    /// Call `room_made` once fewer events than `below` wait in the queue.
    AwaitRoom {
        watch: Id,
        queue: Arc<Queue>,
        below: usize,
    },
    /// Ends the listen, read or wait with this id.
    Cancel(Id),
    /// Takes one URI out of a listen on a legacy server.
    Unsubscribe {
        listen: u64,
        uri: Text,
    },
    ReplaceLegacyStream,
    /// From the cache.
    Evict(Item),
    Log(Level, String),
}

pub enum ReadResult {
    /// Any error in it is the item's own.
    Outcome(Result<Arc<ServerResult>>),
    /// The read failed, and so did a request with no effect.
    ServerFailed(Error),
    /// The server asked for input, which this read was not allowed to give.
    NeedsInput,
}

/// How a listen has ended.
pub enum Ending {
    /// It was not acknowledged, though the server answers other requests.
    Refused(Error),
    Failed(Error),
}

/// One watch.
struct Watch {
    id: Id,
    options: Options,
    shared: Arc<Shared>,
    producer: Rc<Producer>,
    items: Table,
    streams: Streams,
    strays: Strays,
    collection: Option<Collection>,
    random: fastrand::Rng,
    is_legacy: bool,
    /// When the server last announced anything to it, on this connection.
    last_announcement: Option<Id>,
    /// Its consumer is behind, so its reads wait.
    awaits_room: bool,
    connection: Connection,
    /// Attempts that have failed since the last stable connection.
    failures: u32,
    timer: Option<TimerKey>,
}

pub struct Machine {
    watches: HashMap<Id, Watch>,
    common: Common,
}

impl Machine {
    pub fn new(max_pending_events: usize, now: Instant) -> Self {
        Self { watches: HashMap::default(), common: Common::new(max_pending_events, now) }
    }

    /// Sets the time, applies an input, and starts all that is due. Every input but `announced_quickly` goes this way.
    pub fn step<T>(&mut self, now: Instant, input: impl FnOnce(&mut Self) -> T) -> T {
        self.common.now = now;
        let value = input(self);
        while let Some(timer) = self.common.pop_due_timer() {
            match timer {
                Timer::Watch(watch) => self.with(watch, |_, _| {}),
                Timer::Item(watch, item) => self.with(watch, |watch, common| watch.item_is_due(common, &item)),
                Timer::Sweep => self.sweep(),
            }
        }
        while let Some((watch, item)) = self.common.scheduler.next_overdue(now) {
            self.with(watch, |watch, common| watch.read_is_overdue(common, &item));
        }
        while let Some(turn) = self.common.scheduler.next_turn(now) {
            match self.watches.get_mut(&turn.watch) {
                Some(watch) => watch.take_turn(&mut self.common, turn),
                None => self.common.scheduler.withdraw(turn),
            }
        }
        value
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.common.actions)
    }

    /// When `step` has to be called even if nothing happens.
    pub fn deadline(&self) -> Option<Instant> {
        self.common.next_timer().into_iter().chain(self.common.scheduler.deadline(self.common.now)).min()
    }

    pub fn next_id(&mut self) -> Id {
        self.common.next_id()
    }

    pub fn open(&mut self, filter: &Filter, options: Options, shared: Arc<Shared>, producer: Rc<Producer>) -> Id {
        let id = self.common.next_id();
        self.watches.insert(id, Watch::new(id, options, shared, producer));
        self.with(id, |watch, common| watch.start(common, filter));
        id
    }

    pub fn edit(&mut self, watch: Id, edit: &Edit) {
        self.with(watch, |watch, common| match edit {
            Edit::Add(items) => watch.add(common, items),
            Edit::Remove(items) => watch.remove(common, items),
        });
    }

    pub fn close(&mut self, watch: Id) {
        if let Some(watch) = self.watches.remove(&watch) {
            watch.close(&mut self.common);
        }
    }

    /// After a panic no state can be trusted, so every watch ends.
    pub fn abandon(&mut self, cause: &Error) {
        self.common.reset();
        for (_, watch) in self.watches.drain() {
            watch.end(cause.clone());
        }
    }

    pub fn retry_now(&mut self) {
        for watch in self.watch_ids() {
            self.with(watch, Watch::retry_now);
        }
    }

    pub fn room_made(&mut self, watch: Id) {
        self.with(watch, Watch::room_made);
    }

    /// `legacy_listen` is the listen's id, if the server is a legacy one.
    pub fn acknowledged(&mut self, watch: Id, stream: Id, honored: &Filter, legacy_listen: Option<u64>) {
        self.with(watch, |watch, common| watch.acknowledged(common, stream, honored, legacy_listen));
    }

    pub fn stream_ended(&mut self, watch: Id, stream: Id, ending: Ending) {
        self.with(watch, |watch, common| watch.stream_ended(common, stream, ending));
    }

    /// The stream goes on, but may have lost a change.
    pub fn gap(&mut self, watch: Id, stream: Id) {
        self.with(watch, |watch, common| watch.gap(common, stream));
    }

    /// Deals with the usual announcement, which needs neither the time nor an action. `false` for any other.
    #[inline]
    pub fn announced_quickly(&mut self, watch: Id, item: Item<&str>, filter: &Filter) -> bool {
        let has_others = self.watches.len() > 1;
        let Some(watch) = self.watches.get_mut(&watch) else { return true };
        let needs_sweep = watch.is_legacy && has_others && !self.common.trust.will_sweep_all();
        !needs_sweep && watch.announced_quickly(&mut self.common, item, filter)
    }

    /// `filter` is that of the stream that brought the announcement.
    pub fn announced(&mut self, watch: Id, item: Item<&str>, filter: &Filter) {
        let has_others = self.watches.len() > 1;
        self.with(watch, |watch, common| {
            // A legacy notification names no subscription, so it may also be about a part of another watch's item.
            if watch.is_legacy && has_others && matches!(item, Item::Resource(_)) {
                common.sweep_after_unplaced_change();
            }
            watch.announced(common, item, filter);
        });
    }

    pub fn read_finished(&mut self, read: Id, result: ReadResult) {
        if let Some((watch, item)) = self.common.scheduler.finish(read, &result, self.common.now) {
            self.with(watch, |watch, common| watch.read_finished(common, &item, result));
        }
    }

    pub fn host_has_read(&mut self, read: Id, item: &Item, outcome: &Result<Arc<ServerResult>>) {
        for watch in self.common.watches_of(item) {
            self.with(watch, |watch, common| watch.host_has_read(common, read, item, outcome));
        }
    }

    pub fn tool_called(&mut self) {
        self.common.sweep_after_tool_call();
    }

    fn sweep(&mut self) {
        let Some(sweep) = self.common.begin_sweep() else { return };
        for watch in self.watch_ids() {
            self.with(watch, |watch, common| watch.verify_all(common, sweep));
        }
    }

    /// In a fixed order, so that a simulation repeats.
    fn watch_ids(&self) -> Vec<Id> {
        let mut ids: Vec<Id> = self.watches.keys().copied().collect();
        ids.sort_unstable();
        ids
    }

    /// An input for a watch that has been closed is ignored.
    fn with(&mut self, watch: Id, input: impl FnOnce(&mut Watch, &mut Common)) {
        if let Some(watch) = self.watches.get_mut(&watch) {
            input(watch, &mut self.common);
            watch.advance(&mut self.common);
        }
    }
}

//! One watch as a whole: its items as the host edits them, going offline and coming back, and saying that it is synced.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::announcements::Strays;
use super::collection::{Collection, LIST};
use super::common::{Common, Timer};
use super::item::{Entry, Known, Membership, Presence, Read, Reason, State};
use super::scheduler::Priority;
use super::streams::Streams;
use super::table::{Plan, Table};
use super::{Action, Id, Watch};
use crate::client::queue::Producer;
use crate::client::queue::{Cue, Detail, Place};
use crate::client::watch::handle::Source;
use crate::client::watch::{Counts, Options, Shared};
use crate::protocol::{Error, Filter, Item, Status};
use crate::transport::Level;

/// A connection that has lasted this long resets the back-off. An acknowledgement alone does not.
const STABLE: Duration = Duration::from_secs(10);
/// A read that broke off this shortly before the connection ended may have been the cause.
const CRASH_WINDOW: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Connection {
    /// `may_be_doomed` if the network came back only after the attempt had begun.
    Connecting {
        may_be_doomed: bool,
    },
    Syncing {
        since: Instant,
    },
    Synced {
        since: Instant,
    },
    Offline {
        until: Instant,
    },
    Ended,
}

impl Watch {
    pub fn new(id: Id, options: Options, shared: Arc<Shared>, producer: Rc<Producer>) -> Self {
        Self {
            id,
            items: Table::new(id),
            streams: Streams::default(),
            strays: Strays::default(),
            collection: Collection::for_options(&options),
            random: fastrand::Rng::with_seed(options.seed),
            is_legacy: false,
            last_announcement: None,
            awaits_room: false,
            connection: Connection::Connecting { may_be_doomed: false },
            failures: 0,
            timer: None,
            options,
            shared,
            producer,
        }
    }

    pub fn start(&mut self, common: &mut Common, filter: &Filter) {
        if self.collection.is_some() {
            self.insert(common, LIST, |_| {});
        }
        self.add(common, filter);
        self.connect();
    }

    pub fn add(&mut self, common: &mut Common, items: &Filter) {
        self.list_before_additions(common);
        for item in items.items() {
            if self.items.get(item.borrowed()).is_none_or(|entry| entry.state == State::Stray) {
                self.insert(common, item, |entry| entry.is_named = true);
                continue;
            }
            self.items.update(item.borrowed(), |entry| {
                (entry.is_named, entry.known) = (true, Known::Nothing);
                if entry.presence == Presence::Removed {
                    entry.presence = Presence::Unreported;
                }
            });
            self.publish_source(&item);
            self.report(common, item.borrowed(), Reason::Resync, Priority::New);
        }
    }

    /// Begins to follow an item.
    pub fn insert(&mut self, common: &mut Common, item: Item, describe: impl FnOnce(&mut Entry)) {
        let mut entry = Entry::new(State::Waiting { was_unannounced: false });
        describe(&mut entry);
        if self.is_active() {
            self.streams.add(item.clone(), common.now);
        }
        self.items.insert(common, item, entry);
    }

    pub fn remove(&mut self, common: &mut Common, items: &Filter) {
        self.producer.spill();
        for item in items.items() {
            let has_lost_event = self.shared.queue.unmute(&item);
            let membership = self.items.update(item.borrowed(), |entry| {
                entry.is_named = false;
                entry.membership
            });
            let is_member = membership.is_some_and(|membership| membership != Membership::None);
            if !is_member && !self.reads_list(item.borrowed()) {
                self.forget(common, &item);
            }
            self.publish_source(&item);
            match &item {
                Item::Resource(_) if has_lost_event && is_member => self.resync_unskipped(common, item.borrowed()),
                // That event may have been the only cue for what the item is a part of.
                Item::Resource(uri) if has_lost_event => self.report_parents(common, uri),
                _ => {}
            }
        }
    }

    /// Stops following an item.
    pub fn forget(&mut self, common: &mut Common, item: &Item) {
        if let Some(stream) = self.items.remove(common, item).and_then(|entry| entry.state.stream()) {
            self.streams.release(common, stream, item);
        }
        self.shared.set_source(item, None);
    }

    pub fn set_state(&mut self, item: &Item, state: State) {
        self.items.update(item.borrowed(), |entry| entry.state = state);
        self.publish_source(item);
    }

    pub fn publish_source(&self, item: &Item) {
        let source = match self.items.get(item.borrowed()).filter(|entry| entry.is_followed()).map(|entry| entry.state)
        {
            Some(State::Pushed(_) | State::Doubted(_)) => Some(Source::Pushed),
            Some(state) if state.is_polled() && self.polls() => Some(Source::Polled),
            _ => None,
        };
        self.shared.set_source(item, source);
    }

    pub fn polls(&self) -> bool {
        self.options.poll_interval.is_some()
    }

    fn is_active(&self) -> bool {
        !matches!(self.connection, Connection::Offline { .. } | Connection::Ended)
    }

    /// Follows every input: starts what has become due, and sets the watch's timer.
    pub fn advance(&mut self, common: &mut Common) {
        if matches!(self.connection, Connection::Offline { until } if until <= common.now) {
            self.connect();
        }
        // Only the consumer's taking an event reports room, and a removal may have left it none to take.
        if self.awaits_room && self.shared.queue.load().events == 0 {
            self.room_made(common);
        }
        let due = match self.connection {
            Connection::Offline { until } => Some(until),
            Connection::Ended => None,
            _ => {
                let dues = [self.open_streams(common), self.sweep_for_strays(common), self.stop_awaiting_list(common)];
                dues.into_iter().flatten().min()
            }
        };
        if self.timer.map(|(at, _)| at) != due {
            if let Some(timer) = self.timer.take() {
                common.cancel_timer(timer);
            }
            self.timer = due.map(|due| common.set_timer(due, Timer::Watch(self.id)));
        }

        let tally = self.items.tally();
        self.shared.set_counts(Counts { items: tally.followed, pending: tally.unreported, failing: tally.failing });
        let since = match self.connection {
            Connection::Connecting { .. } => common.now,
            Connection::Syncing { since } => since,
            _ => return,
        };
        if tally.unreported == 0 && self.collection.as_ref().is_none_or(Collection::is_complete) {
            self.connection = Connection::Synced { since };
            self.producer.push(Cue::Synced, Detail::default(), Place::Last);
        }
    }

    fn connect(&mut self) {
        self.connection = Connection::Connecting { may_be_doomed: false };
        self.streams = Streams::for_items(self.items.items_where(|_, _| true));
    }

    /// The server has answered a listen, one way or another.
    pub fn note_connected(&mut self, now: Instant) {
        if let Connection::Connecting { .. } = self.connection {
            self.connection = Connection::Syncing { since: now };
            // It would be overtaken by the resyncs that it has to follow.
            self.shared.queue.withdraw(&Cue::Synced);
        }
    }

    pub fn go_offline(&mut self, common: &mut Common, cause: Error) {
        let cause = Arc::new(cause);
        self.disconnect(common, Some(&cause).filter(|cause| cause.status != Status::Unauthorized));
        common.trust.forget_server();
        if matches!(cause.status, Status::Unsupported | Status::Internal) {
            self.connection = Connection::Ended;
            return self.end(Arc::unwrap_or_clone(cause));
        }
        if matches!(self.connection, Connection::Syncing { since } | Connection::Synced { since }
            if common.now - since >= STABLE)
        {
            self.failures = 0;
        }
        let backoff = self.options.backoff;
        let pause = match self.connection {
            Connection::Connecting { may_be_doomed: true } => Duration::ZERO,
            // The same credentials would fail again, and asking the host for others may mean asking a person.
            _ if cause.status == Status::Unauthorized => backoff.pause(u32::MAX, cause.retry_after, 0.0),
            _ => backoff.pause(self.failures, cause.retry_after, self.random.f64()),
        };
        self.failures = self.failures.saturating_add(1);
        self.connection = Connection::Offline { until: common.now + pause };
        let line = format!("a watch is offline, and tries again in {} ms: {cause}", pause.as_millis());
        common.actions.push(Action::Log(Level::Warn, line));
        self.producer.push(Cue::Offline, Detail { outcome: Some(Err(cause)), ..Detail::default() }, Place::Last);
    }

    /// Drops every stream and read. With a `crash`, the items that were being read come under suspicion.
    fn disconnect(&mut self, common: &mut Common, crash: Option<&Arc<Error>>) {
        std::mem::take(&mut self.streams).close(common);
        for item in self.items.items_where(|_, _| true) {
            let is_stray = self.items.update(item.borrowed(), |entry| {
                let broke_at = entry.failures.as_mut().and_then(|failures| failures.broke_at.take());
                let was_being_read = matches!(entry.read, Read::InFlight(..))
                    || broke_at.is_some_and(|at| common.now - at < CRASH_WINDOW);
                if let Some(crash) = crash.filter(|_| was_being_read) {
                    let failures = entry.note_failure(Arc::clone(crash));
                    (failures.crashes, failures.rests_until) = (failures.crashes + 1, None);
                }
                let was_unannounced =
                    matches!(entry.state, State::Unannounced(_) | State::Waiting { was_unannounced: true });
                (entry.wanted, entry.verifications) = (None, 0);
                std::mem::replace(&mut entry.state, State::Waiting { was_unannounced }) == State::Stray
            });
            self.items.plan(common, item.borrowed(), Plan::Nothing);
            if is_stray == Some(true) {
                self.items.remove(common, &item);
            }
        }
        self.collection = Collection::for_options(&self.options);
        self.last_announcement = None;
        self.shared.clear_sources();
    }

    pub fn retry_now(&mut self, common: &mut Common) {
        match self.connection {
            Connection::Offline { .. } => {
                self.failures = 0;
                self.connect();
            }
            Connection::Connecting { .. } => {
                self.failures = 0;
                self.connection = Connection::Connecting { may_be_doomed: true };
            }
            _ => self.streams.retry_now(common.now),
        }
    }

    pub fn end(&self, cause: Error) {
        self.producer.spill();
        self.shared.queue.end(cause, usize::MAX);
    }

    pub fn close(mut self, common: &mut Common) {
        self.streams.close(common);
        for item in self.items.items_where(|_, _| true) {
            self.items.remove(common, &item);
        }
        if let Some(timer) = self.timer {
            common.cancel_timer(timer);
        }
        common.actions.push(Action::Cancel(self.id));
    }

    /// Queues an event for an item.
    pub fn push_change(&self, item: Item<&str>, detail: Detail) {
        // A connection's resyncs come after the OFFLINE before it.
        let goes_last = detail.resync && !matches!(self.connection, Connection::Synced { .. });
        self.producer.push(Cue::Changed(item), detail, if goes_last { Place::Last } else { Place::Kept });
    }
}

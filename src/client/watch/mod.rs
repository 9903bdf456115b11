//! A subscription that heals: a loop around listen that polls whatever is not pushed.
//!
//! Its promise: once changes stop and the server is reachable, the consumer's last word on every item is current.

mod changes;
mod handle;
mod ledger;
mod reads;
mod streams;

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, sleep_until};

pub use self::handle::{Edit, Shared};
use self::ledger::{Ledger, Reason, Source};
use self::streams::Streams;
use super::Client;
use super::announcer::Inlet;
use super::queue::{Cue, Detail, Place};
use crate::protocol::backoff::Backoff;
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Item, Result, Status};
use crate::task::contained;
use crate::transport::Level;

/// A connection that has lasted this long resets the back-off. An acknowledgement alone does not.
const STABLE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Options {
    pub fetch: bool,
    pub skip_unchanged: bool,
    /// `None` turns polling off.
    pub poll_interval: Option<Duration>,
    pub backoff: Backoff,
    /// For jitter.
    pub seed: u64,
}

pub struct Watch {
    client: Rc<Client>,
    shared: Arc<Shared>,
    inlet: Rc<Inlet>,
    options: Options,
    state: RefCell<State>,
    /// The state has changed in a way that `advance` must see.
    nudge: Notify,
}

struct State {
    ledger: Ledger,
    connection: Connection,
    streams_opened: u64,
    random: fastrand::Rng,
}

/// All that starts afresh after a failure.
#[derive(Default)]
struct Connection {
    streams: Streams,
    pace: reads::Pace,
    suspicion: changes::Suspicion,
    up_since: Option<Instant>,
    is_to_older_server: bool,
    is_synced: bool,
    failure: Option<Error>,
}

impl Client {
    /// Runs a watch until the sender of `edits` is dropped.
    pub fn watch(
        self: &Rc<Self>,
        filter: &Filter,
        options: Options,
        shared: Arc<Shared>,
        edits: mpsc::UnboundedReceiver<Edit>,
    ) {
        let random = fastrand::Rng::with_seed(options.seed);
        let state = RefCell::new(State {
            ledger: Ledger::default(),
            connection: Connection::default(),
            streams_opened: 0,
            random,
        });
        let inlet = self.announcer.inlet(Arc::clone(&shared.queue), |_| {});
        let watch = Rc::new(Watch { client: Rc::clone(self), shared, inlet, options, state, nudge: Notify::new() });
        filter.items().for_each(|item| watch.state.borrow_mut().ledger.add(item));
        let mut watches = self.watches.borrow_mut();
        if watches.len() == watches.capacity() {
            watches.retain(|watch| watch.strong_count() > 0);
        }
        watches.push(Rc::downgrade(&watch));
        spawn_local(watch.run(edits));
    }

    /// The host has read `item` by itself.
    pub(super) fn tell_watches(&self, item: &Item, outcome: &Result<Arc<ServerResult>>) {
        for watch in self.watches.borrow().iter().filter_map(|watch| watch.upgrade()) {
            watch.host_has_read(item, outcome);
        }
    }
}

impl Watch {
    async fn run(self: Rc<Self>, edits: mpsc::UnboundedReceiver<Edit>) {
        let living = async {
            tokio::select! {
                biased;
                () = self.take_edits(edits) => Ok(()),
                ending = self.stay_connected() => Err(ending),
            }
        };
        if let Err(ending) = contained(living).await {
            self.inlet.spill();
            self.shared.queue.end(ending, usize::MAX);
        }
        self.disconnect();
    }

    async fn take_edits(&self, mut edits: mpsc::UnboundedReceiver<Edit>) {
        while let Some(edit) = edits.recv().await {
            let state = &mut *self.state.borrow_mut();
            match edit {
                Edit::Add(items) => items.items().for_each(|item| self.add(state, item)),
                Edit::Remove(items) => items.items().for_each(|item| self.remove(state, &item)),
            }
            self.nudge.notify_one();
        }
    }

    fn add(&self, state: &mut State, item: Item) {
        match state.ledger.source(item.borrowed()) {
            None | Some(Source::Stray) => {
                state.ledger.add(item);
                state.connection.streams.note_addition();
            }
            Some(_) => {
                state.ledger.forget_contents(item.borrowed());
                self.report(state, item.borrowed(), Reason::Resync);
            }
        }
    }

    fn remove(&self, state: &mut State, item: &Item) {
        if let Some(Source::Pushed(stream)) = state.ledger.remove(item) {
            state.connection.streams.release(stream);
        }
        self.inlet.spill();
        // That event may have been the only cue for what the item is a part of.
        if self.shared.confirm_removal(item)
            && let Item::Resource(uri) = item
        {
            self.report_parents(state, uri);
        }
    }

    /// Ends only if no protocol version is shared.
    async fn stay_connected(self: &Rc<Self>) -> Error {
        let mut failures = 0;
        loop {
            // Made before the attempt, which may have been doomed before the network came back.
            let retry_now = pin!(self.client.retry_now.notified());
            let failure = self.connect().await;
            let up_since = self.disconnect();
            if matches!(failure.status, Status::Unsupported | Status::Internal) {
                return failure;
            }
            let was_stable = up_since.is_some_and(|since| since.elapsed() >= STABLE);
            failures = if was_stable { 0 } else { failures };
            let jitter = self.state.borrow_mut().random.f64();
            let pause = self.options.backoff.pause(failures, failure.retry_after, jitter);
            failures = failures.saturating_add(1);

            let (millis, why) = (pause.as_millis(), &failure.message);
            self.client
                .context
                .log(Level::Warn, format_args!("a watch is offline, and tries again in {millis} ms: {why}"));
            self.push(Cue::Offline, Detail { outcome: Some(Err(Arc::new(failure))), ..Detail::default() }, Place::Last);
            let retry_later = self.client.retry_now.notified();
            tokio::select! {
                biased;
                () = retry_now, if up_since.is_none() => failures = 0,
                () = retry_later => failures = 0,
                () = sleep(pause) => {}
            }
        }
    }

    /// Serves one connection until anything about it fails.
    async fn connect(self: &Rc<Self>) -> Error {
        loop {
            let (due, room_below) = match self.advance() {
                Ok(awaited) => awaited,
                Err(failure) => return failure,
            };
            let timer = async { if let Some(due) = due { sleep_until(due).await } else { pending().await } };
            let room = poll_fn(|task| self.shared.queue.poll_room(room_below.unwrap_or_default(), task.waker()));
            tokio::select! {
                biased;
                () = self.nudge.notified() => {}
                () = room, if room_below.is_some() => {}
                () = timer => {}
            }
        }
    }

    /// Starts all that is due. Says when more will be, and how short the queue must get for the next read.
    fn advance(self: &Rc<Self>) -> Result<(Option<Instant>, Option<usize>)> {
        let state = &mut *self.state.borrow_mut();
        if let Some(failure) = state.connection.failure.take() {
            return Err(failure);
        }
        let now = Instant::now();
        let dues = [self.open_stream(state, now), self.act_on_suspicion(state, now)];
        let (read_due, room_below) = self.start_reads(state, now);
        if !state.connection.is_synced && state.ledger.is_all_reported() {
            state.connection.is_synced = true;
            state.connection.up_since.get_or_insert(now);
            self.push(Cue::Synced, Detail::default(), Place::Last);
        }
        Ok((dues.into_iter().chain([read_due]).flatten().min(), room_below))
    }

    /// Drops every stream and read. Says since when the connection had been up.
    fn disconnect(&self) -> Option<Instant> {
        let state = &mut *self.state.borrow_mut();
        state.ledger.unassign_all();
        self.shared.forget_coverage();
        std::mem::take(&mut state.connection).up_since
    }

    fn fail(&self, state: &mut State, failure: Error) {
        state.connection.failure.get_or_insert(failure);
        self.nudge.notify_one();
    }

    /// Tells the consumer about a watched item: at once, or after a read.
    fn report(&self, state: &mut State, item: Item<&str>, reason: Reason) {
        match state.ledger.source(item) {
            // Its resync is still to come.
            None | Some(Source::Unassigned) => {}
            // A polled item is read before its event, so that no change falls between the host's read and our next.
            Some(source) if self.options.fetch || source == Source::Polled => {
                state.ledger.want(item, reason);
                self.nudge.notify_one();
            }
            Some(_) => self.push_change(state, item, Detail { resync: reason == Reason::Resync, ..Detail::default() }),
        }
    }

    fn push_change(&self, state: &State, item: Item<&str>, detail: Detail) {
        // A connection's resyncs come after the OFFLINE before it.
        let place = if detail.resync && !state.connection.is_synced { Place::Last } else { Place::Kept };
        self.push(Cue::Changed(item), detail, place);
    }

    fn push(&self, cue: Cue<&str>, detail: Detail, place: Place) {
        self.inlet.push(cue, detail, place);
    }
}

//! A watch's streams. Added items get one of their own, so the others have no gap; past a few, all are merged.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::ledger::{Account, Reason, Source, Standing};
use super::{State, Watch};
use crate::client::listen::Follower;
use crate::client::queue::Cue;
use crate::protocol::request::IfLegacy;
use crate::protocol::{Error, Filter, Item, Status, code};
use crate::task::{Task, contained};

const MOST_STREAMS: usize = 4;
/// Additions closer together than this share a stream, for up to `LONGEST_RUN`.
const QUICK: Duration = Duration::from_millis(50);
const LONGEST_RUN: Duration = Duration::from_millis(500);
const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_secs(30);
/// An older server is asked for each URI in turn.
const TIMEOUT_PER_ITEM: Duration = Duration::from_millis(20);

struct Stream {
    number: u64,
    /// How many watched items it pushes. `None` until it is acknowledged.
    carried: Option<usize>,
    _task: Task,
}

#[derive(Default)]
pub struct Streams {
    open: Vec<Stream>,
    /// The first and the last addition that no stream has been opened for.
    run_of_additions: Option<(Instant, Instant)>,
}

impl Streams {
    pub fn note_addition(&mut self) {
        let now = Instant::now();
        self.run_of_additions.get_or_insert((now, now)).1 = now;
    }

    /// The stream has one item fewer to push. It is closed with its last.
    pub fn release(&mut self, number: u64) {
        self.find(number).and_then(|stream| stream.carried.as_mut()).into_iter().for_each(|carried| *carried -= 1);
        self.open.retain(|stream| stream.carried != Some(0));
    }

    fn find(&mut self, number: u64) -> Option<&mut Stream> {
        self.open.iter_mut().find(|stream| stream.number == number)
    }
}

impl Watch {
    /// Opens a stream for the items that have none, or says when it will.
    pub(super) fn open_stream(self: &Rc<Self>, state: &mut State, now: Instant) -> Option<Instant> {
        let streams = &mut state.connection.streams;
        if state.ledger.tally.unassigned == 0 {
            streams.run_of_additions = None;
            return None;
        }
        if streams.open.iter().any(|stream| stream.carried.is_none()) {
            return None;
        }
        let due = streams.run_of_additions.map(|(first, last)| (first + LONGEST_RUN).min(last + QUICK));
        if due.is_some_and(|due| due > now) {
            return due;
        }
        streams.run_of_additions = None;

        let merges = streams.open.len() >= MOST_STREAMS;
        let is_unassigned = |account: &Account| account.source == Source::Unassigned;
        let was_refused = |account: &Account| account.standing == Standing::Refused;
        let of_refused = state.ledger.items().all(|(_, account)| !is_unassigned(account) || was_refused(account));
        let belongs = |account: &Account| match account.source {
            Source::Unassigned => was_refused(account) == of_refused,
            Source::Pushed(_) => merges && !of_refused,
            _ => false,
        };
        let items = state.ledger.items().filter(|(_, account)| belongs(account)).map(|(item, _)| item.clone());
        state.streams_opened += 1;
        let number = state.streams_opened;
        let lookout = Lookout { watch: Rc::clone(self), number, filter: Arc::new(items.collect()) };
        streams.open.push(Stream { number, carried: None, _task: Task::spawn(Rc::new(lookout).run()) });
        None
    }
}

/// Brings one stream's news to its watch, for as long as the watch keeps that stream.
struct Lookout {
    watch: Rc<Watch>,
    number: u64,
    filter: Arc<Filter>,
}

impl Lookout {
    async fn run(self: Rc<Self>) {
        let following = async {
            tokio::select! {
                biased;
                ending = self.watch.client.follow(Arc::clone(&self.filter), IfLegacy::Adapt, Rc::clone(&self)) => Ok(ending),
                silence = self.silence() => Ok(silence),
            }
        };
        let (Ok(ending) | Err(ending)) = contained(following).await;
        let state = &mut *self.watch.state.borrow_mut();
        let is_refused = ending.status == Status::Rejected && !ending.retryable;
        // If the server has no listen at all, or refuses only an addition, which must not cost the others their stream.
        let polls_instead = ending.rpc_code == code::METHOD_NOT_FOUND || state.connection.up_since.is_some();
        match state.connection.streams.find(self.number) {
            None => {}
            Some(Stream { carried: None, .. }) if is_refused && polls_instead => self.assign(state, None),
            Some(_) => {
                if is_refused {
                    self.blame_newcomers(state);
                }
                self.watch.fail(state, ending);
            }
        }
    }

    /// If the server has accepted some of the items before, the next attempt asks for the others apart.
    fn blame_newcomers(&self, state: &mut State) {
        if state.ledger.items().any(|(_, account)| account.standing == Standing::Accepted) {
            for item in self.filter.items() {
                let newcomer =
                    state.ledger.account(item.borrowed()).filter(|account| account.standing == Standing::Untried);
                newcomer.into_iter().for_each(|account| account.standing = Standing::Refused);
            }
        }
    }

    async fn silence(&self) -> Error {
        let patience = ACKNOWLEDGEMENT_TIMEOUT + TIMEOUT_PER_ITEM * self.filter.uris().count() as u32;
        sleep(patience).await;
        if self
            .watch
            .state
            .borrow_mut()
            .connection
            .streams
            .find(self.number)
            .is_none_or(|stream| stream.carried.is_some())
        {
            return std::future::pending().await;
        }
        self.watch.client.no_acknowledgement(patience)
    }

    /// Every item gets a resync. That includes those of a merge, since a closed stream may lose what was in flight.
    /// `honored` is `None` if the stream was refused, and then the streams that it was to merge stay.
    fn assign(&self, state: &mut State, honored: Option<&Filter>) {
        let watch = &self.watch;
        if state.connection.up_since.is_none() {
            state.connection.up_since = Some(Instant::now());
            // It would be overtaken by the resyncs that it has to follow.
            watch.shared.queue.withdraw(&Cue::Synced);
        }
        state.connection.is_to_older_server |= watch.client.transport.session().is_some();
        let unpushed = if watch.options.poll_interval.is_some() { Source::Polled } else { Source::Unfollowed };
        let mut carried = 0;
        for item in self.filter.items() {
            match state.ledger.source(item.borrowed()) {
                None | Some(Source::Stray) => continue,
                Some(Source::Pushed(_)) if honored.is_none() => continue,
                Some(Source::Pushed(earlier)) => state.connection.streams.release(earlier),
                Some(_) => {}
            }
            state.ledger.account(item.borrowed()).into_iter().for_each(|account| {
                account.standing = if honored.is_some() { Standing::Accepted } else { Standing::Refused }
            });
            let source = if honored.is_some_and(|honored| honored.contains(item.borrowed())) {
                Source::Pushed(self.number)
            } else {
                unpushed
            };
            carried += usize::from(source != unpushed);
            state.ledger.assign(item.borrowed(), source);
            watch.shared.record(&item, source);
            watch.report(state, item.borrowed(), Reason::Resync);
        }
        let streams = &mut state.connection.streams;
        streams.find(self.number).into_iter().for_each(|stream| stream.carried = Some(carried));
        streams.open.retain(|stream| stream.carried != Some(0));
        watch.nudge.notify_one();
    }
}

impl Follower for Lookout {
    fn acknowledged(&self, _id: u64, honored: Arc<Filter>) {
        let state = &mut *self.watch.state.borrow_mut();
        if state.connection.streams.find(self.number).is_some() {
            self.assign(state, Some(&honored));
        }
    }

    fn may_have_missed(&self) {
        let state = &mut *self.watch.state.borrow_mut();
        for item in self.filter.items() {
            if state.ledger.source(item.borrowed()) == Some(Source::Pushed(self.number)) {
                self.watch.report(state, item.borrowed(), Reason::Resync);
            }
        }
    }

    fn changed(&self, item: Item<&str>, filter: &Filter) {
        let state = &mut *self.watch.state.borrow_mut();
        if state.connection.streams.find(self.number).is_some_and(|stream| stream.carried.is_some()) {
            self.watch.changed(state, item, filter);
        }
    }
}

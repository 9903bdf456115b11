//! One `subscriptions/listen` stream, from its acknowledgement to its ending.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

use super::Client;
use super::queue::{Cue, Detail, Place, Queue};
use crate::protocol::request::{IfOlder, Request};
use crate::protocol::{Error, Filter, Item, Result, Status, panic_point};
use crate::sync::OnDrop;
use crate::transport::task::{Task, contained};
use crate::transport::{Level, Notice, Sink};

/// The reader is faster than a thread can wake, so a consumer that is over its limit has this long to show that it works.
const GRACE: Duration = Duration::from_millis(250);
/// The most that a queue holds even for a moment, beyond `BYTES_PER_EVENT` for each event of its limit.
const BURST_BYTES: usize = 64 * 1024 * 1024;
const BYTES_PER_EVENT: usize = 256;

/// What a stream tells whoever opened it.
pub(super) trait Follower: 'static {
    fn acknowledged(&self, id: u64, honored: Arc<Filter>);
    fn changed(&self, item: Item<&str>);
    /// Only on an older server, which a plain subscription refuses.
    fn may_have_missed(&self) {}
}

/// An acknowledged stream. Dropping `task` unsubscribes.
pub struct Subscription {
    pub id: u64,
    pub honored: Arc<Filter>,
    pub queue: Arc<Queue>,
    pub task: Task,
}

impl Client {
    /// Runs a stream until it ends, and says how. The cache learns of everything before the follower does.
    pub(super) async fn follow(
        self: &Rc<Self>,
        filter: Arc<Filter>,
        if_older: IfOlder,
        follower: Rc<impl Follower>,
    ) -> Error {
        let is_acknowledged = Rc::new(Cell::new(false));
        let sink: Sink = Rc::new({
            let (client, filter, is_acknowledged) = (Rc::clone(self), Arc::clone(&filter), Rc::clone(&is_acknowledged));
            move |notice| match notice {
                Notice::Changed(item) if filter.admits(item) => {
                    if let Item::Resource(uri) = item {
                        panic_point("event", uri);
                    }
                    client.cache.borrow_mut().note_change(item, &filter);
                    follower.changed(item);
                }
                Notice::Acknowledged { id, honored } if !is_acknowledged.replace(true) => {
                    client.cache.borrow_mut().note_gap(&filter);
                    follower.acknowledged(id, narrow(&filter, &honored));
                }
                Notice::Gap => {
                    client.cache.borrow_mut().note_gap(&filter);
                    follower.may_have_missed();
                }
                _ => {}
            }
        });
        let _gap = OnDrop::new(|| self.cache.borrow_mut().note_gap(&filter));
        let request = Request::listen(Arc::clone(&filter), if_older);
        let ending = match (contained(self.transport.exchange(&request, Some(&sink))).await, is_acknowledged.get()) {
            (Ok(_), true) => Error::new(Status::Closed, "the server ended the subscription"),
            (Ok(_), false) => Error::new(Status::Closed, "the server ended the subscription without acknowledging it"),
            (Err(error), true) if !matches!(error.status, Status::Closed | Status::Internal) => {
                error.recast(Status::Lost)
            }
            (Err(error), _) => error,
        };
        self.context.log(Level::Debug, format_args!("a stream ended: {}", ending.message));
        self.context.hide_secrets(ending)
    }

    /// Gives the subscription once the server has acknowledged it.
    pub async fn listen(self: Rc<Self>, filter: Arc<Filter>) -> Result<Subscription> {
        let (opened, opening) = oneshot::channel();
        let queue = Arc::<Queue>::default();
        let feed =
            Feed { client: self, queue: Arc::clone(&queue), opened: RefCell::new(Some(opened)), behind: Notify::new() };
        let task = Task::spawn(Rc::new(feed).run(filter));
        let (id, honored) = opening.await.map_err(|_| Error::panicked())??;
        Ok(Subscription { id, honored, queue, task })
    }

    pub fn no_acknowledgement(&self, waited: Duration) -> Error {
        let (waited, cause) = (waited.as_millis(), self.transport.cause_of_silence());
        Error::new(Status::Timeout, format!("no acknowledgement came within {waited} ms: {cause}"))
    }
}

/// What is both asked for and honored. Mostly that is all, and then the two share their memory.
fn narrow(asked: &Arc<Filter>, honored: &Filter) -> Arc<Filter> {
    if **asked == *honored {
        return Arc::clone(asked);
    }
    Arc::new(asked.items().filter(|item| honored.contains(item.borrowed())).collect())
}

type Opened = oneshot::Sender<Result<(u64, Arc<Filter>)>>;

/// Fills the queue of a plain subscription.
struct Feed {
    client: Rc<Client>,
    queue: Arc<Queue>,
    opened: RefCell<Option<Opened>>,
    behind: Notify,
}

impl Follower for Feed {
    fn acknowledged(&self, id: u64, honored: Arc<Filter>) {
        let _ = self.opened.take().map(|opened| opened.send(Ok((id, honored))));
    }

    #[inline]
    fn changed(&self, item: Item<&str>) {
        let load = self.client.announcer.push(&self.queue, Cue::Changed(item), Detail::default(), Place::Kept);
        if load.events > self.limit() || load.bytes > BURST_BYTES {
            self.behind.notify_one();
            if self.is_over_cap(load.bytes) {
                self.overflow();
            }
        }
    }
}

impl Feed {
    async fn run(self: Rc<Self>, filter: Arc<Filter>) {
        tokio::select! {
            biased;
            ending = self.client.follow(filter, IfOlder::Refuse, Rc::clone(&self)) => match self.opened.take() {
                Some(opened) => drop(opened.send(Err(ending))),
                None => self.queue.end(ending, usize::MAX),
            },
            () = self.consumer_fails() => {
                // Before the acknowledgement, nobody has the queue.
                let _ = self.opened.take().map(|opened| opened.send(Err(self.fell_behind())));
                self.overflow();
            }
        }
    }

    fn limit(&self) -> usize {
        self.client.limits.max_pending_events
    }

    fn is_over_cap(&self, bytes: usize) -> bool {
        bytes > BURST_BYTES.saturating_add(self.limit().saturating_mul(BYTES_PER_EVENT))
    }

    /// Ends when a consumer over its limit has neither got back under it nor taken a limit's worth in time.
    async fn consumer_fails(&self) {
        loop {
            self.behind.notified().await;
            while !self.queue.has_ended() && self.queue.load().events > self.limit() {
                self.queue.effort();
                sleep(GRACE).await;
                let effort = self.queue.effort();
                if effort.taken < self.limit() && effort.low_water.is_none_or(|events| events > self.limit()) {
                    return;
                }
            }
            if self.queue.has_ended() {
                return;
            }
        }
    }

    fn fell_behind(&self) -> Error {
        Error::lost(format!(
            "the consumer fell more than {} events, or 64 MiB, behind (max_pending_events)",
            self.limit()
        ))
    }

    fn overflow(&self) {
        self.queue.end(self.fell_behind(), self.limit());
    }
}

//! One `subscriptions/listen` stream, from its acknowledgement to its ending.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::Client;
use super::announcer::Inlet;
use super::queue::{Load, Queue};
use crate::protocol::request::{IfLegacy, Request};
use crate::protocol::{Error, Filter, Item, Result, Status, panic_point};
use crate::sync::OnDrop;
use crate::task::{Task, contained};
use crate::transport::{Level, Notice, Sink};

/// The reader is faster than a thread can wake, so a consumer that is over its limit has this long to show that it works.
const GRACE: Duration = Duration::from_millis(250);
/// The most that a queue holds even for a moment, beyond `BYTES_PER_EVENT` for each event of its limit.
const BURST_BYTES: usize = 64 * 1024 * 1024;
const BYTES_PER_EVENT: usize = 256;

/// What a stream tells whoever opened it.
pub(super) trait StreamHandler: 'static {
    fn acknowledged(&self, id: u64, honored: Arc<Filter>);
    fn changed(&self, item: Item<&str>, filter: &Filter);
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
    /// Runs a stream until it ends, and says how. The cache learns of everything before the handler does.
    pub(super) async fn follow(
        self: &Rc<Self>,
        filter: Arc<Filter>,
        if_legacy: IfLegacy,
        handler: Rc<impl StreamHandler>,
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
                    handler.changed(item, &filter);
                }
                Notice::Acknowledged { id, honored } if !is_acknowledged.replace(true) => {
                    client.cache.borrow_mut().note_gap(&filter);
                    handler.acknowledged(id, narrow(&filter, &honored));
                }
                Notice::Gap => {
                    client.cache.borrow_mut().note_gap(&filter);
                    handler.may_have_missed();
                }
                _ => {}
            }
        });
        let _gap = OnDrop::new(|| self.cache.borrow_mut().note_gap(&filter));
        let mut request = Request::listen(Arc::clone(&filter), if_legacy);
        let _dependent = self.depend_on_server();
        let outcome = tokio::select! {
            biased;
            outcome = contained(self.send(&mut request, Some(&sink), || is_acknowledged.get())) => outcome,
            cause = self.until_given_up() => Err(cause),
        };
        let ending = match (outcome, is_acknowledged.get()) {
            (Ok(_), true) => Error::new(Status::Closed, "the server ended the subscription"),
            (Ok(_), false) => Error::new(Status::Closed, "the server ended the subscription without acknowledging it"),
            (Err(error), true)
                if !matches!(error.status, Status::Closed | Status::Internal) && !error.needs_sign_in =>
            {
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
        let feed = Rc::new_cyclic(|feed: &Weak<Feed>| {
            let feed = Weak::clone(feed);
            let inlet = self
                .announcer
                .inlet(Arc::clone(&queue), move |load| _ = feed.upgrade().inspect(|feed| feed.gauge(load)));
            Feed {
                client: self,
                inlet,
                opened: RefCell::new(Some(opened)),
                watchdog: RefCell::default(),
                stream: OnceCell::new(),
            }
        });
        let task = Task::spawn(Rc::clone(&feed).run(filter));
        let _ = feed.stream.set(task.abort_handle());
        drop(feed);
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
    inlet: Rc<Inlet>,
    opened: RefCell<Option<Opened>>,
    /// Runs while the consumer is over its limit.
    watchdog: RefCell<Option<Task>>,
    stream: OnceCell<AbortHandle>,
}

impl StreamHandler for Feed {
    fn acknowledged(&self, id: u64, honored: Arc<Filter>) {
        let _ = self.opened.take().map(|opened| opened.send(Ok((id, honored))));
    }

    #[inline]
    fn changed(&self, item: Item<&str>, filter: &Filter) {
        self.inlet.stage(item, filter);
    }
}

impl Feed {
    fn gauge(self: &Rc<Self>, load: Load) {
        if load.bytes > BURST_BYTES.saturating_add(self.limit().saturating_mul(BYTES_PER_EVENT)) {
            self.overflow();
        } else if load.events > self.limit() {
            self.watchdog.borrow_mut().get_or_insert_with(|| Task::spawn(Self::watch_consumer(Rc::downgrade(self))));
        }
    }

    async fn run(self: Rc<Self>, filter: Arc<Filter>) {
        let ending = self.client.follow(filter, IfLegacy::Refuse, Rc::clone(&self)).await;
        self.inlet.spill();
        self.end(ending, usize::MAX);
    }

    fn end(&self, ending: Error, backlog: usize) {
        // Before the acknowledgement, nobody has the queue.
        let _ = self.opened.take().map(|opened| opened.send(Err(ending.clone())));
        self.inlet.queue.end(ending, backlog);
    }

    fn limit(&self) -> usize {
        self.client.limits.max_pending_events
    }

    /// A consumer over its limit must get back under it, or take a limit's worth, within each period of grace.
    async fn watch_consumer(feed: Weak<Self>) {
        feed.upgrade().inspect(|feed| _ = feed.inlet.queue.effort());
        loop {
            sleep(GRACE).await;
            let Some(feed) = feed.upgrade() else { return };
            let (effort, limit) = (feed.inlet.queue.effort(), feed.limit());
            if feed.inlet.queue.load().events <= limit {
                return drop(feed.watchdog.take());
            }
            if effort.taken < limit && effort.low_water.is_none_or(|events| events > limit) {
                return feed.overflow();
            }
        }
    }

    fn overflow(&self) {
        let limit = self.limit();
        let why = format!("the consumer fell more than {limit} events, or 64 MiB, behind (max_pending_events)");
        self.end(Error::lost(why), limit);
        self.stream.get().inspect(|stream| stream.abort());
    }
}

//! One `subscriptions/listen` stream, from its acknowledgement to its ending.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::Client;
use super::queue::{Producer, Queue};
use crate::protocol::request::{IfLegacy, Request};
use crate::protocol::{Error, Filter, Item, Result, Status, panic_point};
use crate::sync::OnDrop;
use crate::task::{Task, contained};
use crate::transport::{Level, Notice, Sink};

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
        let producer = self.batcher.producer(Arc::clone(&queue), Some(self.limits.max_pending_events));
        let task = Task::spawn(Rc::new(QueueWriter { producer, opened: Cell::new(Some(opened)) }).run(self, filter));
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
struct QueueWriter {
    producer: Rc<Producer>,
    /// Until the acknowledgement.
    opened: Cell<Option<Opened>>,
}

impl StreamHandler for QueueWriter {
    fn acknowledged(&self, id: u64, honored: Arc<Filter>) {
        if let Some(opened) = self.opened.take() {
            let _ = opened.send(Ok((id, honored)));
        }
    }

    #[inline]
    fn changed(&self, item: Item<&str>, filter: &Filter) {
        self.producer.stage(item, filter);
    }
}

impl QueueWriter {
    async fn run(self: Rc<Self>, client: Rc<Client>, filter: Arc<Filter>) {
        let ending = tokio::select! {
            biased;
            ending = self.producer.until_overflow() => ending,
            ending = client.follow(filter, IfLegacy::Refuse, Rc::clone(&self)) => ending,
        };
        self.producer.spill();
        // Before the acknowledgement, nobody has the queue.
        if let Some(opened) = self.opened.take() {
            let _ = opened.send(Err(ending.clone()));
        }
        self.producer.queue.end(ending, usize::MAX);
    }
}

//! A subscription or a watch as the host holds it.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::mpsc;

use super::client::deadline_after;
use super::dispatch::{self, Dispatcher, Turn};
use super::scope::{Member, Membership};
use super::signal::Signal;
use super::sub_callbacks::{EventCallback, Wake};
use super::{CLIENTS, Client, SUBS, Scope, callback};
use crate::client::queue::{Consumer, Event, Next, Queue};
use crate::client::{Subscription, watch};
use crate::protocol::{Error, Filter, Result};
use crate::sync::lock;
use crate::task::Task;

pub enum Delivery {
    Event(Event),
    Ended(Arc<Error>),
}

enum Kind {
    Listen { id: u64, honored: Arc<Filter> },
    Watch(Arc<watch::Shared>),
}

/// Dropping it, on the I/O thread, stops the work there.
enum Tether {
    Listen { _task: Task },
    Watch(Arc<mpsc::UnboundedSender<watch::Edit>>),
}

pub struct Sub {
    handle: u64,
    kind: Kind,
    pub(super) dispatcher: Arc<Dispatcher>,
    pub(super) queue: Arc<Queue>,
    /// `None` once it is closed. Held while an edit is posted, so that edits arrive in the order of their effects.
    tether: Mutex<Option<Tether>>,
    in_client: Mutex<Option<Membership>>,
    signal: Arc<Signal>,
    /// Its callback until the last call is over, and any wake that is running.
    pub(super) scope: Arc<Scope>,
    /// The waits made inside its callback.
    pub(super) waits: Arc<Scope>,
    pub(super) consumer: EventCallback,
    pub(super) wake: Wake,
    pub(super) turn: Turn,
}

impl Sub {
    /// Gives the handle of an acknowledged subscription.
    pub fn adopt(client: &Client, subscription: Subscription) -> Result<u64> {
        let Subscription { id, honored, queue, task } = subscription;
        Self::register(client, Kind::Listen { id, honored }, queue, Tether::Listen { _task: task })
    }

    pub fn watch(client: &Client, filter: Filter, mut options: watch::Options) -> Result<u64> {
        let _open = client.scope.hold().ok_or_else(|| CLIENTS.closed())?;
        options.seed = RandomState::new().hash_one(0);
        let (shared, (edits, edited)) = (Arc::<watch::Shared>::default(), mpsc::unbounded_channel());
        let (client_id, for_watch) = (client.id, Arc::clone(&shared));
        client.dispatcher.runtime.post(move |local| {
            if let Some(client) = local.clients.get(&client_id) {
                client.watch(&filter, options, for_watch, edited);
            }
        });
        let queue = Arc::clone(&shared.queue);
        Self::register(client, Kind::Watch(shared), queue, Tether::Watch(Arc::new(edits)))
    }

    fn register(client: &Client, kind: Kind, queue: Arc<Queue>, tether: Tether) -> Result<u64> {
        let sub = Arc::new(Self {
            handle: SUBS.reserve(),
            kind,
            dispatcher: Arc::clone(&client.dispatcher),
            queue,
            tether: Mutex::new(Some(tether)),
            in_client: Mutex::default(),
            signal: Arc::default(),
            scope: Arc::default(),
            waits: Arc::default(),
            consumer: EventCallback::default(),
            wake: Wake::default(),
            turn: Turn::default(),
        });
        sub.queue.set_consumer(Arc::downgrade(&sub) as Weak<dyn Consumer>);
        SUBS.insert(sub.handle, Arc::clone(&sub));
        let mut in_client = lock(&sub.in_client);
        *in_client = client.scope.join(Arc::downgrade(&sub));
        let is_orphan = in_client.is_none();
        drop(in_client);
        if is_orphan {
            sub.cancel();
            return Err(CLIENTS.closed());
        }
        Ok(sub.handle)
    }

    /// `None` if nothing came within `timeout`.
    #[inline]
    pub fn next(&self, timeout: Option<Duration>) -> Result<Option<Delivery>> {
        let taken = match self.take() {
            None if timeout != Some(Duration::ZERO) => {
                self.signal.wait_for(None, deadline_after(timeout), || self.take())
            }
            taken => Ok(taken),
        };
        if matches!(taken, Ok(Some(_))) {
            self.dispatcher.reconsider(self);
        }
        taken
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Delivery> {
        match self.queue.take() {
            Next::Event(event, producer) => {
                producer.into_iter().for_each(|waker| self.dispatcher.runtime.post(|_| waker.wake()));
                Some(Delivery::Event(event))
            }
            Next::Nothing => None,
            Next::Ended(ending) => Some(Delivery::Ended(ending)),
        }
    }

    pub fn subscription_id(&self) -> u64 {
        match self.open_kind() {
            Ok(Kind::Listen { id, .. }) => *id,
            _ => 0,
        }
    }

    pub fn honored(&self) -> Result<Arc<Filter>> {
        match self.open_kind()? {
            Kind::Listen { honored, .. } => Ok(Arc::clone(honored)),
            Kind::Watch(shared) => Ok(Arc::new(shared.pushed())),
        }
    }

    pub fn polled(&self) -> Result<Arc<Filter>> {
        Ok(Arc::new(self.as_watch()?.polled()))
    }

    pub fn add(&self, items: Filter) -> Result<()> {
        self.edit(|_| watch::Edit::Add(items))
    }

    pub fn remove(&self, items: Filter) -> Result<()> {
        self.edit(|shared| shared.removal(items)).inspect(|()| self.dispatcher.reconsider(self))
    }

    fn edit(&self, make: impl FnOnce(&watch::Shared) -> watch::Edit) -> Result<()> {
        let shared = self.as_watch()?;
        let Some(Tether::Watch(edits)) = &*lock(&self.tether) else { return Err(SUBS.closed()) };
        let (edits, edit) = (Arc::clone(edits), make(shared));
        self.dispatcher.runtime.post(move |_| drop(edits.send(edit)));
        Ok(())
    }

    fn open_kind(&self) -> Result<&Kind> {
        if self.scope.is_closed() { Err(SUBS.closed()) } else { Ok(&self.kind) }
    }

    fn as_watch(&self) -> Result<&watch::Shared> {
        match self.open_kind()? {
            Kind::Watch(shared) => Ok(shared),
            Kind::Listen { .. } => Err(Error::invalid("the subscription is not a watch: it came from mcp_listen")),
        }
    }

    pub fn close(self: Arc<Self>) {
        // A callback that closes its own subscription keeps nobody waiting, so it may go on to listen again.
        if callback::current().is_some_and(|current| Arc::ptr_eq(&current, &self.waits)) {
            return self.begin_closing();
        }
        Arc::clone(&self).cancel();
        if !callback::is_inside() {
            self.dispatcher.settle(&self.scope, |job| dispatch::is(job, &*self), None);
            callback::run_deferred();
        }
    }

    fn begin_closing(self: Arc<Self>) {
        let Some(tether) = lock(&self.tether).take() else { return };
        self.dispatcher.runtime.discard(tether);
        // Held so that a callback that is registered just now is still waited for, and the last wake too.
        let closing = self.scope.hold();
        self.queue.close(SUBS.closed());
        let sub = Arc::clone(&self);
        self.scope.close_then(move || {
            SUBS.remove(sub.handle);
            let in_client = lock(&sub.in_client).take();
            drop(in_client);
        });
        Arc::clone(&self).notify();
        self.wake.retire();
        drop(closing);
    }
}

impl Member for Sub {
    fn cancel(self: Arc<Self>) {
        // First, so that a callback whose wait is cancelled finds no further event.
        Arc::clone(&self).begin_closing();
        self.waits.close();
    }
}

impl Consumer for Sub {
    fn notify(self: Arc<Self>) {
        self.signal.raise();
        self.wake.ring(&self);
        if self.consumer.is_present() {
            Arc::clone(&self.dispatcher).schedule(self);
        }
    }
}

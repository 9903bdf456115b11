//! A subscription or a watch as the host holds it.
//!
//! Its events wait in a queue that the I/O thread fills. The host takes them out with `mcp_sub_next`, or has them passed
//! to a callback.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use once_cell::sync::Lazy;
use tokio::sync::mpsc;

use super::callback;
use super::client::{CLIENTS, Client, deadline_after};
use super::dispatch::Dispatcher;
use super::handles::Table;
use super::job::{Budget, Job, is_same};
use super::notifier::Notifier;
use super::scope::{Member, Membership, Scope};
use super::sub_callbacks::{Delivery, EventCallback, OnEvent, OnWake, WakeCallback};
use crate::client::queue::{Consumer, Next, Queue};
use crate::client::{Subscription, watch};
use crate::protocol::{Error, Filter, Result};
use crate::sync::lock;
use crate::task::Task;

pub static SUBS: Lazy<Table<Sub>> = Lazy::new(|| Table::new(2, "subscription", "is closed"));

enum Kind {
    Listen { id: u64, honored: Arc<Filter> },
    Watch(Arc<watch::Shared>),
}

/// Dropping it, on the I/O thread, stops the work there.
enum DropGuard {
    Listen { _task: Task },
    Watch(Arc<mpsc::UnboundedSender<watch::Edit>>),
}

pub struct Sub {
    handle: u64,
    kind: Kind,
    dispatcher: Arc<Dispatcher>,
    queue: Arc<Queue>,
    /// `None` once it is closed. Held while an edit is posted, so that edits arrive in the order of their effects.
    guard: Mutex<Option<DropGuard>>,
    in_client: Mutex<Option<Membership>>,
    /// For the threads that wait in `next`.
    notifier: Arc<Notifier>,
    /// What a close waits for: the event callback until its last call is over, and any wake that is running.
    scope: Arc<Scope>,
    /// The blocking calls that its callback is making, which a close cancels.
    waits: Arc<Scope>,
    on_event: EventCallback,
    on_wake: WakeCallback,
    is_scheduled: AtomicBool,
}

impl Sub {
    /// Gives the handle of an acknowledged subscription.
    pub fn adopt(client: &Client, subscription: Subscription) -> Result<u64> {
        let Subscription { id, honored, queue, task } = subscription;
        Self::register(client, Kind::Listen { id, honored }, queue, DropGuard::Listen { _task: task })
    }

    pub fn watch(client: &Client, filter: Filter, mut options: watch::Options) -> Result<u64> {
        let _open = client.scope.hold().ok_or_else(|| CLIENTS.closed())?;
        options.seed = RandomState::new().hash_one(0);
        let (shared, (edits, edited)) = (watch::Shared::new(&filter), mpsc::unbounded_channel());
        let (client_id, for_watch) = (client.id, Arc::clone(&shared));
        client.dispatcher.runtime.post(move |local| {
            if let Some((client, _)) = local.clients.get(&client_id) {
                client.watch(&filter, options, for_watch, edited);
            }
        });
        let queue = Arc::clone(&shared.queue);
        Self::register(client, Kind::Watch(shared), queue, DropGuard::Watch(Arc::new(edits)))
    }

    fn register(client: &Client, kind: Kind, queue: Arc<Queue>, guard: DropGuard) -> Result<u64> {
        let sub = Arc::new(Self {
            handle: SUBS.reserve(),
            kind,
            dispatcher: Arc::clone(&client.dispatcher),
            queue,
            guard: Mutex::new(Some(guard)),
            in_client: Mutex::default(),
            notifier: Arc::default(),
            scope: Arc::default(),
            waits: Arc::default(),
            on_event: EventCallback::default(),
            on_wake: WakeCallback::default(),
            is_scheduled: AtomicBool::default(),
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
                self.notifier.wait_for(None, deadline_after(timeout), || self.take())
            }
            taken => Ok(taken),
        };
        if matches!(taken, Ok(Some(_))) {
            self.dispatcher.unschedule_if_idle(self);
        }
        taken
    }

    #[inline]
    fn take(&self) -> Option<Delivery> {
        match self.queue.take() {
            Next::Event(event, producer) => {
                if let Some(producer) = producer {
                    self.dispatcher.runtime.post(|_| producer.wake());
                }
                Some(Delivery::Event(event))
            }
            Next::Nothing => None,
            Next::Ended(ending) => Some(Delivery::Ended(ending)),
        }
    }

    pub fn set_event_callback(self: Arc<Self>, on_event: OnEvent) -> Result<()> {
        let in_sub = self.scope.hold().ok_or_else(|| SUBS.closed())?;
        self.dispatcher.prepare()?;
        self.on_event.set(on_event, in_sub)?;
        if self.queue.due() > 0 {
            Arc::clone(&self.dispatcher).schedule(self);
        }
        Ok(())
    }

    pub fn set_wake(&self, on_wake: Option<OnWake>) -> Result<()> {
        let is_open = self.on_wake.replace(on_wake, &self.scope);
        if self.queue.due() > 0 {
            self.on_wake.call(&self.waits);
            callback::run_deferred();
        }
        if is_open { Ok(()) } else { Err(SUBS.closed()) }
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

    pub fn counts(&self) -> Result<watch::Counts> {
        Ok(self.as_watch()?.counts())
    }

    pub fn add(&self, items: Filter) -> Result<()> {
        self.edit(|_| watch::Edit::Add(items))
    }

    pub fn remove(&self, items: Filter) -> Result<()> {
        self.edit(|shared| shared.removal(items))?;
        self.dispatcher.unschedule_if_idle(self);
        Ok(())
    }

    fn edit(&self, make: impl FnOnce(&watch::Shared) -> watch::Edit) -> Result<()> {
        let shared = self.as_watch()?;
        let Some(DropGuard::Watch(edits)) = &*lock(&self.guard) else { return Err(SUBS.closed()) };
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
        // Nobody waits for a callback that closes its own subscription, so its later blocking calls are not cancelled.
        // It may go on to listen again, for example.
        if callback::current().is_some_and(|current| Arc::ptr_eq(&current, &self.waits)) {
            return self.begin_closing();
        }
        Arc::clone(&self).cancel();
        if !callback::is_inside() {
            self.dispatcher.drain(&self.scope, |job| is_same(job, &*self), None);
            callback::run_deferred();
        }
    }

    fn begin_closing(self: Arc<Self>) {
        let Some(guard) = lock(&self.guard).take() else { return };
        self.dispatcher.runtime.drop_on_io_thread(guard);
        // This keeps the scope from draining before the last wake, or before a callback that is being set just now.
        let closing = self.scope.hold();
        self.queue.close(SUBS.closed());
        let sub = Arc::clone(&self);
        self.scope.close_then(move || {
            SUBS.remove(sub.handle);
            let in_client = lock(&sub.in_client).take();
            drop(in_client);
        });
        Arc::clone(&self).notify();
        self.on_wake.remove();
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
        self.notifier.notify();
        self.on_wake.call(&self.waits);
        if self.on_event.is_set() {
            Arc::clone(&self.dispatcher).schedule(self);
        }
    }
}

impl Job for Sub {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        if self.on_event.is_set() { self.queue.due() } else { 0 }
    }

    fn run(&self, budget: Budget) -> usize {
        self.on_event.run(&self.waits, budget, || self.take())
    }
}

//! Connects the state machine to the world: runs its listens, reads and timer as tasks, and feeds back the results.

use std::cell::RefCell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{Notify, mpsc};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::machine::{Action, Ending, Id, Machine, ReadResult};
use super::{Edit, Options, Shared};
use crate::client::listen::StreamHandler;
use crate::client::queue::Queue;
use crate::client::{Caller, Client};
use crate::protocol::request::IfLegacy;
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Item, Result, Status};
use crate::task::{Task, contained};

const READ_TIMEOUT: Duration = Duration::from_secs(60);
const ACKNOWLEDGEMENT_TIMEOUT: Duration = Duration::from_secs(30);
/// A legacy server is asked for each URI in a request of its own.
const TIMEOUT_PER_ITEM: Duration = Duration::from_millis(20);

/// Drives all the watches of one client. It lives for as long as any of them does.
pub struct Driver {
    client: Rc<Client>,
    machine: RefCell<Machine>,
    /// By the id of the listen, the read, or the watch that waits for room.
    tasks: RefCell<HashMap<Id, Task>>,
    timer: RefCell<Option<(Instant, Task)>>,
    _retrying: Task,
}

impl Client {
    /// Runs a watch until the sender of `edits` is dropped.
    pub fn watch(
        self: &Rc<Self>,
        filter: &Filter,
        options: Options,
        shared: Arc<Shared>,
        mut edits: mpsc::UnboundedReceiver<Edit>,
    ) {
        let driver = self.driver().unwrap_or_else(|| Driver::new(self));
        let producer = self.batcher.producer(Arc::clone(&shared.queue), None);
        let Some(watch) = driver.input(|machine| machine.open(filter, options, shared, producer)) else { return };
        spawn_local(async move {
            while let Some(edit) = edits.recv().await {
                driver.input(|machine| machine.edit(watch, &edit));
            }
            driver.input(|machine| machine.close(watch));
        });
    }

    pub(in crate::client) fn driver(&self) -> Option<Rc<Driver>> {
        self.driver.borrow().upgrade()
    }
}

impl Driver {
    fn new(client: &Rc<Client>) -> Rc<Self> {
        let machine = RefCell::new(Machine::new(client.limits.max_pending_events, Instant::now()));
        let driver = Rc::new_cyclic(|driver| Self {
            client: Rc::clone(client),
            machine,
            tasks: RefCell::default(),
            timer: RefCell::default(),
            _retrying: Task::spawn(Self::retry_on_signal(Weak::clone(driver), Rc::clone(&client.context.retry_now))),
        });
        client.driver.replace(Rc::downgrade(&driver));
        driver
    }

    /// The host gives that signal, and so does a sign-in.
    async fn retry_on_signal(driver: Weak<Self>, signal: Rc<Notify>) {
        loop {
            signal.notified().await;
            if let Some(driver) = driver.upgrade() {
                driver.input(Machine::retry_now);
            }
        }
    }

    pub fn tool_called(self: &Rc<Self>) {
        self.input(Machine::tool_called);
    }

    /// Call this before a read of the host's, and give the id to `host_has_read`.
    pub fn host_reads(&self) -> Id {
        self.machine.borrow_mut().next_id()
    }

    pub fn host_has_read(self: &Rc<Self>, read: Id, item: &Item, outcome: &Result<Arc<ServerResult>>) {
        self.input(|machine| machine.host_has_read(read, item, outcome));
    }

    /// Gives the machine one input, and does all that follows from it. A panic ends every watch, and gives `None`.
    fn input<T>(self: &Rc<Self>, input: impl FnOnce(&mut Machine) -> T) -> Option<T> {
        let mut machine = self.machine.borrow_mut();
        let value = catch_unwind(AssertUnwindSafe(|| machine.step(Instant::now(), input)));
        if value.is_err() {
            machine.abandon(&Error::panicked());
            self.tasks.take();
        }
        let (actions, deadline) = (machine.take_actions(), machine.deadline());
        drop(machine);
        for action in actions {
            self.perform(action);
        }
        self.wake_by(deadline);
        value.ok()
    }

    fn perform(self: &Rc<Self>, action: Action) {
        let session = || self.client.transport.session();
        match action {
            Action::Listen { watch, stream, filter } => {
                let handler = Handler { driver: Rc::clone(self), watch, stream, deadline: RefCell::default() };
                self.spawn(stream, Rc::new(handler).run(filter));
            }
            Action::Read { read, item, may_ask } => self.spawn(read, Rc::clone(self).read(read, item, may_ask)),
            Action::AwaitRoom { watch, queue, below } => self.spawn(watch, Rc::clone(self).room(watch, queue, below)),
            Action::Cancel(id) => drop(self.tasks.borrow_mut().remove(&id)),
            Action::Unsubscribe { listen, uri } => {
                if let Some(session) = session() {
                    session.release(listen, &uri);
                }
            }
            Action::ReplaceLegacyStream => {
                if let Some(session) = session() {
                    session.end_listens(&Error::lost("a change came unannounced, so the stream is opened anew"));
                }
            }
            Action::Evict(item) => self.client.cache().evict(item.borrowed()),
            Action::Log(level, line) => self.client.context.log(level, format_args!("{line}")),
        }
    }

    fn spawn(&self, id: Id, work: impl Future<Output = ()> + 'static) {
        self.tasks.borrow_mut().insert(id, Task::spawn(work));
    }

    /// A timer that is set too early does no harm, so it is only ever brought forward.
    fn wake_by(self: &Rc<Self>, deadline: Option<Instant>) {
        let mut timer = self.timer.borrow_mut();
        let Some(deadline) = deadline.filter(|deadline| timer.as_ref().is_none_or(|(set, _)| deadline < set)) else {
            return;
        };
        let driver = Rc::downgrade(self);
        let waking = async move {
            sleep_until(deadline).await;
            if let Some(driver) = Weak::upgrade(&driver) {
                driver.timer.take();
                driver.input(|_| {});
            }
        };
        *timer = Some((deadline, Task::spawn(waking)));
    }

    async fn room(self: Rc<Self>, watch: Id, queue: Arc<Queue>, below: usize) {
        poll_fn(|task| queue.poll_room(below, task.waker())).await;
        self.tasks.borrow_mut().remove(&watch);
        self.input(|machine| machine.room_made(watch));
    }

    async fn read(self: Rc<Self>, read: Id, item: Item, may_ask: bool) {
        let client = &self.client;
        let _waiting = client.depend_on_server();
        let outcome = contained(client.fetch(&item, Some(&Caller::of_watch(may_ask, READ_TIMEOUT)))).await;
        let result = match outcome.map_err(|error| client.context.hide_secrets(error)) {
            Err(error) if error.status == Status::Cancelled && !may_ask => ReadResult::NeedsInput,
            Err(error) if error.status == Status::Unsupported => ReadResult::ServerFailed(error),
            // With no JSON-RPC error to go by, the failure may be the server's and not the item's.
            Err(error) if error.rpc_code == 0 && !matches!(error.status, Status::Limit | Status::Internal) => {
                match client.probe().await {
                    Ok(()) => ReadResult::Outcome(Err(error)),
                    Err(failure) => ReadResult::ServerFailed(failure),
                }
            }
            outcome => ReadResult::Outcome(outcome),
        };
        self.tasks.borrow_mut().remove(&read);
        self.input(|machine| machine.read_finished(read, result));
    }
}

/// Brings one stream's notices to the machine.
struct Handler {
    driver: Rc<Driver>,
    watch: Id,
    stream: Id,
    /// For the acknowledgement. `None` once that has come.
    deadline: RefCell<Option<Instant>>,
}

impl Handler {
    async fn run(self: Rc<Self>, filter: Arc<Filter>) {
        let client = &self.driver.client;
        let patience = ACKNOWLEDGEMENT_TIMEOUT + TIMEOUT_PER_ITEM * filter.len() as u32;
        let deadline = *self.deadline.borrow_mut().insert(Instant::now() + patience);
        let is_unacknowledged = || self.deadline.borrow().is_some();
        let following = async {
            let mut stream = std::pin::pin!(client.follow(filter, IfLegacy::Adapt, Rc::clone(&self)));
            Ok(match timeout_at(deadline, &mut stream).await {
                Ok(ending) => ending,
                Err(_) if is_unacknowledged() => client.no_acknowledgement(patience),
                Err(_) => stream.await,
            })
        };
        let (Ok(error) | Err(error)) = contained(following).await;
        let ending = if is_unacknowledged() && may_be_refusal(&error) && client.probe().await.is_ok() {
            Ending::Refused(error)
        } else {
            Ending::Failed(error)
        };
        self.driver.tasks.borrow_mut().remove(&self.stream);
        self.driver.input(|machine| machine.stream_ended(self.watch, self.stream, ending));
    }
}

/// Whether a server that fails a listen in this way may still serve reads.
fn may_be_refusal(error: &Error) -> bool {
    match error.status {
        Status::Rejected | Status::Timeout | Status::Closed | Status::Limit => true,
        Status::Unreachable => error.http_status != 0,
        Status::Unauthorized => error.http_status == 403,
        _ => false,
    }
}

impl StreamHandler for Handler {
    fn acknowledged(&self, listen: u64, honored: Arc<Filter>) {
        self.deadline.take();
        let legacy_listen = self.driver.client.transport.session().map(|_| listen);
        self.driver.input(|machine| machine.acknowledged(self.watch, self.stream, &honored, legacy_listen));
    }

    #[inline]
    fn changed(&self, item: Item<&str>, filter: &Filter) {
        if !self.driver.machine.borrow_mut().announced_quickly(self.watch, item, filter) {
            self.driver.input(|machine| machine.announced(self.watch, item, filter));
        }
    }

    fn may_have_missed(&self) {
        self.driver.input(|machine| machine.gap(self.watch, self.stream));
    }
}

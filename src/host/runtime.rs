//! The I/O thread and the callback threads, from the first client until the last is gone.
//!
//! Other threads reach the I/O thread only by posting a *command*: a closure that it runs. They never touch tokio.
//! Waking a task from a host's thread would leave a thread-local destructor there, and a plugin that links the library
//! statically could then not be unloaded.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::callback;
use super::scope::Scope;
use crate::client;
use crate::os::{Thread, Wakeup};
use crate::panic;
use crate::pool::Pool;
use crate::protocol::{Error, Result};
use crate::sync::{OnDrop, lock, wait};
use crate::task;
use crate::transport::{Context, Level};

/// How long stopping servers and ending sessions may keep the I/O thread after its last client.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Twice tokio's default. An event over HTTP is two short tasks, and a reader with much to do yields by itself.
const TASKS_PER_SOCKET_POLL: u32 = 127;

const MOST_CALLBACK_THREADS: usize = 512;
/// For `on_input`, and as many again for `on_token`.
const MOST_QUESTION_THREADS: usize = 256;

/// What only the I/O thread has. Each command gets it.
pub struct Local {
    /// By handle.
    pub clients: HashMap<u64, (Rc<client::Client>, Rc<Context>)>,
    /// After the last client, the thread goes on until no clone of this is left, or `SHUTDOWN_GRACE` has passed.
    pub keep_alive: mpsc::Sender<()>,
}

type Command = Box<dyn FnOnce(&mut Local) + Send>;

pub struct Runtime {
    inbox: Mutex<Inbox>,
    started: Condvar,
    // Any callback may make a request that waits for `on_input`, and any request may wait for `on_token`. If the three
    // shared a bound, those that wait could take every thread from the one that they are waiting for.
    pub callback_threads: Arc<Pool>,
    pub input_threads: Arc<Pool>,
    pub token_threads: Arc<Pool>,
    /// Closed when the I/O thread is about to return, after all the others have ended.
    finished: Arc<Scope>,
}

#[derive(Default)]
struct Inbox {
    commands: Vec<Command>,
    /// `None` until the thread has started, or has failed to.
    wakeup: Option<Result<Arc<Wakeup>>>,
    is_closed: bool,
}

struct Registry {
    /// The runtime that new clients get, with the number of its leases.
    current: Option<(Arc<Runtime>, usize)>,
    /// The I/O thread of that one and of earlier ones, each with its runtime's `finished`.
    unjoined: Vec<(Arc<Scope>, Thread)>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { current: None, unjoined: Vec::new() });
/// The length of `Registry::unjoined`, for a fork handler, which can take no lock.
static UNJOINED: AtomicUsize = AtomicUsize::new(0);

/// A client's hold on the runtime. The first lease starts it, and dropping the last one lets it end.
pub struct Lease(pub Arc<Runtime>);

impl Lease {
    pub fn take() -> Result<Self> {
        let mut registry = lock(&REGISTRY);
        if let Some((runtime, leases)) = &mut registry.current {
            *leases += 1;
            return Ok(Self(Arc::clone(runtime)));
        }
        registry.join_finished();
        let runtime = Runtime::start(&mut registry)?;
        registry.current = Some((Arc::clone(&runtime), 1));
        Ok(Self(runtime))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut registry = lock(&REGISTRY);
        let Some((_, leases)) = &mut registry.current else { return };
        *leases -= 1;
        if *leases == 0 {
            registry.current = None;
            self.0.change_inbox(|inbox| inbox.is_closed = true);
        }
    }
}

impl Registry {
    fn join_finished(&mut self) {
        for (_, thread) in self.unjoined.extract_if(.., |(finished, _)| finished.is_closed()) {
            thread.join();
            UNJOINED.fetch_sub(1, Relaxed);
        }
        // An empty list holds no memory, which a plugin that is unloaded would leak.
        self.unjoined.shrink_to_fit();
    }
}

/// Whether any thread has been started and not yet joined.
pub fn has_threads() -> bool {
    UNJOINED.load(Relaxed) > 0
}

/// Waits for the threads of every runtime that has lost its last client. `false` if `deadline` comes first.
pub fn join_retired(deadline: Option<Instant>) -> bool {
    let registry = lock(&REGISTRY);
    let mut retired: Vec<Arc<Scope>> = registry.unjoined.iter().map(|(finished, _)| Arc::clone(finished)).collect();
    if let Some((current, _)) = &registry.current {
        retired.retain(|finished| !Arc::ptr_eq(finished, &current.finished));
    }
    drop(registry);
    let have_finished = retired.iter().all(|finished| finished.wait(deadline));
    lock(&REGISTRY).join_finished();
    have_finished
}

/// For a panic, which cannot always be traced to one client. Its message may quote a secret of any of them.
pub fn log_to_every_client(error: &Error) {
    let current = lock(&REGISTRY).current.as_ref().map(|(runtime, _)| Arc::clone(runtime));
    let (Some(runtime), error) = (current, error.clone()) else { return };
    runtime.post(move |local| {
        let error = local.clients.values().fold(error, |error, (_, context)| context.hide_secrets(error));
        // If logging panics too, logging that as well would never end.
        let _ = panic::catch_unlogged(|| {
            for (_, context) in local.clients.values() {
                context.log(Level::Error, format_args!("{error}"));
            }
        });
    });
}

impl Runtime {
    fn start(registry: &mut Registry) -> Result<Arc<Self>> {
        let runtime = Arc::new(Self {
            inbox: Mutex::default(),
            started: Condvar::new(),
            callback_threads: Pool::new(c"mcp-callback", MOST_CALLBACK_THREADS),
            input_threads: Pool::new(c"mcp-callback", MOST_QUESTION_THREADS),
            token_threads: Pool::new(c"mcp-callback", MOST_QUESTION_THREADS),
            finished: Arc::default(),
        });
        let for_thread = Arc::clone(&runtime);
        let thread = Thread::spawn(c"mcp-io", move || for_thread.run_io_thread())
            .map_err(|cause| Error::exhausted("start a thread", cause))?;
        UNJOINED.fetch_add(1, Relaxed);
        registry.unjoined.push((Arc::clone(&runtime.finished), thread));

        let mut inbox = lock(&runtime.inbox);
        while inbox.wakeup.is_none() {
            inbox = wait(&runtime.started, inbox, None).expect("there is no deadline");
        }
        let failure = inbox.wakeup.clone().and_then(Result::err);
        drop(inbox);
        failure.map_or(Ok(runtime), Err)
    }

    /// Runs `command` on the I/O thread, after all that were posted before it.
    pub fn post(&self, command: impl FnOnce(&mut Local) + Send + 'static) {
        self.change_inbox(|inbox| inbox.commands.push(Box::new(command)));
    }

    /// Starts the one callback thread that stays, so that promised callbacks run even if no other can be started.
    pub fn keep_a_callback_thread(&self) -> Result<()> {
        self.callback_threads.keep_a_thread().map_err(|cause| Error::exhausted("start a thread for callbacks", cause))
    }

    /// For a value that holds something of tokio's, such as a task.
    pub fn drop_on_io_thread(&self, value: impl Send + 'static) {
        if !callback::is_io_thread() {
            self.post(move |_| drop(value));
        }
    }

    fn change_inbox(&self, change: impl FnOnce(&mut Inbox)) {
        let mut inbox = lock(&self.inbox);
        if inbox.is_closed {
            return drop(inbox);
        }
        // If commands are waiting, whoever posted the first has woken the thread.
        let wakeup = match &inbox.wakeup {
            Some(Ok(wakeup)) if inbox.commands.is_empty() => Some(Arc::clone(wakeup)),
            _ => None,
        };
        change(&mut inbox);
        drop(inbox);
        if let Some(wakeup) = wakeup {
            wakeup.wake();
        }
    }

    fn run_io_thread(&self) {
        callback::mark_io_thread();
        let _finished = OnDrop::new(|| self.finished.close());
        // Logging takes the registry's lock, which `start` holds until it has heard from this thread.
        let outcome = panic::catch_unlogged(|| {
            let mut builder = Builder::new_current_thread();
            builder.enable_all().event_interval(TASKS_PER_SOCKET_POLL).on_thread_park(panic::log_unclaimed);
            builder.build_local(LocalOptions::default())?.block_on(self.serve())
        });
        let why_stopped = match outcome {
            Ok(Ok(())) => Error::cancelled("the library's I/O thread has ended"),
            Ok(Err(cause)) => Error::exhausted("start the library's I/O", cause),
            Err(panic) => panic,
        };
        // This also closes the wakeup's descriptor, which a handle that outlives the thread would otherwise keep open.
        let closed = Inbox { commands: Vec::new(), wakeup: Some(Err(why_stopped)), is_closed: true };
        let unread = mem::replace(&mut *lock(&self.inbox), closed);
        drop(unread);
        self.started.notify_all();
        task::stop_offloading();
        for pool in [&self.callback_threads, &self.input_threads, &self.token_threads] {
            pool.stop();
        }
    }

    async fn serve(&self) -> std::io::Result<()> {
        let (wakeup, receiver) = Wakeup::new()?;
        lock(&self.inbox).wakeup = Some(Ok(wakeup));
        self.started.notify_all();

        let (keep_alive, mut kept_alive) = mpsc::channel(1);
        let mut local = Local { clients: HashMap::new(), keep_alive };
        let mut commands = Vec::new();
        loop {
            receiver.woken().await;
            let is_closed = {
                let mut inbox = lock(&self.inbox);
                mem::swap(&mut commands, &mut inbox.commands);
                inbox.is_closed
            };
            for command in commands.drain(..) {
                // A panic in one command must not end the thread that all clients share.
                let _ = panic::catch(|| command(&mut local));
            }
            if is_closed {
                drop(local);
                let _ = timeout(SHUTDOWN_GRACE, kept_alive.recv()).await;
                return Ok(());
            }
        }
    }
}

//! The I/O thread, from the first client until the last is gone.
//!
//! Other threads reach it only by posting closures. Waking a tokio task from a host's thread would leave a thread-local
//! destructor there, and a plugin that links the library statically could then not be unloaded.

use std::collections::HashMap;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::process::RUNTIMES;
use super::{Scope, callback};
use crate::client;
use crate::os::{Doorbell, Thread};
use crate::pool::Pool;
use crate::protocol::{Error, Result};
use crate::sync::{OnDrop, lock, wait};
use crate::task;

/// The longest that stopping servers and ending sessions may keep the thread after its last client.
const FAREWELL: Duration = Duration::from_secs(5);

/// Twice tokio's default. An event over HTTP is two short tasks, and a reader with much to do lets others run by itself.
const TASKS_PER_SOCKET_POLL: u32 = 127;

/// What only the I/O thread has.
pub struct Local {
    pub clients: HashMap<u64, Rc<client::Client>>,
    /// The thread ends when no clone of this is left.
    pub presence: mpsc::Sender<()>,
}

type Letter = Box<dyn FnOnce(&mut Local) + Send>;

pub struct Runtime {
    mailbox: Mutex<Mailbox>,
    started: Condvar,
    callback_threads: Arc<Pool>,
    /// Closed when the thread has nothing left to do.
    life: Arc<Scope>,
}

#[derive(Default)]
struct Mailbox {
    letters: Vec<Letter>,
    /// `None` until the thread has started, or has failed to.
    doorbell: Option<Result<Arc<Doorbell>>>,
    is_closed: bool,
}

struct Registry {
    /// With the number of its leases.
    current: Option<(Arc<Runtime>, usize)>,
    unjoined: Vec<(Arc<Scope>, Thread)>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { current: None, unjoined: Vec::new() });

/// Keeps the runtime running.
pub struct Lease(pub Arc<Runtime>);

impl Lease {
    pub fn take() -> Result<Self> {
        let mut registry = lock(&REGISTRY);
        if let Some((runtime, leases)) = &mut registry.current {
            *leases += 1;
            return Ok(Self(Arc::clone(runtime)));
        }
        registry.join_ended();
        let runtime = Runtime::start(&mut registry)?;
        registry.current = Some((Arc::clone(&runtime), 1));
        Ok(Self(runtime))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut registry = lock(&REGISTRY);
        registry.current.iter_mut().for_each(|(_, leases)| *leases -= 1);
        if registry.current.take_if(|(_, leases)| *leases == 0).is_some() {
            self.0.change_mailbox(|mailbox| mailbox.is_closed = true);
        }
    }
}

impl Registry {
    fn join_ended(&mut self) {
        for (_, thread) in self.unjoined.extract_if(.., |(life, _)| life.is_closed()) {
            thread.join();
            RUNTIMES.fetch_sub(1, Relaxed);
        }
        self.unjoined.shrink_to_fit();
    }
}

/// Waits for the threads of every runtime that has lost its last client. `false` if `deadline` comes first.
pub fn join_retired(deadline: Option<Instant>) -> bool {
    let registry = lock(&REGISTRY);
    let is_retired =
        |life: &Arc<Scope>| registry.current.as_ref().is_none_or(|(current, _)| !Arc::ptr_eq(&current.life, life));
    let lives: Vec<Arc<Scope>> =
        registry.unjoined.iter().map(|(life, _)| Arc::clone(life)).filter(is_retired).collect();
    drop(registry);
    let have_ended = lives.iter().all(|life| life.wait(deadline));
    lock(&REGISTRY).join_ended();
    have_ended
}

impl Runtime {
    fn start(registry: &mut Registry) -> Result<Arc<Self>> {
        let runtime = Arc::new(Self {
            mailbox: Mutex::default(),
            started: Condvar::new(),
            callback_threads: Pool::new(c"mcp-callback", usize::MAX),
            life: Arc::default(),
        });
        let for_thread = Arc::clone(&runtime);
        let thread = Thread::spawn(c"mcp-io", move || for_thread.live())
            .map_err(|cause| Error::exhausted("start a thread", cause))?;
        RUNTIMES.fetch_add(1, Relaxed);
        registry.unjoined.push((Arc::clone(&runtime.life), thread));

        let mut mailbox = lock(&runtime.mailbox);
        while mailbox.doorbell.is_none() {
            mailbox = wait(&runtime.started, mailbox, None).expect("there is no deadline");
        }
        let failure = mailbox.doorbell.clone().and_then(Result::err);
        drop(mailbox);
        failure.map_or(Ok(runtime), Err)
    }

    /// Runs `letter` on the I/O thread, after all that were posted before it.
    pub fn post(&self, letter: impl FnOnce(&mut Local) + Send + 'static) {
        self.change_mailbox(|mailbox| mailbox.letters.push(Box::new(letter)));
    }

    /// Starts the one thread that stays, so that promised callbacks run even if no other can be had.
    pub fn prepare_for_callbacks(&self) -> Result<()> {
        self.callback_threads.keep_a_thread().map_err(|cause| Error::exhausted("start a thread for callbacks", cause))
    }

    pub fn run_on_callback_thread(&self, work: impl FnOnce() + Send + 'static) {
        self.callback_threads.submit(work);
    }

    /// Drops `value` on the I/O thread, where what it holds of tokio's belongs.
    pub fn discard(&self, value: impl Send + 'static) {
        if !callback::is_io_thread() {
            self.post(move |_| drop(value));
        }
    }

    fn change_mailbox(&self, change: impl FnOnce(&mut Mailbox)) {
        let mut mailbox = lock(&self.mailbox);
        if mailbox.is_closed {
            return drop(mailbox);
        }
        let has_been_rung = !mailbox.letters.is_empty();
        change(&mut mailbox);
        let doorbell =
            mailbox.doorbell.as_ref().and_then(|doorbell| doorbell.as_ref().ok()).filter(|_| !has_been_rung).cloned();
        drop(mailbox);
        doorbell.inspect(|doorbell| doorbell.ring());
    }

    fn live(&self) {
        callback::mark_io_thread();
        let _ended = OnDrop::new(|| self.life.close());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut builder = Builder::new_current_thread();
            builder.enable_all().event_interval(TASKS_PER_SOCKET_POLL);
            builder.build_local(LocalOptions::default())?.block_on(self.serve())
        }));
        let failure = match outcome {
            Ok(Err(cause)) => Error::exhausted("start the library's I/O", cause),
            _ => Error::panicked(),
        };
        // A handle may keep this struct for long, but not the doorbell's descriptor.
        let unread = mem::replace(
            &mut *lock(&self.mailbox),
            Mailbox { letters: Vec::new(), doorbell: Some(Err(failure)), is_closed: true },
        );
        drop(unread);
        self.started.notify_all();
        task::stop_offloading();
        self.callback_threads.stop();
    }

    async fn serve(&self) -> std::io::Result<()> {
        let (doorbell, door) = Doorbell::new()?;
        lock(&self.mailbox).doorbell = Some(Ok(doorbell));
        self.started.notify_all();

        let (presence, mut present) = mpsc::channel(1);
        let mut local = Local { clients: HashMap::new(), presence };
        let mut letters = Vec::new();
        loop {
            door.rung().await;
            let is_closed = {
                let mut mailbox = lock(&self.mailbox);
                mem::swap(&mut letters, &mut mailbox.letters);
                mailbox.is_closed
            };
            for letter in letters.drain(..) {
                // One letter's panic must not cost the others their thread.
                let _ = catch_unwind(AssertUnwindSafe(|| letter(&mut local)));
            }
            if is_closed {
                drop(local);
                let _ = timeout(FAREWELL, present.recv()).await;
                return Ok(());
            }
        }
    }
}

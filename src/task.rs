//! Tasks on the I/O thread, and moving work off it.
//!
//! All clients share that thread, so whatever may block or take long is *offloaded* to a pool of threads, and awaited.

use std::cell::{OnceCell, RefCell};
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{SetOnce, oneshot};
use tokio::task::{AbortHandle, spawn_local, yield_now};
use tokio::time::timeout;

use crate::panic;
use crate::pool::{Pool, Ticket};
use crate::protocol::{Error, Result};

/// A message longer than this is decoded off the I/O thread.
pub const LARGE: usize = 256 * 1024;
/// Reached only when that many name lookups or certificate checks hang at once.
const MOST_BLOCKING_THREADS: usize = 512;

thread_local! {
    /// The I/O thread's pool. The pool's own threads know it too, so that offloaded work can offload more.
    ///
    /// tokio's pool is not used, because it panics when no thread can be started.
    static BLOCKING: OnceCell<Arc<Pool>> = const { OnceCell::new() };
}

/// A task that is cancelled when this is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(spawn_local(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Turns a panic into an error, so that whoever waits for the work learns of it.
pub fn contained<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    AssertUnwindSafe(work).catch_unwind().map(|outcome| outcome.unwrap_or_else(|_| Err(panic::caught())))
}

/// Returns once the other tasks have run and the sockets have been polled.
///
/// A bare `yield_now` ends at any wake-up, and a connection wakes the reader of its body for every chunk.
pub async fn let_others_run() {
    let _ = spawn_local(yield_now()).await;
}

fn blocking_pool() -> Arc<Pool> {
    BLOCKING.with(|pool| Arc::clone(pool.get_or_init(|| Pool::new(c"mcp-blocking", MOST_BLOCKING_THREADS))))
}

fn submit(work: impl FnOnce() + Send + 'static) -> std::io::Result<Ticket> {
    let pool = blocking_pool();
    blocking_pool().try_submit(move || {
        BLOCKING.with(|known| _ = known.set(pool));
        work();
    })
}

/// `None` if the time runs out first. With no time given, no timer is made.
pub async fn within<T>(time: Option<Duration>, work: impl Future<Output = T>) -> Option<T> {
    match time {
        Some(time) => Box::pin(timeout(time, work)).await.ok(),
        None => Some(work.await),
    }
}

/// Runs `work` on a thread that may block, unless the future is dropped before it begins.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    let job = move || {
        if !sender.is_closed() {
            let _ = sender.send(panic::catch_unlogged(work));
        }
    };
    submit(job).map_err(|cause| Error::exhausted("start a thread", cause))?;
    let mut pending = Offloaded(receiver);
    let outcome = (&mut pending.0).await.unwrap_or_else(|_| Err(Error::panicked()));
    // A panic is logged only if somebody still waits. A runtime that shuts down under abandoned work can cause one.
    if let Err(error) = &outcome {
        panic::log(error);
    }
    outcome
}

/// The value that offloaded work will give. If nobody takes it, it is dropped off the I/O thread: it may be a process.
struct Offloaded<T: Send + 'static>(oneshot::Receiver<Result<T>>);

impl<T: Send + 'static> Drop for Offloaded<T> {
    fn drop(&mut self) {
        self.0.close();
        if let Ok(unclaimed) = self.0.try_recv() {
            offload_drop(unclaimed);
        }
    }
}

/// Drops `value` on a thread that may block, or here if none can be started.
pub fn offload_drop(value: impl Send + 'static) {
    let _ = submit(move || drop(value));
}

/// Runs a future that may block inside its `poll`. Each poll is offloaded, so it holds no thread while it waits.
#[cfg(feature = "tls")]
pub async fn offload_polls<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> Result<T> {
    use std::task::{Context, Poll, Wake, Waker};

    struct Woken(tokio::sync::Notify);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.notify_one();
        }
    }

    let (mut future, woken) = (Box::pin(future), Arc::new(Woken(tokio::sync::Notify::new())));
    loop {
        let (waker, runtime) = (Waker::from(Arc::clone(&woken)), tokio::runtime::Handle::current());
        let poll = move || {
            // The sockets and timers that the future makes belong to the I/O thread's runtime.
            let _entered = runtime.enter();
            (future.as_mut().poll(&mut Context::from_waker(&waker)), future)
        };
        match offload(poll).await? {
            (Poll::Ready(value), _) => return Ok(value),
            (Poll::Pending, pending) => future = pending,
        }
        woken.0.notified().await;
    }
}

/// Waits for what this thread has offloaded, and for the threads that ran it.
pub fn stop_offloading() {
    blocking_pool().stop();
}

/// Runs `work` here, or off the I/O thread if it has many `bytes` to go through.
pub async fn by_size<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if bytes > LARGE { Box::pin(offload(work)).await } else { Ok(work()) }
}

/// A value that many callers need and one task makes: a connection, a session, a token.
///
/// The task outlives a caller who gives up, so a slow start is not begun again by each new caller.
pub struct SingleFlight<T>(RefCell<Option<Attempt<T>>>);

struct Attempt<T> {
    outcome: Rc<SetOnce<Result<T>>>,
    _task: Task,
}

impl<T> Default for SingleFlight<T> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<T: Clone + 'static> SingleFlight<T> {
    /// The value, if it has been made.
    pub fn peek(&self) -> Option<T> {
        self.0.borrow().as_ref()?.outcome.get()?.as_ref().ok().cloned()
    }

    /// Lets go of a value that has been made.
    pub fn forget(&self) {
        let made = self.0.borrow_mut().take_if(|attempt| attempt.outcome.initialized());
        drop(made);
    }

    /// Stops the task, for an owner that the task keeps alive. Nobody may be waiting for the value.
    pub fn cancel(&self) {
        drop(self.0.take());
    }

    /// The value that is there if it is still `good`, the one being made, or else a new one.
    pub async fn get<Making>(&self, good: impl FnOnce(&T) -> bool, make: impl FnOnce() -> Making) -> Result<T>
    where
        Making: Future<Output = Result<T>> + 'static,
    {
        if let Some(value) = self.peek().filter(good) {
            return Ok(value);
        }
        self.forget();
        let outcome = Rc::clone(&self.0.borrow_mut().get_or_insert_with(|| Attempt::start(make())).outcome);
        outcome.wait().await.clone()
    }
}

impl<T: 'static> Attempt<T> {
    fn start(making: impl Future<Output = Result<T>> + 'static) -> Self {
        let outcome = Rc::new(SetOnce::new());
        let slot = Rc::clone(&outcome);
        Self { outcome, _task: Task::spawn(contained(making).map(move |made| drop(slot.set(made)))) }
    }
}

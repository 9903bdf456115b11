//! Tasks on the I/O thread, and work that is too slow for it.

use std::cell::RefCell;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::sync::{SetOnce, oneshot};
use tokio::task::{AbortHandle, spawn_local, yield_now};

use crate::pool::Pool;
use crate::protocol::{Error, Result};

/// A message longer than this is decoded off the I/O thread.
pub const LARGE: usize = 256 * 1024;
/// Reached only when that many name lookups hang at once.
const MOST_BLOCKING_THREADS: usize = 512;

thread_local! {
    /// Not tokio's pool, which panics when no thread can be had, and leaves ended threads unjoined at an exit.
    static BLOCKING: Arc<Pool> = Pool::new(c"mcp-blocking", MOST_BLOCKING_THREADS);
}

/// A task that is cancelled when this is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(spawn_local(work).abort_handle())
    }

    pub fn abort_handle(&self) -> AbortHandle {
        self.0.clone()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Turns a panic into an error, so that whoever waits for the work learns of it.
pub fn contained<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    AssertUnwindSafe(work).catch_unwind().map(|outcome| outcome.unwrap_or_else(|_| Err(Error::panicked())))
}

/// Returns once the other tasks have run and the sockets have been polled.
///
/// A bare `yield_now` ends at any wake-up, and a connection wakes the reader of its body for every chunk.
pub async fn let_others_run() {
    let _ = spawn_local(yield_now()).await;
}

/// Runs `work` on a thread that may block, unless the future is dropped before it begins.
pub async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (finish, finished) = oneshot::channel();
    let job = move || {
        if !finish.is_closed() {
            let _ = finish.send(work());
        }
    };
    BLOCKING.with(|pool| pool.try_submit(job)).map_err(|cause| Error::exhausted("start a thread", cause))?;
    finished.await.map_err(|_| Error::panicked())
}

/// Waits for what this thread has offloaded, and for the threads that ran it.
pub fn stop_offloading() {
    BLOCKING.with(|pool| pool.stop());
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

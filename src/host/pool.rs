//! Threads for callbacks that may block. Whenever work waits and every thread is busy, there is one more.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::os::Thread;
use crate::protocol::{Error, Result};
use crate::sync::{lock, wait};

/// How long a spare thread waits for work before it ends.
pub const IDLE_THREAD_LIFE: Duration = Duration::from_secs(2);

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Pool {
    state: Mutex<State>,
    work_waits: Condvar,
}

#[derive(Default)]
struct State {
    work: VecDeque<Work>,
    threads: HashMap<u64, Thread>,
    started: u64,
    idle: usize,
    /// A thread is on its way to the work. It summons the next, so quick callbacks never start a crowd.
    is_summoned: bool,
    /// The last spare thread to end, for the next one to join.
    ended: Option<Thread>,
    is_stopping: bool,
}

impl Pool {
    /// Starts the one thread that stays, so that promised callbacks run even if no other can be had.
    pub fn prepare(self: &Arc<Self>) -> Result<()> {
        let mut state = lock(&self.state);
        if state.threads.is_empty() && !state.is_stopping { self.start_thread(&mut state) } else { Ok(()) }
    }

    pub fn submit(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.state);
        state.work.push_back(Box::new(work));
        let wakes = self.summon(&mut state);
        drop(state);
        if wakes {
            self.work_waits.notify_one();
        }
    }

    /// `true` if an idle thread is to be woken.
    fn summon(self: &Arc<Self>, state: &mut State) -> bool {
        if state.work.is_empty() || state.is_summoned || state.is_stopping {
            return false;
        }
        // With no thread to be had, the work waits for a busy one.
        state.is_summoned = state.idle > 0 || self.start_thread(state).is_ok();
        state.idle > 0
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> Result<()> {
        state.started += 1;
        let (pool, number) = (Arc::clone(self), state.started);
        let thread = Thread::spawn(c"mcp-callback", move || pool.serve(number));
        state.threads.insert(number, thread.map_err(|cause| Error::exhausted("start a thread for callbacks", cause))?);
        state.is_summoned = true;
        Ok(())
    }

    fn serve(self: Arc<Self>, number: u64) {
        let mut state = lock(&self.state);
        loop {
            state.is_summoned = false;
            while let Some(work) = state.work.pop_front() {
                let wakes = self.summon(&mut state);
                drop(state);
                if wakes {
                    self.work_waits.notify_one();
                }
                let _ = catch_unwind(AssertUnwindSafe(work));
                state = lock(&self.state);
            }
            if state.is_stopping {
                return;
            }
            let deadline = (state.threads.len() > 1).then(|| Instant::now() + IDLE_THREAD_LIFE);
            state.idle += 1;
            state = wait(&self.work_waits, state, deadline).unwrap_or_else(|| lock(&self.state));
            state.idle -= 1;
            let has_expired = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if has_expired && state.work.is_empty() && state.threads.len() > 1 {
                state.is_summoned = false;
                let this = state.threads.remove(&number);
                let earlier = std::mem::replace(&mut state.ended, this);
                drop(state);
                return earlier.into_iter().for_each(Thread::join);
            }
        }
    }

    /// Returns once every thread has ended.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.is_stopping = true;
        let (threads, ended) = (std::mem::take(&mut state.threads), state.ended.take());
        drop(state);
        self.work_waits.notify_all();
        threads.into_values().chain(ended).for_each(Thread::join);
    }
}

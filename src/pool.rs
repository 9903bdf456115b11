//! Threads for work that may block. Whenever work waits and every thread is busy, there is one more.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::os::Thread;
use crate::sync::{lock, wait};

/// How long a spare thread waits for work before it ends.
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(2);

type Work = Box<dyn FnOnce() + Send>;

pub struct Pool {
    name: &'static CStr,
    most_threads: usize,
    state: Mutex<State>,
    work_waits: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    work: VecDeque<Work>,
    threads: HashMap<u64, Thread>,
    started: u64,
    idle: usize,
    /// This many threads stay, however long they are idle.
    kept: usize,
    /// A thread is on its way to the work. It summons the next, so quick work never starts a crowd.
    is_summoned: bool,
    /// The last thread to end, for the next one to join.
    ended: Option<Thread>,
    is_stopping: bool,
}

impl Pool {
    pub fn new(name: &'static CStr, most_threads: usize) -> Arc<Self> {
        let (work_waits, emptied) = Default::default();
        Arc::new(Self { name, most_threads, state: Mutex::default(), work_waits, emptied })
    }

    /// Starts one thread that stays, so that all work is sure to run.
    pub fn keep_a_thread(self: &Arc<Self>) -> io::Result<()> {
        let mut state = lock(&self.state);
        state.kept = 1;
        self.have_a_thread(&mut state)
    }

    /// With no thread to be had, the work waits for one.
    pub fn submit(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        let mut state = lock(&self.state);
        state.work.push_back(Box::new(work));
        self.unlock_and_summon(state);
    }

    /// Fails if there is no thread and none can be had.
    pub fn try_submit(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = lock(&self.state);
        self.have_a_thread(&mut state)?;
        state.work.push_back(Box::new(work));
        self.unlock_and_summon(state);
        Ok(())
    }

    fn have_a_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if state.threads.is_empty() && !state.is_stopping { self.start_thread(state) } else { Ok(()) }
    }

    fn unlock_and_summon(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if state.work.is_empty() || state.is_summoned || state.is_stopping {
            return;
        }
        if state.idle > 0 {
            state.is_summoned = true;
            drop(state);
            self.work_waits.notify_one();
        } else if state.threads.len() < self.most_threads {
            // If that fails, the work waits for a busy one.
            let _ = self.start_thread(&mut state);
        }
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        state.started += 1;
        let (pool, number) = (Arc::clone(self), state.started);
        state.threads.insert(number, Thread::spawn(self.name, move || pool.serve(number))?);
        state.is_summoned = true;
        Ok(())
    }

    fn serve(self: Arc<Self>, number: u64) {
        let mut state = lock(&self.state);
        let mut deadline = None;
        loop {
            state.is_summoned = false;
            while let Some(work) = state.work.pop_front() {
                self.unlock_and_summon(state);
                let _ = catch_unwind(AssertUnwindSafe(work));
                (state, deadline) = (lock(&self.state), None);
            }
            let is_spare = state.threads.len() > state.kept;
            if state.is_stopping || (is_spare && deadline.is_some_and(|deadline| Instant::now() >= deadline)) {
                break;
            }
            deadline = is_spare.then(|| Instant::now() + IDLE_THREAD_LIFE);
            state.idle += 1;
            state = wait(&self.work_waits, state, deadline).unwrap_or_else(|| lock(&self.state));
            state.idle -= 1;
        }
        let this = state.threads.remove(&number);
        let earlier = std::mem::replace(&mut state.ended, this);
        drop(state);
        self.emptied.notify_all();
        earlier.into_iter().for_each(Thread::join);
    }

    /// Returns once every thread has ended.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.is_stopping = true;
        self.work_waits.notify_all();
        while !state.threads.is_empty() {
            state = wait(&self.emptied, state, None).expect("there is no deadline");
        }
        let last = state.ended.take();
        drop(state);
        last.into_iter().for_each(Thread::join);
    }
}

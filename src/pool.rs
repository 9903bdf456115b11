//! A pool of threads for work that may block: the host's callbacks, and the library's own slow steps.
//!
//! Nothing tells whether a piece of work will block. So a few run at once, and one more thread watches the queue behind
//! them. If the queue stands still, those that are running are taken to be blocked, and a few more may start. Work that
//! blocks therefore holds up the rest only for a moment, while work that is merely plentiful, or takes turns at a lock,
//! gets no more threads. Threads that have nothing to do end.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::os::Thread;
use crate::panic;
use crate::sync::{lock, wait};

/// How many pieces of work run at once, not counting those that are taken to be blocked.
const MOST_ACTIVE: usize = 8;
/// The queue stands still if no work has begun or ended for this long.
const STALL: Duration = Duration::from_millis(10);
/// How long a spare thread waits for work before it ends.
const IDLE_THREAD_LIFE: Duration = Duration::from_secs(2);

type Work = Box<dyn FnOnce() + Send>;

/// Names a piece of work in the queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Pool {
    name: &'static CStr,
    most_threads: usize,
    state: Mutex<State>,
    /// Idle threads wait on this, and so does the one that watches the queue.
    wake: Condvar,
    thread_ended: Condvar,
}

#[derive(Default)]
struct State {
    /// In the order of their tickets.
    queue: VecDeque<(Ticket, Work)>,
    last_id: u64,
    threads: HashMap<u64, Thread>,
    /// Threads that wait on `wake`.
    sleeping: usize,
    /// This many threads stay, however long they are idle.
    kept: usize,
    /// Work that is running, and began after the last stall.
    active: usize,
    stalls: u64,
    /// Counts each start and each end of work, which is how the watcher sees the queue move.
    moves: u64,
    has_watcher: bool,
    /// A thread has been woken or started, and has yet to look at the queue. Until it has, no other is.
    is_thread_coming: bool,
    /// The last thread to end. A thread cannot join itself, so the next one to end, or `stop`, does.
    ended: Option<Thread>,
    is_stopping: bool,
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn may_start_work(&self) -> bool {
        self.active < MOST_ACTIVE || self.is_stopping
    }
}

impl Pool {
    pub fn new(name: &'static CStr, most_threads: usize) -> Arc<Self> {
        let (wake, thread_ended) = Default::default();
        Arc::new(Self { name, most_threads, state: Mutex::default(), wake, thread_ended })
    }

    /// Starts one thread that stays, so that work is sure to run even if no other can be started later.
    pub fn keep_a_thread(self: &Arc<Self>) -> io::Result<()> {
        let mut state = lock(&self.state);
        state.kept = 1;
        self.ensure_a_thread(&mut state)
    }

    /// If no thread can be started, the work waits for one.
    pub fn submit(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        self.enqueue(lock(&self.state), Box::new(work));
    }

    /// Fails if the pool has no thread and none can be started.
    pub fn try_submit(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) -> io::Result<Ticket> {
        let mut state = lock(&self.state);
        self.ensure_a_thread(&mut state)?;
        Ok(self.enqueue(state, Box::new(work)))
    }

    /// Drops the work, unless it has begun.
    pub fn withdraw(&self, ticket: Ticket) {
        let mut state = lock(&self.state);
        let position = state.queue.binary_search_by_key(&ticket, |(ticket, _)| *ticket);
        let work = position.ok().and_then(|position| state.queue.remove(position));
        // The work may own anything, so it is dropped after the lock.
        drop((state, work));
    }

    /// Whether work that waits can begin only when other work ends.
    pub fn is_full(&self) -> bool {
        let state = lock(&self.state);
        state.threads.len() == self.most_threads && state.sleeping == 0
    }

    /// Lets the threads finish the queue, and returns once they have all ended.
    pub fn stop(&self) {
        let mut state = lock(&self.state);
        state.is_stopping = true;
        self.wake.notify_all();
        while !state.threads.is_empty() {
            state = wait(&self.thread_ended, state, None).expect("there is no deadline");
        }
        let last = state.ended.take();
        drop(state);
        if let Some(last) = last {
            last.join();
        }
    }

    fn ensure_a_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        if state.threads.is_empty() && !state.is_stopping { self.start_thread(state) } else { Ok(()) }
    }

    fn enqueue(self: &Arc<Self>, mut state: MutexGuard<'_, State>, work: Work) -> Ticket {
        let ticket = Ticket(state.next_id());
        state.queue.push_back((ticket, work));
        self.unlock_and_call_a_thread(state);
        ticket
    }

    /// While work waits, a thread must be on its way to begin it, or else be watching the queue.
    fn unlock_and_call_a_thread(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        let is_watched = state.has_watcher && !state.may_start_work();
        if state.queue.is_empty() || state.is_thread_coming || is_watched || state.is_stopping {
            return;
        }
        if state.sleeping > 0 {
            state.is_thread_coming = true;
            drop(state);
            self.wake.notify_one();
        } else if state.threads.len() < self.most_threads {
            // If this fails, the work waits for a thread that is busy.
            let _ = self.start_thread(&mut state);
        }
    }

    fn start_thread(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let (pool, id) = (Arc::clone(self), state.next_id());
        state.threads.insert(id, Thread::spawn(self.name, move || pool.serve(id))?);
        state.is_thread_coming = true;
        Ok(())
    }

    /// The life of one thread.
    fn serve(self: Arc<Self>, id: u64) {
        let mut state = lock(&self.state);
        state.is_thread_coming = false;
        let mut idle_until = None;
        loop {
            if state.may_start_work()
                && let Some((_, work)) = state.queue.pop_front()
            {
                (state, idle_until) = (self.run(state, work), None);
            } else if !state.queue.is_empty() && !state.has_watcher {
                state = self.watch(state);
            } else {
                let is_spare = state.threads.len() > state.kept;
                if state.is_stopping || (is_spare && idle_until.is_some_and(|until| Instant::now() >= until)) {
                    break;
                }
                idle_until = is_spare.then(|| Instant::now() + IDLE_THREAD_LIFE);
                state = self.sleep(state, idle_until);
            }
        }
        let this = state.threads.remove(&id);
        let earlier = std::mem::replace(&mut state.ended, this);
        drop(state);
        self.thread_ended.notify_all();
        if let Some(earlier) = earlier {
            earlier.join();
        }
    }

    fn run<'a>(self: &'a Arc<Self>, mut state: MutexGuard<'a, State>, work: Work) -> MutexGuard<'a, State> {
        let stalls_before = state.stalls;
        state.active += 1;
        state.moves += 1;
        self.unlock_and_call_a_thread(state);
        let _ = panic::catch(work);
        let mut state = lock(&self.state);
        state.moves += 1;
        if state.stalls == stalls_before {
            state.active -= 1;
        }
        state
    }

    /// Waits to see whether the queue moves. If it does not, the work that is running stops counting as active.
    fn watch<'a>(&'a self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        let (moves_before, deadline) = (state.moves, Instant::now() + STALL);
        state.has_watcher = true;
        state = self.sleep(state, Some(deadline));
        state.has_watcher = false;
        if state.moves == moves_before && Instant::now() >= deadline {
            state.stalls += 1;
            state.active = 0;
        }
        state
    }

    fn sleep<'a>(&'a self, mut state: MutexGuard<'a, State>, deadline: Option<Instant>) -> MutexGuard<'a, State> {
        state.sleeping += 1;
        state = wait(&self.wake, state, deadline).unwrap_or_else(|| lock(&self.state));
        state.sleeping -= 1;
        state.is_thread_coming = false;
        state
    }
}

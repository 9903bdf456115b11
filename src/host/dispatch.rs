//! Running a client's callbacks where its options say: on the callback threads, in the host's poll, or on the I/O thread.
//!
//! Whoever gives a job something to deliver calls [`Dispatcher::schedule`]. The job then gets a turn, and another after
//! that for as long as it has callbacks due.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::callback;
use super::job::{Budget, Job, JobQueue, is_same};
use super::pump::Pump;
use super::runtime::Runtime;
use super::scope::Scope;
use crate::os::CallbackSignals;
use crate::protocol::Result;
use crate::sync::{OnDrop, lock};

/// How often a closing thread looks for last calls that it must run itself. With the pump that is every one of them.
const PUMP_CHECK_INTERVAL: Duration = Duration::from_millis(2);
/// With threads it is needed only when all of them are blocked.
const THREADS_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// `mcp_callbacks`.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Threads,
    Pump,
    Inline,
}

pub struct Dispatcher {
    pub runtime: Arc<Runtime>,
    /// Taken from the thread that opened the client.
    pub signals: CallbackSignals,
    executor: Executor,
}

enum Executor {
    /// The jobs wait here and not in the pool, which all clients share, so that a close can find its own.
    Threads(Mutex<JobQueue>),
    Pump(Pump),
    Inline,
}

impl Dispatcher {
    pub fn new(runtime: Arc<Runtime>, mode: Mode) -> Result<Arc<Self>> {
        let executor = match mode {
            Mode::Threads => Executor::Threads(Mutex::default()),
            Mode::Pump => Executor::Pump(Pump::new()?),
            Mode::Inline => Executor::Inline,
        };
        Ok(Arc::new(Self { runtime, signals: CallbackSignals::of_this_thread(), executor }))
    }

    pub fn pump(&self) -> Option<&Pump> {
        if let Executor::Pump(pump) = &self.executor { Some(pump) } else { None }
    }

    /// Makes sure that a callback can be run. Call it before promising the host one.
    pub fn prepare(&self) -> Result<()> {
        if matches!(self.executor, Executor::Threads(_)) { self.runtime.keep_a_callback_thread() } else { Ok(()) }
    }

    /// Says that `job` may have callbacks due. No lock may be held, since they may run at once.
    pub fn schedule(self: &Arc<Self>, job: Arc<dyn Job>) {
        self.give_turn(job, callback::is_io_thread() && !callback::is_inside());
    }

    /// Runs `work`, which may run callbacks, on a callback thread.
    pub fn run_on_callback_thread(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let this = Arc::clone(self);
        self.runtime.callback_threads.submit(move || {
            let _unblocked = this.signals.unblock();
            work(&this);
        });
    }

    fn give_turn(self: &Arc<Self>, job: Arc<dyn Job>, may_run_here: bool) {
        if job.is_scheduled().swap(true, SeqCst) {
            return;
        }
        match &self.executor {
            Executor::Threads(jobs) => {
                lock(jobs).0.push_back(job);
                self.run_on_callback_thread(|this| {
                    if let Some(job) = this.take(|_| true) {
                        this.run(job, Budget::UNLIMITED);
                    }
                });
            }
            // A poll may just have run these callbacks, and the descriptor must be readable only while one is due.
            Executor::Pump(_) if job.due() == 0 => self.end_turn(&job),
            Executor::Pump(pump) => pump.push(job),
            Executor::Inline if may_run_here => self.run_inline(job),
            Executor::Inline => {
                let this = Arc::clone(self);
                self.runtime.post(move |_| this.run_inline(job));
            }
        }
    }

    /// Runs only what is due now, so that a callback which causes more cannot keep the I/O thread for ever.
    fn run_inline(self: &Arc<Self>, job: Arc<dyn Job>) {
        let (due, _unblocked) = (job.due(), self.signals.unblock());
        self.run(job, Budget::count(due));
    }

    /// Removes the oldest waiting job that `is_wanted`. The caller must run it, or end its turn.
    fn take(&self, is_wanted: impl Fn(&dyn Job) -> bool) -> Option<Arc<dyn Job>> {
        match &self.executor {
            Executor::Threads(jobs) => lock(jobs).take(is_wanted),
            Executor::Pump(pump) => pump.take(is_wanted),
            Executor::Inline => None,
        }
    }

    fn run(self: &Arc<Self>, job: Arc<dyn Job>, budget: Budget) -> usize {
        let end_turn = OnDrop::new(|| self.end_turn(&job));
        let ran = job.run(budget);
        drop(end_turn);
        callback::run_deferred();
        ran
    }

    /// A job that still has callbacks due goes to the back of the queue, so that a flood starves no other job.
    fn end_turn(self: &Arc<Self>, job: &Arc<dyn Job>) {
        job.is_scheduled().store(false, SeqCst);
        if job.due() > 0 {
            self.give_turn(Arc::clone(job), false);
        }
    }

    /// With the pump, runs up to `most` of the callbacks that are due on entry, and says how many.
    pub fn run_due(self: &Arc<Self>, pump: &Pump, most: usize) -> usize {
        let mut ran = 0;
        for (job, due) in pump.snapshot(most) {
            if ran == most {
                break;
            }
            // A callback may have polled or closed, and so have taken this job already.
            if let Some(job) = pump.take(|waiting| is_same(waiting, &*job)) {
                ran += self.run(job, Budget::count(due.min(most - ran)));
            }
        }
        ran
    }

    /// With the pump, runs callbacks until none is due, `most` have run or `time` has passed, and says how many.
    pub fn run_for(self: &Arc<Self>, pump: &Pump, time: Duration, most: usize) -> usize {
        let (mut budget, mut ran) = (Budget::count(most), 0);
        while budget.allows_more(ran)
            && let Some(job) = pump.take(|_| true)
        {
            // Reading the clock can be a system call, which a poll that finds nothing must not make.
            budget.deadline.get_or_insert_with(|| Instant::now() + time);
            ran += self.run(job, Budget { most: most - ran, ..budget });
        }
        ran
    }

    /// Takes `job` out of the pump if what it had to deliver has been taken some other way, such as `mcp_sub_next`.
    pub fn unschedule_if_idle(self: &Arc<Self>, job: &dyn Job) {
        if let Some(pump) = self.pump()
            && job.is_scheduled().load(SeqCst)
            && job.due() == 0
            && let Some(job) = pump.take(|waiting| is_same(waiting, job))
        {
            self.end_turn(&job);
        }
    }

    /// For a close: waits until `scope` has drained. `false` if `deadline` comes first.
    ///
    /// That takes the last calls of the jobs that `belongs` picks, and this thread runs them if no other would. Nobody
    /// polls a pump meanwhile, and callbacks that hold all the threads may themselves be waiting for this close.
    pub fn drain(
        self: &Arc<Self>,
        scope: &Scope,
        belongs: impl Fn(&dyn Job) -> bool,
        deadline: Option<Instant>,
    ) -> bool {
        loop {
            let (runs_here, interval) = match &self.executor {
                Executor::Threads(_) => (self.runtime.callback_threads.is_full(), THREADS_CHECK_INTERVAL),
                Executor::Pump(_) => (true, PUMP_CHECK_INTERVAL),
                Executor::Inline => return scope.wait(deadline),
            };
            while runs_here && let Some(job) = self.take(&belongs) {
                self.run(job, Budget::UNLIMITED);
            }
            let next_check = Instant::now() + interval;
            if scope.wait(Some(deadline.map_or(next_check, |deadline| deadline.min(next_check)))) {
                return true;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
        }
    }
}

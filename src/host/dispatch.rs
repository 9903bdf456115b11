//! Getting callbacks run where the client's options say, and each job's one at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::pump::Pump;
use super::runtime::Runtime;
use super::{Scope, callback};
use crate::protocol::Result;
use crate::sync::OnDrop;

/// A closing thread that must run last calls itself looks this often for any that another thread has made due.
const CLOSER_PATIENCE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Threads,
    Pump,
    Inline,
}

/// A source of callbacks: a subscription, a call, the log.
pub trait Job: Send + Sync {
    fn turn(&self) -> &Turn;
    /// How many callbacks could run now.
    fn due(&self) -> usize;
    /// Runs up to `most` callbacks, and says how many.
    fn run(&self, most: usize) -> usize;
}

/// Set while a job waits to be run or is running.
#[derive(Default)]
pub struct Turn(AtomicBool);

pub struct Dispatcher {
    pub runtime: Arc<Runtime>,
    place: Place,
}

enum Place {
    Threads,
    Pump(Arc<Pump>),
    Inline,
}

impl Dispatcher {
    pub fn new(runtime: Arc<Runtime>, mode: Mode) -> Result<Arc<Self>> {
        let place = match mode {
            Mode::Threads => Place::Threads,
            Mode::Pump => Place::Pump(Arc::new(Pump::new()?)),
            Mode::Inline => Place::Inline,
        };
        Ok(Arc::new(Self { runtime, place }))
    }

    pub fn pump(&self) -> Option<&Arc<Pump>> {
        if let Place::Pump(pump) = &self.place { Some(pump) } else { None }
    }

    /// Before a callback is promised.
    pub fn prepare(&self) -> Result<()> {
        if matches!(self.place, Place::Threads) { self.runtime.prepare_for_callbacks() } else { Ok(()) }
    }

    /// The job may have callbacks due. No lock may be held, since they may run at once.
    pub fn schedule(self: &Arc<Self>, job: Arc<dyn Job>) {
        self.schedule_as(job, callback::is_io_thread() && !callback::is_inside());
    }

    fn schedule_as(self: &Arc<Self>, job: Arc<dyn Job>, may_run_here: bool) {
        if job.turn().0.swap(true, SeqCst) {
            return;
        }
        let this = Arc::clone(self);
        match &self.place {
            Place::Threads => self.runtime.run_on_callback_thread(move || _ = this.run(job, usize::MAX)),
            // The descriptor is readable only while a callback is due, and a poll may just have run this one.
            Place::Pump(_) if job.due() == 0 => self.end_turn(&job),
            Place::Pump(pump) => pump.push(job),
            Place::Inline if may_run_here => _ = this.run_what_is_due(job),
            Place::Inline => self.runtime.post(move |_| _ = this.run_what_is_due(job)),
        }
    }

    fn run_what_is_due(self: &Arc<Self>, job: Arc<dyn Job>) -> usize {
        let due = job.due();
        self.run(job, due)
    }

    /// Gives a scheduled job its turn.
    pub fn run(self: &Arc<Self>, job: Arc<dyn Job>, most: usize) -> usize {
        let end_turn = OnDrop::new(|| self.end_turn(&job));
        let ran = job.run(most);
        drop(end_turn);
        callback::run_deferred();
        ran
    }

    fn end_turn(self: &Arc<Self>, job: &Arc<dyn Job>) {
        job.turn().0.store(false, SeqCst);
        if job.due() > 0 {
            self.schedule_as(Arc::clone(job), false);
        }
    }

    /// What a job was in line for may have been taken some other way.
    pub fn reconsider(self: &Arc<Self>, job: &dyn Job) {
        if let Some(job) = self
            .pump()
            .filter(|_| job.turn().0.load(SeqCst) && job.due() == 0)
            .and_then(|pump| pump.take(|waiting| is(waiting, job)))
        {
            self.end_turn(&job);
        }
    }

    /// Waits until `scope` has drained. With the pump, runs the last calls of the jobs that it `concerns` meanwhile.
    pub fn settle(
        self: &Arc<Self>,
        scope: &Scope,
        concerns: impl Fn(&Arc<dyn Job>) -> bool,
        deadline: Option<Instant>,
    ) -> bool {
        let Some(pump) = self.pump() else { return scope.wait(deadline) };
        loop {
            while let Some(job) = pump.take(&concerns) {
                self.run(job, usize::MAX);
            }
            if scope.wait(Some(Instant::now() + CLOSER_PATIENCE)) {
                return true;
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
        }
    }
}

pub fn is(one: &Arc<dyn Job>, other: &dyn Job) -> bool {
    std::ptr::addr_eq(Arc::as_ptr(one), other)
}

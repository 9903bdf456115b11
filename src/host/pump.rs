//! Callbacks that wait for the host's own loop.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::Scope;
use super::dispatch::{Dispatcher, Job};
use super::signal::Signal;
use crate::os::Beacon;
use crate::protocol::{Error, Result};
use crate::sync::lock;

pub struct Pump {
    state: Mutex<State>,
    signal: Arc<Signal>,
}

struct State {
    jobs: VecDeque<Arc<dyn Job>>,
    /// `None` once the client is gone.
    beacon: Option<Beacon>,
    /// A host that only polls never asks for the descriptor, and pays nothing for it.
    is_watched: bool,
    is_raised: bool,
}

impl State {
    fn update_beacon(&mut self) {
        let should_be_raised = self.is_watched && !self.jobs.is_empty();
        match (&self.beacon, std::mem::replace(&mut self.is_raised, should_be_raised), should_be_raised) {
            (Some(beacon), false, true) => beacon.raise(),
            (Some(beacon), true, false) => beacon.lower(),
            _ => {}
        }
    }
}

impl Pump {
    pub fn new() -> Result<Self> {
        let beacon = Some(Beacon::new().map_err(|cause| Error::exhausted("open the wake descriptor", cause))?);
        let state = State { jobs: VecDeque::new(), beacon, is_watched: false, is_raised: false };
        Ok(Self { state: Mutex::new(state), signal: Arc::default() })
    }

    pub fn descriptor(&self) -> Option<isize> {
        let mut state = lock(&self.state);
        state.is_watched = true;
        state.update_beacon();
        state.beacon.as_ref().map(Beacon::descriptor)
    }

    /// After the client's last callback. A job that is still in line has nothing to say, and would keep the pump alive.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.beacon = None;
        let spent = std::mem::take(&mut state.jobs);
        drop((state, spent));
    }

    pub fn push(&self, job: Arc<dyn Job>) {
        let mut state = lock(&self.state);
        if state.beacon.is_none() {
            return;
        }
        state.jobs.push_back(job);
        state.update_beacon();
        drop(state);
        self.signal.raise();
    }

    pub fn take(&self, concerns: impl Fn(&Arc<dyn Job>) -> bool) -> Option<Arc<dyn Job>> {
        let mut state = lock(&self.state);
        let at = state.jobs.iter().position(concerns)?;
        let job = state.jobs.remove(at);
        state.update_beacon();
        job
    }

    /// Runs up to `most` of the callbacks that are due now, and says how many. What falls due meanwhile waits.
    pub fn run_due(&self, dispatcher: &Arc<Dispatcher>, most: usize) -> usize {
        let batch: Vec<(Arc<dyn Job>, usize)> = {
            let state = lock(&self.state);
            state.jobs.iter().take(most).map(|job| (Arc::clone(job), job.due())).collect()
        };
        let mut ran = 0;
        for (job, due) in batch {
            if ran == most {
                break;
            }
            // A job with more to say goes to the back of the line, so a flood starves no other.
            if let Some(job) = self.take(|waiting| Arc::ptr_eq(waiting, &job)) {
                ran += dispatcher.run(job, due.min(most - ran));
            }
        }
        ran
    }

    /// Waits until a job is there. `false` if `deadline` comes first.
    pub fn wait(&self, client: &Arc<Scope>, deadline: Option<Instant>) -> Result<bool> {
        let found = self.signal.wait_for(Some(client), deadline, || (!lock(&self.state).jobs.is_empty()).then_some(()));
        found.map(|found| found.is_some())
    }
}

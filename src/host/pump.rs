//! With MCP_CALLBACKS_PUMP, the jobs that wait for the host to poll, and the descriptor that tells it to.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::job::{Job, JobQueue};
use super::notifier::Notifier;
use super::scope::Scope;
use crate::os::EventDescriptor;
use crate::protocol::{Error, Result};
use crate::sync::lock;

pub struct Pump {
    state: Mutex<State>,
    /// For a poll that waits.
    notifier: Arc<Notifier>,
}

struct State {
    jobs: JobQueue,
    /// `None` once the client is gone.
    descriptor: Option<EventDescriptor>,
    readiness: Readiness,
}

#[derive(Clone, Copy)]
enum Readiness {
    /// The host has never asked for the descriptor, so no system call is spent on keeping it true.
    Unwatched,
    Clear,
    Set,
}

impl State {
    /// Makes the descriptor readable exactly while a job waits.
    fn update_descriptor(&mut self) {
        let Some(descriptor) = &self.descriptor else { return };
        match (self.readiness, self.jobs.0.is_empty()) {
            (Readiness::Clear, false) => {
                descriptor.set();
                self.readiness = Readiness::Set;
            }
            (Readiness::Set, true) => {
                descriptor.clear();
                self.readiness = Readiness::Clear;
            }
            _ => {}
        }
    }
}

impl Pump {
    pub fn new() -> Result<Self> {
        let descriptor = EventDescriptor::new().map_err(|cause| Error::exhausted("open the wake descriptor", cause))?;
        let state = State { jobs: JobQueue::default(), descriptor: Some(descriptor), readiness: Readiness::Unwatched };
        Ok(Self { state: Mutex::new(state), notifier: Arc::default() })
    }

    pub fn descriptor(&self) -> Option<isize> {
        let mut state = lock(&self.state);
        if matches!(state.readiness, Readiness::Unwatched) {
            state.readiness = Readiness::Clear;
            state.update_descriptor();
        }
        state.descriptor.as_ref().map(EventDescriptor::raw)
    }

    /// Called after the client's last callback. A job that still waits has nothing to deliver, and is dropped because
    /// it refers back to this pump.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.descriptor = None;
        let jobs = std::mem::take(&mut state.jobs);
        drop((state, jobs));
    }

    pub fn push(&self, job: Arc<dyn Job>) {
        let mut state = lock(&self.state);
        if state.descriptor.is_none() {
            return;
        }
        state.jobs.0.push_back(job);
        state.update_descriptor();
        drop(state);
        self.notifier.notify();
    }

    /// Removes the oldest job that `is_wanted`.
    pub fn take(&self, is_wanted: impl Fn(&dyn Job) -> bool) -> Option<Arc<dyn Job>> {
        let mut state = lock(&self.state);
        let job = state.jobs.take(is_wanted)?;
        state.update_descriptor();
        Some(job)
    }

    /// The `most` oldest jobs, each with the number of its callbacks that are due now. They stay in the queue.
    pub fn snapshot(&self, most: usize) -> Vec<(Arc<dyn Job>, usize)> {
        lock(&self.state).jobs.0.iter().take(most).map(|job| (Arc::clone(job), job.due())).collect()
    }

    /// Waits until a job is there, or `client` is closed. `false` if `deadline` comes first.
    pub fn wait(&self, client: &Arc<Scope>, deadline: Option<Instant>) -> Result<bool> {
        let has_job = || (!lock(&self.state).jobs.0.is_empty()).then_some(());
        Ok(self.notifier.wait_for(Some(client), deadline, has_job)?.is_some())
    }
}

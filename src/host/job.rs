//! A *job* is a source of callbacks: a subscription, a call, a client's log, or the client itself for `on_close`.
//!
//! A job keeps what it has to deliver in a queue of its own. The dispatcher only decides when and where it gets to run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

pub trait Job: Send + Sync {
    /// For the dispatcher, which sets it while the job waits to run or is running. That is what keeps one job's
    /// callbacks from running at the same time.
    fn is_scheduled(&self) -> &AtomicBool;

    /// How many callbacks could run now.
    fn due(&self) -> usize;

    /// Runs the callbacks that are due, within `budget`, and says how many that was.
    fn run(&self, budget: Budget) -> usize;
}

/// How many callbacks may run, and until when.
#[derive(Clone, Copy)]
pub struct Budget {
    pub most: usize,
    pub deadline: Option<Instant>,
}

impl Budget {
    pub const UNLIMITED: Self = Self::count(usize::MAX);

    pub const fn count(most: usize) -> Self {
        Self { most, deadline: None }
    }

    /// Whether another callback may begin after `ran` of them. The first is never too late, so there is always progress.
    #[inline]
    pub fn allows_more(self, ran: usize) -> bool {
        ran < self.most && (ran == 0 || self.deadline.is_none_or(|deadline| Instant::now() < deadline))
    }
}

/// Jobs that wait to run, the oldest first.
#[derive(Default)]
pub struct JobQueue(pub VecDeque<Arc<dyn Job>>);

impl JobQueue {
    /// Removes the oldest job that `is_wanted`.
    pub fn take(&mut self, is_wanted: impl Fn(&dyn Job) -> bool) -> Option<Arc<dyn Job>> {
        let position = self.0.iter().position(|job| is_wanted(&**job))?;
        self.0.remove(position)
    }
}

pub fn is_same(one: &dyn Job, other: &dyn Job) -> bool {
    std::ptr::addr_eq(one, other)
}

//! How events get into a queue, and when its consumer learns of them.
//!
//! Waking a thread costs more than reading fifty events, and a lock that two threads fight over costs both. So events
//! coalesce on the I/O thread first. The consumer is woken once the thread has read all that there was to read, and at intervals
//! within a long burst.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::raw_entry_v1::{RawEntryApiV1, RawEntryMut};
use tokio::sync::Notify;
use tokio::task::yield_now;
use tokio::time::Instant;

use super::{Cue, Detail, Place, Queue};
use crate::protocol::{Error, Filter, Item};
use crate::task::Task;

const LONGEST_DELAY: Duration = Duration::from_millis(1);
/// About what `LONGEST_DELAY` brings. Room for more is given back.
const USUAL_BATCH: usize = 8192;

pub struct Batcher {
    pending: Rc<Pending>,
    _task: Task,
}

#[derive(Default)]
struct Pending {
    producers: RefCell<Vec<Rc<Producer>>>,
    is_busy: Cell<bool>,
    begun: Notify,
}

/// The I/O thread's end of one queue.
pub struct Producer {
    pub queue: Arc<Queue>,
    staged: RefCell<IndexMap<Item, (), RandomState>>,
    is_pending: Cell<bool>,
    pending: Rc<Pending>,
    /// How many events may wait, for a plain subscription.
    limit: Option<usize>,
    over_limit: Notify,
}

impl Batcher {
    pub fn start() -> Self {
        let pending = Rc::<Pending>::default();
        Self { _task: Task::spawn(Rc::clone(&pending).run()), pending }
    }

    pub fn producer(&self, queue: Arc<Queue>, limit: Option<usize>) -> Rc<Producer> {
        let (pending, over_limit) = (Rc::clone(&self.pending), Notify::new());
        Rc::new(Producer {
            queue,
            staged: RefCell::default(),
            is_pending: Cell::new(false),
            pending,
            limit,
            over_limit,
        })
    }

    pub fn flush(&self) {
        self.pending.flush();
    }
}

impl Drop for Batcher {
    fn drop(&mut self) {
        // They hold `pending` in turn.
        self.pending.producers.take();
    }
}

impl Producer {
    /// A bare change, from a stream with this `filter`.
    #[inline]
    pub fn stage(self: &Rc<Self>, item: Item<&str>, filter: &Filter) {
        let mut staged = self.staged.borrow_mut();
        let hash = staged.hasher().hash_one(item);
        if let RawEntryMut::Vacant(entry) = staged.raw_entry_mut_v1().from_key_hashed_nocheck(hash, &item) {
            entry.insert_hashed_nocheck(hash, filter.own(item), ());
        }
        self.mark_pending();
    }

    pub fn push(self: &Rc<Self>, cue: Cue<&str>, detail: Detail, place: Place) {
        self.spill();
        self.queue.push(cue, detail, place);
        self.mark_pending();
    }

    /// Replaces any event of the resource that is still waiting.
    pub fn push_removal(self: &Rc<Self>, uri: &str) {
        self.spill();
        self.queue.push_removal(uri);
        self.mark_pending();
    }

    /// Moves what is staged into the queue. It comes before anything else that is done to the queue.
    pub fn spill(&self) {
        let mut staged = self.staged.borrow_mut();
        if staged.is_empty() {
            return;
        }
        let load = self.queue.extend(staged.drain(..).map(|(item, ())| item));
        staged.shrink_to(USUAL_BATCH);
        drop(staged);
        if self.limit.is_some_and(|limit| self.queue.is_over(limit, load)) {
            self.over_limit.notify_one();
        }
    }

    /// Returns once the queue has ended because its consumer fell behind.
    pub async fn until_overflow(&self) -> Error {
        loop {
            self.over_limit.notified().await;
            // Boxed, since an idle subscription holds this future.
            if let Some(ending) = Box::pin(self.queue.until_overflow(self.limit.unwrap_or(usize::MAX))).await {
                return ending;
            }
        }
    }

    #[inline]
    fn mark_pending(self: &Rc<Self>) {
        self.pending.is_busy.set(true);
        if !self.is_pending.replace(true) {
            self.pending.producers.borrow_mut().push(Rc::clone(self));
            self.pending.begun.notify_one();
        }
    }
}

impl Pending {
    async fn run(self: Rc<Self>) {
        loop {
            self.begun.notified().await;
            let begun = Instant::now();
            // A yield returns only after the other tasks have run and the sockets have been polled.
            while self.is_busy.replace(false) && begun.elapsed() < LONGEST_DELAY {
                yield_now().await;
            }
            self.flush();
        }
    }

    fn flush(&self) {
        for producer in self.producers.take() {
            producer.is_pending.set(false);
            producer.spill();
            producer.queue.notify();
        }
    }
}

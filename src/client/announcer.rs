//! When consumers learn of new events.
//!
//! Waking a thread costs more than reading fifty events. So a queue is announced once the I/O thread has read all that
//! there was to read, and at intervals within a long burst.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::yield_now;
use tokio::time::Instant;

use super::queue::{Cue, Detail, Load, Place, Queue};
use crate::transport::task::Task;

const LONGEST_DELAY: Duration = Duration::from_millis(1);

pub struct Announcer {
    pending: Rc<Pending>,
    _task: Task,
}

#[derive(Default)]
struct Pending {
    queues: RefCell<Vec<Arc<Queue>>>,
    is_busy: Cell<bool>,
    begun: Notify,
}

impl Announcer {
    pub fn start() -> Self {
        let pending = Rc::<Pending>::default();
        Self { _task: Task::spawn(Rc::clone(&pending).run()), pending }
    }

    #[inline]
    pub fn push(&self, queue: &Arc<Queue>, cue: Cue<&str>, detail: Detail, place: Place) -> Load {
        let (load, needs_announcing) = queue.push(cue, detail, place);
        self.pending.is_busy.set(true);
        if needs_announcing {
            self.pending.queues.borrow_mut().push(Arc::clone(queue));
            self.pending.begun.notify_one();
        }
        load
    }

    pub fn announce_now(&self) {
        self.pending.announce();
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
            self.announce();
        }
    }

    fn announce(&self) {
        self.queues.take().iter().for_each(|queue| queue.announce());
    }
}

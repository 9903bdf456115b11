//! What a user asks for, in safe async Rust. Only a queue is shared with other threads.

mod cache;
mod caller;
pub mod config;
mod listen;
mod lists;
mod liveness;
pub mod queue;
mod requests;
mod send;
mod sign_in;
#[cfg(test)]
mod simulation;
mod tasks;
pub mod watch;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use tokio::sync::Semaphore;

use self::cache::Cache;
pub use self::caller::{Caller, TaskSink, progress_sink};
pub use self::listen::Subscription;
use self::liveness::Liveness;
use self::queue::Batcher;
pub use self::requests::Query;
use crate::protocol::headers::Mirror;
use crate::transport::{Context, Transport};

#[derive(Clone, Copy)]
pub struct Limits {
    pub max_pending_events: usize,
    pub max_cache_bytes: usize,
}

pub struct Client {
    transport: Rc<dyn Transport>,
    context: Rc<Context>,
    limits: Limits,
    cache: RefCell<Cache>,
    batcher: Batcher,
    /// The arguments that travel as headers, by tool, as last listed.
    mirrors: RefCell<HashMap<String, Vec<Mirror>>>,
    /// It is there while any watch is.
    driver: RefCell<Weak<watch::Driver>>,
    liveness: Liveness,
    task_streams: Semaphore,
    /// Nothing is sent on it. It closes when the client is dropped.
    lifetime: tokio::sync::watch::Sender<()>,
}

impl Client {
    pub fn new(transport: Rc<dyn Transport>, context: Rc<Context>, limits: Limits) -> Rc<Self> {
        Rc::new(Self {
            transport,
            context,
            limits,
            cache: RefCell::new(Cache::new(limits.max_cache_bytes)),
            batcher: Batcher::start(),
            mirrors: RefCell::default(),
            driver: RefCell::default(),
            liveness: Liveness::default(),
            task_streams: Semaphore::new(tasks::MOST_STREAMS),
            lifetime: Default::default(),
        })
    }

    /// Cuts short the pause of every watch.
    pub fn retry_now(&self) {
        self.context.retry_now.notify_waiters();
    }
}

//! What a call of the host's brings to each request that is made for it.

use std::rc::Rc;
use std::time::Duration;

use crate::protocol::message::Progress;
use crate::protocol::tasks::TaskStatus;
use crate::transport::{Notice, Prompt, Sink};

/// `false` if the call has ended meanwhile, so that the host will never hear of it.
pub type TaskSink = Box<dyn Fn(TaskStatus) -> bool>;

/// The library's own requests have none, but for a watch's reads.
pub struct Caller {
    /// The host's name for the call, which its requests for input carry.
    pub tag: u64,
    pub progress: Option<Sink>,
    pub on_task: Option<TaskSink>,
    /// Takes where a sign-in sends the user.
    pub on_prompt: Option<Box<dyn Fn(Prompt)>>,
    /// Whether the server's requests for input go to the host.
    pub may_ask: bool,
    /// For each request, so that a list may have any number of pages. A host's call has its own, for the whole.
    pub timeout: Option<Duration>,
}

impl Caller {
    pub(super) fn of_watch(may_ask: bool, timeout: Duration) -> Self {
        Self { tag: 0, progress: None, on_task: None, on_prompt: None, may_ask, timeout: Some(timeout) }
    }
}

pub fn progress_sink(on_progress: impl Fn(Progress) + 'static) -> Sink {
    Rc::new(move |notice| {
        if let Notice::Progress(progress) = notice {
            on_progress(progress);
        }
    })
}

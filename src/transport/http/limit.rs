//! Bounds the connections that one client's requests take. Over HTTP/1.1 each request in flight is a descriptor of
//! the host's. Requests beyond the bound wait their turn, within their timeout.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::protocol::request::Request;
use crate::protocol::tasks;
use crate::transport::Context;

const REQUESTS: usize = 256;
/// Fewer, so that tool calls which hang cannot keep a watch from reading.
const REQUESTS_WITH_EFFECT: usize = 224;
const CANCELLATIONS: usize = 16;

pub struct Limit {
    requests: Arc<Semaphore>,
    requests_with_effect: Arc<Semaphore>,
    cancellations: Arc<Semaphore>,
    /// Each request that runs beyond the bound holds a clone.
    extra: Rc<()>,
}

/// Held until the response has been read. The default is for what has a bound of its own, such as a stream.
#[derive(Default)]
pub struct Permit {
    _turns: [Option<OwnedSemaphorePermit>; 2],
    _extra: Option<Rc<()>>,
}

impl Default for Limit {
    fn default() -> Self {
        let [requests, requests_with_effect, cancellations] =
            [REQUESTS, REQUESTS_WITH_EFFECT, CANCELLATIONS].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { requests, requests_with_effect, cancellations, extra: Rc::default() }
    }
}

impl Limit {
    pub async fn permit_for(&self, request: &Request, context: &Context) -> Permit {
        if request.listen.is_some() || request.is_probe || request.is_handshake() {
            return Permit::default();
        }
        if request.method == tasks::CANCEL {
            return self.permit_for_cancellation().await;
        }
        // The calls in flight may all wait for the host's replies, and the host may need a request to give one.
        if Rc::strong_count(&self.extra) <= context.open_questions.get() {
            return Permit { _extra: Some(Rc::clone(&self.extra)), ..Permit::default() };
        }
        let with_effect = if request.is_idempotent() { None } else { turn(&self.requests_with_effect).await };
        Permit { _turns: [with_effect, turn(&self.requests).await], _extra: None }
    }

    pub async fn permit_for_cancellation(&self) -> Permit {
        Permit { _turns: [turn(&self.cancellations).await, None], _extra: None }
    }
}

async fn turn(semaphore: &Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
    Arc::clone(semaphore).acquire_owned().await.ok()
}

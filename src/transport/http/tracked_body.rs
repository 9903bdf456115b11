//! A request's body that knows whether it was sent.
//!
//! A request whose body was discarded before that can have had no effect, so it is safe to send elsewhere. hyper takes
//! a body only once it has a connection. But in HTTP/2 the request may then still be queued for a stream, so there the
//! first byte goes ahead as a probe: h2 drops it when it has been written, and only then does the rest follow.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use reqwest::{Body, RequestBuilder};

use crate::sync::lock;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting { needs_probe: bool },
    Probing,
    Sent,
    Discarded,
}

struct State {
    stage: Stage,
    unsent: Bytes,
    pool_streams: Weak<()>,
    counted: Option<Arc<()>>,
    reader: Option<Waker>,
}

#[derive(Clone)]
pub struct TrackedBody(Arc<Mutex<State>>);

struct Probe(u8, TrackedBody);

impl AsRef<[u8]> for Probe {
    fn as_ref(&self) -> &[u8] {
        std::slice::from_ref(&self.0)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.1.mark_sent();
    }
}

impl State {
    fn send(&mut self) {
        if self.stage != Stage::Discarded {
            (self.stage, self.counted) = (Stage::Sent, self.pool_streams.upgrade());
        }
    }
}

impl TrackedBody {
    /// From being sent until it is discarded, the body holds a clone of `pool_streams`.
    pub fn new(unsent: Bytes, pool_streams: &Arc<()>, needs_probe: bool) -> Self {
        let (stage, pool_streams) = (Stage::Waiting { needs_probe }, Arc::downgrade(pool_streams));
        Self(Arc::new(Mutex::new(State { stage, unsent, pool_streams, counted: None, reader: None })))
    }

    pub fn attach_to(&self, request: RequestBuilder) -> RequestBuilder {
        let is_empty = lock(&self.0).unsent.is_empty();
        if is_empty { request } else { request.body(Body::wrap(self.clone())) }
    }

    pub fn was_sent(&self) -> bool {
        lock(&self.0).stage == Stage::Sent
    }

    pub fn mark_sent(&self) {
        self.change(State::send);
    }

    pub fn discard(&self) {
        self.change(|state| {
            state.counted = None;
            if state.stage != Stage::Sent || !state.unsent.is_empty() {
                state.stage = Stage::Discarded;
            }
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = lock(&self.0);
        change(&mut state);
        let reader = state.reader.take();
        drop(state);
        if let Some(reader) = reader {
            reader.wake();
        }
    }
}

impl http_body::Body for TrackedBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let mut state = lock(&self.0);
        let bytes = match state.stage {
            Stage::Discarded => return Poll::Ready(Some(Err(io::ErrorKind::Interrupted.into()))),
            _ if state.unsent.is_empty() => return Poll::Ready(None),
            Stage::Probing => {
                state.reader = Some(task.waker().clone());
                return Poll::Pending;
            }
            Stage::Waiting { needs_probe: true } => {
                state.stage = Stage::Probing;
                Bytes::from_owner(Probe(state.unsent.split_to(1)[0], self.clone()))
            }
            Stage::Waiting { needs_probe: false } | Stage::Sent => {
                state.send();
                std::mem::take(&mut state.unsent)
            }
        };
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        lock(&self.0).unsent.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(lock(&self.0).unsent.len() as u64)
    }
}

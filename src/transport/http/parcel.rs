//! A request's body that knows whether it has gone out.
//!
//! hyper takes a body only once the request has a connection and, in HTTP/2, a stream. A request whose body was
//! discarded before that can have had no effect, so it is safe to send elsewhere.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use reqwest::{Body, RequestBuilder};

use crate::sync::lock;

enum State {
    Waiting { bytes: Bytes, tally: std::sync::Weak<()> },
    GoneOut { _tally: Option<Arc<()>> },
    Discarded,
}

#[derive(Clone)]
pub struct Parcel(Arc<Mutex<State>>);

impl Parcel {
    /// From going out until it is discarded, the parcel holds a clone of `tally`.
    pub fn new(bytes: Bytes, tally: &Arc<()>) -> Self {
        Self(Arc::new(Mutex::new(State::Waiting { bytes, tally: Arc::downgrade(tally) })))
    }

    /// A GET or a DELETE has no body to tell by, so it counts as waiting until its response comes.
    pub fn attach_to(&self, request: RequestBuilder) -> RequestBuilder {
        if self.size() == 0 { request } else { request.body(Body::wrap(self.clone())) }
    }

    pub fn has_gone_out(&self) -> bool {
        matches!(*lock(&self.0), State::GoneOut { .. })
    }

    /// Gives the bytes the first time.
    pub fn go_out(&self) -> Option<Bytes> {
        let mut state = lock(&self.0);
        let State::Waiting { bytes, tally } = &mut *state else { return None };
        let bytes = std::mem::take(bytes);
        *state = State::GoneOut { _tally: tally.upgrade() };
        Some(bytes)
    }

    pub fn discard(&self) {
        let mut state = lock(&self.0);
        *state =
            if matches!(*state, State::GoneOut { .. }) { State::GoneOut { _tally: None } } else { State::Discarded };
    }

    fn size(&self) -> usize {
        if let State::Waiting { bytes, .. } = &*lock(&self.0) { bytes.len() } else { 0 }
    }
}

impl http_body::Body for Parcel {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(match self.go_out() {
            Some(bytes) => Some(Ok(Frame::data(bytes))),
            None if self.has_gone_out() => None,
            None => Some(Err(io::ErrorKind::Interrupted.into())),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.has_gone_out()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.size() as u64)
    }
}

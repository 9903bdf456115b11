//! What a session needs of the transport beneath it.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use crate::protocol::Error;
use crate::protocol::request::Request;
use crate::transport::exchange::{Attempt, Sink};

pub trait Channel {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt>;

    /// Sends a notification or a response.
    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Attempt<()>>;

    /// Opens the stream on which the server sends messages unasked. `false` if it cannot be opened, or is not open
    /// `patience` after the attempt began.
    fn open_stream(&self, patience: Duration) -> LocalBoxFuture<'_, bool>;

    fn has_stream(&self) -> bool {
        self.ending().is_none()
    }

    /// Closes that stream, if the session can outlive it.
    fn close_stream(&self) {}

    /// Tells the channel which revision `initialize` has settled on.
    fn set_revision(&self, _revision: &'static str) {}

    /// Why the session has ended, once it has.
    fn ending(&self) -> Option<Error>;
}

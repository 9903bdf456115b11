//! What a call does once it is on the I/O thread: send a request, or listen to a filter.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::client::{Client, Query, Subscription};
use crate::protocol::message::Progress;
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Result, Status};

pub type ProgressSink = Box<dyn Fn(Progress)>;

pub trait Operation: Send + 'static {
    type Output: Send + 'static;

    async fn run(self, client: Rc<Client>, bypass_cache: bool, progress: Option<ProgressSink>) -> Result<Self::Output>;

    /// The error for a call that has run out of time.
    fn timed_out(client: &Client, waited: Duration) -> Error;
}

impl Operation for Query {
    type Output = Arc<ServerResult>;

    async fn run(self, client: Rc<Client>, bypass_cache: bool, progress: Option<ProgressSink>) -> Result<Self::Output> {
        client.ask(self, bypass_cache, progress).await
    }

    fn timed_out(_: &Client, waited: Duration) -> Error {
        Error::new(
            Status::Timeout,
            format!("no answer came within {} ms, so the request was cancelled", waited.as_millis()),
        )
    }
}

impl Operation for Filter {
    type Output = Subscription;

    async fn run(self, client: Rc<Client>, _: bool, _: Option<ProgressSink>) -> Result<Subscription> {
        client.listen(Arc::new(self)).await
    }

    fn timed_out(client: &Client, waited: Duration) -> Error {
        client.no_acknowledgement(waited)
    }
}

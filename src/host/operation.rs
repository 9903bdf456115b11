//! What a call does once it is on the I/O thread: send a request, or listen to a filter.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::client::{Caller, Client, Query, Subscription};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Result, Status};

pub trait Operation: Send + 'static {
    type Output: Send + 'static;

    async fn run(self, client: Rc<Client>, bypass_cache: bool, caller: &Caller) -> Result<Self::Output>;

    /// The error for a call that has run out of time.
    fn timed_out(client: &Client, waited: Duration) -> Error;

    /// The task that the host has named, if it is one that is waited for.
    fn task_id(&self) -> Option<Arc<str>> {
        None
    }
}

impl Operation for Query {
    type Output = Arc<ServerResult>;

    async fn run(self, client: Rc<Client>, bypass_cache: bool, caller: &Caller) -> Result<Self::Output> {
        client.ask(self, bypass_cache, Some(caller)).await
    }

    fn timed_out(_: &Client, waited: Duration) -> Error {
        Error::new(
            Status::Timeout,
            format!("no answer came within {} ms, so the request was cancelled", waited.as_millis()),
        )
    }

    fn task_id(&self) -> Option<Arc<str>> {
        if let Self::Task(id) = self { Some(Arc::clone(id)) } else { None }
    }
}

impl Operation for Filter {
    type Output = Subscription;

    async fn run(self, client: Rc<Client>, _: bool, _: &Caller) -> Result<Subscription> {
        client.listen(Arc::new(self)).await
    }

    fn timed_out(client: &Client, waited: Duration) -> Error {
        client.no_acknowledgement(waited)
    }
}

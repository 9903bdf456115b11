//! The two kinds of call.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::call::Operation;
use crate::client::{Asking, Client, Query, Subscription};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Result, Status};

impl Operation for Query {
    type Output = Arc<ServerResult>;

    async fn run(self, client: Rc<Client>, asking: Asking) -> Result<Arc<ServerResult>> {
        client.ask(self, asking).await
    }

    fn timed_out(_: &Client, waited: Duration) -> Error {
        Error::new(
            Status::Timeout,
            format!("no answer came within {} ms, so the request was cancelled", waited.as_millis()),
        )
    }
}

pub struct Listen(Arc<Filter>);

impl Listen {
    pub fn new(filter: Filter) -> Result<Self> {
        if filter.is_empty() {
            return Err(Error::invalid("the filter is empty: ask for at least one list or URI"));
        }
        Ok(Self(Arc::new(filter)))
    }
}

impl Operation for Listen {
    type Output = Subscription;

    fn run(self, client: Rc<Client>, _: Asking) -> impl Future<Output = Result<Subscription>> {
        client.listen(self.0)
    }

    fn timed_out(client: &Client, waited: Duration) -> Error {
        client.no_acknowledgement(waited)
    }
}

//! Requests from start to answer: the cache, and rounds of input.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::Client;
use super::cache::Cache;
use crate::protocol::message::Progress;
use crate::protocol::request::{Object, READ, Request, raw};
use crate::protocol::server_result::{self, InputRequest, Parsed, ServerResult};
use crate::protocol::{Error, Item, Result, Status, excerpt, panic_point};
use crate::sync::OnDrop;
use crate::task::by_size;
use crate::transport::{Notice, Sink};

const MOST_INPUT_ROUNDS: usize = 10;

pub enum Query {
    /// A read or a whole list, which may be cached.
    Item(Item),
    Other(Request),
}

impl Client {
    /// A request of the host's.
    pub async fn ask(
        &self,
        query: Query,
        bypass_cache: bool,
        on_progress: Option<Box<dyn Fn(Progress)>>,
    ) -> Result<Arc<ServerResult>> {
        let sink = on_progress.map(|on_progress| -> Sink {
            Rc::new(move |notice| {
                if let Notice::Progress(progress) = notice {
                    on_progress(progress);
                }
            })
        });
        let outcome = match query {
            Query::Item(item) => {
                if let Item::Resource(uri) = &item {
                    panic_point("task", uri);
                }
                let cached = self.cache().get(&item).filter(|_| !bypass_cache);
                let outcome = match cached {
                    Some(answer) => Ok(answer),
                    None => self.fetch(&item, sink.as_ref()).await,
                };
                self.tell_watches(&item, &outcome);
                outcome
            }
            Query::Other(request) => Box::pin(self.complete(request, sink.as_ref())).await.map(Arc::new),
        };
        // Events that came before the answer are there for the host when it has the answer.
        self.announcer.announce_now();
        outcome.map_err(|error| self.context.hide_secrets(error))
    }

    pub(super) fn cache(&self) -> RefMut<'_, Cache> {
        RefMut::map(self.cache.borrow_mut(), |cache| cache.under(self.transport.credentials()))
    }

    /// Asks the server, and caches what it allows.
    pub(super) async fn fetch(&self, item: &Item, sink: Option<&Sink>) -> Result<Arc<ServerResult>> {
        let ticket = self.cache().expect(item);
        let _abandon = OnDrop::new(|| self.cache().settle(item, ticket, None));
        let answer = Arc::new(match item {
            Item::List(listing) => Box::pin(self.list(*listing, sink)).await?,
            Item::Resource(_) => self.complete(Request::of_item(item.borrowed()), sink).await?,
        });
        self.cache().settle(item, ticket, Some(&answer));
        Ok(answer)
    }

    /// Sends a request, and again with the host's input for as long as the server asks for more.
    pub(super) async fn complete(&self, mut request: Request, sink: Option<&Sink>) -> Result<ServerResult> {
        request.wants_progress = sink.is_some();
        for round in 0..=MOST_INPUT_ROUNDS {
            let reply = self.send(&mut request, sink, || false).await?;
            let method = request.method.clone();
            let work = if reply.as_read.is_some() && method == READ { 0 } else { reply.json.len() };
            let (requests, state) = match by_size(work, move || server_result::parse(&method, reply)).await?? {
                Parsed::Complete(answer) if round == 0 => return Ok(answer),
                // It depends on input that is no part of the cache's key.
                Parsed::Complete(answer) => return Ok(answer.uncacheable()),
                Parsed::InputRequired { .. } if round == MOST_INPUT_ROUNDS => break,
                Parsed::InputRequired { requests, state } => (requests, state),
            };
            let responses = Box::pin(self.gather_input(requests)).await?;
            for (name, value) in [("inputResponses", responses), ("requestState", state)] {
                request.params.remove(name);
                request.params.extend(value.map(|value| (name.into(), value)));
            }
        }
        Err(Error::new(Status::Limit, format!("the server still asked for input after {MOST_INPUT_ROUNDS} rounds")))
    }

    async fn gather_input(&self, requests: BTreeMap<String, InputRequest>) -> Result<Option<Box<RawValue>>> {
        let mut responses = Object::new();
        for (key, InputRequest { method, params }) in requests {
            if !self.context.host.takes_input() {
                let message = format!("the server asks for input ({}), and on_input is not set", excerpt(&method));
                return Err(Error::new(Status::Rejected, message));
            }
            let params = params.as_deref().map_or("{}", RawValue::get).to_owned();
            let response = RawValue::from_string(self.context.host.ask_input(method, params).await?);
            responses.insert(key.into(), response.map_err(|cause| Error::invalid(cause.to_string()))?);
        }
        Ok((!responses.is_empty()).then(|| raw(&responses)))
    }
}

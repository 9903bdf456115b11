//! Requests from start to answer: the cache, and rounds of input.

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::time::sleep;

use super::cache::Cache;
use super::{Caller, Client, tasks};
use crate::protocol::raw_result::{self, InputRequest, Parsed, RawResult};
use crate::protocol::request::{CALL_TOOL, Object, Request, raw};
use crate::protocol::server_result::ServerResult;
use crate::protocol::tasks::RESULT_TYPE;
use crate::protocol::{Error, Item, Result, Status, excerpt, panic_point};
use crate::sync::OnDrop;
use crate::task::by_size;

const MOST_INPUT_ROUNDS: usize = 10;

pub enum Query {
    /// A read or a whole list, which may be cached.
    Item(Item),
    Tool(Request),
    /// A task that the host names by its id.
    Task(Arc<str>),
    /// Of the host's own making. Its result may be of any type.
    Custom(Request),
    Other(Request),
}

impl Client {
    /// A request of the host's.
    pub async fn ask(&self, query: Query, bypass_cache: bool, caller: Option<&Caller>) -> Result<Arc<ServerResult>> {
        let _call = self.host_call();
        let runs_tool = match &query {
            Query::Tool(_) | Query::Task(_) => true,
            Query::Custom(request) => request.method == CALL_TOOL,
            Query::Item(_) | Query::Other(_) => false,
        };
        // Also when the call fails or is cancelled, since the tool may have run all the same.
        let _effects = runs_tool.then(|| OnDrop::new(|| self.tool_may_have_run()));
        let outcome = match query {
            Query::Item(item) => {
                if let Item::Resource(uri) = &item {
                    panic_point("task", uri);
                }
                let read = self.driver().map(|driver| driver.host_reads());
                let cached = self.cache().get(&item).filter(|_| !bypass_cache);
                let outcome = match cached {
                    Some(answer) => Ok(answer),
                    None => self.fetch(&item, caller).await,
                };
                if let Some((driver, read)) = self.driver().zip(read) {
                    driver.host_has_read(read, &item, &outcome);
                }
                outcome
            }
            Query::Tool(request) => Box::pin(self.call_tool(request, caller)).await.map(Arc::new),
            Query::Task(id) => {
                Box::pin(async { tool_result(self.follow_task(&id, caller).await?).await }).await.map(Arc::new)
            }
            Query::Custom(request) => {
                Box::pin(self.run_rounds(request, caller)).await.map(|last| Arc::new(last.into_any()))
            }
            Query::Other(request) => Box::pin(self.complete(request, caller)).await.map(Arc::new),
        };
        // Events that came before the answer are there for the host when it has the answer.
        self.batcher.flush();
        outcome.map_err(|error| self.context.hide_secrets(error))
    }

    fn tool_may_have_run(&self) {
        self.cache().evict_reads();
        if let Some(driver) = self.driver() {
            driver.tool_called();
        }
    }

    pub(super) fn cache(&self) -> RefMut<'_, Cache> {
        RefMut::map(self.cache.borrow_mut(), |cache| cache.under(self.transport.credentials()))
    }

    /// Asks the server, and caches what it allows.
    pub(super) async fn fetch(&self, item: &Item, caller: Option<&Caller>) -> Result<Arc<ServerResult>> {
        let ticket = self.cache().expect(item);
        let _abandon = OnDrop::new(|| self.cache().settle(item, ticket, None));
        let answer = Arc::new(match item {
            Item::List(listing) => Box::pin(self.list(*listing, caller)).await?,
            Item::Resource(_) => self.complete(Request::of_item(item.borrowed()), caller).await?,
        });
        self.cache().settle(item, ticket, Some(&answer));
        Ok(answer)
    }

    async fn call_tool(&self, mut request: Request, caller: Option<&Caller>) -> Result<ServerResult> {
        // A server may make a task of any call that allows it, and then even a quick one waits for a poll.
        request.declares_tasks = caller.is_some_and(|caller| caller.on_task.is_some());
        match self.run_rounds(request, caller).await? {
            Parsed::Other { result_type, json } if result_type == RESULT_TYPE => {
                let following = async { self.follow_new_task(tasks::parse(json).await?, caller).await };
                tool_result(Box::pin(following).await?).await
            }
            last => completed(last),
        }
    }

    pub(super) async fn complete(&self, request: Request, caller: Option<&Caller>) -> Result<ServerResult> {
        let limit = caller.and_then(|caller| caller.timeout);
        let timed_out = async {
            let Some(limit) = limit else { return pending().await };
            sleep(limit).await;
            Error::new(Status::Timeout, format!("a read had no answer within {} s", limit.as_secs()))
        };
        tokio::select! {
            biased;
            last = self.run_rounds(request, caller) => completed(last?),
            error = timed_out => Err(error),
        }
    }

    /// Sends a request, and again with the host's input for as long as the server asks for more. Gives the last result,
    /// which asks for input only if the host has no `on_input`.
    async fn run_rounds(&self, mut request: Request, caller: Option<&Caller>) -> Result<Parsed> {
        let sink = caller.and_then(|caller| caller.progress.as_ref());
        request.wants_progress = sink.is_some();
        request.tag = caller.map_or(0, |caller| caller.tag);
        request.may_ask = caller.is_none_or(|caller| caller.may_ask);
        for round in 0..=MOST_INPUT_ROUNDS {
            let reply = self.send(&mut request, sink, || false).await?;
            let method = request.method.clone();
            let work = reply.undecoded_size();
            let (requests, state) = match by_size(work, move || raw_result::parse(&method, reply)).await?? {
                // It depends on input that is no part of the cache's key.
                Parsed::Complete(answer) if round > 0 => return Ok(Parsed::Complete(answer.uncacheable())),
                Parsed::InputRequired { requests, .. } if !request.may_ask && !requests.is_empty() => {
                    return Err(Error::cancelled("the server asks for input, and nobody is waiting for this read"));
                }
                Parsed::InputRequired { .. } if round == MOST_INPUT_ROUNDS => break,
                Parsed::InputRequired { requests, state, .. }
                    if requests.is_empty() || self.context.host.takes_input() =>
                {
                    (requests, state)
                }
                last => return Ok(last),
            };
            let responses = Box::pin(self.gather_input(requests, request.tag)).await?;
            for (name, value) in [("inputResponses", responses), ("requestState", state)] {
                request.params.remove(name);
                request.params.extend(value.map(|value| (name.into(), value)));
            }
        }
        Err(Error::new(Status::Limit, format!("the server still asked for input after {MOST_INPUT_ROUNDS} rounds")))
    }

    async fn gather_input(&self, requests: BTreeMap<String, InputRequest>, tag: u64) -> Result<Option<Box<RawValue>>> {
        let mut responses = Object::new();
        for (key, request) in requests {
            responses.insert(key.into(), self.ask_host(request, tag).await?);
        }
        Ok((!responses.is_empty()).then(|| raw(&responses)))
    }

    pub(super) async fn ask_host(&self, request: InputRequest, tag: u64) -> Result<Box<RawValue>> {
        if !self.context.host.takes_input() {
            return Err(takes_no_input(&request));
        }
        let params = request.params.as_deref().map_or("{}", RawValue::get).to_owned();
        let response = self.context.host.ask_input(request.method, params, tag).await?;
        RawValue::from_string(response).map_err(|cause| Error::invalid(cause.to_string()))
    }
}

fn completed(last: Parsed) -> Result<ServerResult> {
    if let Parsed::InputRequired { requests, .. } = &last
        && let Some(request) = requests.values().next()
    {
        return Err(takes_no_input(request));
    }
    last.into_complete()
}

fn takes_no_input(request: &InputRequest) -> Error {
    let message = format!("the server asks for input ({}), and on_input is not set", excerpt(&request.method));
    Error::new(Status::Rejected, message)
}

/// From the `result` of a task.
async fn tool_result(json: String) -> Result<ServerResult> {
    // The message that it came in may have been repaired, and a URI must not be altered.
    let result = RawResult::Json { json, is_repaired: true };
    by_size(result.undecoded_size(), move || raw_result::parse(CALL_TOOL, result)).await??.into_complete()
}

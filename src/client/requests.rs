//! Requests from start to answer: the cache, a list's pages, a tool's headers, and rounds of input.

use std::borrow::Cow;
use std::cell::RefMut;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::Client;
use super::cache::Cache;
use crate::protocol::entry::{Entry, MOST_ENTRIES, TOO_MANY, malformed};
use crate::protocol::headers::{Mirror, mirrors};
use crate::protocol::message::Progress;
use crate::protocol::request::{CALL_TOOL, Object, READ, Request, raw};
use crate::protocol::server_result::{self, InputRequest, Parsed, ServerResult};
use crate::protocol::{Error, Item, Listing, Result, Status, code, excerpt, panic_point};
use crate::sync::OnDrop;
use crate::task::by_size;
use crate::transport::{Level, Notice, Sink};

const MOST_PAGES: usize = 20_000;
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
            Query::Other(request) => Box::pin(self.send(request, sink.as_ref())).await.map(Arc::new),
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

    async fn send(&self, request: Request, sink: Option<&Sink>) -> Result<ServerResult> {
        if request.method != CALL_TOOL {
            return self.complete(request, sink).await;
        }
        match self.complete(self.with_headers(request.clone()), sink).await {
            // Refused before the tool ran: it was never listed, or its schema has changed.
            Err(mismatch) if mismatch.rpc_code == code::HEADER_MISMATCH => {
                self.fetch(&Item::List(Listing::Tools), None).await.map_err(|_| mismatch)?;
                self.complete(self.with_headers(request), sink).await
            }
            outcome => outcome,
        }
    }

    fn with_headers(&self, mut request: Request) -> Request {
        let mirrors = self.mirrors.borrow();
        let of_tool = request.subject().and_then(|tool| mirrors.get(&tool));
        if let (Some(mirrors), Some(arguments)) = (of_tool, request.params.get("arguments")) {
            request.headers = mirrors.iter().filter_map(|mirror| mirror.header(arguments)).collect();
        }
        request
    }

    async fn list(&self, listing: Listing, sink: Option<&Sink>) -> Result<ServerResult> {
        let method = listing.method();
        let (mut pages, mut cursors, mut bytes, mut entries) = (Vec::new(), HashSet::new(), 0, 0);
        let mut request = Request::new(method);
        loop {
            let mut page = self.complete(request, sink).await?;
            bytes += page.json.len();
            entries += page.entries.len();
            if entries > MOST_ENTRIES {
                return Err(malformed(TOO_MANY));
            }
            let cursor = page.next_cursor.take();
            pages.push(page);
            let Some(cursor) = cursor else { break };
            if pages.len() == MOST_PAGES || bytes > self.context.settings.max_message_bytes {
                let message =
                    format!("{method} has over {MOST_PAGES} pages, or is longer in all than max_message_bytes");
                return Err(Error::new(Status::Limit, message));
            }
            request = Request::new(method).with("cursor", &cursor);
            if let Some(cursor) = cursors.replace(cursor) {
                let cursor = self.context.secrets.borrow().hide(&cursor);
                return Err(Error::protocol(format!("{method} never ends: the cursor `{}` repeats", excerpt(&cursor))));
            }
        }
        let has_mirrors = listing == Listing::Tools && self.transport.mirrors_arguments();
        let joining = move || {
            let mirrors = if has_mirrors { mirrors_by_tool(&pages) } else { HashMap::new() };
            let keep = |tool: &Entry| mirrors.is_empty() || !matches!(mirrors.get(&*name_of(tool)), Some(Err(_)));
            ServerResult::join(listing, pages, keep).map(|list| (list, mirrors))
        };
        let (list, mirrors) = by_size(bytes, joining).await??;
        if has_mirrors {
            for (tool, why) in mirrors.iter().filter_map(|(tool, mirrors)| Some((tool, mirrors.as_ref().err()?))) {
                self.context.log(Level::Warn, format_args!("the tool `{tool}` is left out: {why}"));
            }
            self.mirrors
                .replace(mirrors.into_iter().filter_map(|(tool, mirrors)| Some((tool, mirrors.ok()?))).collect());
        }
        Ok(list)
    }

    /// Sends a request, and again with the host's input for as long as the server asks for more.
    async fn complete(&self, mut request: Request, sink: Option<&Sink>) -> Result<ServerResult> {
        request.wants_progress = sink.is_some();
        for round in 0..=MOST_INPUT_ROUNDS {
            let reply = self.transport.exchange(&request, sink).await.map_err(|error| interpret(&request, error))?;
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

/// For each tool that marks any argument: its mirrors, or why the spec has us leave it out of the list.
fn mirrors_by_tool(pages: &[ServerResult]) -> HashMap<String, Result<Vec<Mirror>, String>> {
    let of_tool = |tool: &Entry| mirrors(&tool.schema_json.as_deref().unwrap_or_default().to_string_lossy());
    let tools = pages.iter().flat_map(|page| &page.entries).map(|tool| (tool, of_tool(tool)));
    let marking = tools.filter(|(_, mirrors)| !mirrors.as_ref().is_ok_and(Vec::is_empty));
    marking.map(|(tool, mirrors)| (name_of(tool).into_owned(), mirrors)).collect()
}

fn name_of(tool: &Entry) -> Cow<'_, str> {
    tool.name.as_deref().unwrap_or_default().to_string_lossy()
}

fn interpret(request: &Request, error: Error) -> Error {
    let is_missing = matches!(error.rpc_code, code::INVALID_PARAMS | code::RESOURCE_NOT_FOUND);
    match error.status {
        Status::Rejected if is_missing && request.method == READ => error.recast(Status::NotFound),
        // Only a subscription can end gracefully without a result.
        Status::Closed => error.recast(Status::Lost),
        _ => error,
    }
}

//! Streamable HTTP: the only user of reqwest.

mod endpoint;
mod failure;
mod incoming;
mod lanes;
mod link;
mod parcel;
mod proxy;
mod resolver;
mod session;
#[cfg(feature = "tls")]
mod tls;
mod token;
mod url;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use reqwest::Method;
use tokio::time::timeout;

pub use self::endpoint::Endpoint;
use self::link::{Link, Outgoing};
use self::session::OlderLink;
use super::exchange::receive;
use super::legacy::Session;
use super::{Context, Sink, Transport, insisting};
use crate::protocol::message::Message;
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::revision::{Age, Hint, OLDER, hint, is_empty_stream};
use crate::protocol::server_result::RawResult;
use crate::protocol::{Error, Result, Status, code};
use crate::task::SingleFlight;

/// Callers have their own timeouts. This one frees later callers from an `initialize` that is never answered.
const INITIALIZE_TIMEOUT: Duration = Duration::from_secs(30);
const GREETING_TIMEOUT: Duration = Duration::from_secs(2);

/// Sends each request in the manner of the server's age, which a deploy may change at any time.
pub struct HttpServer {
    link: Rc<Link>,
    session: SingleFlight<Rc<Session>>,
}

impl HttpServer {
    pub fn new(endpoint: Endpoint, context: Rc<Context>) -> Self {
        let link = Rc::new(Link::new(endpoint, context));
        Self { link, session: SingleFlight::default() }
    }

    fn pinned(&self) -> Option<Age> {
        self.link.context.settings.pinned
    }

    async fn route(&self, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        if let Some(Age::Older(revision)) = self.pinned() {
            return Box::pin(self.ask_older(revision, request, sink, None)).await;
        }
        // A listen tries the current way first, and so notices an upgrade, unless an open stream shows there was none.
        let serves = |session: &Rc<Session>| session.is_alive() && (request.listen.is_none() || session.is_pushing());
        if let Some(session) = self.session.peek().filter(serves) {
            match Box::pin(session.exchange(request, sink)).await {
                Err(error) if error.session_expired => {}
                outcome => return outcome,
            }
        }
        let understood = Cell::new(false);
        match insisting(|| self.ask_current(request, sink, &understood)).await {
            Err(failure) if !understood.get() => Box::pin(self.reconsider(request, sink, failure)).await,
            outcome => outcome,
        }
    }

    async fn ask_current(&self, request: &Request, sink: Option<&Sink>, understood: &Cell<bool>) -> Result<RawResult> {
        let context = &self.link.context;
        let id = context.next_id();
        let mut incoming =
            Box::pin(self.link.open(Outgoing::current(request, id, &context.settings.identity)?)).await?;
        let outcome = incoming.read(request.listen.is_some(), |message| {
            if !understood.get() && !matches!(message, Message::Response { outcome: Err(_), .. }) {
                understood.set(true);
                self.session.forget();
            }
            receive(message, id, sink)
        });
        let outcome = outcome.await?;
        incoming.conclude(outcome)
    }

    /// Tries the older way if `failure` hints at it. Only an answered `initialize` settles that the server is older.
    async fn reconsider(&self, request: &Request, sink: Option<&Sink>, failure: Error) -> Result<RawResult> {
        let revision = match hint(request, &failure)? {
            Hint::Older(_) if self.pinned().is_some() && failure.echoed_id => {
                return Err(failure.recast(Status::Unsupported));
            }
            _ if self.pinned().is_some() => return Err(failure),
            Hint::Older(revision) => revision,
            Hint::Ambiguous if request.method == DISCOVER || self.fails_discovery().await => OLDER[0],
            Hint::Ambiguous | Hint::None => return Err(failure),
        };
        self.ask_older(revision, request, sink, Some(failure)).await
    }

    async fn fails_discovery(&self) -> bool {
        let outcome = self.ask_current(&Request::new(DISCOVER), None, &Cell::new(true)).await;
        matches!(Age::discovered(outcome), Ok(Age::Older(_)))
    }

    async fn ask_older(
        &self,
        revision: &'static str,
        request: &Request,
        sink: Option<&Sink>,
        first_failure: Option<Error>,
    ) -> Result<RawResult> {
        let mut renewed = false;
        loop {
            let start = || start_session(Rc::clone(&self.link), revision);
            let session = match self.session.get(|session| session.is_alive(), start).await {
                Ok(session) => session,
                Err(error) => return Err(self.explain(error, first_failure).await),
            };
            match session.exchange(request, sink).await {
                Err(error) if error.session_expired && !renewed => renewed = true,
                outcome => return outcome,
            }
        }
    }

    /// Why no session could be started.
    async fn explain(&self, error: Error, first_failure: Option<Error>) -> Error {
        if matches!(error.http_status, 400 | 404 | 405) && error.rpc_code == 0 && self.greets_with_endpoint().await {
            let message = "the server uses the HTTP+SSE transport of revision 2024-11-05, which is not supported; \
                           it may also serve Streamable HTTP, often at /mcp";
            return Error { message: message.into(), ..error.recast(Status::Unsupported) };
        }
        match first_failure {
            // Not a verdict on `initialize`: the server went away.
            _ if matches!(error.status, Status::Lost | Status::Unreachable | Status::Timeout) => error,
            Some(failure) if is_empty_stream(&failure) => {
                let advice = "an early server that this has upset needs a restart, and the `revision` option set";
                Error { message: format!("{}; {advice}", failure.message), ..failure }
            }
            Some(failure) if error.status != Status::Unsupported => failure,
            _ if error.rpc_code == code::UNSUPPORTED_VERSION => error.recast(Status::Unsupported),
            _ => error,
        }
    }

    async fn greets_with_endpoint(&self) -> bool {
        let greeting =
            async { self.link.open(Outgoing::bodiless(Method::GET)).await.ok()?.starts_with_endpoint().await };
        timeout(GREETING_TIMEOUT, greeting).await == Ok(Some(true))
    }
}

async fn start_session(link: Rc<Link>, revision: &'static str) -> Result<Rc<Session>> {
    let starting = Session::start(Rc::clone(&link.context), revision, |inbox| OlderLink::over(link, inbox));
    let silent = || Error::new(Status::Timeout, "the server did not answer initialize");
    timeout(INITIALIZE_TIMEOUT, starting).await.map_err(|_| silent())?
}

impl Transport for HttpServer {
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Result<RawResult>> {
        Box::pin(self.route(request, sink))
    }

    fn is_older(&self) -> bool {
        self.session.peek().is_some()
    }

    fn mirrors_arguments(&self) -> bool {
        !self.is_older()
    }

    fn credentials(&self) -> u64 {
        self.link.token.changes()
    }

    fn cause_of_silence(&self) -> String {
        if self.link.token.is_awaited() {
            return "the token callback has not replied".into();
        }
        "a likely cause is a proxy that is buffering the response (in nginx, set proxy_buffering off)".into()
    }
}

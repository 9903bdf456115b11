//! An older server's session over HTTP: its id, its one GET stream, and picking up a stream that was cut.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use reqwest::Method;
use reqwest::header::{HeaderName, HeaderValue};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::incoming::Incoming;
use super::link::{Link, Outgoing, PROTOCOL_VERSION};
use crate::protocol::message::Message;
use crate::protocol::request::{self, CALL_TOOL, INITIALIZE, Request};
use crate::protocol::server_result::RawResult;
use crate::protocol::sse::Resume;
use crate::protocol::{Error, Result, Status, code};
use crate::sync::OnDrop;
use crate::task::{SingleFlight, Task, contained};
use crate::transport::Sink;
use crate::transport::exchange::receive;
use crate::transport::legacy::{Channel, Inbox};

const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
/// For a cancellation or a DELETE, which nobody waits for.
const COURTESY_TIMEOUT: Duration = Duration::from_secs(1);
/// A GET with no answer after this long is taken for a stream that a proxy holds back.
const GET_TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_RETRY: Duration = Duration::from_millis(250);
/// Whatever its `retry` says, a server can neither make us spin nor keep us blind.
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

pub struct OlderLink {
    session: Rc<Shared>,
    /// The task that reads the GET stream, or `None` if the server has none.
    push: SingleFlight<Option<Rc<Task>>>,
}

struct Shared {
    link: Rc<Link>,
    inbox: Inbox,
    id: RefCell<Option<HeaderValue>>,
    revision: Cell<Option<&'static str>>,
    is_pushing: Cell<bool>,
    cause_of_end: RefCell<Option<Error>>,
}

impl OlderLink {
    pub fn over(link: Rc<Link>, inbox: Inbox) -> Rc<dyn Channel> {
        let session = Shared {
            link,
            inbox,
            id: RefCell::default(),
            revision: Cell::default(),
            is_pushing: Cell::default(),
            cause_of_end: RefCell::default(),
        };
        Rc::new(Self { session: Rc::new(session), push: SingleFlight::default() })
    }
}

impl Channel for OlderLink {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Result<RawResult>> {
        Box::pin(self.session.call(request, sink))
    }

    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { self.session.open(Outgoing::post(message)).await.map(drop) })
    }

    fn open_push(&self) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(async {
            let reader = self.push.get(|_| self.is_pushing(), || Rc::clone(&self.session).open_push()).await?;
            match self.session.cause_of_end.borrow().clone() {
                Some(cause) => Err(cause),
                None if reader.is_some() && !self.is_pushing() => Err(stream_ended()),
                None => Ok(reader.is_some()),
            }
        })
    }

    fn is_pushing(&self) -> bool {
        self.session.is_pushing.get()
    }

    fn agree_on(&self, revision: &'static str) {
        self.session.revision.set(Some(revision));
    }

    fn is_alive(&self) -> bool {
        self.session.cause_of_end.borrow().is_none()
    }
}

impl Drop for OlderLink {
    fn drop(&mut self) {
        if self.session.id.borrow().is_some() {
            self.session.send_as_courtesy(Outgoing::bodiless(Method::DELETE));
        }
    }
}

impl Shared {
    async fn open(&self, mut outgoing: Outgoing) -> Result<Incoming> {
        outgoing.headers.extend(self.id.borrow().clone().map(|id| (SESSION_ID, id)));
        outgoing
            .headers
            .extend(self.revision.get().map(|revision| (PROTOCOL_VERSION, HeaderValue::from_static(revision))));
        self.link.open(outgoing).await
    }

    fn send_as_courtesy(self: &Rc<Self>, outgoing: Outgoing) {
        let session = Rc::clone(self);
        spawn_local(async move { timeout(COURTESY_TIMEOUT, session.open(outgoing)).await.is_ok() });
    }

    fn end(&self, cause: Error) {
        self.inbox.report_loss(&cause);
        self.cause_of_end.replace(Some(cause));
    }

    async fn call(self: &Rc<Self>, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        let id = self.link.context.next_id();
        // Closing the stream does not cancel here.
        let cancel = OnDrop::new(|| {
            if request.method != INITIALIZE {
                self.send_as_courtesy(Outgoing::post(request::cancellation(id)));
            }
        });
        let outcome = self.call_as(id, request, sink).await;
        cancel.disarm();
        outcome
    }

    async fn call_as(&self, id: u64, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        let mut incoming =
            self.open(Outgoing::request(request, id, None)).await.map_err(|error| self.check_expiry(error))?;
        if request.method == INITIALIZE {
            self.id.replace(incoming.headers().get(SESSION_ID).cloned());
        }
        let take = |message: Message<'_>| receive(self.inbox.offer(message)?, id, sink);
        // A tool may send its notifications on its own stream, so leaving that unfinished may lose some.
        let may_carry_changes = incoming.is_stream() && request.method == CALL_TOOL;
        let suspect_gap = || {
            if may_carry_changes {
                self.inbox.report_gap();
            }
        };
        let unfinished = OnDrop::new(suspect_gap);
        let outcome = self.read_resuming(&mut incoming, false, take, suspect_gap).await?;
        if outcome.is_some() {
            unfinished.disarm();
        }
        incoming.conclude(outcome)
    }

    /// The spec says 404 for a session that is gone. Many servers say 400, and so does one that has been upgraded.
    fn check_expiry(&self, error: Error) -> Error {
        let is_about_request =
            error.echoed_id && matches!(error.rpc_code, code::INVALID_PARAMS | code::METHOD_NOT_FOUND);
        if !matches!(error.http_status, 400 | 404) || (is_about_request && self.id.borrow().is_some()) {
            return error;
        }
        self.end(Error::lost(format!("the session has ended: {}", error.message)));
        Error { session_expired: true, ..error }
    }

    /// Like `Incoming::read`, but asks for the rest of a stream whose events have ids. That is not sending twice.
    /// The server need not replay what it sent in the meantime.
    async fn read_resuming<T>(
        &self,
        incoming: &mut Incoming,
        is_lasting: bool,
        take: impl Fn(Message<'_>) -> Option<T>,
        on_resumed: impl Fn(),
    ) -> Result<Option<T>> {
        loop {
            let outcome = incoming.read(is_lasting, &take).await;
            let was_cut = matches!(outcome, Ok(None) | Err(Error { status: Status::Lost, .. }));
            let resume = incoming.resume();
            if !was_cut || resume.last_id.is_none() {
                return outcome;
            }
            sleep(resume.retry.unwrap_or(USUAL_RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY)).await;
            *incoming = self.get(resume).await.map_err(|error| {
                Error::lost(format!("the stream was cut and could not be resumed: {}", error.message))
            })?;
            on_resumed();
        }
    }

    async fn get(&self, resume: Resume) -> Result<Incoming> {
        let mut outgoing = Outgoing::bodiless(Method::GET);
        if let Some(id) = &resume.last_id {
            let id = HeaderValue::from_bytes(id).map_err(|_| Error::protocol("a header cannot hold the event's id"))?;
            outgoing.headers.insert(LAST_EVENT_ID, id);
        }
        let silent = || Error::new(Status::Timeout, "the server did not answer a GET");
        let mut incoming = timeout(GET_TIMEOUT, self.open(outgoing)).await.map_err(|_| silent())??;
        if !incoming.is_stream() {
            return Err(Error::protocol("the server answered a GET with something other than a stream"));
        }
        incoming.resume_from(resume);
        Ok(incoming)
    }

    async fn open_push(self: Rc<Self>) -> Result<Option<Rc<Task>>> {
        // A stateless server accepts the GET and never sends an event.
        if self.id.borrow().is_none() {
            return Ok(None);
        }
        match self.get(Resume::default()).await {
            Ok(incoming) => {
                self.is_pushing.set(true);
                Ok(Some(Rc::new(Task::spawn(self.read_push(incoming)))))
            }
            // Either the session is gone or there is no route for GET.
            Err(error) if matches!(error.http_status, 400 | 404) => {
                match self.call(&Request::new("ping"), None).await {
                    Err(error) if error.session_expired => Err(error),
                    _ => Ok(None),
                }
            }
            // The server still holds an earlier stream of this session.
            Err(error) if error.http_status == 409 => {
                self.end(error.clone());
                Err(Error { session_expired: true, ..error })
            }
            Err(error) if matches!(error.status, Status::Timeout | Status::Protocol) => Ok(None),
            Err(error) if error.status == Status::Rejected && !error.retryable => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn read_push(self: Rc<Self>, mut incoming: Incoming) {
        let take = |message: Message<'_>| self.inbox.offer(message).and(None::<()>);
        let cause = contained(self.read_resuming(&mut incoming, true, take, || self.inbox.report_gap())).await.err();
        // The session goes on: it may hold state of the host's, and a proxy cuts a quiet stream every minute.
        self.is_pushing.set(false);
        self.inbox.report_loss(&cause.unwrap_or_else(stream_ended));
    }
}

fn stream_ended() -> Error {
    Error::lost("the server ended its stream of notifications")
}

//! The messages of one legacy session over HTTP.
//!
//! We POST each message, and the server sends what we have not asked for on one GET stream. On Streamable HTTP
//! (2025-03-26 and later) a header names the session, and a response comes in the POST's own body. On HTTP+SSE
//! (2024-11-05) the GET stream is the session: it names the URL to POST to, and carries the responses too.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use tokio::sync::watch;
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::limit::Permit;
use super::link::{Link, on_same_origin};
use super::outgoing::{Expects, Outgoing, PROTOCOL_VERSION, SESSION_ID};
use super::response::Response;
use crate::protocol::message::Message;
use crate::protocol::request::{self, CALL_TOOL, INITIALIZE, PING, Request};
use crate::protocol::sse::Resume;
use crate::protocol::{Error, Fate, Status, code};
use crate::sync::OnDrop;
use crate::task::{Task, contained};
use crate::transport::exchange::{Attempt, Sink, repeating};
use crate::transport::legacy::{Channel, Inbox};
use crate::transport::router::{Pending, Router};

const WITH_BATCHES: &str = "2025-03-26";
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
/// For a cancellation or a DELETE, which nobody waits for.
const COURTESY_TIMEOUT: Duration = Duration::from_secs(2);
/// For the `endpoint` event of HTTP+SSE, and for the GET that resumes a stream.
const GET_TIMEOUT: Duration = Duration::from_secs(10);
const USUAL_RETRY: Duration = Duration::from_millis(250);
/// Whatever its `retry` says, a server can neither make us spin nor keep us blind.
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How many streams that stay open after their result are still read.
const MOST_LINGERING: usize = 16;

/// Dropping it ends the session.
pub struct HttpChannel(Rc<Shared>);

struct Shared {
    link: Rc<Link>,
    router: Router,
    inbox: Rc<Inbox>,
    /// Only on HTTP+SSE.
    post_url: Option<Url>,
    session_id: RefCell<Option<HeaderValue>>,
    revision: Cell<Option<&'static str>>,
    stream: watch::Sender<Stream>,
    stream_reader: RefCell<Option<Task>>,
    lingering: RefCell<VecDeque<Task>>,
    ending: RefCell<Option<Error>>,
}

/// The state of the GET stream.
#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Closed,
    Opening {
        since: Instant,
    },
    Open,
    /// The server has none, so it is not asked again.
    Absent,
}

impl HttpChannel {
    pub fn streamable(link: &Rc<Link>, inbox: Rc<Inbox>) -> Rc<dyn Channel> {
        Rc::new(Self(Shared::new(link, inbox, None)))
    }

    /// Opens the stream of the HTTP+SSE transport, and waits for it to name its endpoint.
    pub async fn over_sse(link: &Rc<Link>, inbox: Rc<Inbox>) -> Attempt<Rc<dyn Channel>> {
        let mut stream = link.open(Outgoing::bodiless(Method::GET), Permit::default()).await?;
        let reading = async {
            while stream.is_stream() && !stream.has_ended() {
                stream.read(&|_| None, &mut |_| {}).await.ok()?;
                if let Some(endpoint) = stream.events()?.endpoint.take() {
                    return Some(endpoint);
                }
            }
            None
        };
        let Ok(Some(endpoint)) = timeout(GET_TIMEOUT, reading).await else {
            let error = Error::protocol("the response to a GET is no stream with an `endpoint` event");
            return Err(stream.annotate(error.with_fate(Fate::Unanswered)));
        };
        let post_url = on_same_origin(&link.endpoint.url, Some(endpoint.trim())).map_err(|why| {
            Error::protocol(format!("the server's HTTP+SSE endpoint was not used: {why}")).with_fate(Fate::Unanswered)
        })?;
        let shared = Shared::new(link, inbox, Some(post_url));
        shared.stream.send_replace(Stream::Open);
        shared.stream_reader.replace(Some(Task::spawn(Rc::clone(&shared).read_stream(stream))));
        Ok(Rc::new(Self(shared)))
    }
}

impl Channel for HttpChannel {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt> {
        Box::pin(self.0.call(request, sink))
    }

    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Attempt<()>> {
        Box::pin(async {
            let response = self.0.open(Outgoing::post(message), Permit::default()).await?;
            self.0.read_rest(response);
            Ok(())
        })
    }

    fn open_stream(&self, patience: Duration) -> LocalBoxFuture<'_, bool> {
        Box::pin(self.0.open_stream(patience))
    }

    fn has_stream(&self) -> bool {
        *self.0.stream.borrow() == Stream::Open
    }

    fn close_stream(&self) {
        if self.0.stream_reader.take().is_some() {
            self.0.stream_has_ended(Error::lost("the stream of notifications was given up"));
        }
    }

    fn set_revision(&self, revision: &'static str) {
        self.0.revision.set(Some(revision));
    }

    fn ending(&self) -> Option<Error> {
        self.0.ending.borrow().clone()
    }
}

impl Drop for HttpChannel {
    fn drop(&mut self) {
        // These tasks hold `Shared`, so they would not end with it.
        drop((self.0.stream_reader.take(), self.0.lingering.take()));
        self.0.ending.borrow_mut().get_or_insert_with(|| Error::lost("the session was closed"));
        if self.0.session_id.borrow().is_some() {
            self.0.send_as_courtesy(Outgoing::bodiless(Method::DELETE));
        }
    }
}

impl Shared {
    fn new(link: &Rc<Link>, inbox: Rc<Inbox>, post_url: Option<Url>) -> Rc<Self> {
        let router = Router::default();
        router.inbox.replace(Some(Rc::clone(&inbox)));
        let (session_id, revision, stream_reader, lingering, ending) = Default::default();
        let (link, stream) = (Rc::clone(link), watch::Sender::new(Stream::Closed));
        Rc::new(Self { link, router, inbox, post_url, session_id, revision, stream, stream_reader, lingering, ending })
    }

    async fn open(&self, mut outgoing: Outgoing, permit: Permit) -> Attempt<Response> {
        let revision = self.revision.get().map(HeaderValue::from_static);
        outgoing.headers.extend(revision.map(|revision| (PROTOCOL_VERSION, revision)));
        outgoing.headers.extend(self.session_id.borrow().clone().map(|id| (SESSION_ID, id)));
        outgoing.url = self.post_url.clone();
        outgoing.in_session = self.post_url.is_some() || outgoing.headers.contains_key(SESSION_ID);
        self.link.open(outgoing, permit).await
    }

    fn send_as_courtesy(self: &Rc<Self>, outgoing: Outgoing) {
        let this = Rc::clone(self);
        spawn_local(timeout(COURTESY_TIMEOUT, async move {
            let permit = this.link.limit.permit_for_cancellation().await;
            this.open(outgoing, permit).await.is_ok()
        }));
    }

    fn end(&self, cause: Error) {
        let cause = self.ending.borrow_mut().get_or_insert(cause).clone();
        self.stream.send_replace(Stream::Absent);
        self.inbox.report_end(&cause);
    }

    async fn call(self: &Rc<Self>, request: &Request, sink: Option<&Sink>) -> Attempt {
        let permit = self.link.limit.permit_for(request, &self.link.context).await;
        if let Some(cause) = self.ending.borrow().clone() {
            return Err(cause.with_fate(Fate::Unread));
        }
        let id = self.link.context.next_id();
        // Closing the stream does not cancel a legacy request, and the spec forbids cancelling `initialize`.
        let cancel = OnDrop::new(|| {
            if !request.is_handshake() {
                self.send_as_courtesy(Outgoing::post(request::cancellation(id)));
            }
        });
        let result = self.call_as(id, request, sink, permit).await;
        cancel.disarm();
        // A body that was too long may have been a batch, with updates beside the result.
        let is_too_long = result.as_ref().is_err_and(|failure| failure.error.status == Status::Limit);
        if is_too_long && request.method == CALL_TOOL && self.revision.get() == Some(WITH_BATCHES) {
            self.inbox.report_gap();
        }
        // -32022 comes from a server that has been upgraded.
        if let Err(failure) = &result
            && !request.is_handshake()
            && (failure.ends_session() || failure.error.rpc_code == code::UNSUPPORTED_VERSION)
        {
            self.end(Error::lost(format!("the session has ended: {}", failure.error)));
        }
        result
    }

    async fn call_as(self: &Rc<Self>, id: u64, request: &Request, sink: Option<&Sink>, permit: Permit) -> Attempt {
        let mut pending = self.router.register(id, request, sink);
        let mut outgoing = Outgoing::request(request, id, None);
        if self.link.context.host.takes_input() && !request.is_idempotent() {
            outgoing.expects = Expects::Progress;
        }
        let had_stream = *self.stream.borrow() == Stream::Open;
        let mut response = self.open(outgoing, permit).await?;
        if request.method == INITIALIZE && self.post_url.is_none() {
            self.session_id.replace(response.headers().get(SESSION_ID).filter(|id| !id.is_empty()).cloned());
        }

        // A tool may send its notifications on its own stream, so leaving that unfinished may lose some.
        let may_carry_changes = response.is_stream() && request.method == CALL_TOOL;
        let report_gap = || {
            if may_carry_changes {
                self.inbox.report_gap();
            }
        };
        let unfinished = OnDrop::new(report_gap);
        let reading = self.read_resuming(&mut response, Some((id, &pending)), report_gap).await;
        if !pending.has_ended() {
            reading?;
            // The TypeScript SDK's client takes a response from any stream, and some servers count on that.
            let is_deferred = self.post_url.is_some() || response.status() == StatusCode::ACCEPTED;
            if !is_deferred || !(had_stream || self.open_stream(GET_TIMEOUT).await) {
                return Err(response.annotate(response.missing_result(pending.take_unreadable())));
            }
            drop(response.take_permit());
            if !had_stream && request.is_idempotent() {
                return Err(
                    Error::lost("the response may have come before the stream was open").with_fate(Fate::Broken)
                );
            }
        }
        let result = self.response_or_end_of_stream(&mut pending).await;
        unfinished.disarm();
        let in_session = self.post_url.is_some() || self.session_id.borrow().is_some();
        let result = result.map_err(|failure| match failure.fate {
            Fate::Refused { under_our_id, .. } => {
                response.annotate(failure.error.with_fate(Fate::Refused { under_our_id, in_session }))
            }
            _ => failure,
        });
        self.read_rest(response);
        result
    }

    async fn response_or_end_of_stream(&self, pending: &mut Pending<'_>) -> Attempt {
        let mut stream = self.stream.subscribe();
        tokio::select! {
            biased;
            result = pending.response() => result,
            _ = stream.wait_for(|stream| *stream != Stream::Open) => {
                Err(self.ending.borrow().clone().unwrap_or_else(stream_ended).with_fate(Fate::Broken))
            }
        }
    }

    /// A server may send notifications after the result, and may leave the stream open for them.
    fn read_rest(self: &Rc<Self>, mut response: Response) {
        if response.has_ended() {
            return;
        }
        let weak = Rc::downgrade(self);
        let deliver = move |shared: &Weak<Self>, message: Message<'_>| {
            if let Some(shared) = shared.upgrade() {
                shared.router.route(message, None);
            }
        };
        spawn_local(async move {
            if response.read_to_end_briefly(|message| deliver(&weak, message)).await {
                return;
            }
            let Some(shared) = weak.upgrade().filter(|shared| shared.ending.borrow().is_none()) else { return };
            drop(response.take_permit());
            let mut lingering = shared.lingering.borrow_mut();
            lingering.truncate(MOST_LINGERING - 1);
            lingering.push_front(Task::spawn(async move {
                let _ = response.read_to_end(|message| deliver(&weak, message)).await;
            }));
        });
    }

    /// Reads to the end of `response`, or until the request that it belongs to has its result.
    ///
    /// If a stream whose events have ids is cut, a GET asks for the rest (2025-11-25, "Resumability and Redelivery").
    /// That is not sending twice. The server need not replay what it sent in the meantime.
    async fn read_resuming(
        &self,
        response: &mut Response,
        request: Option<(u64, &Pending<'_>)>,
        on_resumed: impl Fn(),
    ) -> Attempt<()> {
        let deliver = &mut |message: Message<'_>| self.router.route(message, request.map(|(id, _)| id));
        loop {
            let read = response.read(&|id| self.router.expected(id), deliver).await;
            if request.is_some_and(|(_, pending)| pending.has_ended() || response.names_endpoint()) {
                return Ok(());
            }
            let was_cut = match &read {
                Ok(()) if !response.has_ended() => continue,
                Ok(()) => true,
                Err(failure) => failure.fate == Fate::Broken,
            };
            let resume = response.events().map(|events| events.resume.clone()).unwrap_or_default();
            if !was_cut || resume.last_id.is_none() || self.post_url.is_some() {
                return read;
            }
            sleep(resume.retry.unwrap_or(USUAL_RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY)).await;
            let why = match timeout(GET_TIMEOUT, self.get(resume)).await {
                Ok(Ok(rest)) => {
                    *response = rest.holding(response.take_permit());
                    on_resumed();
                    continue;
                }
                Ok(Err(failure)) => failure.error.message,
                Err(_) => "the server did not answer a GET".to_owned(),
            };
            return Err(
                Error::lost(format!("the stream was cut and could not be resumed: {why}")).with_fate(Fate::Broken)
            );
        }
    }

    async fn get(&self, resume: Resume) -> Attempt<Response> {
        let unanswered = |message| Error::protocol(message).with_fate(Fate::Unanswered);
        let last_id = resume.last_id.as_deref().map(HeaderValue::from_bytes).transpose();
        let last_id = last_id.map_err(|_| unanswered("a header cannot hold the event's id"))?;
        let mut response = repeating(async || {
            let mut outgoing = Outgoing::bodiless(Method::GET);
            outgoing.headers.extend(last_id.clone().map(|id| (LAST_EVENT_ID, id)));
            self.open(outgoing, Permit::default()).await
        })
        .await?;
        response.events().ok_or_else(|| unanswered("the response to a GET is not a stream"))?.resume = resume;
        Ok(response)
    }

    async fn open_stream(self: &Rc<Self>, patience: Duration) -> bool {
        // A stateless server accepts the GET and never sends an event.
        if *self.stream.borrow() == Stream::Closed && self.session_id.borrow().is_some() {
            self.stream.send_replace(Stream::Opening { since: Instant::now() });
            self.stream_reader.replace(Some(Task::spawn(Box::pin(Rc::clone(self).run_stream()))));
        }
        let mut stream = self.stream.subscribe();
        let state = *stream.borrow();
        if let Stream::Opening { since } = state {
            let _ = timeout_at(since + patience, stream.wait_for(|now| *now != state)).await;
        }
        *self.stream.borrow() == Stream::Open
    }

    /// The GET has no timeout: some servers send its headers only with the first event.
    async fn run_stream(self: Rc<Self>) {
        let failure = match self.get(Resume::default()).await {
            Ok(response) => {
                self.stream.send_replace(Stream::Open);
                return self.read_stream(response).await;
            }
            Err(failure) => failure,
        };
        let is_absent = match failure.error.http_status {
            // Either the session has ended or there is no route for GET.
            400 | 404 => self.ping().await.err().is_none_or(|failure| failure.is_refusal()),
            // Either the server has gone, or something on the way drops streams and the items have to be polled.
            _ if failure.is_of_connection() => {
                if self.ping().await.is_err_and(|failure| failure.is_of_connection()) {
                    self.inbox.report_loss(&failure.error);
                }
                false
            }
            // The server still holds an earlier stream of this session.
            409 => return self.end(failure.error),
            405 | 406 | 501 => true,
            _ => failure.fate == Fate::Unanswered,
        };
        if self.ending.borrow().is_none() {
            self.stream.send_replace(if is_absent { Stream::Absent } else { Stream::Closed });
        }
    }

    async fn ping(self: &Rc<Self>) -> Attempt {
        self.call(&Request::probe(PING), None).await
    }

    async fn read_stream(self: Rc<Self>, mut response: Response) {
        let reading = async { Ok(self.read_resuming(&mut response, None, || self.inbox.report_gap()).await?) };
        let cause = contained(reading).await.err();
        self.stream_has_ended(cause.unwrap_or_else(stream_ended));
    }

    /// On Streamable HTTP the session goes on: it may hold state of the host's, and a proxy cuts a quiet stream often.
    fn stream_has_ended(&self, cause: Error) {
        if self.post_url.is_some() {
            return self.end(cause);
        }
        if *self.stream.borrow() != Stream::Absent {
            self.stream.send_replace(Stream::Closed);
            self.inbox.report_loss(&cause);
        }
    }
}

fn stream_ended() -> Error {
    Error::lost("the server ended its stream of notifications")
}

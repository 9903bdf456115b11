//! A session with a legacy server: its handshake, its requests, and listening by way of `resources/subscribe`.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use super::channel::Channel;
use super::inbox::Inbox;
use super::subscribers::Topic;
use crate::protocol::era::{Era, InitializeResult, LEGACY, MODERN};
use crate::protocol::request::{self, DISCOVER, IfLegacy, PING, Request, SET_LOG_LEVEL, SUBSCRIBE, UNSUBSCRIBE};
use crate::protocol::{Error, Failure, Fate, Filter, Item, Listing, Status, Text, code};
use crate::sync::OnDrop;
use crate::task::Task;
use crate::transport::context::{Context, Level};
use crate::transport::exchange::{Attempt, Notice, Sink, repeating};

/// For subscribing, and as many again for unsubscribing.
const REQUESTS_IN_FLIGHT: usize = 32;
const SUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a listen waits for the stream of notifications. Without it, nothing is honored.
const LISTEN_PATIENCE: Duration = Duration::from_secs(3);
/// How long a tool call waits for that stream, on which a request for input or a log message may come.
/// fastapi-mcp 0.4.0 never opens it.
const CALL_PATIENCE: Duration = Duration::from_millis(250);
/// How long the server may take to accept `notifications/initialized`, and then the log level.
const INITIALIZED_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Session {
    context: Rc<Context>,
    channel: Rc<dyn Channel>,
    inbox: Rc<Inbox>,
    server: InitializeResult,
    /// Whether the host has a use for what the server sends unasked, even with no listen.
    wants_stream: bool,
    subscribing: Semaphore,
    unwanted: mpsc::UnboundedSender<Rc<Topic>>,
    _unsubscribing: Task,
}

/// What became of asking the server for one URI.
enum Subscribed {
    Yes,
    Refused,
    /// The server has no such method or does not answer it, so asking for more is of no use.
    NorAnyOther,
}

impl Session {
    /// Sends `initialize` over the channel that `connect` gives, offering `revision` first.
    pub(in crate::transport) async fn start(
        context: &Rc<Context>,
        revision: &'static str,
        connect: impl AsyncFnOnce(Rc<Inbox>) -> Attempt<Rc<dyn Channel>>,
    ) -> Attempt<Rc<Self>> {
        let inbox = Inbox::new(Rc::clone(context));
        let channel = connect(Rc::clone(&inbox)).await?;
        let _ = inbox.questions.channel.set(Rc::downgrade(&channel));
        let abandoned = OnDrop::new(|| inbox.questions.withdraw_all());

        let server = initialize(&*channel, context, revision).await?;
        context.log(Level::Info, format_args!("the server speaks revision {}", server.revision));
        channel.set_revision(server.revision);
        // Some servers refuse this notification or never accept it, and work all the same.
        let accepted =
            timeout(INITIALIZED_TIMEOUT, repeating(async || channel.send(request::initialized()).await)).await;
        if let Ok(Err(failure @ Failure { fate: Fate::NotSent, .. })) = accepted {
            return Err(failure);
        }
        let log_level = context.settings.identity.log_level().filter(|_| server.logs());
        let wants_stream = context.host.takes_input() || log_level.is_some();
        if wants_stream {
            channel.open_stream(Duration::ZERO).await;
        }
        if let Some(level) = log_level {
            // If the server refuses, it sends what it likes, and the host's log leaves out what is below its level.
            let request = Request::new(SET_LOG_LEVEL).with("level", level.name());
            let _ = timeout(INITIALIZED_TIMEOUT, channel.call(&request, None)).await;
        }
        abandoned.disarm();

        let (unwanted, to_unsubscribe) = mpsc::unbounded_channel();
        Ok(Rc::new(Self {
            _unsubscribing: Task::spawn(unsubscribe(Rc::clone(&channel), Rc::clone(&inbox), to_unsubscribe)),
            context: Rc::clone(context),
            subscribing: Semaphore::new(REQUESTS_IN_FLIGHT),
            channel,
            inbox,
            server,
            wants_stream,
            unwanted,
        }))
    }

    pub fn is_alive(&self) -> bool {
        self.channel.ending().is_none()
    }

    pub fn has_stream(&self) -> bool {
        self.channel.has_stream()
    }

    /// Ends every listen. The next one opens a new stream, and subscribes anew.
    pub fn end_listens(&self, cause: &Error) {
        self.channel.close_stream();
        self.inbox.report_loss(cause);
    }

    /// The listen with this id wants `uri` no more, but goes on.
    pub fn release(&self, id: u64, uri: &str) {
        if let Some(topic) = self.inbox.subscribers.release(id, uri) {
            let _ = self.unwanted.send(topic);
        }
    }

    /// A request with no effect that works only in a live session. The Python and Go SDKs take `ping` outside one too.
    pub fn probe(&self) -> Request {
        let smallest_first = [Listing::Prompts, Listing::Tools, Listing::Resources];
        Request::probe(
            smallest_first.into_iter().find(|listing| self.server.serves(*listing)).map_or(PING, Listing::method),
        )
    }

    pub async fn exchange(&self, request: &Request, sink: Option<&Sink>) -> Attempt {
        match (&request.listen, sink) {
            (Some((filter, IfLegacy::Adapt)), Some(sink)) => self.listen(filter, sink).await,
            (Some(_), _) => {
                let revision = self.server.revision;
                let message = format!(
                    "the server speaks revision {revision}, and subscriptions/listen needs {MODERN}; mcp_watch can follow it"
                );
                Err(Error::new(Status::Unsupported, message).with_fate(Fate::NotSent))
            }
            _ if request.method == DISCOVER && request.is_probe => self.channel.call(&Request::probe(PING), None).await,
            _ if request.method == DISCOVER => Ok(self.server.json.clone().into()),
            _ => {
                if self.wants_stream && !request.is_idempotent() {
                    self.channel.open_stream(CALL_PATIENCE).await;
                }
                self.channel.call(request, sink).await
            }
        }
    }

    /// Acknowledges only what the server has agreed to push.
    async fn listen(&self, filter: &Arc<Filter>, sink: &Sink) -> Attempt {
        let (id, subscribers) = (self.context.next_id(), &self.inbox.subscribers);
        let ending = subscribers.add(id, filter, Rc::clone(sink));
        let _leave = OnDrop::new(|| {
            subscribers.remove(id);
            for uri in filter.uris() {
                self.release(id, uri);
            }
        });

        let mut honored: Filter = filter.lists().filter(|list| self.server.announces(*list)).map(Item::List).collect();
        let subscribes = filter.has_uris() && self.server.takes_subscriptions();
        // An event that is sent before the stream is open is lost, so the stream comes first.
        if (honored.is_empty() && !subscribes) || !self.channel.open_stream(LISTEN_PATIENCE).await {
            honored = Filter::default();
        } else if subscribes {
            self.subscribe_all(filter, &mut honored).await?;
        }
        if let Some(cause) = self.channel.ending() {
            return Err(cause.with_fate(Fate::Outdated));
        }
        if subscribers.has(id) {
            sink(Notice::Acknowledged { id, honored });
        }
        Err(ending.await.unwrap_or_else(|_| Error::panicked()).with_fate(Fate::Unanswered))
    }

    async fn subscribe_all(&self, filter: &Filter, honored: &mut Filter) -> Attempt<()> {
        let subscribing = stream::iter(filter.uris()).map(async |uri| (uri, self.subscribe(uri).await));
        let mut results = subscribing.buffer_unordered(REQUESTS_IN_FLIGHT);
        while let Some((uri, result)) = results.next().await {
            match result? {
                Subscribed::Yes => honored.insert(Item::Resource(uri.clone())),
                Subscribed::Refused => {}
                Subscribed::NorAnyOther => break,
            }
        }
        Ok(())
    }

    async fn subscribe(&self, uri: &Text) -> Attempt<Subscribed> {
        let Some(topic) = self.inbox.subscribers.topic(uri) else { return Ok(Subscribed::Refused) };
        let mut requested = topic.requested.lock().await;
        let now = Some(self.inbox.subscribers.losses.get());
        let at = requested.iter().position(|(spelling, _)| spelling == uri).unwrap_or(requested.len());
        match requested.get(at) {
            Some((_, agreed)) if *agreed == now => return Ok(Subscribed::Yes),
            Some(_) => {}
            // Noted before it is sent, since the server may act on a request that we then give up on.
            None => requested.push((uri.clone(), None)),
        }
        let _turn = self.subscribing.acquire().await;
        match call_about(&*self.channel, SUBSCRIBE, uri).await {
            Some(Ok(_)) => {
                requested[at].1 = now;
                Ok(Subscribed::Yes)
            }
            Some(Err(failure)) if self.is_gone(&failure).await => Err(failure),
            Some(Err(failure)) if failure.error.rpc_code != code::METHOD_NOT_FOUND => {
                if failure.is_under_our_id() {
                    requested.remove(at);
                }
                Ok(Subscribed::Refused)
            }
            _ => Ok(Subscribed::NorAnyOther),
        }
    }

    /// Whether `failure` is the server's and not one URI's. After a broken connection, a ping tells.
    async fn is_gone(&self, failure: &Failure) -> bool {
        let ping = Request::probe(PING);
        let is_unreachable = match failure.fate {
            Fate::NotSent => true,
            Fate::Broken => matches!(
                timeout(SUBSCRIBE_TIMEOUT, self.channel.call(&ping, None)).await,
                Ok(Err(failure)) if failure.is_of_connection()
            ),
            _ => false,
        };
        is_unreachable || !self.is_alive()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.inbox.questions.withdraw_all();
    }
}

/// A server that does not take the offer should name its own revision. Some refuse instead, and list theirs (2025-11-25,
/// "Lifecycle", under "Error Handling") or only complain of the version. Each further offer is older than the last.
async fn initialize(channel: &dyn Channel, context: &Context, mut offer: &'static str) -> Attempt<InitializeResult> {
    loop {
        let failure = match channel.call(&Request::initialize(&context.settings.identity, offer), None).await {
            Ok(result) => {
                return result
                    .into_json()
                    .and_then(|json| InitializeResult::parse(json, offer))
                    .map_err(|error| error.with_fate(Fate::Unanswered));
            }
            Err(failure) => failure,
        };
        let complains_of_version =
            failure.is_refusal() && failure.error.message.to_ascii_lowercase().contains("version");
        let next = match Era::shown_by(&failure.error) {
            Some(Ok(Era::Legacy(listed))) => Some(listed).filter(|listed| *listed < offer),
            Some(Err(none_shared)) => return Err(none_shared.with_fate(failure.fate)),
            None if complains_of_version => LEGACY.into_iter().find(|older| *older < offer),
            _ => None,
        };
        offer = next.filter(|_| context.settings.pinned.is_none()).ok_or(failure)?;
    }
}

/// Tells the server of each topic that nobody wants any more.
async fn unsubscribe(channel: Rc<dyn Channel>, inbox: Rc<Inbox>, mut unwanted: mpsc::UnboundedReceiver<Rc<Topic>>) {
    let from_topic = async |topic: Rc<Topic>| {
        let mut requested = topic.requested.lock().await;
        while !topic.is_wanted()
            && channel.ending().is_none()
            && let Some((spelling, _)) = requested.pop()
        {
            // If the server takes the spellings for one, this ends them all.
            for (_, agreed) in requested.iter_mut() {
                *agreed = None;
            }
            if !matches!(call_about(&*channel, UNSUBSCRIBE, &spelling).await, Some(Ok(_))) {
                // The topic stays, so that its updates are not taken for parts of other resources.
                return;
            }
        }
        inbox.subscribers.forget(&topic);
    };
    stream::poll_fn(|task| unwanted.poll_recv(task)).for_each_concurrent(REQUESTS_IN_FLIGHT, from_topic).await;
}

/// `None` if no response came in time.
async fn call_about(channel: &dyn Channel, method: &'static str, uri: &str) -> Option<Attempt> {
    let request = Request::new(method).with("uri", uri);
    timeout(SUBSCRIBE_TIMEOUT, repeating(async || channel.call(&request, None).await)).await.ok()
}

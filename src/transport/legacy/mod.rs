//! An older server, made to look like a current one.
//!
//! Its `initialize` stands in for `server/discover`, and `resources/subscribe` with its one stream of notifications
//! stands in for `subscriptions/listen`.

mod audience;
mod questions;

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};
use tokio::sync::Mutex;
use tokio::task::spawn_local;
use tokio::time::timeout;

use self::audience::Audience;
use self::questions::Questions;
use super::{Context, Level, Notice, Sink};
use crate::protocol::message::Message;
use crate::protocol::request::{self, DISCOVER, IfOlder, Request};
use crate::protocol::revision::{CURRENT, Greeting};
use crate::protocol::server_result::RawResult;
use crate::protocol::{Error, Filter, Item, Result, Status, Text};
use crate::sync::OnDrop;

const SUBSCRIBES_IN_FLIGHT: usize = 8;
const UNSUBSCRIBE_TIMEOUT: Duration = Duration::from_secs(30);

/// How a session's messages travel.
pub trait Channel {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Result<RawResult>>;
    /// Sends a notification or a response.
    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Result<()>>;
    /// Makes ready for messages that the server sends unasked. `false` if it cannot send any.
    fn open_push(&self) -> LocalBoxFuture<'_, Result<bool>>;
    fn is_pushing(&self) -> bool {
        self.is_alive()
    }
    fn agree_on(&self, _revision: &'static str) {}
    fn is_alive(&self) -> bool;
}

/// Where a channel brings what belongs to the session and not to one request.
#[derive(Clone)]
pub struct Inbox(Weak<Session>);

impl Inbox {
    /// Gives the message back if it does belong to a request.
    pub fn offer<'a>(&self, message: Message<'a>) -> Option<Message<'a>> {
        match (message, self.0.upgrade()) {
            (Message::Changed { item, .. }, Some(session)) => session.audience.tell(item.borrowed()),
            (Message::Request { id, method, params }, Some(session)) => {
                session.questions.answer(&session, id, method, params);
            }
            // Its id is one of the server's own, which may equal one of ours.
            (Message::Cancelled { id }, Some(session)) => session.questions.withdraw(id),
            (message, _) => return Some(message),
        }
        None
    }

    /// A notification may have been missed, but more will come.
    pub fn report_gap(&self) {
        if let Some(session) = self.0.upgrade() {
            session.audience.tell_of_gap();
        }
    }

    /// Ends every listen.
    pub fn report_loss(&self, cause: &Error) {
        if let Some(session) = self.0.upgrade() {
            session.may_have_forgotten.set(true);
            session.audience.dismiss_all(cause);
        }
    }
}

pub struct Session {
    context: Rc<Context>,
    channel: Rc<dyn Channel>,
    greeting: OnceCell<Greeting>,
    audience: Audience,
    questions: Questions,
    /// The URIs that the server has agreed to. Held while changing that, so no unsubscribe overtakes a subscribe.
    subscribed: Mutex<HashSet<Text>>,
    /// After a loss, `subscribed` is not trusted.
    may_have_forgotten: Cell<bool>,
    is_asked_by_push: Cell<bool>,
}

impl Session {
    pub async fn start(
        context: Rc<Context>,
        revision: &'static str,
        channel: impl FnOnce(Inbox) -> Rc<dyn Channel>,
    ) -> Result<Rc<Self>> {
        let session = Rc::new_cyclic(|session| Self {
            context,
            channel: channel(Inbox(Weak::clone(session))),
            greeting: OnceCell::new(),
            audience: Audience::default(),
            questions: Questions::default(),
            subscribed: Mutex::default(),
            may_have_forgotten: Cell::new(false),
            is_asked_by_push: Cell::new(false),
        });
        let Self { context, channel, .. } = &*session;
        let initialize = Request::initialize(&context.settings.identity, revision);
        let greeting = Greeting::parse(channel.call(&initialize, None).await?.json)?;
        context.log(Level::Info, format_args!("the server speaks revision {}", greeting.revision));
        channel.agree_on(greeting.revision);
        let _ = session.greeting.set(greeting);
        channel.send(request::initialized()).await?;
        // A request for input may come on the stream of notifications.
        if context.host.takes_input() {
            session.is_asked_by_push.set(channel.open_push().await?);
        }
        Ok(session)
    }

    pub fn is_alive(&self) -> bool {
        self.channel.is_alive()
    }

    pub fn is_pushing(&self) -> bool {
        self.channel.is_pushing()
    }

    fn greeting(&self) -> &Greeting {
        self.greeting.get().expect("a session is handed out only after its greeting")
    }

    pub async fn exchange(self: &Rc<Self>, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        match (&request.listen, sink) {
            (Some((filter, IfOlder::Adapt)), Some(sink)) => self.listen(filter, sink).await,
            (Some(_), _) => Err(Error::new(
                Status::Unsupported,
                format!(
                    "the server speaks revision {}, and subscriptions/listen needs {CURRENT}; mcp_watch can follow it",
                    self.greeting().revision
                ),
            )),
            _ if request.method == DISCOVER => Ok(self.greeting().json.clone().into()),
            _ => {
                // A proxy may have cut the stream on which the server asks for input.
                if self.is_asked_by_push.get() && !self.is_pushing() {
                    let _ = self.channel.open_push().await;
                }
                self.channel.call(request, sink).await
            }
        }
    }

    /// Acknowledges only what the server will really push.
    async fn listen(self: &Rc<Self>, filter: &Arc<Filter>, sink: &Sink) -> Result<RawResult> {
        let greeting = self.greeting();
        let id = self.context.next_id();
        let dismissed = self.audience.admit(id, Arc::clone(filter), Rc::clone(sink));
        let _leave = OnDrop::new(|| {
            self.audience.leave(id, filter);
            if filter.has_uris() {
                spawn_local(Self::unsubscribe_unwanted(Rc::downgrade(self), Arc::clone(filter)));
            }
        });

        let mut honored: Filter = filter.lists().filter(|list| greeting.announces(*list)).map(Item::List).collect();
        let subscribes = filter.has_uris() && greeting.takes_subscriptions;
        if (honored.is_empty() && !subscribes) || !self.channel.open_push().await? {
            honored = Filter::default();
        } else if subscribes {
            self.subscribe(filter, &mut honored).await?;
        }
        if self.audience.has(id) {
            sink(Notice::Acknowledged { id, honored });
        }
        Err(dismissed.await.unwrap_or_else(|_| Error::panicked()))
    }

    async fn subscribe(&self, filter: &Filter, honored: &mut Filter) -> Result<()> {
        let mut subscribed = self.subscribed.lock().await;
        if self.may_have_forgotten.take() {
            subscribed.clear();
        }
        let missing: Vec<&Text> = filter.uris().filter(|uri| !subscribed.contains(*uri)).collect();
        let mut answers = stream::iter(missing)
            .map(|uri| async move { (uri, self.call_about("resources/subscribe", uri).await) })
            .buffer_unordered(SUBSCRIBES_IN_FLIGHT);
        while let Some((uri, answer)) = answers.next().await {
            match answer {
                Ok(_) => drop(subscribed.insert(uri.clone())),
                // This one is refused, and is left to be polled.
                Err(error) if error.echoed_id && !error.session_expired => {}
                Err(error) => return Err(error),
            }
        }
        filter
            .uris()
            .filter(|uri| subscribed.contains(*uri))
            .for_each(|uri| honored.insert(Item::Resource(uri.clone())));
        Ok(())
    }

    async fn unsubscribe_unwanted(session: Weak<Self>, filter: Arc<Filter>) {
        for uri in filter.uris() {
            // Not held from one URI to the next, so that a closed client's session ends at once.
            let Some(session) = session.upgrade().filter(|session| session.is_alive()) else { return };
            let mut subscribed = session.subscribed.lock().await;
            if !session.audience.wants(uri) && subscribed.remove(uri) {
                let answer = timeout(UNSUBSCRIBE_TIMEOUT, session.call_about("resources/unsubscribe", uri)).await;
                if !matches!(answer, Ok(Ok(_))) {
                    continue;
                }
            }
            session.audience.leftovers.borrow_mut().remove(uri);
        }
    }

    async fn call_about(&self, method: &'static str, uri: &str) -> Result<RawResult> {
        self.channel.call(&Request::new(method).with("uri", uri), None).await
    }
}

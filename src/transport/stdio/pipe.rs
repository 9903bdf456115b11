//! Many requests over one pair of pipes, told apart by id.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use futures_util::future::{LocalBoxFuture, ready};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::oneshot;

use super::outbox::Outbox;
use super::stderr::Tail;
use crate::protocol::lines::Lines;
use crate::protocol::message::Message;
use crate::protocol::request::{self, DISCOVER, INITIALIZE, Identity, Request};
use crate::protocol::server_result::RawResult;
use crate::protocol::{Decoder, Error, Item, Result, Status};
use crate::sync::OnDrop;
use crate::task::let_others_run;
use crate::transport::exchange::{decode, receive};
use crate::transport::legacy::{Channel, Inbox};
use crate::transport::{Context, Level, Notice, Sink};

const READ_BYTES: usize = 64 * 1024;

struct Route {
    sink: Option<Sink>,
    /// The box keeps the channel small, which an idle subscription holds.
    finish: oneshot::Sender<Result<RawResult, Box<Error>>>,
    is_handshake: bool,
}

pub struct Pipe {
    pub context: Rc<Context>,
    pub outbox: Outbox,
    pub stderr: Tail,
    routes: RefCell<HashMap<u64, Route>>,
    inbox: RefCell<Option<Inbox>>,
    is_open: Cell<bool>,
    has_answered: Cell<bool>,
    cause_of_death: RefCell<Option<Error>>,
}

impl Pipe {
    pub fn new(context: Rc<Context>) -> Self {
        Self {
            context,
            outbox: Outbox::default(),
            stderr: Tail::default(),
            routes: RefCell::default(),
            inbox: RefCell::default(),
            is_open: Cell::new(true),
            has_answered: Cell::new(false),
            cause_of_death: RefCell::default(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open.get()
    }

    /// New requests go to a new process from now on. What this one has written is still read.
    pub fn retire(&self) {
        self.is_open.set(false);
    }

    /// A process that ends before it has said anything has failed to start.
    pub fn status_of_death(&self) -> Status {
        if self.has_answered.get() { Status::Lost } else { Status::Unreachable }
    }

    pub fn die(&self, cause: Error) {
        self.retire();
        let cause = self.cause_of_death.borrow_mut().get_or_insert(cause).clone();
        self.fail_all(&cause);
    }

    pub fn forget_session(&self) {
        self.inbox.take();
    }

    pub fn exchange<'a>(
        &'a self,
        request: &'a Request,
        sink: Option<&'a Sink>,
    ) -> impl Future<Output = Result<RawResult>> {
        self.exchange_as(Some(&self.context.settings.identity), request, sink)
    }

    async fn exchange_as(
        &self,
        identity: Option<&Identity>,
        request: &Request,
        sink: Option<&Sink>,
    ) -> Result<RawResult> {
        if let Some(cause) = &*self.cause_of_death.borrow() {
            return Err(cause.clone());
        }
        let id = self.context.next_id();
        self.outbox.offer(Some(id), request.encode(id, identity))?;
        let (finish, finished) = oneshot::channel();
        let is_handshake = matches!(&*request.method, DISCOVER | INITIALIZE);
        self.routes.borrow_mut().insert(id, Route { sink: sink.cloned(), finish, is_handshake });
        let _cancel = OnDrop::new(|| {
            let abandoned = self.routes.borrow_mut().remove(&id);
            if let Some(route) = abandoned {
                self.cancel(id, &route);
            }
        });
        finished.await.map_err(|_| Error::panicked())?.map_err(|error| *error)
    }

    fn cancel(&self, id: u64, route: &Route) {
        // The spec forbids cancelling `initialize`, and before it an older server takes no notification.
        if !self.outbox.retract(id) && !route.is_handshake && self.is_open() {
            self.outbox.push(None, request::cancellation(id));
        }
    }

    fn fail_all(&self, cause: &Error) {
        for (id, route) in self.routes.take() {
            self.cancel(id, &route);
            let _ = route.finish.send(Err(Box::new(cause.clone())));
        }
        if let Some(inbox) = &*self.inbox.borrow() {
            inbox.report_loss(cause);
        }
    }

    /// Ends at the end of `stdout`, or with the reason why no more of it can be read.
    pub async fn read_from(&self, mut stdout: impl AsyncRead + Unpin) -> Result<()> {
        let mut lines = Lines::of_stdio(self.context.settings.max_message_bytes);
        let mut decoder = Decoder::default();
        let mut buffer = Vec::with_capacity(READ_BYTES);
        while stdout.read_buf(&mut buffer).await.is_ok_and(|count| count > 0) {
            let mut chunk = &buffer[..];
            while let Some(line) = lines.next(&mut chunk)? {
                if let Err(unreadable) = decode(&mut decoder, line, &mut |message| self.route(message)).await
                    && unreadable.meant_as_message
                {
                    self.context.log(Level::Warn, format_args!("{}", unreadable.error.message));
                    self.fail_all(&unreadable.error.recast(Status::Lost));
                }
            }
            // In a flood there is always more to read, and the thread has other work.
            if buffer.len() > READ_BYTES / 4 {
                let_others_run().await;
            }
            buffer.clear();
        }
        Ok(())
    }

    #[inline]
    fn route(&self, message: Message<'_>) {
        self.has_answered.set(true);
        let message = match &*self.inbox.borrow() {
            Some(inbox) => inbox.offer(message),
            None => Some(message),
        };
        let Some(message) = message else { return };
        let routes = self.routes.borrow();
        let id = match &message {
            Message::Changed { subscription: None, item } => return Self::broadcast(&routes, item),
            Message::Changed { subscription, .. } | Message::Acknowledged { subscription, .. } => *subscription,
            Message::Progress { token: id, .. } | Message::Cancelled { id } => Some(*id),
            Message::Response { id: Some(id @ 1..), .. } => Some(*id),
            // An older server may refuse our first request without naming it.
            Message::Response { .. } => routes.iter().filter(|(_, route)| route.is_handshake).map(|(id, _)| *id).min(),
            Message::Request { .. } => None,
        };
        let Some((id, route)) = id.and_then(|id| Some((id, routes.get(&id)?))) else { return };
        if let Some(outcome) = receive(message, id, route.sink.as_ref()) {
            drop(routes);
            let finished = self.routes.borrow_mut().remove(&id);
            let _ = finished.map(|route| route.finish.send(outcome.map_err(Box::new)));
        }
    }

    /// An event that names no subscription may be anyone's, and a needless cue is better than a missed one.
    fn broadcast(routes: &HashMap<u64, Route>, item: &Item<Cow<'_, str>>) {
        routes.values().filter_map(|route| route.sink.as_ref()).for_each(|sink| sink(Notice::Changed(item.borrowed())));
    }
}

/// The pipe to an older server.
pub struct OlderPipe(Rc<Pipe>);

impl OlderPipe {
    pub fn over(pipe: &Rc<Pipe>, inbox: Inbox) -> Rc<dyn Channel> {
        pipe.inbox.replace(Some(inbox));
        Rc::new(Self(Rc::clone(pipe)))
    }
}

impl Channel for OlderPipe {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Result<RawResult>> {
        Box::pin(self.0.exchange_as(None, request, sink))
    }

    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(ready(self.0.outbox.offer(None, message)))
    }

    fn open_push(&self) -> LocalBoxFuture<'_, Result<bool>> {
        Box::pin(ready(self.0.cause_of_death.borrow().clone().map_or(Ok(true), Err)))
    }

    fn is_alive(&self) -> bool {
        self.0.is_open()
    }
}

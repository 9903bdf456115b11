//! The messages on one process's stdin and stdout, which all requests share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::{LocalBoxFuture, ready};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::Instant;

use super::outbox::Outbox;
use super::stderr::Tail;
use crate::protocol::message::{Message, Was};
use crate::protocol::request::{self, Identity, Request};
use crate::protocol::{Error, Fate, Result, Status};
use crate::sync::OnDrop;
use crate::task::{let_others_run, within};
use crate::transport::context::{Context, Level};
use crate::transport::exchange::{Attempt, Sink};
use crate::transport::legacy::{Channel, Inbox};
use crate::transport::reader::MessageReader;
use crate::transport::router::Router;

const READ_BYTES: usize = 64 * 1024;

pub struct Pipe {
    pub context: Rc<Context>,
    pub outbox: Outbox,
    pub stderr: Tail,
    router: Router,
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
            router: Router::default(),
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

    /// Fails all that is open. Not even a read is sent again, since it may be what killed the process.
    pub fn die(&self, cause: Error) {
        self.retire();
        let cause = self.cause_of_death.borrow_mut().get_or_insert(cause).clone();
        if let Some(inbox) = &*self.router.inbox.borrow() {
            inbox.report_end(&cause);
        }
        self.router.fail_all(&cause.with_fate(Fate::Unanswered));
    }

    /// Makes this the channel of a legacy session.
    pub fn attach(self: &Rc<Self>, inbox: Rc<Inbox>) -> Rc<dyn Channel> {
        self.router.inbox.replace(Some(inbox));
        Rc::<Self>::clone(self)
    }

    /// The server has turned out to be a modern one after all.
    pub fn detach(&self) {
        self.router.inbox.take();
    }

    /// Sends a request in the modern manner.
    pub fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> impl Future<Output = Attempt> {
        self.exchange_as(Some(&self.context.settings.identity), request, sink)
    }

    async fn exchange_as(&self, identity: Option<&Identity>, request: &Request, sink: Option<&Sink>) -> Attempt {
        if let Some(cause) = self.ending() {
            return Err(cause.with_fate(Fate::NotSent));
        }
        let id = self.context.next_id();
        let position =
            self.outbox.offer(request.encode(id, identity)).map_err(|error| error.with_fate(Fate::NotSent))?;
        let cancel = OnDrop::new(|| {
            // The spec forbids cancelling `initialize`, and before it a legacy server takes no notification.
            if !self.outbox.retract(position) && !request.is_handshake() && self.is_open() {
                self.outbox.push(request::cancellation(id));
            }
        });
        let result = self.router.register(id, request, sink).response().await;
        if result.as_ref().err().is_none_or(|failure| failure.is_refusal()) {
            cancel.disarm();
        }
        result
    }

    /// Ends at the end of `stdout`, or with the reason why no more of it can be read.
    pub async fn read_from(&self, mut stdout: impl AsyncRead + Unpin) -> Result<()> {
        let mut reader = MessageReader::of_stdio(self.context.settings.max_message_bytes);
        let mut deliver = |message: Message<'_>| self.deliver(message);
        let mut buffer = Vec::with_capacity(READ_BYTES);
        let expected = &|id| self.router.expected(id);
        loop {
            let Some(read) = within(reader.patience(), stdout.read_buf(&mut buffer)).await else {
                reader.note_silence(expected, &mut deliver).await?;
                continue;
            };
            if !read.is_ok_and(|count| count > 0) {
                return reader.finish(expected, &mut deliver).await;
            }
            self.context.last_heard.set(Instant::now());
            reader.feed(&buffer, expected, &mut deliver).await?;
            // In a flood there is always more to read, and the thread has other work.
            if buffer.len() > READ_BYTES / 4 {
                let_others_run().await;
            }
            buffer.clear();
        }
    }

    #[inline]
    fn deliver(&self, message: Message<'_>) {
        match &message {
            Message::Unreadable { was: Was::Noise, error } if error.status != Status::Limit => return,
            Message::Unreadable { error, .. } => self.context.log(Level::Warn, format_args!("{error}")),
            Message::Log(log) => return self.context.log_from_server(log),
            _ => self.has_answered.set(true),
        }
        self.router.route(message, None);
    }
}

impl Channel for Pipe {
    fn call<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt> {
        Box::pin(self.exchange_as(None, request, sink))
    }

    fn send(&self, message: Vec<u8>) -> LocalBoxFuture<'_, Attempt<()>> {
        Box::pin(ready(self.outbox.offer(message).map(drop).map_err(|error| error.with_fate(Fate::NotSent))))
    }

    fn open_stream(&self, _patience: Duration) -> LocalBoxFuture<'_, bool> {
        Box::pin(ready(true))
    }

    fn ending(&self) -> Option<Error> {
        self.cause_of_death.borrow().clone()
    }
}

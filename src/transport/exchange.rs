//! One request's side of the conversation: the notices that come before its response, and the response itself.

use std::rc::Rc;

use crate::protocol::message::{Message, Progress, PushedTask, Was, our_id};
use crate::protocol::raw_result::RawResult;
use crate::protocol::request::Request;
use crate::protocol::resend::{Remedy, Resends};
use crate::protocol::{Error, Failure, Fate, Filter, Item, Kind, Status};

/// A message that belongs to a request and comes before its response.
pub enum Notice<'a> {
    Acknowledged {
        id: u64,
        honored: Filter,
    },
    Changed(Item<&'a str>),
    /// A legacy server's stream goes on, but a change may have been missed.
    Gap,
    Progress(Progress),
    Task(PushedTask),
}

/// Called straight from the reader, so that an event crosses no channel on the way to its queue.
pub type Sink = Rc<dyn Fn(Notice<'_>)>;

/// How one attempt at a request has ended.
pub type Attempt<T = RawResult> = Result<T, Failure>;

/// A request that waits for its response.
pub struct Exchange {
    id: u64,
    sink: Option<Sink>,
    pub is_listen: bool,
    pub is_handshake: bool,
    /// Lets the decoder take the result apart as it goes.
    pub expects: Option<Kind>,
    /// Why a message on the request's own stream could not be read. If no response follows, that was the response.
    pub unreadable: Option<Box<Error>>,
}

impl Exchange {
    pub fn new(id: u64, request: &Request, sink: Option<&Sink>) -> Self {
        let (is_listen, is_handshake) = (request.listen.is_some(), request.is_handshake());
        Self { id, sink: sink.cloned(), is_listen, is_handshake, expects: Kind::of(&request.method), unreadable: None }
    }

    /// Takes a message that is meant for this request. Says how the request has ended, if the message ends it.
    #[inline]
    pub fn receive(&mut self, message: Message<'_>) -> Option<Attempt> {
        match message {
            Message::Changed { item, .. } => self.notify(Notice::Changed(item.borrowed())),
            Message::Acknowledged { honored, .. } => {
                self.notify(Notice::Acknowledged { id: self.id, honored: *honored })
            }
            Message::Progress { progress, .. } => self.notify(Notice::Progress(progress)),
            Message::Task { task, .. } => self.notify(Notice::Task(task)),
            Message::Cancelled { id } if our_id(&id) == self.id => {
                let cancelled = Error::new(Status::Closed, "the server cancelled the request");
                return Some(Err(cancelled.with_fate(Fate::Refused { under_our_id: true, in_session: false })));
            }
            Message::Response { id, outcome: Ok(result) } if id == Some(self.id) => return Some(Ok(result)),
            Message::Response { id, outcome: Err(error) } => {
                return Some(Err(
                    error.with_fate(Fate::Refused { under_our_id: id == Some(self.id), in_session: false })
                ));
            }
            Message::Unreadable { was, error } => {
                let is_fatal = match was {
                    Was::Aside | Was::Request(_) => false,
                    _ if self.is_listen => true,
                    Was::Response(id) => id == self.id,
                    // To wait for a response after it may be to wait for ever.
                    Was::Unknown => error.status == Status::Limit,
                    Was::Event(_) | Was::Noise => false,
                };
                if is_fatal {
                    return Some(Err(error.with_fate(Fate::Unanswered)));
                }
                if matches!(was, Was::Response(_) | Was::Unknown) || was == Was::Noise && error.status == Status::Limit
                {
                    self.unreadable = Some(error);
                }
            }
            _ => {}
        }
        None
    }

    #[inline]
    pub fn notify(&self, notice: Notice<'_>) {
        if let Some(sink) = &self.sink {
            sink(notice);
        }
    }
}

/// For a transport's own requests, none of which has an effect: tries again where that needs no other remedy.
pub async fn repeating<T>(attempt: impl AsyncFn() -> Attempt<T>) -> Attempt<T> {
    let mut resends = Resends::new(true);
    loop {
        match attempt().await {
            Err(failure) if resends.remedy(&failure) == Some(Remedy::Repeat) => {}
            result => return result,
        }
    }
}

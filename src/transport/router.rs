//! Gives each message to the request that it names, where many requests share one stream.
//!
//! That is so on stdio and on the HTTP+SSE transport. A legacy server on Streamable HTTP may use any of its streams too.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use tokio::sync::{oneshot, watch};

use super::exchange::{Attempt, Exchange, Notice, Sink};
use super::legacy::{Inbox, Origin};
use crate::protocol::message::{Message, Was, our_id};
use crate::protocol::raw_result::RawResult;
use crate::protocol::request::Request;
use crate::protocol::{Error, Failure, Fate, Kind, Status};

/// The box keeps the channel small, which an idle subscription holds.
type Ending = Result<RawResult, Box<Failure>>;

#[derive(Default)]
pub struct Router {
    routes: RefCell<HashMap<u64, Route>>,
    /// With a legacy server: takes what belongs to the session and not to one request.
    pub inbox: RefCell<Option<Rc<Inbox>>>,
}

struct Route {
    exchange: Exchange,
    end: oneshot::Sender<Ending>,
    tag: u64,
    may_have_effect: bool,
    may_ask: bool,
    /// Made once a legacy server has asked something on behalf of this request. See `Origin`.
    has_result: Option<watch::Sender<bool>>,
}

/// A request that the router knows. Dropping it makes the router forget the request.
pub struct Pending<'a> {
    router: &'a Router,
    id: u64,
    ending: oneshot::Receiver<Ending>,
}

impl Router {
    pub fn register(&self, id: u64, request: &Request, sink: Option<&Sink>) -> Pending<'_> {
        let (end, ending) = oneshot::channel();
        let (exchange, may_have_effect) = (Exchange::new(id, request, sink), !request.is_idempotent());
        let route =
            Route { exchange, end, tag: request.tag, may_have_effect, may_ask: request.may_ask, has_result: None };
        self.routes.borrow_mut().insert(id, route);
        Pending { router: self, id, ending }
    }

    pub fn expected(&self, id: u64) -> Option<Kind> {
        self.routes.borrow().get(&id)?.exchange.expects
    }

    /// `carrier` is the request on whose own HTTP response the message came.
    #[inline]
    pub fn route(&self, message: Message<'_>, carrier: Option<u64>) {
        let message = match &*self.inbox.borrow() {
            Some(inbox) => inbox.offer(message, |method| self.origin_of(method, carrier)),
            None => Some(message),
        };
        let Some(message) = message else { return };
        let mut routes = self.routes.borrow_mut();
        let id = match &message {
            // It may be anyone's, and a needless event is better than a missed one.
            Message::Changed { subscription: None, item } => {
                for route in routes.values().filter(|route| route.exchange.is_listen) {
                    route.exchange.notify(Notice::Changed(item.borrowed()));
                }
                None
            }
            // Each stream looks for its own task's id.
            Message::Task { subscription: None, task } => {
                for route in routes.values().filter(|route| route.exchange.is_listen) {
                    route.exchange.notify(Notice::Task(task.clone()));
                }
                None
            }
            Message::Changed { subscription, .. }
            | Message::Acknowledged { subscription, .. }
            | Message::Task { subscription, .. } => *subscription,
            Message::Progress { token, .. } => Some(*token),
            Message::Cancelled { id } => Some(our_id(id)),
            Message::Response { id: Some(id @ 1..), .. } if carrier.is_none() || routes.contains_key(id) => Some(*id),
            // A legacy server may refuse our first request without naming it.
            Message::Response { .. } => carrier
                .or_else(|| routes.iter().filter(|(_, route)| route.exchange.is_handshake).map(|(id, _)| *id).min()),
            Message::Unreadable { was: Was::Unknown | Was::Noise, .. } if carrier.is_some() => carrier,
            Message::Unreadable { was, error } => {
                drop(routes);
                return self.fail_those_touched(was, error);
            }
            Message::Request { .. } | Message::Log(_) => None,
        };
        let Some(id) = id else { return };
        if let Some(result) = routes.get_mut(&id).and_then(|route| route.exchange.receive(message))
            && let Some(route) = routes.remove(&id)
        {
            if let Some(has_result) = &route.has_result {
                has_result.send_replace(result.is_ok());
            }
            let _ = route.end.send(result.map_err(Box::new));
        }
    }

    /// The request of ours on whose behalf a legacy server asks something. Nothing in its message says so. It is the one
    /// whose stream the message came on, or else the only open call. Servers ask for the roots on their own behalf.
    fn origin_of(&self, method: &str, carrier: Option<u64>) -> Option<Origin> {
        let mut routes = self.routes.borrow_mut();
        let route = match carrier {
            Some(id) => routes.get_mut(&id)?,
            None if method == "roots/list" => return None,
            None if routes.values().all(|route| !route.may_ask) => routes.values_mut().next()?,
            None => {
                let mut calls = routes.values_mut().filter(|route| route.may_have_effect);
                calls.next().filter(|_| calls.next().is_none())?
            }
        };
        Some(Origin {
            tag: route.tag,
            may_ask: route.may_ask,
            has_result: route.has_result.get_or_insert_default().subscribe(),
        })
    }

    fn fail_those_touched(&self, was: &Was, error: &Error) {
        // A request that may only have lost its response is not at fault.
        let is_collateral = *was == Was::Unknown && error.status == Status::Protocol;
        let error = if is_collateral { error.clone().recast(Status::Lost) } else { error.clone() };
        let failure = error.with_fate(Fate::Unanswered);
        match was {
            Was::Response(id) | Was::Event(Some(id)) => {
                if let Some(route) = self.routes.borrow_mut().remove(id) {
                    let _ = route.end.send(Err(Box::new(failure)));
                }
            }
            Was::Event(None) => self.fail_where(|exchange| exchange.is_listen, &failure),
            Was::Unknown => self.fail_all(&failure),
            Was::Request(_) | Was::Aside | Was::Noise => {}
        }
    }

    pub fn fail_all(&self, failure: &Failure) {
        self.fail_where(|_| true, failure);
    }

    fn fail_where(&self, is_touched: impl Fn(&Exchange) -> bool, failure: &Failure) {
        for (_, route) in self.routes.borrow_mut().extract_if(|_, route| is_touched(&route.exchange)) {
            let _ = route.end.send(Err(Box::new(failure.clone())));
        }
    }
}

impl Pending<'_> {
    pub fn has_ended(&self) -> bool {
        !self.ending.is_empty()
    }

    /// See `Exchange::unreadable`.
    pub fn take_unreadable(&self) -> Option<Box<Error>> {
        self.router.routes.borrow_mut().get_mut(&self.id)?.exchange.unreadable.take()
    }

    pub async fn response(&mut self) -> Attempt {
        let ending = (&mut self.ending).await.map_err(|_| Error::panicked().with_fate(Fate::Unanswered))?;
        ending.map_err(|failure| *failure)
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let route = self.router.routes.borrow_mut().remove(&self.id);
        drop(route);
    }
}

//! A bearer token of the host's. It sets one, or is asked for one once however many requests need it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;

use super::bearer::{Bearer, Changes};
use crate::protocol::{Error, Result};
use crate::sync::OnDrop;
use crate::task::SingleFlight;
use crate::transport::Context;

pub struct HostToken {
    asking: SingleFlight<Rc<Bearer>>,
    state: Rc<State>,
}

struct State {
    context: Rc<Context>,
    token: RefCell<Option<Rc<Bearer>>>,
    was_set: Notify,
    changes: Changes,
    is_awaited: Cell<bool>,
    /// Kept until a token comes, so that the host still sees it when asked again after giving none.
    challenge: RefCell<Option<String>>,
}

impl HostToken {
    pub fn new(context: Rc<Context>) -> Self {
        let (token, was_set, changes, is_awaited, challenge) = Default::default();
        let state = Rc::new(State { context, token, was_set, changes, is_awaited, challenge });
        Self { asking: SingleFlight::default(), state }
    }

    pub fn is_in_use(&self) -> bool {
        self.state.context.host.gives_tokens() || self.state.token.borrow().is_some()
    }

    /// `None` if the host has set no token and has no callback.
    pub async fn current(&self) -> Result<Option<Rc<Bearer>>> {
        let token = self.state.token.borrow().clone();
        if token.is_some() || !self.state.context.host.gives_tokens() {
            return Ok(token);
        }
        self.asking.get(|_| false, || Rc::clone(&self.state).ask()).await.map(Some)
    }

    /// After a 401. If `refused` has been replaced already, the host is not asked again.
    pub async fn renew(&self, refused: &Rc<Bearer>, challenge: &str) -> Result<Option<Rc<Bearer>>> {
        if self.state.token.borrow().as_ref().is_some_and(|token| Rc::ptr_eq(token, refused)) {
            if !self.state.context.host.gives_tokens() {
                return Ok(None);
            }
            self.state.token.take();
            self.state.challenge.replace(Some(challenge.to_owned()));
        }
        self.current().await
    }

    /// With `None` the token is forgotten. The host's call has checked its characters.
    pub fn set(&self, token: Option<&str>) {
        self.state.token.take();
        self.state.changes.note_unknown();
        if token.is_some_and(|token| self.state.take_up(token).is_ok()) {
            self.state.was_set.notify_waiters();
        }
    }

    pub fn changes(&self) -> u64 {
        self.state.changes.count()
    }

    pub fn is_awaited(&self) -> bool {
        self.state.is_awaited.get()
    }
}

impl State {
    async fn ask(self: Rc<Self>) -> Result<Rc<Bearer>> {
        self.is_awaited.set(true);
        let _answered = OnDrop::new(|| self.is_awaited.set(false));
        let challenge = self.challenge.borrow().clone();
        let http_status = if challenge.is_some() { 401 } else { 0 };
        let mut asking = self.context.host.ask_token(challenge.clone());
        // A token that the host sets in the meantime is its answer.
        loop {
            if let Some(token) = self.token.borrow().clone() {
                return Ok(token);
            }
            tokio::select! {
                biased;
                () = self.was_set.notified() => {}
                reply = &mut asking => {
                    let declined = |error| Error { http_status, challenge: challenge.map(Box::from), ..error };
                    return self.take_up(&reply.map_err(declined)?);
                }
            }
        }
    }

    fn take_up(&self, token: &str) -> Result<Rc<Bearer>> {
        let bearer = Bearer::new(token, false, &self.context)?;
        self.challenge.take();
        self.changes.note(bearer.header.clone());
        self.token.replace(Some(Rc::clone(&bearer)));
        Ok(bearer)
    }
}

//! The bearer token, which the host is asked for once however many requests need it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use reqwest::header::HeaderValue;

use super::endpoint::sensitive;
use crate::protocol::{Error, Result, Status};
use crate::sync::OnDrop;
use crate::task::SingleFlight;
use crate::transport::Context;

/// One answer of the host's. Compared by identity, since it may give the same token again.
pub type Grant = Rc<Option<HeaderValue>>;

#[derive(Default)]
pub struct Token {
    grant: SingleFlight<Grant>,
    history: Rc<History>,
}

#[derive(Default)]
struct History {
    last: RefCell<Option<Grant>>,
    changes: Cell<u64>,
    is_awaited: Cell<bool>,
    /// Kept until a token comes, so that the host still sees it when asked again after giving none.
    challenge: RefCell<Option<String>>,
}

impl Token {
    /// `None` if the host has no token callback.
    pub async fn current(&self, context: &Rc<Context>) -> Result<Option<Grant>> {
        self.get(context, None).await
    }

    /// After a 401. If another request has already had `refused` replaced, the host is not asked again.
    pub async fn renew(&self, context: &Rc<Context>, refused: &Grant, challenge: String) -> Result<Option<Grant>> {
        if self.grant.peek().is_some_and(|grant| Rc::ptr_eq(&grant, refused)) {
            self.history.challenge.replace(Some(challenge));
        }
        self.get(context, Some(refused)).await
    }

    async fn get(&self, context: &Rc<Context>, refused: Option<&Grant>) -> Result<Option<Grant>> {
        if !context.host.gives_tokens() {
            return Ok(None);
        }
        let is_good = |grant: &Grant| !refused.is_some_and(|refused| Rc::ptr_eq(grant, refused));
        self.grant.get(is_good, || ask(Rc::clone(context), Rc::clone(&self.history))).await.map(Some)
    }

    pub fn changes(&self) -> u64 {
        self.history.changes.get()
    }

    pub fn is_awaited(&self) -> bool {
        self.history.is_awaited.get()
    }
}

async fn ask(context: Rc<Context>, history: Rc<History>) -> Result<Grant> {
    history.is_awaited.set(true);
    let _answered = OnDrop::new(|| history.is_awaited.set(false));
    let challenge = history.challenge.borrow().clone();
    let http_status = if challenge.is_some() { 401 } else { 0 };
    let token = context.host.ask_token(challenge).await.map_err(|error| Error { http_status, ..error })?;
    context.secrets.borrow_mut().add_token(&token);

    let malformed = || Error::new(Status::Unauthorized, "the token holds a line break or a control character");
    let header = (!token.is_empty()).then(|| sensitive(&format!("Bearer {token}")).ok_or_else(malformed));
    let grant = Rc::new(header.transpose()?);
    history.challenge.take();
    if history.last.replace(Some(Rc::clone(&grant))).is_some_and(|last| last != grant) {
        history.changes.update(|changes| changes + 1);
    }
    Ok(grant)
}

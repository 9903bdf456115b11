//! A bearer token as a request carries it, wherever it has come from.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use reqwest::header::HeaderValue;

use super::endpoint::sensitive;
use crate::protocol::{Error, Result, Status};
use crate::transport::Context;

/// What one request carries. Compared by identity, since the host may give the same token again.
pub struct Bearer {
    /// `None` to go without a token.
    pub header: Option<HeaderValue>,
    /// Another process obtained it, perhaps long ago, so a 401 does not show that a new one would fail too.
    pub is_from_store: bool,
}

impl Bearer {
    /// An empty token is none.
    pub fn new(token: &str, is_from_store: bool, context: &Context) -> Result<Rc<Self>> {
        context.secrets.borrow_mut().add_token(token);
        let malformed = || Error::new(Status::Unauthorized, "the token holds a line break or a control character");
        let header = (!token.is_empty()).then(|| sensitive(&format!("Bearer {token}")).ok_or_else(malformed));
        Ok(Rc::new(Self { header: header.transpose()?, is_from_store }))
    }
}

/// Counts how often the token has changed, which tells the cache when to forget.
#[derive(Default)]
pub struct Changes {
    last: RefCell<Option<Option<HeaderValue>>>,
    count: Cell<u64>,
}

impl Changes {
    pub fn note(&self, header: Option<HeaderValue>) {
        if self.last.replace(Some(header.clone())).is_some_and(|last| last != header) {
            self.note_unknown();
        }
    }

    /// The next token is not known yet, but it may be another user's.
    pub fn note_unknown(&self) {
        self.count.update(|count| count + 1);
    }

    pub fn count(&self) -> u64 {
        self.count.get()
    }
}

//! The bearer token of a client's requests, from the host if it gives one, and otherwise from signing in.

use std::rc::Rc;

use super::bearer::Bearer;
use super::endpoint::Endpoint;
use super::oauth::{self, OAuth};
use super::token::HostToken;
use crate::protocol::{Error, Result};
use crate::transport::Context;

pub struct Credentials {
    pub host: HostToken,
    pub oauth: Rc<OAuth>,
    /// The host's headers, or its URL, give an Authorization header.
    has_header: bool,
}

impl Credentials {
    pub fn new(endpoint: &Rc<Endpoint>, settings: oauth::Settings, context: &Rc<Context>) -> Self {
        let oauth = OAuth::new(Rc::clone(endpoint), settings, Rc::clone(context));
        Self { host: HostToken::new(Rc::clone(context)), oauth, has_header: endpoint.has_authorization() }
    }

    pub fn are_the_hosts(&self) -> bool {
        self.host.is_in_use() || self.has_header
    }

    /// `None` if the request goes with the host's headers alone.
    pub async fn current(&self) -> Result<Option<Rc<Bearer>>> {
        if self.are_the_hosts() { self.host.current().await } else { self.oauth.current().await.map(Some) }
    }

    /// After a 401. `None` if there is nothing else to try.
    pub async fn renew(&self, refused: &Rc<Bearer>, challenge: &str) -> Result<Option<Rc<Bearer>>> {
        if self.are_the_hosts() {
            self.host.renew(refused, challenge).await
        } else {
            self.oauth.renew(refused, challenge).await
        }
    }

    /// Whether a request with this `bearer` had a token, or the host may have one to give.
    pub fn is_at_stake(&self, bearer: Option<&Bearer>) -> bool {
        self.host.is_in_use() || bearer.is_some_and(|bearer| bearer.header.is_some())
    }

    /// Adds to a request's last error whether signing in can mend it.
    pub fn explain(&self, error: Error, refused: Option<&Rc<Bearer>>) -> Error {
        match refused {
            Some(refused) if !self.are_the_hosts() => self.oauth.explain(error, refused),
            _ => error,
        }
    }

    pub fn changes(&self) -> u64 {
        self.host.changes() + self.oauth.changes()
    }

    /// Who requests are waiting for, if it is not the server.
    pub fn awaited(&self) -> Option<&'static str> {
        let host = self.host.is_awaited().then_some("the token callback");
        host.or(self.oauth.is_renewing().then_some("the authorization server"))
    }
}

impl Drop for Credentials {
    fn drop(&mut self) {
        self.oauth.stop_renewing();
    }
}

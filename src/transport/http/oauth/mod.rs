//! Signing in with OAuth, as the spec's authorization pages say, and keeping the grant alive.
//!
//! | Module | Job |
//! |---|---|
//! | This one | The token that requests carry, and what a 401 or a 403 means |
//! | `sign_in` | Signing in and out: `discovery`, `registration`, and then `code_flow` or `device_flow` |
//! | `renewal` | The next token, without a person |
//! | `token_endpoint`, `fetch` | The requests, which go only where `address` allows |
//! | `store`, `store_file`, `record` | What is kept across runs, and shared between processes |
//!
//! Nothing here opens a browser or prompts by itself. A request without a grant fails with `needs_sign_in`.

mod address;
mod code_flow;
mod crypto;
mod device_flow;
mod discovery;
mod fetch;
mod loopback;
mod record;
mod registration;
mod renewal;
mod settings;
mod sign_in;
mod store;
mod store_file;
mod token_endpoint;

use std::cell::{Cell, RefCell};
use std::net::SocketAddr;
use std::rc::{Rc, Weak};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use self::crypto::SigningKey;
use self::fetch::Fetcher;
use self::record::Grant;
pub use self::settings::Settings;
use self::store::Store;
use super::bearer::{Bearer, Changes};
use super::endpoint::Endpoint;
use crate::protocol::oauth::{Challenge, Scope, is_same_issuer};
use crate::protocol::{Error, Result, Status};
use crate::task::{SingleFlight, Task};
use crate::transport::{Context, GrantType, OAuthOptions};

/// How long a request whose token still works waits for the next one.
const REFRESH_PATIENCE: Duration = Duration::from_secs(2);

pub struct OAuth {
    this: Weak<Self>,
    context: Rc<Context>,
    options: OAuthOptions,
    signing_key: Option<SigningKey>,
    fetcher: Fetcher,
    store: Rc<Store>,

    held: RefCell<Held>,
    changes: Changes,
    /// The last access token that got a 401.
    refused_token: RefCell<Option<String>>,
    /// That of the last 401.
    challenge: RefCell<Option<Challenge>>,
    /// What 403s have asked for.
    wider_scope: RefCell<Scope>,
    /// The held token got such a 403.
    is_short_of_scope: Cell<bool>,
    /// The last sign-in answered such a 403 and asked for nothing new. Another would go the same way.
    has_repeated_step_up: Cell<bool>,

    renewal: SingleFlight<()>,
    is_renewing: Cell<bool>,
    next_attempt: Cell<Instant>,
    polling: RefCell<Option<Task>>,
    poll_until: Cell<Instant>,
    signing_in: Mutex<()>,
    pending: RefCell<Option<code_flow::Pending>>,
}

/// The grant that this client uses. The store has the last word.
struct Held {
    grant: Option<Grant>,
    bearer: Rc<Bearer>,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// The store has a record that has not been read yet.
    Unread,
    Usable,
    /// A request has failed with `needs_sign_in`.
    Insufficient,
}

impl OAuth {
    pub fn new(endpoint: Rc<Endpoint>, settings: Settings, context: Rc<Context>) -> Rc<Self> {
        let Settings { options, signing_key, location } = settings;
        let store = Store::new(location);
        let standing = if store.had_record() { Standing::Unread } else { Standing::Usable };
        let held = Held { grant: None, bearer: Rc::new(Bearer { header: None, is_from_store: false }), standing };
        let changes = Changes::default();
        if standing != Standing::Unread {
            changes.note(None);
        }
        Rc::new_cyclic(|this| Self {
            this: this.clone(),
            fetcher: Fetcher::new(endpoint, Rc::clone(&context), options.allow_private_addresses),
            context,
            options,
            signing_key,
            store,
            held: RefCell::new(held),
            changes,
            refused_token: RefCell::default(),
            challenge: RefCell::default(),
            wider_scope: RefCell::default(),
            is_short_of_scope: Cell::default(),
            has_repeated_step_up: Cell::default(),
            renewal: SingleFlight::default(),
            is_renewing: Cell::default(),
            next_attempt: Cell::new(Instant::now()),
            polling: RefCell::default(),
            poll_until: Cell::new(Instant::now()),
            signing_in: Mutex::default(),
            pending: RefCell::default(),
        })
    }

    /// What a request carries now. A token that is about to expire is replaced first.
    pub async fn current(self: &Rc<Self>) -> Result<Rc<Bearer>> {
        if self.held.borrow().standing == Standing::Unread {
            Box::pin(self.read_store()).await?;
        }
        if self.held.borrow().grant.as_ref().is_some_and(|grant| self.is_due(grant)) {
            Box::pin(self.renew_ahead()).await?;
        }
        Ok(self.bearer())
    }

    /// After a 401. `None` if there is no other token to try.
    pub async fn renew(self: &Rc<Self>, refused: &Rc<Bearer>, challenge: &str) -> Result<Option<Rc<Bearer>>> {
        let Some(challenge) = Challenge::parse(challenge).filter(|_| self.options.obstacle.is_none()) else {
            return Ok(None);
        };
        self.challenge.replace(Some(challenge));
        if Rc::ptr_eq(&self.bearer(), refused) {
            self.refused_token.replace(self.held.borrow().grant.as_ref().map(|grant| grant.access_token.clone()));
            Box::pin(self.renew_held()).await?;
        }
        Ok(Some(self.current().await?).filter(|new| new.header.is_some() && !Rc::ptr_eq(new, refused)))
    }

    /// Notes what the last failure of a request asks for, and adds to it whether signing in can mend it.
    pub fn explain(&self, error: Error, refused: &Rc<Bearer>) -> Error {
        let header = error.challenge.as_deref().unwrap_or_default();
        let Some(challenge) = Challenge::parse(header).filter(|_| error.status == Status::Unauthorized) else {
            return error;
        };
        let is_held = Rc::ptr_eq(&self.bearer(), refused);
        let can_be_mended = match error.http_status {
            401 => {
                self.challenge.replace(Some(challenge));
                true
            }
            403 if challenge.is_about_scope() => self.note_missing_scope(challenge),
            _ => false,
        };
        match &self.options.obstacle {
            _ if !can_be_mended || self.is_service() => error,
            Some(obstacle) => Error { message: format!("{}; {obstacle}", error.message), ..error },
            // A token that has been replaced says nothing about the one that is held.
            None if !is_held && self.is_signed_in() => Error { needs_sign_in: true, ..error },
            None => self.needing_sign_in(error),
        }
    }

    /// Whether a person has to sign in for this client to get a token.
    pub fn is_interactive(&self) -> bool {
        self.options.obstacle.is_none() && !self.is_service()
    }

    /// The server has answered 401 or 403 from this address.
    pub fn note_server_address(&self, address: Option<SocketAddr>) {
        self.fetcher.note_server_address(address);
    }

    pub fn changes(&self) -> u64 {
        self.changes.count()
    }

    pub fn is_renewing(&self) -> bool {
        self.is_renewing.get()
    }

    fn bearer(&self) -> Rc<Bearer> {
        Rc::clone(&self.held.borrow().bearer)
    }

    fn is_service(&self) -> bool {
        self.options.grant_type == GrantType::ClientCredentials
    }

    fn is_signed_in(&self) -> bool {
        let held = self.held.borrow();
        held.standing == Standing::Usable && held.grant.as_ref().is_some_and(|grant| !self.lacks_scope(grant))
    }

    fn lacks_scope(&self, grant: &Grant) -> bool {
        !grant.requested_scope.covers(&self.wider_scope.borrow())
    }

    /// A service steps up by itself, with its next request.
    fn is_due(&self, grant: &Grant) -> bool {
        match &grant.refresh_token {
            _ if self.is_service() => grant.is_due() || self.lacks_scope(grant),
            Some(_) => grant.is_due(),
            None => grant.ms_left() == 0,
        }
    }

    /// A grant that was made under other options is left alone.
    fn is_ours(&self, grant: &Grant) -> bool {
        let (options, client) = (&self.options, &grant.authority.client);
        let is_issuer = |issuer: &String| is_same_issuer(issuer, &client.issuer);
        let is_our_client = match &options.client_id {
            Some(id) => *id == client.id,
            None => client.is_dynamic || options.client_metadata_url.as_ref() == Some(&client.id),
        };
        is_our_client
            && (options.issuer.as_ref().is_none_or(is_issuer) || options.metadata_issuer.iter().any(is_issuer))
    }

    async fn read_store(&self) -> Result<()> {
        let record = self.store.load().await?;
        if self.held.borrow().standing == Standing::Unread {
            self.hold(record.grant.filter(|grant| self.is_ours(grant)), true)?;
        }
        Ok(())
    }

    /// While the old token works, an authorization server that is slow or down costs a request little.
    async fn renew_ahead(self: &Rc<Self>) -> Result<()> {
        let time_left = || Duration::from_millis(self.held.borrow().grant.as_ref().map_or(0, Grant::ms_left));
        if !time_left().is_zero() {
            if self.next_attempt.get() <= Instant::now() {
                let _ = timeout(REFRESH_PATIENCE.min(time_left()), self.renew_held()).await;
            }
            if self.held.borrow().grant.as_ref().is_none_or(|grant| grant.ms_left() > 0) {
                return Ok(());
            }
        }
        self.renew_held().await
    }

    /// Requests carry this grant's token from now on.
    fn hold(&self, grant: Option<Grant>, is_from_store: bool) -> Result<()> {
        let mut held = self.held.borrow_mut();
        let token = |grant: &Option<Grant>| grant.as_ref().map(|grant| grant.access_token.clone()).unwrap_or_default();
        // A server may give the same access token again, for a new grant.
        if token(&grant) != token(&held.grant)
            || (grant.is_some() && !is_from_store)
            || held.standing == Standing::Unread
        {
            (held.bearer, held.standing) =
                (Bearer::new(&token(&grant), is_from_store, &self.context)?, Standing::Usable);
            self.changes.note(held.bearer.header.clone());
            self.is_short_of_scope.set(false);
        }
        held.grant = grant;
        Ok(())
    }

    /// Whether it is worth signing in for it. The spec asks for a limit on attempts to step up.
    fn note_missing_scope(&self, challenge: Challenge) -> bool {
        let is_new =
            self.held.borrow().grant.as_ref().is_none_or(|grant| !grant.requested_scope.covers(&challenge.scope));
        self.wider_scope.replace_with(|wider| wider.clone().union(&challenge.scope));
        self.is_short_of_scope.set(true);
        // Its scope is kept apart, to be dropped if the authorization server refuses it.
        self.challenge.borrow_mut().get_or_insert(Challenge { scope: Scope::default(), ..challenge });
        is_new || !self.has_repeated_step_up.get()
    }

    fn needing_sign_in(&self, error: Error) -> Error {
        self.held.borrow_mut().standing = Standing::Insufficient;
        self.poll_store();
        Error { needs_sign_in: true, message: format!("signing in is needed: {}", error.message), ..error }
    }
}

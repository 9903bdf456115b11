//! What is kept for one server. These structs are version 1 of the store's format: a member may be added if its absence
//! has a meaning, and none may change. They have no `Debug`, which could print a secret.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::protocol::oauth::{AuthMethod, Scope, Tokens};

/// A token is replaced this long before it expires, or after three quarters of its life if that is later.
const REFRESH_MARGIN_MS: u64 = 60_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// For the next sign-in. It is saved before the browser opens, so a sign-in that is given up wastes none.
    pub registration: Option<Registration>,
    pub grant: Option<Grant>,
}

/// Who we are to one authorization server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub issuer: String,
    pub id: String,
    /// Only one from dynamic registration. The host's own is never stored.
    pub secret: Option<String>,
    pub auth_method: AuthMethod,
    pub is_dynamic: bool,
}

/// A client, with what dynamic registration has been told about it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub client: Client,
    /// `None` for the device grant.
    pub redirect_uri: Option<String>,
    pub scope: Scope,
}

/// All that a request to the token endpoint needs, so that a refresh depends on no discovery.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Authority {
    pub client: Client,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub resource: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub authority: Authority,
    pub requested_scope: Scope,
    pub granted_scope: Scope,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// By the wall clock, which other processes share and which goes on while the machine sleeps.
    pub issued_at_ms: u64,
    pub expires_at_ms: Option<u64>,
}

impl Grant {
    /// `asked_at_ms` is when the request for `tokens` was made, so that we never count on more time than there is.
    pub fn new(authority: Authority, requested_scope: Scope, tokens: Tokens, asked_at_ms: u64) -> Self {
        Self {
            authority,
            granted_scope: tokens.scope.unwrap_or_else(|| requested_scope.clone()),
            requested_scope,
            access_token: tokens.access_token,
            refresh_token: tokens.refresh_token,
            issued_at_ms: asked_at_ms,
            expires_at_ms: tokens.expires_in.map(|seconds| asked_at_ms + u64::from(seconds) * 1000),
        }
    }

    /// What a refresh leaves out stays as it was (RFC 6749, section 6).
    pub fn refreshed(self, mut tokens: Tokens, asked_at_ms: u64) -> Self {
        tokens.refresh_token = tokens.refresh_token.or(self.refresh_token);
        tokens.scope.get_or_insert(self.granted_scope);
        Self::new(self.authority, self.requested_scope, tokens, asked_at_ms)
    }

    /// `u64::MAX` if the server named no end.
    pub fn ms_left(&self) -> u64 {
        self.expires_at_ms.map_or(u64::MAX, |end| end.saturating_sub(now_ms()))
    }

    pub fn is_due(&self) -> bool {
        let life = self.expires_at_ms.unwrap_or(u64::MAX).saturating_sub(self.issued_at_ms);
        self.ms_left() <= REFRESH_MARGIN_MS.min(life / 4)
    }
}

pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

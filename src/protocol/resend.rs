//! Whether a request that has failed may be sent again. No other place decides that.
//!
//! A transport gives a `Failure`, which says how far the request got. Whoever sent the request asks `Resends` for a
//! `Remedy`, applies it and sends the request again, or gives up. A request that may have an effect, such as a tool
//! call, gets a remedy only if the server provably did not act on it.

use super::era::Era;
use super::{Error, code, tasks};

/// An error, and how far its request got.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub error: Error,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    /// There was no connection, process, handshake or token to send it with.
    NotSent,
    /// Its connection closed before it was written, or HTTP/2 refused it unread (RFC 9113, section 8.7).
    Unread,
    /// Its connection or stream broke before the response was whole.
    Broken,
    /// The server, or a gateway, gave an error.
    Refused {
        /// The error has the request's id, so the server read the request.
        under_our_id: bool,
        /// The request named a session of a legacy server.
        in_session: bool,
    },
    /// It was refused, and then its session turned out to have ended or the server to have changed its era.
    Outdated,
    /// The server may have acted, and sending it again is unlikely to help: the process died, or the response is not MCP.
    Unanswered,
}

impl Error {
    pub fn with_fate(self, fate: Fate) -> Failure {
        Failure { error: self, fate }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl Failure {
    pub fn is_refusal(&self) -> bool {
        matches!(self.fate, Fate::Refused { .. })
    }

    /// There was no connection, or it broke.
    pub fn is_of_connection(&self) -> bool {
        matches!(self.fate, Fate::NotSent | Fate::Unread | Fate::Broken)
    }

    pub fn is_under_our_id(&self) -> bool {
        matches!(self.fate, Fate::Refused { under_our_id: true, .. })
    }

    /// The spec has 404 for a session that has ended (2025-11-25, "Session Management"). server-everything says 400.
    pub fn ends_session(&self) -> bool {
        self.fate == Fate::Refused { under_our_id: false, in_session: true }
            && matches!(self.error.http_status, 400 | 404)
    }
}

/// What has to be done before the request is sent again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    OtherConnection,
    NewCredentials,
    /// The transport makes one by itself, since it has seen the failure too.
    NewHandshake,
    /// Listing the tools, which tells what arguments travel as headers.
    ListTools,
    /// Declaring the tasks extension, which the server needs for this request.
    DeclareTasks,
    /// Nothing: the cause may have passed.
    Repeat,
}

/// In a burst, a gateway that retires each connection after a few requests turns the same one away many times.
const MOST_CONNECTIONS: u8 = 64;
/// Tokens that other processes have stored may come before the one new token that a request gets.
const MOST_CREDENTIALS: u8 = 4;

/// The remedies that one request has had. All but those two are given once.
pub struct Resends {
    is_idempotent: bool,
    given: [u8; Remedy::Repeat as usize + 1],
}

impl Resends {
    pub fn new(is_idempotent: bool) -> Self {
        Self { is_idempotent, given: Default::default() }
    }

    /// `None` if the failure stands.
    pub fn remedy(&mut self, failure: &Failure) -> Option<Remedy> {
        let error = &failure.error;
        let remedy = match failure.fate {
            Fate::Unread => Remedy::OtherConnection,
            // The changelog of 2026-07-28 asks for this after a broken stream. We do it only where it is harmless.
            Fate::Broken | Fate::Outdated if self.is_idempotent => Remedy::Repeat,
            Fate::Refused { .. } => match error.rpc_code {
                _ if error.http_status == 401 => Remedy::NewCredentials,
                // A replica in the middle of a deploy may refuse the very revision that it lists.
                code::UNSUPPORTED_VERSION if Era::shown_by(error) == Some(Ok(Era::Modern)) => Remedy::Repeat,
                code::UNSUPPORTED_VERSION => Remedy::NewHandshake,
                _ if failure.ends_session() => Remedy::NewHandshake,
                code::HEADER_MISMATCH => Remedy::ListTools,
                code::MISSING_CAPABILITY if tasks::is_required_by(error) => Remedy::DeclareTasks,
                _ => return None,
            },
            _ => return None,
        };
        let given = &mut self.given[remedy as usize];
        let most = match remedy {
            Remedy::OtherConnection => MOST_CONNECTIONS,
            Remedy::NewCredentials => MOST_CREDENTIALS,
            _ => 1,
        };
        (*given < most).then(|| {
            *given += 1;
            remedy
        })
    }
}

//! Moves messages to and from one server, over HTTP or stdio, in the manner of the server's era.
//!
//! All of it runs on the I/O thread. The layer above sees one operation, `Transport::exchange`, and a server that
//! behaves like a modern one: `legacy` makes up the difference.

mod context;
mod exchange;
#[cfg(feature = "http")]
mod http;
mod legacy;
mod reader;
mod router;
mod sign_in;
pub mod stdio;

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

pub use self::context::{Context, Host, Level, Settings};
pub use self::exchange::{Attempt, Notice, Sink};
pub use self::legacy::Session;
pub use self::sign_in::{Authorization, GrantType, NamedUrls, OAuthOptions, Prompt, no_sign_in_waits};
use crate::protocol::request::Request;
use crate::protocol::{Error, Result};

/// How long one way of greeting a server may go unanswered before the next is tried beside it. The server may be a
/// legacy one that ignores what it does not know, or a modern one that is slow to start.
const HANDSHAKE_SILENCE: Duration = Duration::from_secs(3);
/// A server of both eras answers both ways. This is how long its modern response may trail its legacy one.
const MODERN_GRACE: Duration = Duration::from_millis(500);

pub trait Transport {
    /// Sends a request once, after a handshake if one is due, and hands its notices to `sink`. Dropping the future
    /// cancels the request. A listen is a request whose result is its graceful end.
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt>;

    /// The session, if the server was last found to be a legacy one.
    fn session(&self) -> Option<Rc<Session>>;

    /// Lets go of the connections to a server that has stopped answering. A command is stopped.
    fn disconnect(&self, cause: &Error);

    /// Whether arguments marked `x-mcp-header` travel as headers.
    fn mirrors_arguments(&self) -> bool {
        false
    }

    /// `None` for a command, which takes its credentials from its environment.
    fn authorization(&self) -> Option<&dyn Authorization> {
        None
    }

    /// Changes whenever requests begin to carry other credentials.
    fn credentials(&self) -> u64 {
        0
    }

    /// What most likely holds up an acknowledgement.
    fn cause_of_silence(&self) -> String;
}

/// Where a server is, checked and ready to be handed to the I/O thread.
pub enum Endpoint {
    #[cfg(feature = "http")]
    Http(Box<http::Setup>),
    Stdio(crate::os::Command),
}

/// How an HTTP server is reached.
#[derive(Default)]
#[cfg_attr(not(feature = "tls"), allow(dead_code))]
pub struct Network {
    /// Empty for none; `None` for the environment's.
    pub proxy: Option<String>,
    /// Try the HTTP+SSE transport first.
    pub prefers_sse: bool,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Endpoint {
    #[cfg(feature = "http")]
    pub fn http(url: &str, headers: &[(String, String)], network: &Network, oauth: OAuthOptions) -> Result<Self> {
        Ok(Self::Http(Box::new(http::Setup::new(url, headers, network, oauth)?)))
    }

    #[cfg(not(feature = "http"))]
    pub fn http(_url: &str, _headers: &[(String, String)], _network: &Network, _oauth: OAuthOptions) -> Result<Self> {
        Err(Error::invalid("this build of mcp-listen leaves out the `http` feature"))
    }

    pub fn into_transport(self, context: Rc<Context>) -> Rc<dyn Transport> {
        match self {
            #[cfg(feature = "http")]
            Self::Http(setup) => Rc::new(http::HttpServer::new(*setup, context)),
            Self::Stdio(command) => Rc::new(stdio::StdioServer::new(command, context)),
        }
    }
}

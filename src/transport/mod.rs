//! Moving messages. All of it runs on the I/O thread.

mod context;
mod exchange;
#[cfg(feature = "http")]
mod http;
mod legacy;
pub mod stdio;

use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

pub use self::context::{Context, Host, Level, Settings};
use crate::protocol::message::Progress;
use crate::protocol::request::Request;
use crate::protocol::revision::Age;
use crate::protocol::server_result::RawResult;
use crate::protocol::{Filter, Item, Result, code};

/// A message that belongs to a request and comes before its result.
pub enum Notice<'a> {
    Acknowledged {
        id: u64,
        honored: Filter,
    },
    Changed(Item<&'a str>),
    /// An older server's stream goes on, but a change may have been missed.
    Gap,
    Progress(Progress),
}

/// Called straight from the reader, so that an event crosses no channel on the way to its queue.
pub type Sink = Rc<dyn Fn(Notice<'_>)>;

pub trait Transport {
    /// Sends a request, hands its notices to `sink`, and gives its result as JSON. Dropping the future cancels it.
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Result<RawResult>>;

    /// Whether the server was last found to be an older one.
    fn is_older(&self) -> bool;

    /// Whether arguments marked `x-mcp-header` travel as headers.
    fn mirrors_arguments(&self) -> bool {
        false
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
    Http(Box<http::Endpoint>),
    Stdio(crate::os::Command),
}

/// How an HTTP server is reached.
#[derive(Default)]
#[cfg_attr(not(feature = "tls"), allow(dead_code))]
pub struct Network {
    /// Empty for none; `None` for the environment's.
    pub proxy: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

impl Endpoint {
    #[cfg(feature = "http")]
    pub fn http(url: &str, headers: &[(String, String)], network: &Network) -> Result<Self> {
        Ok(Self::Http(Box::new(http::Endpoint::new(url, headers, network)?)))
    }

    #[cfg(not(feature = "http"))]
    pub fn http(_url: &str, _headers: &[(String, String)], _network: &Network) -> Result<Self> {
        Err(crate::protocol::Error::invalid("this build of mcp-listen leaves out the `http` feature"))
    }

    pub fn into_transport(self, context: Rc<Context>) -> Rc<dyn Transport> {
        match self {
            #[cfg(feature = "http")]
            Self::Http(endpoint) => Rc::new(http::HttpServer::new(*endpoint, context)),
            Self::Stdio(command) => Rc::new(stdio::StdioServer::new(command, context)),
        }
    }
}

/// Tries once more if the server refuses our revision yet lists it, as a replica does in the middle of a deploy.
async fn insisting<Attempt: Future<Output = Result<RawResult>>>(attempt: impl Fn() -> Attempt) -> Result<RawResult> {
    let mut insisted = false;
    loop {
        match attempt().await {
            Err(error) if error.rpc_code == code::UNSUPPORTED_VERSION && !insisted => {
                if Age::offered_in(&error)? != Age::Current {
                    return Err(error);
                }
                insisted = true;
            }
            outcome => return outcome,
        }
    }
}

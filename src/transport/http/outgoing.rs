//! An HTTP request that is ready to go, but for the credentials and headers that every request has.

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use crate::protocol::era::MODERN;
use crate::protocol::request::{Identity, Request};
use crate::protocol::{Error, Result, excerpt, headers};

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");

pub struct Outgoing {
    pub method: Method,
    /// Where to send it, if not to the server's URL. It is on the same origin.
    pub url: Option<Url>,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The JSON-RPC id, if it is a request.
    pub id: Option<u64>,
    pub in_session: bool,
    pub is_probe: bool,
    pub expects: Expects,
}

/// What matters of the response.
#[derive(Clone, Copy, PartialEq)]
pub enum Expects {
    Result,
    /// Messages that are needed before the result comes.
    Progress,
    /// Messages, for as long as the server runs.
    Events,
}

impl Outgoing {
    pub fn bodiless(method: Method) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        Self { method, headers, expects: Expects::Events, ..Self::post(Vec::new()) }
    }

    pub fn post(message: Vec<u8>) -> Self {
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(header::ACCEPT, const { HeaderValue::from_static("application/json, text/event-stream") });
        headers.insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        Self {
            method: Method::POST,
            url: None,
            headers,
            body: message.into(),
            id: None,
            in_session: false,
            is_probe: false,
            expects: Expects::Result,
        }
    }

    pub fn request(request: &Request, id: u64, identity: Option<&Identity>) -> Self {
        let expects = match request {
            Request { listen: Some(_), .. } => Expects::Events,
            Request { wants_progress: true, .. } => Expects::Progress,
            _ => Expects::Result,
        };
        Self { id: Some(id), is_probe: request.is_probe, expects, ..Self::post(request.encode(id, identity)) }
    }

    /// A request with the headers that a modern one mirrors from its body (Streamable HTTP, "Request Metadata").
    pub fn modern(request: &Request, id: u64, identity: &Identity) -> Result<Self> {
        let value =
            |text: &str| HeaderValue::from_str(text).map_err(|_| Error::invalid("a header cannot hold the request"));
        let mut outgoing = Self::request(request, id, Some(identity));
        outgoing.headers.insert(PROTOCOL_VERSION, const { HeaderValue::from_static(MODERN) });
        outgoing.headers.insert(METHOD, value(&request.method)?);
        if let Some(subject) = request.subject() {
            outgoing.headers.insert(NAME, value(&headers::encode(&subject))?);
        }
        for (name, text) in &request.headers {
            let refuse = || Error::protocol(format!("the tool's header {} cannot be sent", excerpt(name)));
            let name = HeaderName::try_from(name).map_err(|_| refuse())?;
            outgoing.headers.try_insert(name, value(text)?).map_err(|_| refuse())?;
        }
        Ok(outgoing)
    }
}

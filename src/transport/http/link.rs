//! One HTTP request, from its headers through redirects and a renewed token to the start of its response.

use std::rc::Rc;

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};

use super::endpoint::Endpoint;
use super::incoming::Incoming;
use super::lanes::Lanes;
use super::token::{Grant, Token};
use crate::protocol::request::{Identity, Request};
use crate::protocol::revision::CURRENT;
use crate::protocol::{Error, Result, Status, excerpt, headers};
use crate::transport::{Context, Level};

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const MOST_REDIRECTS: u32 = 5;

pub struct Outgoing {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub is_repeatable: bool,
    /// The JSON-RPC id, if it is a request.
    pub id: Option<u64>,
}

impl Outgoing {
    pub fn bodiless(method: Method) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static("text/event-stream"))]);
        Self { method, headers, body: Bytes::new(), is_repeatable: true, id: None }
    }

    pub fn post(message: Vec<u8>) -> Self {
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(header::ACCEPT, const { HeaderValue::from_static("application/json, text/event-stream") });
        headers.insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        Self { method: Method::POST, headers, body: message.into(), is_repeatable: false, id: None }
    }

    pub fn request(request: &Request, id: u64, identity: Option<&Identity>) -> Self {
        Self { is_repeatable: request.is_repeatable(), id: Some(id), ..Self::post(request.encode(id, identity)) }
    }

    /// A request with the headers that the current revision mirrors from its body.
    pub fn current(request: &Request, id: u64, identity: &Identity) -> Result<Self> {
        let value =
            |text: &str| HeaderValue::from_str(text).map_err(|_| Error::invalid("a header cannot hold the request"));
        let mut outgoing = Self::request(request, id, Some(identity));
        outgoing.headers.insert(PROTOCOL_VERSION, const { HeaderValue::from_static(CURRENT) });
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

pub struct Link {
    pub context: Rc<Context>,
    pub token: Token,
    endpoint: Endpoint,
    lanes: Lanes,
}

impl Link {
    pub fn new(mut endpoint: Endpoint, context: Rc<Context>) -> Self {
        context.secrets.replace(std::mem::take(&mut endpoint.secrets));
        Self { context, token: Token::default(), endpoint, lanes: Lanes::default() }
    }

    /// Gives the response if its status is a success, and otherwise the error that it stands for.
    pub async fn open(&self, outgoing: Outgoing) -> Result<Incoming> {
        let mut grant = self.token.current(&self.context).await?;
        let (mut redirected, mut redirects, mut renewed) = (None, 0, false);
        loop {
            let url = redirected.as_ref().unwrap_or(&self.endpoint.url);
            let headers = || self.headers(&outgoing, grant.as_ref());
            let (response, seat) = self.lanes.send(&self.endpoint, url, headers, &outgoing).await?;
            let status = response.status();
            self.context.log(Level::Debug, format_args!("{} was answered with HTTP {status}", outgoing.method));
            match &grant {
                _ if status.is_redirection() => {
                    redirects += 1;
                    redirected = Some(redirection(url, &response, redirects)?);
                }
                Some(refused) if status == StatusCode::UNAUTHORIZED && !renewed => {
                    let challenge = challenge(&response);
                    drop((response, seat));
                    grant = self.token.renew(&self.context, refused, challenge).await?;
                    renewed = true;
                }
                _ => return Incoming::accept(response, seat, outgoing.id, &self.context).await,
            }
        }
    }

    /// The protocol's headers and the token replace any of the same name that the host gave.
    fn headers(&self, outgoing: &Outgoing, grant: Option<&Grant>) -> HeaderMap {
        let mut headers = outgoing.headers.clone();
        for (name, value) in self.endpoint.headers.iter().filter(|(name, _)| !outgoing.headers.contains_key(*name)) {
            headers.append(name, value.clone());
        }
        if let Some(bearer) = grant.and_then(|grant| (**grant).clone()) {
            headers.insert(header::AUTHORIZATION, bearer);
        }
        headers
    }
}

fn challenge(response: &Response) -> String {
    let values = response.headers().get_all(header::WWW_AUTHENTICATE).into_iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", ")
}

/// Where to send the same request next. Nothing of the host's ever goes to another origin.
fn redirection(from: &Url, response: &Response, redirects: u32) -> Result<Url> {
    let http_status = response.status().as_u16();
    let refuse = |status, why: &str| Error {
        http_status,
        ..Error::new(status, format!("the server's redirect (HTTP {http_status}) was not followed: {why}"))
    };
    let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
    let to = location.and_then(|location| from.join(location).ok());
    let mut to = to.ok_or_else(|| refuse(Status::Protocol, "it names no valid location"))?;
    if to.origin() != from.origin() {
        let origin = to.origin().ascii_serialization();
        return Err(refuse(
            Status::Protocol,
            &format!("it leads to another origin, {origin}; if you trust that, open it"),
        ));
    }
    if !matches!(http_status, 307 | 308) {
        return Err(refuse(Status::Protocol, "only 307 and 308 keep the request; check the URL"));
    }
    if redirects > MOST_REDIRECTS {
        return Err(refuse(Status::Limit, &format!("there were more than {MOST_REDIRECTS} redirects in a row")));
    }
    let _ = (to.set_username(from.username()), to.set_password(from.password()));
    Ok(to)
}

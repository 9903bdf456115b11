//! One HTTP request, from its headers through redirects and renewed credentials to the start of its response.

use std::rc::Rc;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use tokio::time::sleep;

use super::cookies::Cookies;
use super::endpoint::Endpoint;
use super::limit::{Limit, Permit};
use super::outgoing::{Expects, Outgoing};
use super::pools::Pools;
use super::response::Response;
use super::token::{Grant, Token};
use crate::protocol::resend::{Remedy, Resends};
use crate::protocol::{Error, Failure, Fate, Result, Status};
use crate::transport::{Attempt, Context, Level};

const MOST_REDIRECTS: u32 = 5;
/// Grows by this much with each connection that turns a request away.
const RESEND_PAUSE: Duration = Duration::from_millis(1);

pub struct Link {
    pub context: Rc<Context>,
    pub endpoint: Endpoint,
    pub token: Token,
    pub limit: Limit,
    pub pools: Pools,
    cookies: Cookies,
}

impl Link {
    pub fn new(mut endpoint: Endpoint, context: Rc<Context>) -> Self {
        context.secrets.replace(std::mem::take(&mut endpoint.secrets));
        let (token, limit, pools, cookies) = Default::default();
        Self { context, endpoint, token, limit, pools, cookies }
    }

    /// Gives the response if its status is a success, and otherwise the failure that it stands for.
    pub async fn open(&self, outgoing: Outgoing, permit: Permit) -> Attempt<Response> {
        let not_sent = |error: Error| error.with_fate(Fate::NotSent);
        let mut grant = self.token.current(&self.context).await.map_err(not_sent)?;
        // Whoever has sent the request applies the other remedies.
        let (mut resends, mut pause) = (Resends::new(false), Duration::ZERO);
        loop {
            let mut failure = match self.send(&outgoing, grant.as_ref()).await {
                Ok(response) => return Ok(response.holding(permit)),
                Err(failure) => failure,
            };
            if grant.is_some() && failure.error.http_status == 401 {
                failure.error.challenge.get_or_insert_default();
            }
            match (resends.remedy(&failure), &grant) {
                (Some(Remedy::OtherConnection), _) => {
                    sleep(pause).await;
                    pause += RESEND_PAUSE;
                }
                (Some(Remedy::NewCredentials), Some(refused)) if !outgoing.is_probe => {
                    let challenge = failure.error.challenge.unwrap_or_default().into();
                    grant = self.token.renew(&self.context, refused, challenge).await.map_err(not_sent)?;
                }
                _ if failure.fate == Fate::Unread => return Err(not_sent(failure.error)),
                _ => return Err(failure),
            }
        }
    }

    async fn send(&self, outgoing: &Outgoing, grant: Option<&Grant>) -> Attempt<Response> {
        let (mut redirected, mut redirects) = (None, 0);
        loop {
            let url = redirected.as_ref().or(outgoing.url.as_ref()).unwrap_or(&self.endpoint.url);
            let (response, slot) =
                self.pools.send(&self.endpoint, url, || self.headers(outgoing, url, grant), outgoing).await?;
            let status = response.status();
            self.context.log(Level::Debug, format_args!("{} was answered with HTTP {status}", outgoing.method));
            self.cookies.store(url, response.headers(), &self.context);
            if !status.is_redirection() {
                return Response::accept(response, slot, outgoing, &self.context).await;
            }
            redirects += 1;
            let to = redirection(url, &outgoing.method, &response, redirects);
            redirected = Some(to.map_err(|error| Failure { error, fate: Fate::Unanswered })?);
        }
    }

    /// The protocol's headers and the token replace any of the same name that the host gave.
    fn headers(&self, outgoing: &Outgoing, url: &Url, grant: Option<&Grant>) -> HeaderMap {
        let mut headers = outgoing.headers.clone();
        for (name, value) in self.endpoint.headers.iter().filter(|(name, _)| !outgoing.headers.contains_key(*name)) {
            headers.append(name, value.clone());
        }
        if let Some(bearer) = grant.and_then(|grant| (**grant).clone()) {
            headers.insert(header::AUTHORIZATION, bearer);
        }
        // On loopback compression only costs time. And a compressor holds a stream's events back until its buffer is
        // full, as Express's does.
        let is_compressed = !self.endpoint.is_on_loopback && outgoing.expects == Expects::Result;
        headers
            .insert(header::ACCEPT_ENCODING, HeaderValue::from_static(if is_compressed { "gzip" } else { "identity" }));
        self.cookies.add_to(&mut headers, url);
        headers
    }
}

/// Where to send the same request next.
fn redirection(from: &Url, method: &Method, response: &reqwest::Response, redirects: u32) -> Result<Url> {
    let http_status = response.status().as_u16();
    let refuse = |status, why: &str| Error {
        http_status,
        ..Error::new(status, format!("the server's redirect (HTTP {http_status}) was not followed: {why}"))
    };
    let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
    let to = on_same_origin(from, location).map_err(|why| refuse(Status::Protocol, &why))?;
    if method != Method::GET && !matches!(http_status, 307 | 308) {
        return Err(refuse(Status::Protocol, "only 307 and 308 keep the request; check the URL"));
    }
    if redirects > MOST_REDIRECTS {
        return Err(refuse(Status::Limit, &format!("there were more than {MOST_REDIRECTS} redirects in a row")));
    }
    Ok(to)
}

/// Resolves a URL that the server has named, or says why not. Nothing of the host's ever goes to another origin.
pub fn on_same_origin(base: &Url, reference: Option<&str>) -> Result<Url, String> {
    let mut url = reference.and_then(|reference| base.join(reference).ok()).ok_or("it names no valid location")?;
    if url.origin() != base.origin() {
        let origin = url.origin().ascii_serialization();
        return Err(format!("it leads to another origin, {origin}; if you trust that, open it"));
    }
    let _ = (url.set_username(base.username()), url.set_password(base.password()));
    Ok(url)
}

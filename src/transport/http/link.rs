//! One HTTP request, from its headers through redirects and renewed credentials to the start of its response.

use std::rc::Rc;
use std::time::Duration;

use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Method, Url};
use tokio::time::sleep;

use super::bearer::Bearer;
use super::cookies::Cookies;
use super::credentials::Credentials;
use super::endpoint::Endpoint;
use super::limit::{Limit, Permit};
use super::oauth;
use super::outgoing::{Expects, Outgoing};
use super::pools::Pools;
use super::response::Response;
use crate::protocol::resend::{Remedy, Resends};
use crate::protocol::{Error, Failure, Fate, Result, Secrets, Status};
use crate::transport::{Attempt, Context, Level, Network, OAuthOptions};

const MOST_REDIRECTS: u32 = 5;
/// Grows by this much with each connection that turns a request away.
const RESEND_PAUSE: Duration = Duration::from_millis(1);

/// All that the host has said about an HTTP server, checked on its thread.
pub struct Setup {
    endpoint: Endpoint,
    oauth: oauth::Settings,
    secrets: Secrets,
}

impl Setup {
    pub fn new(url: &str, headers: &[(String, String)], network: &Network, oauth: OAuthOptions) -> Result<Self> {
        let mut secrets = Secrets::default();
        let endpoint = Endpoint::new(url, headers, network, &mut secrets)?;
        let oauth = oauth::Settings::new(oauth, &endpoint.url, &mut secrets)?;
        Ok(Self { endpoint, oauth, secrets })
    }
}

pub struct Link {
    pub context: Rc<Context>,
    pub endpoint: Rc<Endpoint>,
    pub credentials: Credentials,
    pub limit: Limit,
    pub pools: Pools,
    pub cookies: Cookies,
}

impl Link {
    pub fn new(Setup { endpoint, oauth, secrets }: Setup, context: Rc<Context>) -> Self {
        context.secrets.replace(secrets);
        let endpoint = Rc::new(endpoint);
        let credentials = Credentials::new(&endpoint, oauth, &context);
        let (limit, pools, cookies) = Default::default();
        Self { context, endpoint, credentials, limit, pools, cookies }
    }

    /// Gives the response if its status is a success, and otherwise the failure that it stands for.
    pub async fn open(&self, outgoing: Outgoing, permit: Permit) -> Attempt<Response> {
        let not_sent = |error: Error| error.with_fate(Fate::NotSent);
        let mut bearer = self.credentials.current().await.map_err(not_sent)?;
        // Whoever has sent the request applies the other remedies.
        let (mut resends, mut pause, mut may_renew) = (Resends::new(false), Duration::ZERO, !outgoing.is_probe);
        let Failure { error, fate } = loop {
            let mut failure = match self.send(&outgoing, bearer.as_deref()).await {
                Ok(response) => return Ok(response.holding(permit)),
                Err(failure) => failure,
            };
            // It is about the token then, so another way of greeting the server would fail alike.
            if failure.error.http_status == 401 && self.credentials.is_at_stake(bearer.as_deref()) {
                failure.error.challenge.get_or_insert_default();
            }
            match (resends.remedy(&failure), &bearer) {
                (Some(Remedy::OtherConnection), _) => {
                    sleep(pause).await;
                    pause += RESEND_PAUSE;
                }
                (Some(Remedy::NewCredentials), Some(refused)) if may_renew => {
                    let challenge = failure.error.challenge.as_deref().unwrap_or_default();
                    let renewing = Box::pin(self.credentials.renew(refused, challenge));
                    let Some(renewed) = renewing.await.map_err(not_sent)? else { break failure };
                    (may_renew, bearer) = (renewed.is_from_store, Some(renewed));
                }
                _ if failure.fate == Fate::Unread => return Err(not_sent(failure.error)),
                _ => break failure,
            }
        };
        // A probe's token has not been renewed, so its refusal says nothing about the grant.
        Err(self.credentials.explain(error, bearer.as_ref().filter(|_| !outgoing.is_probe)).with_fate(fate))
    }

    async fn send(&self, outgoing: &Outgoing, bearer: Option<&Bearer>) -> Attempt<Response> {
        let (mut redirected, mut redirects) = (None, 0);
        loop {
            let url = redirected.as_ref().or(outgoing.url.as_ref()).unwrap_or(&self.endpoint.url);
            let (response, slot) =
                self.pools.send(&self.endpoint, url, || self.headers(outgoing, url, bearer), outgoing).await?;
            let status = response.status();
            self.context.log(Level::Debug, format_args!("{} was answered with HTTP {status}", outgoing.method));
            self.cookies.store(url, response.headers(), &self.context);
            if matches!(status.as_u16(), 401 | 403) {
                self.credentials.oauth.note_server_address(response.remote_addr());
            }
            if !status.is_redirection() {
                return Response::accept(response, slot, outgoing, &self.context).await;
            }
            redirects += 1;
            let to = redirection(url, &outgoing.method, &response, redirects);
            redirected = Some(to.map_err(|error| Failure { error, fate: Fate::Unanswered })?);
        }
    }

    /// The protocol's headers and the token replace any of the same name that the host gave.
    fn headers(&self, outgoing: &Outgoing, url: &Url, bearer: Option<&Bearer>) -> HeaderMap {
        let mut headers = outgoing.headers.clone();
        for (name, value) in self.endpoint.headers.iter().filter(|(name, _)| !outgoing.headers.contains_key(*name)) {
            headers.append(name, value.clone());
        }
        if let Some(bearer) = bearer.and_then(|bearer| bearer.header.clone()) {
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

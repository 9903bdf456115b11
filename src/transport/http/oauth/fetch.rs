//! The HTTP requests of signing in, each checked against the address policy and bounded in size and time.
//!
//! They are rare, so each has a connection of its own. A refresh token then never goes out on an idle connection that
//! is just closing, which would leave unknown whether it has been used up.

use std::cell::Cell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, StatusCode, Url, redirect, retry};
use tokio::time::timeout;

use super::address::{self, Policy, Zone};
use crate::protocol::oauth::Refusal;
use crate::protocol::{Error, Result, Status, excerpt};
use crate::transport::http::endpoint::{Endpoint, USER_AGENT};
use crate::transport::http::failure;
use crate::transport::http::resolver::{Resolver, look_up};
use crate::transport::http::url::bare_host;
use crate::transport::{Context, Level};

pub const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 1024 * 1024;
const MOST_REDIRECTS: usize = 5;

pub struct Fetcher {
    pub endpoint: Rc<Endpoint>,
    context: Rc<Context>,
    allows_private: bool,
    /// Where the server's last challenge came from. Its name may resolve to another zone a moment later.
    server_zone: Cell<Option<Zone>>,
}

/// What a POST carries.
pub struct Post {
    pub content_type: &'static str,
    pub body: String,
    pub authorization: Option<HeaderValue>,
}

pub struct Fetched {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

/// How a request to the authorization server has failed.
pub struct Failed {
    /// The OAuth error code, if the server itself refused.
    pub code: Option<String>,
    pub error: Error,
}

impl Failed {
    pub fn is(&self, codes: &[&str]) -> bool {
        self.code.as_deref().is_some_and(|code| codes.contains(&code))
    }
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self { code: None, error }
    }
}

impl From<Failed> for Error {
    fn from(failed: Failed) -> Self {
        failed.error
    }
}

impl Fetcher {
    pub fn new(endpoint: Rc<Endpoint>, context: Rc<Context>, allows_private: bool) -> Self {
        Self { endpoint, context, allows_private, server_zone: Cell::new(None) }
    }

    pub fn note_server_address(&self, address: Option<SocketAddr>) {
        if self.endpoint.proxy.is_none() {
            self.server_zone.set(address.map(|address| Zone::of(address.ip())));
        }
    }

    pub async fn policy(&self) -> Result<Policy> {
        let url = &self.endpoint.url;
        let server = match Zone::of_url(url).or(self.server_zone.get()) {
            Some(zone) => zone,
            // Only the proxy knows where the name leads.
            None if self.endpoint.proxy.is_some() => Zone::Public,
            None => {
                let addresses = look_up(bare_host(url).to_owned()).await.map_err(|cause| {
                    Error::new(Status::Unreachable, format!("could not look up {}: {cause}", bare_host(url)))
                })?;
                addresses.map(|address| Zone::of(address.ip())).min().unwrap_or(Zone::Public)
            }
        };
        Ok(Policy { server, allows_private: self.allows_private })
    }

    /// A metadata document. `None` if there is none at `url`. A failure that may pass is an error, so that an outage
    /// is never taken for a server without metadata.
    pub async fn document(&self, url: &str, what: &str) -> Result<Option<Vec<u8>>> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let (fetched_url, fetched) = self.send(&url, what, None).await?;
            let location = fetched.headers.get(header::LOCATION).and_then(|location| location.to_str().ok());
            match location.and_then(|location| fetched_url.join(location).ok()) {
                Some(next) if fetched.status.is_redirection() => url = next.into(),
                _ if fetched.status.is_success() => return Ok(Some(fetched.body)),
                _ if fetched.is_outage() => return Err(self.failure(&fetched, what).error),
                _ => return Ok(None),
            }
        }
        Err(Error::new(Status::Limit, format!("{what} redirects more than {MOST_REDIRECTS} times in a row")))
    }

    /// The body of a success. A redirect is not followed, since the request may carry a secret.
    pub async fn post(&self, url: &str, what: &str, post: Post) -> Result<Vec<u8>, Failed> {
        let (_, fetched) = self.send(url, what, Some(post)).await?;
        // GitHub refuses with HTTP 200.
        if fetched.status.is_success() && Refusal::parse(&fetched.body).is_none() {
            return Ok(fetched.body);
        }
        Err(self.failure(&fetched, what))
    }

    /// An OAuth error in words, without any secret that the server echoes.
    pub fn describe(&self, refusal: &Refusal) -> String {
        let words = match &refusal.description {
            Some(description) => format!("{} ({description})", refusal.code),
            None => refusal.code.clone(),
        };
        excerpt(&self.context.secrets.borrow().hide(&words))
    }

    fn failure(&self, fetched: &Fetched, what: &str) -> Failed {
        let (status, refusal) = (fetched.status, Refusal::parse(&fetched.body));
        let message = match &refusal {
            Some(refusal) => format!("{what} refused: {}", self.describe(refusal)),
            None if status.is_redirection() => format!("{what} answered HTTP {status}, which is not followed"),
            None => format!("{what} answered HTTP {status}"),
        };
        let is_outage = fetched.is_outage()
            || refusal
                .as_ref()
                .is_some_and(|found| ["server_error", "temporarily_unavailable"].contains(&&*found.code));
        let error = Error {
            http_status: status.as_u16(),
            retry_after: failure::retry_after(&fetched.headers),
            ..Error::new(if is_outage { Status::Unreachable } else { Status::Unauthorized }, message)
        };
        Failed { code: refusal.filter(|_| !is_outage).map(|refusal| refusal.code), error }
    }

    async fn send(&self, url: &str, what: &str, post: Option<Post>) -> Result<(Url, Fetched)> {
        let sending = async {
            let policy = self.policy().await?;
            let url = policy.fetchable_url(url, what)?;
            let fetched = self.exchange(&url, what, policy, post).await?;
            self.context.log(Level::Debug, format_args!("{what} was answered with HTTP {}", fetched.status));
            Ok((url, fetched))
        };
        let silent = || Error::new(Status::Unreachable, format!("{what} did not answer in {} s", TIMEOUT.as_secs()));
        timeout(TIMEOUT, Box::pin(sending)).await.unwrap_or_else(|_| Err(silent()))
    }

    async fn exchange(&self, url: &Url, what: &str, policy: Policy, post: Option<Post>) -> Result<Fetched> {
        let is_the_servers_origin = url.origin() == self.endpoint.url.origin();
        let proxy = self.endpoint.proxies.for_url(url)?;
        let builder = Client::builder().redirect(redirect::Policy::none()).retry(retry::never());
        let builder = match &proxy {
            // The only name that is then looked up here is the proxy's.
            Some(proxy) => builder.proxy(proxy.setting.clone()).dns_resolver(Resolver),
            None => builder.no_proxy().dns_resolver(CheckedResolver(policy)),
        };
        let needs_tls = url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.speaks_tls());
        let client = self.secured(builder, needs_tls, is_the_servers_origin).await?.build();
        let client = client.map_err(|cause| Error::new(Status::Internal, failure::describe(cause)))?;

        // A gateway in front of the server may want the host's headers for these requests too.
        let mut headers = if is_the_servers_origin { self.endpoint.headers.clone() } else { HeaderMap::new() };
        headers.entry(header::USER_AGENT).or_insert(USER_AGENT);
        headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        let request = match post {
            Some(post) => {
                headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(post.content_type));
                headers.extend(post.authorization.map(|value| (header::AUTHORIZATION, value)));
                client.request(Method::POST, url.clone()).body(post.body)
            }
            None => client.get(url.clone()),
        };
        let broken = |cause| {
            let error = failure::of_connection(url, proxy.as_ref(), cause);
            Error { message: format!("{what}: {}", error.message), ..error }
        };
        let mut response = request.headers(headers).send().await.map_err(broken)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            if body.len() + chunk.len() > MOST_BYTES {
                return Err(Error::new(Status::Limit, format!("{what} sent more than {MOST_BYTES} bytes")));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Fetched { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    #[cfg(feature = "tls")]
    async fn secured(&self, builder: ClientBuilder, needs_tls: bool, with_identity: bool) -> Result<ClientBuilder> {
        if !needs_tls {
            return Ok(builder.tls_certs_only([]));
        }
        let material = self.endpoint.tls.clone();
        let material = if with_identity { material } else { material.without_identity() };
        let config = crate::task::offload(move || material.into_config()).await??;
        Ok(crate::transport::http::tls::configure(builder, config))
    }

    #[cfg(not(feature = "tls"))]
    async fn secured(&self, builder: ClientBuilder, needs_tls: bool, _with_identity: bool) -> Result<ClientBuilder> {
        if needs_tls { Err(Error::invalid(crate::transport::http::endpoint::NO_TLS)) } else { Ok(builder) }
    }
}

impl Fetched {
    fn is_outage(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 425 | 429 | 500 | 502..)
    }
}

/// Gives the connection only those of a name's addresses that the policy allows.
struct CheckedResolver(Policy);

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.0;
        Box::pin(async move {
            let found = look_up(name.as_str().to_owned()).await?;
            let (allowed, refused): (Vec<_>, Vec<_>) = found.partition(|found| policy.allows(Zone::of(found.ip())));
            match refused.first() {
                Some(first) if allowed.is_empty() => Err(address::refusal(name.as_str(), Zone::of(first.ip())).into()),
                _ => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}

//! A server's URL and the way there: headers, proxy and certificates.
//!
//! All of it is checked on the host's thread when the client is opened, so that a mistake fails that call.

use reqwest::Url;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};

use super::proxy::{Proxies, Proxy};
use super::url::{is_loopback, parse_url};
use crate::protocol::{Error, Result, Secrets, excerpt};
use crate::transport::Network;

pub const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("mcp-listen/", env!("CARGO_PKG_VERSION")));
pub const NO_TLS: &str = "https needs TLS, and this build of mcp-listen leaves out the `tls` feature";

pub struct Endpoint {
    pub(super) url: Url,
    pub(super) is_on_loopback: bool,
    pub(super) prefers_sse: bool,
    pub(super) headers: HeaderMap,
    pub(super) proxy: Option<Proxy>,
    /// For the other origins that signing in leads to.
    pub(super) proxies: Proxies,
    #[cfg(feature = "tls")]
    pub(super) tls: super::tls::Material,
    /// If nothing on the way speaks TLS, the trust store is not loaded.
    #[cfg(feature = "tls")]
    pub(super) needs_tls: bool,
}

impl Endpoint {
    pub fn new(url: &str, headers: &[(String, String)], network: &Network, secrets: &mut Secrets) -> Result<Self> {
        let url = parse_url(url, "the URL", secrets)?;
        let proxies = Proxies::capture(network.proxy.as_deref(), secrets)?;
        let proxy = proxies.for_url(&url)?;
        let needs_tls = url.scheme() == "https" || proxy.as_ref().is_some_and(Proxy::speaks_tls);
        if needs_tls && !cfg!(feature = "tls") {
            return Err(Error::invalid(NO_TLS));
        }
        Ok(Self {
            is_on_loopback: is_loopback(&url),
            prefers_sse: network.prefers_sse,
            headers: header_map(headers, secrets)?,
            #[cfg(feature = "tls")]
            tls: super::tls::Material::read(network)?,
            #[cfg(feature = "tls")]
            needs_tls,
            url,
            proxy,
            proxies,
        })
    }

    /// reqwest turns a user name in the URL into that header.
    pub(super) fn has_authorization(&self) -> bool {
        self.headers.contains_key(header::AUTHORIZATION)
            || !self.url.username().is_empty()
            || self.url.password().is_some()
    }
}

fn header_map(headers: &[(String, String)], secrets: &mut Secrets) -> Result<HeaderMap> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        // A whole line given as the name would show its value.
        let shown = excerpt(name.split([':', ' ', '\r', '\n']).next().unwrap_or_default());
        let refuse = |why: &str| Error::invalid(format!("the header `{}` {why}", shown.escape_debug()));
        let name = HeaderName::try_from(name).map_err(|_| refuse("has a name that HTTP does not allow"))?;
        if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING {
            return Err(refuse("is set by the library"));
        }
        let value = value.trim_matches([' ', '\t']);
        // These two are replaced with our own, and hiding their values would garble messages.
        if name != header::ACCEPT && name != header::CONTENT_TYPE {
            secrets.add(value);
        }
        let value = sensitive(value).ok_or_else(|| refuse("has a line break or a control character in its value"))?;
        map.try_append(name, value).map_err(|_| refuse("is one too many"))?;
    }
    if !map.contains_key(header::USER_AGENT) {
        map.insert(header::USER_AGENT, USER_AGENT);
    }
    Ok(map)
}

/// A value that HTTP/2 keeps out of its compression tables.
pub fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

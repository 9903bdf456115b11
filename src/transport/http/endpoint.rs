//! A server's URL and the way there, checked when the client is opened.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper_util::client::proxy::matcher::Matcher;
use percent_encoding::percent_decode_str;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Proxy, Url};

use crate::protocol::{Error, Result, Secrets, excerpt};

use crate::transport::Network;

pub struct Gateway {
    pub proxy: Proxy,
    pub origin: String,
}

pub struct Endpoint {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) gateway: Option<Gateway>,
    pub(super) secrets: Secrets,
    /// `None` if nothing on the way speaks TLS, which saves loading the trust store.
    #[cfg(feature = "tls")]
    pub(super) tls: Option<super::tls::Material>,
}

impl Endpoint {
    pub fn new(url: &str, headers: &[(String, String)], network: &Network) -> Result<Self> {
        let mut secrets = Secrets::default();
        let url = parse_url(url, "the URL", &mut secrets)?;
        let gateway = match network.proxy.as_deref() {
            Some("") => None,
            Some(proxy) => Some(Gateway::at(proxy, "the proxy's URL", &mut secrets)?),
            None if is_loopback(&url) => None,
            None => Gateway::of_system(&url, &mut secrets)?,
        };
        let needs_tls = url.scheme() == "https" || gateway.as_ref().is_some_and(|via| via.origin.starts_with("https:"));
        if needs_tls && !cfg!(feature = "tls") {
            return Err(Error::invalid("https needs TLS, and this build of mcp-listen leaves out the `tls` feature"));
        }
        Ok(Self {
            headers: header_map(headers, &mut secrets)?,
            #[cfg(feature = "tls")]
            tls: Some(super::tls::Material::read(network)?).filter(|_| needs_tls),
            url,
            gateway,
            secrets,
        })
    }
}

impl Gateway {
    fn at(url: &str, what: &str, secrets: &mut Secrets) -> Result<Self> {
        let url = parse_url(url, what, secrets)?;
        let origin = url.origin().ascii_serialization();
        Ok(Self { proxy: Proxy::all(url).map_err(|_| Error::invalid(format!("{what} cannot be used")))?, origin })
    }

    /// Looked up now, on the host's thread, since reading the environment later could race with the host's `setenv`.
    fn of_system(server: &Url, secrets: &mut Secrets) -> Result<Option<Self>> {
        let server = server.origin().ascii_serialization().parse().ok();
        let Some(found) = server.and_then(|server| Matcher::from_system().intercept(&server)) else { return Ok(None) };
        let mut gateway = Self::at(&found.uri().to_string(), "the environment's proxy", secrets)?;
        if let Some(credentials) = found.basic_auth() {
            secrets.add(credentials.to_str().unwrap_or_default());
            gateway.proxy = gateway.proxy.custom_http_auth(credentials.clone());
        }
        Ok(Some(gateway))
    }
}

/// No message quotes the URL, any part of which may be a secret.
fn parse_url(url: &str, what: &str, secrets: &mut Secrets) -> Result<Url> {
    let no_scheme = || Error::invalid(format!("{what} must start with the scheme http:// or https://"));
    if !url.contains("://") {
        return Err(no_scheme());
    }
    let url = Url::parse(url).map_err(|cause| Error::invalid(format!("{what} is not valid: {cause}")))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(no_scheme());
    }
    let values = url.query().into_iter().flat_map(|query| query.split('&')).filter_map(|pair| pair.split_once('='));
    // A user name with no password is a token.
    let credential = url.password().unwrap_or(url.username());
    for secret in values.map(|(_, value)| value).chain(url.query()).chain([credential]) {
        secrets.add(secret);
        secrets.add(&percent_decode_str(secret).decode_utf8_lossy());
    }
    if !credential.is_empty() {
        let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        secrets.add(&BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>()));
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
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
        map.insert(header::USER_AGENT, HeaderValue::from_static(concat!("mcp-listen/", env!("CARGO_PKG_VERSION"))));
    }
    Ok(map)
}

/// A value that HTTP/2 keeps out of its compression tables.
pub fn sensitive(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

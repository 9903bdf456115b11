//! What a host says about signing in, and what it is told during a sign-in. `http::oauth` does the work.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use url::{Host, Url};

use crate::protocol::{Error, Result};

/// The parameters that the flows set, and on which their safety rests.
const RESERVED: [&str; 16] = [
    "client_assertion",
    "client_assertion_type",
    "client_id",
    "client_secret",
    "code",
    "code_challenge",
    "code_challenge_method",
    "code_verifier",
    "device_code",
    "grant_type",
    "redirect_uri",
    "refresh_token",
    "resource",
    "response_type",
    "scope",
    "state",
];

/// What a host can do about the credentials of an HTTP server. The header describes each.
pub trait Authorization {
    fn sign_in<'a>(&'a self, prompt: &'a dyn Fn(Prompt)) -> LocalBoxFuture<'a, Result<()>>;
    fn take_redirect(&self, url: &str) -> Result<()>;
    fn sign_out(&self) -> LocalBoxFuture<'_, Result<()>>;
    fn set_token(&self, token: Option<&str>);
}

pub fn no_sign_in_waits() -> Error {
    Error::invalid("no sign-in is waiting for a redirect")
}

#[derive(Clone, Copy, PartialEq)]
pub enum GrantType {
    AuthorizationCode,
    Device,
    ClientCredentials,
}

/// The host's options, as `mcp_oauth_options` describes them, joined with a config file's. It has no `Debug`, which
/// could print a secret.
pub struct OAuthOptions {
    /// Why signing in cannot work, if a config file forbids it or has a mistake.
    pub obstacle: Option<String>,
    pub grant_type: GrantType,
    /// The host's `name`.
    pub client_name: Option<String>,
    pub store_dir: Option<PathBuf>,
    pub store_key: Option<Vec<u8>>,
    pub no_store: bool,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub private_key_pem: Option<String>,
    pub private_key_id: Option<String>,
    pub client_metadata_url: Option<String>,
    pub issuer: Option<String>,
    pub metadata_issuer: Option<String>,
    pub redirect_uri: Option<String>,
    pub scope: Option<String>,
    /// Empty to send none.
    pub resource: Option<String>,
    pub parameters: Vec<(String, String)>,
    pub assume_pkce: bool,
    pub allow_private_addresses: bool,
    pub named_urls: NamedUrls,
}

/// What a config file may name, in place of discovery.
#[derive(Default)]
pub struct NamedUrls {
    pub metadata: Option<String>,
    pub authorization: Option<String>,
    pub token: Option<String>,
    pub registration: Option<String>,
}

/// Where the user has to go.
pub struct Prompt {
    pub url: String,
    /// Only in the device grant.
    pub user_code: Option<String>,
}

impl OAuthOptions {
    /// Finds the mistakes that need no server to show.
    pub fn check(&self) -> Result<()> {
        let refuse = |why: &str| Err(Error::invalid(format!("in the OAuth options, {why}")));
        let (has_secret, has_key) = (self.client_secret.is_some(), self.private_key_pem.is_some());
        let is_document_url =
            |url: &String| Url::parse(url).is_ok_and(|url| url.scheme() == "https" && url.path() != "/");
        if has_secret && has_key {
            return refuse("client_secret and private_key_pem are both set");
        }
        if has_secret && self.client_id.is_none() {
            return refuse("client_secret needs a client_id");
        }
        if has_key && self.client_id.is_none() && self.client_metadata_url.is_none() {
            return refuse("private_key_pem needs a client_id or a client_metadata_url");
        }
        if self.grant_type == GrantType::ClientCredentials && !has_secret && !has_key {
            return refuse("client credentials need a client_secret or a private_key_pem");
        }
        if self.client_metadata_url.as_ref().is_some_and(|url| !is_document_url(url)) {
            return refuse("client_metadata_url must be an https URL with a path");
        }
        if self.issuer.as_ref().is_some_and(|issuer| Url::parse(issuer).is_err()) {
            return refuse("issuer is not a URL");
        }
        if self.metadata_issuer.is_some() && self.issuer.is_none() {
            return refuse("metadata_issuer needs an issuer");
        }
        if self.no_store && (self.store_dir.is_some() || self.store_key.is_some()) {
            return refuse("no_store is set beside store_dir or store_key");
        }
        if let Some((name, _)) = self.parameters.iter().find(|(name, _)| RESERVED.contains(&name.as_str())) {
            return refuse(&format!("the parameter `{name}` is set by the library"));
        }
        self.redirect_uri.as_deref().map_or(Ok(()), check_redirect_uri)
    }
}

fn check_redirect_uri(uri: &str) -> Result<()> {
    let is_usable =
        |url: Url| (url.scheme() == "https" || loopback_addresses(&url).is_some()) && url.fragment().is_none();
    if Url::parse(uri).is_ok_and(is_usable) {
        return Ok(());
    }
    Err(Error::invalid("the redirect URI must be https, or http on 127.0.0.1, [::1] or localhost, with no fragment"))
}

/// Where a browser may connect for this redirect URI. `None` if it is not one that we can listen for.
pub fn loopback_addresses(url: &Url) -> Option<Vec<IpAddr>> {
    match url.host().filter(|_| url.scheme() == "http")? {
        Host::Domain("localhost") => Some(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]),
        Host::Ipv4(address) if address.is_loopback() => Some(vec![address.into()]),
        Host::Ipv6(address) if address.is_loopback() => Some(vec![address.into()]),
        _ => None,
    }
}

//! Reading a URL that a user gave, for a server or for a proxy, and noting the secrets in it.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::protocol::{Error, Result, Secrets};

/// `what` names the URL in errors. No message quotes the URL, any part of which may be a secret.
pub fn parse_url(url: &str, what: &str, secrets: &mut Secrets) -> Result<Url> {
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

/// Whether the URL names this machine. RFC 6761, section 6.3, reserves `localhost` and the names under it for that.
pub fn is_loopback(url: &Url) -> bool {
    let host = bare_host(url);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The host in lower case, without a name's final dot or the brackets of an IPv6 address.
pub fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.').trim_matches(['[', ']'])
}

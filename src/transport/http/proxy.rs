//! Which proxy, if any, a URL is reached through.
//!
//! The settings are captured once, on the host's thread, when a client is opened: reading the environment later, on a
//! thread of ours, could race with the host's `setenv`. The variables mean what they do to curl (see ENVIRONMENT in its
//! manual), with three additions that other clients have made usual: `HTTP_PROXY` in capitals, and a port or a `*` in
//! an entry of `NO_PROXY`.

use std::env;
use std::net::IpAddr;

use ipnet::IpNet;
use reqwest::Url;

use super::url::{bare_host, is_loopback, parse_url};
use crate::os::ProxySettings;
use crate::protocol::{Error, Result, Secrets};

#[derive(Clone)]
pub struct Proxy {
    /// For reqwest's builder. It holds the credentials.
    pub setting: reqwest::Proxy,
    /// For messages. It holds no secret.
    pub origin: String,
}

impl Proxy {
    fn new(url: &str, what: &str, secrets: &mut Secrets) -> Result<Self> {
        let url = parse_url(url, what, secrets)?;
        let origin = url.origin().ascii_serialization();
        let setting = reqwest::Proxy::all(url).map_err(|_| Error::invalid(format!("{what} cannot be used")))?;
        Ok(Self { setting, origin })
    }

    pub fn speaks_tls(&self) -> bool {
        self.origin.starts_with("https:")
    }
}

/// A client's proxy settings, as they were when it was opened.
pub struct Proxies {
    /// By the URL's scheme. A proxy that cannot be used is an error only for a URL that needs it.
    http: Option<Result<Proxy>>,
    https: Option<Result<Proxy>>,
    /// What is reached directly, as loopback is. `None` with the `proxy` option, which holds for every URL.
    exceptions: Option<Vec<String>>,
}

impl Proxies {
    /// `option` is the client's `proxy`. The credentials of every proxy are added to `secrets`.
    pub fn capture(option: Option<&str>, secrets: &mut Secrets) -> Result<Self> {
        let proxy = match option {
            None => return Ok(Self::of_environment_or_system(secrets)),
            Some("") => None,
            Some(url) => Some(Ok(Proxy::new(url, "the proxy's URL", secrets)?)),
        };
        Ok(Self { http: proxy.clone(), https: proxy, exceptions: None })
    }

    fn of_environment_or_system(secrets: &mut Secrets) -> Self {
        let for_scheme = |name| variable(name).or_else(|| variable("all_proxy"));
        let (settings, what) = match (for_scheme("http_proxy"), for_scheme("https_proxy")) {
            (None, None) => (ProxySettings::of_system().unwrap_or_default(), "the system's proxy"),
            (http, https) => (ProxySettings { http, https, exceptions: Vec::new() }, "the environment's proxy"),
        };
        let mut proxy = |address: String| {
            let url = if address.contains("://") { address } else { format!("http://{address}") };
            Proxy::new(&url, what, secrets)
        };
        let no_proxy = variable("no_proxy").unwrap_or_default();
        let exceptions = no_proxy.split([',', ' ', '\t']).chain(settings.exceptions.iter().map(String::as_str));
        Self {
            exceptions: Some(exceptions.filter(|entry| !entry.is_empty()).map(str::to_ascii_lowercase).collect()),
            http: settings.http.map(&mut proxy),
            https: settings.https.map(&mut proxy),
        }
    }

    /// `None` if `url` is reached directly. Any thread may ask.
    pub fn for_url(&self, url: &Url) -> Result<Option<Proxy>> {
        if let Some(exceptions) = &self.exceptions
            && (is_loopback(url) || exceptions.iter().any(|entry| covers(entry, url)))
        {
            return Ok(None);
        }
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        proxy.clone().transpose()
    }
}

/// The variable in lower case, or else in capitals. An empty one counts as not set.
fn variable(name: &str) -> Option<String> {
    let read =
        |name: &str| Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty());
    // In a CGI program, HTTP_PROXY is the `Proxy` header of a stranger's request (RFC 3875, section 4.1.18). Windows
    // does not tell the two spellings apart.
    if name == "http_proxy" && env::var_os("REQUEST_METHOD").is_some() {
        return read(name).filter(|_| !cfg!(windows));
    }
    read(name).or_else(|| read(&name.to_ascii_uppercase()))
}

/// Whether an entry of `NO_PROXY`, or of the system's exceptions, exempts `url`. The entry is in lower case.
fn covers(entry: &str, url: &Url) -> bool {
    let (pattern, port) = match entry.rsplit_once(':') {
        // An IPv6 address has a port only after brackets.
        Some((pattern, port)) if pattern.ends_with(']') || !pattern.contains(':') => (pattern, Some(port)),
        _ => (entry, None),
    };
    if port.is_some_and(|port| port.parse().ok() != url.port_or_known_default()) {
        return false;
    }
    let (pattern, host) = (pattern.trim_matches(['[', ']', '.']), bare_host(url));
    match host.parse::<IpAddr>() {
        _ if pattern.contains('*') => matches_wildcards(pattern, host),
        Ok(address) => pattern.parse() == Ok(address) || pattern.parse().is_ok_and(|net: IpNet| net.contains(&address)),
        // Windows' word for the names of the local network.
        Err(_) if pattern == "<local>" => !host.contains('.'),
        Err(_) => host.strip_suffix(pattern).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
    }
}

/// Each `*` in `pattern` stands for any text.
fn matches_wildcards(pattern: &str, host: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = host.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_covers_its_hosts_and_no_others() {
        for (entry, covered, other) in [
            ("ample.com", "http://www.ample.com", "http://example.com"),
            (".ample.com.", "http://AMPLE.com.", "http://ample.com.org"),
            ("ample.com:443", "https://ample.com", "http://ample.com"),
            ("10.1.2.3:81", "http://10.1.2.3:81", "http://10.1.2.3:82"),
            ("10.1.0.0/16", "http://10.1.2.3", "http://10.2.2.3"),
            ("2001:db8::80", "http://[2001:db8:0::80]:81", "http://[2001:db8::]"),
            ("[2001:db8::1]:81", "http://[2001:db8::1]:81", "http://[2001:db8::1]"),
            ("2001:db8::/32", "http://[2001:db8::1]", "http://[2001:db9::1]"),
            ("*.ample.com", "http://a.b.ample.com", "http://example.com"),
            ("10.*", "http://10.1.2.3", "http://110.1.2.3"),
            ("*.corp.*", "http://a.corp.test", "http://corp.test"),
            ("*:81", "http://[2001:db8::1]:81", "http://ample.com"),
            ("<local>", "http://board", "http://board.test"),
        ] {
            let is_covered = |url| covers(entry, &Url::parse(url).unwrap());
            assert_eq!((is_covered(covered), is_covered(other)), (true, false), "{entry}");
        }
    }
}

//! Which URLs and addresses a server's metadata may lead to.
//!
//! A server chooses the URLs that signing in fetches. Without these checks it could have us send requests into the
//! user's own network ("Server-Side Request Forgery" in the spec's security best practices).

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

use crate::protocol::{Error, Result, excerpt};
use crate::transport::http::url::{bare_host, is_loopback};

/// Where an address is. A host with several counts as being in the first of these that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    Public,
    Private,
    Loopback,
    /// Link-local, where clouds serve a machine's credentials, and what is no single machine's address.
    Forbidden,
}

impl Zone {
    /// By IANA's registries of special-purpose addresses.
    pub fn of(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::of_v4(address),
            IpAddr::V6(address) => Self::of_v6(address),
        }
    }

    /// `None` if only a name lookup can tell.
    pub fn of_url(url: &Url) -> Option<Self> {
        if is_loopback(url) { Some(Self::Loopback) } else { bare_host(url).parse().ok().map(Self::of) }
    }

    fn of_v4(address: Ipv4Addr) -> Self {
        match address.octets() {
            [127, ..] => Self::Loopback,
            [0, ..] | [169, 254, ..] | [224..=255, ..] => Self::Forbidden,
            [10, ..] | [172, 16..32, ..] | [192, 168, ..] => Self::Private,
            // Carriers' NAT and Tailscale, the IETF's own, and benchmarking.
            [100, 64..128, ..] | [192, 0, 0, _] | [198, 18..20, ..] => Self::Private,
            _ => Self::Public,
        }
    }

    fn of_v6(address: Ipv6Addr) -> Self {
        let embedded = |high: u16, low: u16| Self::of_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
        match address.segments() {
            [0, 0, 0, 0, 0, 0, 0, 1] => Self::Loopback,
            // These carry an IPv4 address: mapped, NAT64 and 6to4.
            [0, 0, 0, 0, 0, 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                embedded(high, low)
            }
            [0x2000..0x4000, ..] => Self::Public,
            [0xfc00..0xfe00 | 0xfec0..0xff00, ..] | [0x64, 0xff9b, 1, ..] => Self::Private,
            _ => Self::Forbidden,
        }
    }
}

/// What one MCP server's metadata may lead to.
#[derive(Clone, Copy)]
pub struct Policy {
    pub server: Zone,
    /// The host's `allow_private_addresses`.
    pub allows_private: bool,
}

impl Policy {
    pub fn allows(self, zone: Zone) -> bool {
        zone == Zone::Public || (zone != Zone::Forbidden && (zone == self.server || self.allows_private))
    }

    /// A URL to hand to the host, or to fetch. `what` names it in errors.
    pub fn secure_url(self, text: &str, what: &str) -> Result<Url> {
        let refuse = |why: &str| Error::protocol(format!("{what}, {:?}, was not used: {why}", excerpt(text)));
        let url = Url::parse(text).map_err(|_| refuse("it is not a URL"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::protocol(format!("{what} was not used: it has a user name or a password")));
        }
        match url.scheme() {
            "https" => Ok(url),
            "http" if is_loopback(&url) && self.allows(Zone::Loopback) => Ok(url),
            _ => Err(refuse("signing in needs https, or http on loopback for a server that is there too")),
        }
    }

    /// A URL to fetch. A name's addresses are checked later, when they are looked up for the connection.
    pub fn fetchable_url(self, text: &str, what: &str) -> Result<Url> {
        let url = self.secure_url(text, what)?;
        match Zone::of_url(&url) {
            Some(zone) if !self.allows(zone) => Err(refusal(bare_host(&url), zone)),
            _ => Ok(url),
        }
    }
}

pub fn refusal(host: &str, zone: Zone) -> Error {
    let why = match zone {
        Zone::Forbidden => "a link-local or reserved address",
        _ => "a private address that the server is not on; if you trust it, set allow_private_addresses",
    };
    Error::protocol(format!("signing in leads to {host}, which was not contacted: it is {why}"))
}

#[cfg(test)]
mod tests {
    use super::Zone::*;
    use super::*;

    #[test]
    fn every_spelling_of_an_address_is_in_its_zone() {
        for (zone, hosts) in [
            (Public, "192.0.2.1 172.32.0.1 100.128.0.1 [2001:db8::1] [64:ff9b::192.0.2.1] [::ffff:192.0.2.1]"),
            (
                Private,
                "10.0.0.1 172.31.0.1 192.168.0.1 100.64.0.1 0xa000001 [fd00::1] [::ffff:10.0.0.1] [2002:a00:1::]",
            ),
            (Loopback, "127.0.0.1 127.1 2130706433 0.0.0.0 [::] [::1] [::ffff:127.0.0.1] localhost a.LOCALHOST."),
            (Forbidden, "169.254.0.1 0251.0376.0.1 224.0.0.1 255.255.255.255 [fe80::1] [ff02::1] [64:ff9b::a9fe:1]"),
        ] {
            for host in hosts.split(' ') {
                assert_eq!(Zone::of_url(&Url::parse(&format!("https://{host}/")).unwrap()), Some(zone), "{host}");
            }
        }
    }

    #[test]
    fn metadata_leads_only_to_public_addresses_and_the_servers_own_zone() {
        let urls =
            ["https://192.0.2.1", "https://10.0.0.1", "https://[::1]", "http://127.0.0.1", "https://169.254.0.1"];
        for (server, allows_private, allowed) in [
            (Public, false, [true, false, false, false, false]),
            (Private, false, [true, true, false, false, false]),
            (Loopback, false, [true, false, true, true, false]),
            (Forbidden, false, [true, false, false, false, false]),
            (Public, true, [true, true, true, true, false]),
        ] {
            let policy = Policy { server, allows_private };
            assert_eq!(urls.map(|url| policy.fetchable_url(url, "it").is_ok()), allowed, "{server:?}");
        }
    }

    #[test]
    fn no_option_lets_an_insecure_url_through() {
        let policy = Policy { server: Loopback, allows_private: true };
        for url in ["http://auth.test", "http://10.0.0.1", "file:///a", "javascript:a", "https://a@auth.test", "-a"] {
            assert!(policy.secure_url(url, "it").is_err(), "{url}");
        }
    }
}

//! The two eras of the protocol, and what a server's responses say about which one it belongs to.
//!
//! A *modern* server (revision 2026-07-28) has no handshake, and a *legacy* one expects `initialize` first. Those are
//! the words of the spec's page on versioning. No failure tells them apart reliably, so only a success settles the era.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Error, Listing, Result, Status, code, excerpt};

pub const MODERN: &str = "2026-07-28";
/// Newest first. The last was never published, but the TypeScript SDK accepts it and its earliest servers give it.
pub const LEGACY: [&str; 5] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Modern,
    /// With the revision to offer in `initialize`.
    Legacy(&'static str),
}

impl Era {
    pub const NEWEST_LEGACY: Self = Self::Legacy(LEGACY[0]);

    /// The era of a revision that the host has named.
    pub fn pinned(revision: &str) -> Result<Self> {
        Self::best_of(&[revision]).map_err(|_| {
            Error::invalid(format!("revision `{}` is not one of {MODERN}, {}", excerpt(revision), LEGACY.join(", ")))
        })
    }

    /// What a result of `server/discover` shows. Some legacy servers give an empty result for any unknown method.
    pub fn discovered(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Discovered {
            supported_versions: Vec<String>,
        }
        match serde_json::from_str::<Discovered>(json) {
            Ok(found) => Self::best_of(&found.supported_versions),
            Err(_) => Ok(Self::NEWEST_LEGACY),
        }
    }

    /// What a refusal shows, if it lists the server's revisions or has a code that only modern servers use.
    pub fn shown_by(refusal: &Error) -> Option<Result<Self>> {
        #[derive(Deserialize)]
        struct Data {
            supported: Vec<String>,
        }
        let listed = refusal.data.as_deref().and_then(|data| serde_json::from_str::<Data>(data).ok());
        let supported = match (listed, refusal.rpc_code) {
            (_, code::HEADER_MISMATCH | code::MISSING_CAPABILITY) => return Some(Ok(Self::Modern)),
            (Some(data), _) => data.supported,
            (None, code::UNSUPPORTED_VERSION) => Vec::new(),
            (None, _) => return None,
        };
        Some(Self::best_of(&supported).map_err(|none_shared| Error {
            message: format!("{none_shared}; {refusal}"),
            ..refusal.clone().recast(Status::Unsupported)
        }))
    }

    fn best_of(theirs: &[impl AsRef<str>]) -> Result<Self> {
        let theirs: Vec<&str> = theirs.iter().map(AsRef::as_ref).collect();
        if theirs.contains(&MODERN) {
            return Ok(Self::Modern);
        }
        LEGACY.into_iter().find(|ours| theirs.contains(ours)).map(Self::Legacy).ok_or_else(|| {
            let (theirs, ours) = (excerpt(&theirs.join(", ")), LEGACY.join(", "));
            let message =
                format!("no protocol version is shared: the server speaks [{theirs}], and we [{MODERN}, {ours}]");
            Error::new(Status::Unsupported, message)
        })
    }
}

/// What a legacy server said of itself in response to `initialize`.
pub struct InitializeResult {
    pub json: String,
    pub revision: &'static str,
    capabilities: Capabilities,
}

/// Only what we act on is kept, since a tree of all the values could take a hundred times the size of its JSON.
#[derive(Default, Deserialize)]
struct Capabilities {
    tools: Option<Capability>,
    prompts: Option<Capability>,
    resources: Option<Capability>,
    logging: Option<IgnoredAny>,
}

#[derive(Clone, Copy, Deserialize)]
struct Capability(#[serde(deserialize_with = "or_default")] Flags);

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Flags {
    #[serde(deserialize_with = "or_default")]
    list_changed: bool,
    #[serde(deserialize_with = "or_default")]
    subscribe: bool,
}

/// A capability that makes no sense only means that its items are polled.
fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(json: D) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(json)?.get()).unwrap_or_default())
}

impl InitializeResult {
    /// `offered` stands in for a revision that the server does not name, or that has no `initialize`.
    pub fn parse(json: String, offered: &'static str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Members {
            protocol_version: Option<String>,
            #[serde(default, deserialize_with = "or_default")]
            capabilities: Capabilities,
        }
        let Members { protocol_version, capabilities } = serde_json::from_str(&json)
            .map_err(|cause| Error::protocol(format!("the result of initialize cannot be read: {cause}")))?;
        let revision = match protocol_version.map(|named| Era::best_of(&[named])).transpose()? {
            Some(Era::Legacy(revision)) => revision,
            Some(Era::Modern) | None => offered,
        };
        Ok(Self { json, revision, capabilities })
    }

    pub fn serves(&self, listing: Listing) -> bool {
        self.flags(listing).is_some()
    }

    pub fn announces(&self, listing: Listing) -> bool {
        self.flags(listing).is_some_and(|flags| flags.list_changed)
    }

    pub fn logs(&self) -> bool {
        self.capabilities.logging.is_some()
    }

    pub fn takes_subscriptions(&self) -> bool {
        self.flags(Listing::Resources).is_some_and(|flags| flags.subscribe)
    }

    fn flags(&self, listing: Listing) -> Option<Flags> {
        let capability = match listing {
            Listing::Tools => self.capabilities.tools,
            Listing::Prompts => self.capabilities.prompts,
            Listing::Resources | Listing::Templates => self.capabilities.resources,
        };
        capability.map(|Capability(flags)| flags)
    }
}

//! Which revision of the protocol a server speaks.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{DISCOVER, LISTEN, Request};
use super::server_result::RawResult;
use super::{Error, Listing, Result, Status, code, excerpt};

pub const CURRENT: &str = "2026-07-28";
/// Newest first. The last differs from the others only in its HTTP transport, which we do not speak.
pub const OLDER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Age {
    Current,
    /// With the revision to offer in `initialize`.
    Older(&'static str),
}

impl Age {
    pub const OLDER: Self = Self::Older(OLDER[0]);

    pub fn pinned(revision: &str) -> Result<Self> {
        best_of(&[revision]).ok_or_else(|| {
            Error::invalid(format!("revision `{}` is not one of {CURRENT}, {}", excerpt(revision), OLDER.join(", ")))
        })
    }

    /// What the answer to `server/discover`, as the first request over stdio, shows.
    pub fn discovered(outcome: Result<RawResult>) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Discovered {
            supported_versions: Vec<String>,
        }
        match outcome {
            Ok(result) => match serde_json::from_str::<Discovered>(&result.json) {
                Ok(found) => best_of(&found.supported_versions).ok_or_else(|| none_shared(&found.supported_versions)),
                // Some older servers answer whatever they do not know with an empty result.
                Err(_) => Ok(Self::OLDER),
            },
            Err(error) => match error.rpc_code {
                code::UNSUPPORTED_VERSION => Self::offered_in(&error),
                code::HEADER_MISMATCH | code::MISSING_CAPABILITY => Ok(Self::Current),
                _ if error.status == Status::Rejected || is_empty_stream(&error) => Ok(Self::OLDER),
                _ => Err(error),
            },
        }
    }

    /// The best of the revisions that an "unsupported version" error lists.
    pub fn offered_in(error: &Error) -> Result<Self> {
        #[derive(Deserialize)]
        struct Data {
            supported: Vec<String>,
        }
        let data = error.data.as_deref().and_then(|data| serde_json::from_str::<Data>(data).ok());
        let offered = data.map(|data| data.supported).unwrap_or_default();
        best_of(&offered).ok_or_else(|| {
            let message = format!("{}; {}", none_shared(&offered).message, error.message);
            Error { message, ..error.clone().recast(Status::Unsupported) }
        })
    }
}

fn best_of(offered: &[impl AsRef<str>]) -> Option<Age> {
    let is_offered = |revision: &&str| offered.iter().any(|other| other.as_ref() == *revision);
    is_offered(&CURRENT).then_some(Age::Current).or_else(|| OLDER.into_iter().find(is_offered).map(Age::Older))
}

fn none_shared(offered: &[String]) -> Error {
    let theirs = excerpt(&offered.join(", "));
    let ours = OLDER.join(", ");
    let message = format!("no protocol version is shared: the server speaks [{theirs}], and we [{CURRENT}, {ours}]");
    Error::new(Status::Unsupported, message)
}

/// How some older servers answer a method that they do not know.
pub fn is_empty_stream(failure: &Error) -> bool {
    failure.status == Status::Lost && failure.http_status == 200
}

/// What the failure of a current request over HTTP says about the server's age.
#[derive(Debug, PartialEq)]
pub enum Hint {
    /// The server is current, or the failure has nothing to do with age.
    None,
    /// The request was turned away unread, as an older server would: try `initialize` with this revision.
    Older(&'static str),
    /// Servers of both ages answer so: `server/discover` tells them apart.
    Ambiguous,
}

pub fn hint(request: &Request, failure: &Error) -> Result<Hint> {
    let is_new_method = request.method == LISTEN || request.method == DISCOVER;
    Ok(match (failure.rpc_code, failure.http_status) {
        (code::UNSUPPORTED_VERSION, _) => match Age::offered_in(failure)? {
            Age::Current => Hint::None,
            Age::Older(revision) => Hint::Older(revision),
        },
        (code::HEADER_MISMATCH | code::MISSING_CAPABILITY, _) => Hint::None,
        _ if is_empty_stream(failure) && request.is_repeatable() => Hint::Ambiguous,
        _ if failure.status != Status::Rejected => Hint::None,
        (_, 408 | 413 | 429 | 500..) => Hint::None,
        // A current server says this with 404.
        (code::METHOD_NOT_FOUND, 200) if is_new_method => Hint::Ambiguous,
        (code::INVALID_REQUEST | code::SERVER, 400) if failure.echoed_id => Hint::Ambiguous,
        (_, 400..) if !failure.echoed_id => Hint::Older(OLDER[0]),
        _ if !failure.echoed_id && is_new_method => Hint::Older(OLDER[0]),
        _ => Hint::None,
    })
}

/// An older server's answer to `initialize`.
pub struct Greeting {
    pub json: String,
    pub revision: &'static str,
    announced: Vec<Listing>,
    pub takes_subscriptions: bool,
}

impl Greeting {
    pub fn parse(json: String) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Initialized<'a> {
            protocol_version: String,
            #[serde(borrow)]
            capabilities: Option<Capabilities<'a>>,
        }
        #[derive(Default, Deserialize)]
        struct Capabilities<'a> {
            #[serde(borrow)]
            tools: Option<&'a RawValue>,
            prompts: Option<&'a RawValue>,
            resources: Option<&'a RawValue>,
        }
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Flags {
            list_changed: Option<bool>,
            subscribe: Option<bool>,
        }
        let Initialized { protocol_version, capabilities } = serde_json::from_str(&json)
            .map_err(|cause| Error::protocol(format!("the answer to initialize cannot be read: {cause}")))?;
        let revision = OLDER.into_iter().find(|known| *known == protocol_version);
        let revision = revision.ok_or_else(|| match protocol_version.as_str() {
            CURRENT => Error::protocol(format!("the server answered initialize with {CURRENT}, which has none")),
            _ => none_shared(&[protocol_version]),
        })?;
        let Capabilities { tools, prompts, resources } = capabilities.unwrap_or_default();
        // One that makes no sense only means that its items are polled.
        let flags = |json: Option<&RawValue>| -> Flags {
            json.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
        };
        let lists = Listing::WATCHABLE.into_iter().zip([tools, prompts, resources]);
        let announced =
            lists.filter(|(_, json)| flags(*json).list_changed == Some(true)).map(|(listing, _)| listing).collect();
        Ok(Self { takes_subscriptions: flags(resources).subscribe == Some(true), announced, revision, json })
    }

    pub fn announces(&self, listing: Listing) -> bool {
        self.announced.contains(&listing)
    }
}

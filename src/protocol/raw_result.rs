//! A request's result as the transport gives it, and what is left to do to it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::era::MODERN;
use super::json::{self, Fault, Loose, Scan, Scanner};
use super::request::DISCOVER;
use super::result_decoder::{Kind, decode};
use super::server_result::{ServerInfo, ServerResult, malformed};
use super::{Error, Result, c_prose, excerpt, memory};

#[derive(Debug, PartialEq)]
pub enum RawResult {
    /// The usual case: it is complete, and the decoder knew its kind.
    Decoded(Box<Result<ServerResult>>),
    Json {
        json: String,
        is_repaired: bool,
    },
}

impl From<String> for RawResult {
    fn from(json: String) -> Self {
        Self::Json { json, is_repaired: false }
    }
}

impl RawResult {
    /// Passes one result. Unless the JSON itself is broken, whatever is wrong with it costs only its own request.
    pub(super) fn scan(scanner: &mut Scanner<'_>, kind: Option<Kind>) -> Scan<Self> {
        if let Some(kind) = kind {
            let mut ahead = scanner.clone();
            match decode(&mut ahead, kind) {
                Ok(Some(result)) => {
                    *scanner = ahead;
                    return Ok(Self::Decoded(Box::new(Ok(result))));
                }
                Ok(None) => {}
                Err(fault) => return scanner.skip().map(|()| Self::Decoded(Box::new(Err(malformed(fault))))),
            }
        }
        Ok(Self::Json { json: memory::copy(scanner.value()?)?, is_repaired: scanner.is_repaired })
    }

    /// How many bytes `parse` has yet to go through.
    pub fn undecoded_size(&self) -> usize {
        if let Self::Json { json, .. } = self { json.len() } else { 0 }
    }

    pub fn into_json(self) -> Result<String> {
        match self {
            Self::Json { json, .. } => Ok(json),
            Self::Decoded(result) => {
                let mut json = (*result)?.whole_json()?;
                json.pop();
                String::from_utf8(json).map_err(|_| Error::panicked())
            }
        }
    }
}

#[derive(Deserialize)]
pub struct InputRequest {
    pub method: String,
    pub params: Option<Box<RawValue>>,
}

/// Requests for input, by their keys.
pub(super) fn input_requests(json: Option<&RawValue>) -> Scan<Option<BTreeMap<String, InputRequest>>> {
    // PHP writes an empty object as `[]`.
    let is_empty_array = |json: &str| json.bytes().filter(|byte| !byte.is_ascii_whitespace()).eq(*b"[]");
    json.map(|json| json::deserialize(if is_empty_array(json.get()) { "{}" } else { json.get() })).transpose()
}

/// A result by its `resultType`.
pub enum Parsed {
    Complete(ServerResult),
    InputRequired { requests: BTreeMap<String, InputRequest>, state: Option<Box<RawValue>>, json: String },
    Other { result_type: String, json: String },
}

impl Parsed {
    pub fn into_complete(self) -> Result<ServerResult> {
        let cause = match self {
            Self::Complete(result) => return Ok(result),
            Self::InputRequired { .. } => Fault::malformed("it asks for input where no more can be given"),
            Self::Other { result_type, .. } => {
                Fault::malformed(format_args!("its resultType `{result_type}` is unknown"))
            }
        };
        Err(malformed(cause))
    }

    /// One that is not complete has only its JSON.
    pub fn into_any(self) -> ServerResult {
        match self {
            Self::Complete(result) => result,
            Self::InputRequired { json, .. } | Self::Other { json, .. } => ServerResult::of_entries(Vec::new(), json),
        }
    }
}

pub fn parse(method: &str, result: RawResult) -> Result<Parsed> {
    let (json, is_repaired) = match result {
        RawResult::Decoded(result) => return result.map(Parsed::Complete),
        RawResult::Json { json, is_repaired } => (json, is_repaired),
    };
    let Some(kind) = Kind::of(method) else {
        let server = (method == DISCOVER).then(|| server_info(&json).map(Box::new)).transpose().map_err(malformed)?;
        return Ok(Parsed::Complete(ServerResult { server, ..ServerResult::of_entries(Vec::new(), json) }));
    };
    match decode(&mut Scanner::new(&json, is_repaired), kind).map_err(malformed)? {
        Some(result) => Ok(Parsed::Complete(result)),
        None => parse_incomplete(json).map_err(malformed),
    }
}

fn parse_incomplete(json: String) -> Scan<Parsed> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Incomplete<'a> {
        #[serde(borrow)]
        result_type: Loose<'a>,
        input_requests: Option<&'a RawValue>,
        request_state: Option<Box<RawValue>>,
    }
    let Incomplete { result_type, input_requests: requests, request_state: state } = json::deserialize(&json)?;
    Ok(match &*result_type.0 {
        "input_required" => {
            let requests = input_requests(requests)?.unwrap_or_default();
            // The spec asks for one of the two. With neither, the next round would be the very same call once more.
            if requests.is_empty() && state.is_none() {
                return Err(Fault::malformed("it asks for input, but has neither inputRequests nor requestState"));
            }
            Parsed::InputRequired { requests, state, json }
        }
        other => Parsed::Other { result_type: excerpt(other), json },
    })
}

/// From the answer to `server/discover`, or an older server's to `initialize`.
fn server_info(json: &str) -> Scan<ServerInfo> {
    #[derive(Deserialize)]
    struct Name<'a> {
        #[serde(borrow)]
        name: Option<Loose<'a>>,
        version: Option<Loose<'a>>,
    }
    #[derive(Deserialize)]
    struct Meta<'a> {
        #[serde(borrow, rename = "io.modelcontextprotocol/serverInfo")]
        server_info: Option<Name<'a>>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Description<'a> {
        #[serde(borrow, rename = "_meta")]
        meta: Option<Meta<'a>>,
        server_info: Option<Name<'a>>,
        protocol_version: Option<Loose<'a>>,
        instructions: Option<Loose<'a>>,
        capabilities: Option<&'a RawValue>,
    }
    let server: Description = json::deserialize(json)?;
    let prose = |text: Option<Loose>| text.map(|text| c_prose(&text.0));
    let named = server.meta.and_then(|meta| meta.server_info).or(server.server_info);
    let (name, version) = named.map_or((None, None), |named| (prose(named.name), prose(named.version)));
    Ok(ServerInfo {
        name,
        version,
        revision: prose(server.protocol_version).unwrap_or_else(|| c_prose(MODERN)),
        instructions: prose(server.instructions),
        capabilities_json: c_prose(server.capabilities.map_or("{}", RawValue::get)),
    })
}

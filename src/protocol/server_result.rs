//! A request's result, taken apart.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::entry::{Array, Element, Entry, Loose, count, malformed, prose};
use super::era::MODERN;
use super::request::{CALL_TOOL, COMPLETE, DISCOVER, GET_PROMPT, READ};
use super::text::span;
use super::{Listing, Result, c_prose, excerpt};

#[derive(Debug, PartialEq)]
pub struct ServerInfo {
    pub name: Option<CString>,
    pub version: Option<CString>,
    pub revision: CString,
    pub instructions: Option<CString>,
    pub capabilities_json: CString,
}

#[derive(Debug, Default, PartialEq)]
pub struct ServerResult {
    /// Followed by a NUL. JSON holds no other.
    pub json: String,
    pub entries: Vec<Entry>,
    pub is_error: bool,
    /// A tool's `structuredContent`.
    pub structured_json: Option<CString>,
    /// Of a completion: how many values there are in all, and whether there are more than `entries`.
    pub total: Option<u64>,
    pub has_more: bool,
    pub server: Option<Box<ServerInfo>>,
    pub ttl: Duration,
    digest: u64,
    pub next_cursor: Option<String>,
    /// A list that came in several pages, between which it may have changed.
    pub is_paged: bool,
    /// Where each entry of a list stands in `json`.
    spans: Vec<Range<usize>>,
}

#[derive(Deserialize)]
pub struct InputRequest {
    pub method: String,
    pub params: Option<Box<RawValue>>,
}

/// A result by its `resultType`. In all but `Complete`, the `ServerResult` has only its JSON.
pub enum Parsed {
    Complete(ServerResult),
    InputRequired { requests: BTreeMap<String, InputRequest>, state: Option<Box<RawValue>>, result: ServerResult },
    Other { result_type: String, result: ServerResult },
}

impl Parsed {
    pub fn into_complete(self) -> Result<ServerResult> {
        match self {
            Self::Complete(result) => Ok(result),
            Self::InputRequired { .. } => Err(malformed("it asks for input where no more can be given")),
            Self::Other { result_type, .. } => Err(malformed(format!("its resultType `{result_type}` is unknown"))),
        }
    }

    pub fn into_any(self) -> ServerResult {
        let (Self::Complete(result) | Self::InputRequired { result, .. } | Self::Other { result, .. }) = self;
        result
    }
}

/// The members of all the results that we know. Each is parsed further only for the method it belongs to.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Members<'a, Contents> {
    #[serde(borrow)]
    result_type: Option<Loose<'a>>,
    ttl_ms: Option<&'a RawValue>,
    is_error: Option<bool>,
    next_cursor: Option<&'a RawValue>,
    input_requests: Option<BTreeMap<String, InputRequest>>,
    request_state: Option<Box<RawValue>>,
    /// Decoded in the same pass for a read, since it may be large.
    contents: Option<Contents>,
    content: Option<&'a RawValue>,
    structured_content: Option<&'a RawValue>,
    completion: Option<&'a RawValue>,
    messages: Option<&'a RawValue>,
    tools: Option<&'a RawValue>,
    prompts: Option<&'a RawValue>,
    resources: Option<&'a RawValue>,
    resource_templates: Option<&'a RawValue>,
}

type Contents<'a, const STRICT: bool> = Array<Element<'a, STRICT>, Entry>;

#[derive(Deserialize)]
struct PromptMessage<'a> {
    #[serde(borrow)]
    role: Option<Loose<'a>>,
    content: Element<'a>,
}

impl TryFrom<PromptMessage<'_>> for Entry {
    type Error = String;

    fn try_from(message: PromptMessage<'_>) -> Result<Self, String> {
        Ok(Self { role: prose(message.role), ..message.content.try_into()? })
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Completion<'a> {
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    total: Option<&'a RawValue>,
    has_more: Option<bool>,
}

impl From<Loose<'_>> for Entry {
    fn from(Loose(text): Loose<'_>) -> Self {
        Self { data: Some([text.as_bytes(), b"\0"].concat()), is_text: true, ..Self::default() }
    }
}

pub fn digest_of(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Go writes an empty array as `null`, so an absent one is empty too.
fn array<'a, Element, Converted>(json: Option<&'a RawValue>) -> Result<Vec<Converted>>
where
    Array<Element, Converted>: Deserialize<'a>,
{
    let array: Array<Element, Converted> = serde_json::from_str(json.map_or("[]", RawValue::get)).map_err(malformed)?;
    Ok(array.converted)
}

/// A request's result as the transport gives it.
#[derive(Debug, PartialEq)]
pub struct RawResult {
    pub json: String,
    /// What `parse` makes of it for `resources/read`, but for the JSON, if that is known already.
    pub as_read: Option<Box<ServerResult>>,
}

impl From<String> for RawResult {
    fn from(json: String) -> Self {
        Self { json, as_read: None }
    }
}

/// A shortcut for the usual response, one with a resource's contents: one pass instead of one to find the
/// result and one to decode it. Gives the id, the result's JSON and the answer, or `None` for any other frame.
pub(super) fn parse_read_response(frame: &str) -> Option<(&RawValue, &str, ServerResult)> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Response<'a> {
        jsonrpc: &'a str,
        id: Option<&'a RawValue>,
        result: Members<'a, Contents<'a, true>>,
    }
    let inside = frame.trim_ascii().strip_prefix('{')?.strip_suffix('}')?;
    memchr::memmem::find(&inside.as_bytes()[..inside.len().min(512)], b"\"contents\"")?;
    let Response { jsonrpc, id, result } = serde_json::from_str(frame).ok()?;
    let id = id?;
    if jsonrpc != "2.0"
        || id.get().contains(['{', '}'])
        || result.result_type.as_ref().is_some_and(|kind| kind.0 != "complete")
    {
        return None;
    }
    // No other member holds a brace.
    let json = inside.get(inside.find('{')?..=inside.rfind('}')?)?;
    // serde also takes an array for a struct.
    let is_whole_result = !inside[..span(inside, json).start].contains('[');
    Some((id, json, ServerResult::of_read(result).ok().filter(|_| is_whole_result)?))
}

pub fn parse(method: &str, RawResult { mut json, as_read }: RawResult) -> Result<Parsed> {
    let mut parsed = match (method, as_read) {
        (READ, Some(answer)) => Parsed::Complete(*answer),
        (READ, None) => interpret(&json, ServerResult::of_read::<false>)?,
        (CALL_TOOL | GET_PROMPT, _) => interpret(&json, |members| ServerResult::of_blocks(method, members))?,
        (COMPLETE, _) => interpret(&json, ServerResult::of_completion)?,
        (DISCOVER, _) => {
            Parsed::Complete(ServerResult { server: Some(Box::new(server_info(&json)?)), ..ServerResult::default() })
        }
        _ => match Listing::of_method(method) {
            Some(listing) => interpret(&json, |members| ServerResult::of_page(listing, members, &json))?,
            None => Parsed::Complete(ServerResult::default()),
        },
    };
    let (Parsed::Complete(result) | Parsed::InputRequired { result, .. } | Parsed::Other { result, .. }) = &mut parsed;
    json.reserve_exact(1);
    json.push('\0');
    result.json = json;
    Ok(parsed)
}

fn interpret<'a, Contents: Deserialize<'a>>(
    json: &'a str,
    complete: impl FnOnce(Members<'a, Contents>) -> Result<ServerResult>,
) -> Result<Parsed> {
    let members: Members<Contents> = serde_json::from_str(json).map_err(malformed)?;
    match members.result_type.as_ref().map(|kind| &*kind.0) {
        None | Some("complete") => complete(members).map(Parsed::Complete),
        Some("input_required") => Ok(Parsed::InputRequired {
            requests: members.input_requests.unwrap_or_default(),
            state: members.request_state,
            result: ServerResult::default(),
        }),
        Some(other) => Ok(Parsed::Other { result_type: excerpt(other), result: ServerResult::default() }),
    }
}

impl<Contents> Members<'_, Contents> {
    /// A hint that makes no sense only means that nothing is cached.
    fn ttl(&self) -> Duration {
        let millis: Option<f64> = self.ttl_ms.and_then(|ttl| ttl.get().parse().ok());
        Duration::try_from_secs_f64(millis.unwrap_or(0.0) / 1000.0).unwrap_or_default()
    }
}

impl ServerResult {
    fn of_read<const STRICT: bool>(members: Members<'_, Contents<'_, STRICT>>) -> Result<Self> {
        let ttl = members.ttl();
        let entries = members.contents.ok_or_else(|| malformed("it has no contents"))?.converted;
        Ok(Self { ttl, digest: digest_of(&entries), entries, ..Self::default() })
    }

    fn of_blocks(method: &str, members: Members<'_, IgnoredAny>) -> Result<Self> {
        let entries = match method {
            CALL_TOOL => array::<Element, _>(members.content)?,
            _ => array::<PromptMessage, _>(members.messages)?,
        };
        let structured_json = members.structured_content.map(|json| c_prose(json.get()));
        Ok(Self { entries, is_error: members.is_error == Some(true), structured_json, ..Self::default() })
    }

    fn of_completion(members: Members<'_, IgnoredAny>) -> Result<Self> {
        let completion: Completion =
            serde_json::from_str(members.completion.map_or("{}", RawValue::get)).map_err(malformed)?;
        let (entries, total) = (array::<Loose, Entry>(completion.values)?, count(completion.total));
        let has_more = completion.has_more.unwrap_or(total > Some(entries.len() as u64));
        Ok(Self { entries, total, has_more, ..Self::default() })
    }

    fn of_page(listing: Listing, members: Members<'_, IgnoredAny>, json: &str) -> Result<Self> {
        let next_cursor =
            members.next_cursor.map(|cursor| serde_json::from_str(cursor.get())).transpose().map_err(malformed)?;
        let mut page = Self { ttl: members.ttl(), next_cursor, ..Self::default() };
        let list = match listing {
            Listing::Tools => members.tools,
            Listing::Prompts => members.prompts,
            Listing::Resources => members.resources,
            Listing::Templates => members.resource_templates,
        };
        for element in array::<&RawValue, &RawValue>(list)? {
            let entry = serde_json::from_str::<Element>(element.get())
                .map_err(malformed)?
                .into_list_entry(listing)
                .map_err(malformed)?;
            page.add_to_list(entry, element.get(), span(json, element.get()));
        }
        Ok(page)
    }

    fn add_to_list(&mut self, entry: Entry, json: &str, span: Range<usize>) {
        self.digest = self.digest.wrapping_add(digest_of(json));
        self.entries.push(entry);
        self.spans.push(span);
    }

    /// A list that is ours and not a server's.
    pub fn of_entries(entries: Vec<Entry>, json: String) -> Self {
        Self { json: json + "\0", entries, ..Self::default() }
    }

    /// An expanded template.
    pub fn of_uri(uri: &str) -> Self {
        let entries = vec![Entry { uri: Some(c_prose(uri)), ..Entry::default() }];
        Self { json: format!("{}\0", serde_json::json!({ "uri": uri })), entries, ..Self::default() }
    }

    /// One list out of its pages, as if the server had sent it whole, with only the entries to `keep`.
    pub fn join(listing: Listing, mut pages: Vec<Self>, keep: impl Fn(&Entry) -> bool) -> Result<Self> {
        if let [page] = &pages[..]
            && page.entries.iter().all(&keep)
        {
            return Ok(pages.remove(0));
        }
        let ttl = pages.iter().map(|page| page.ttl).min().unwrap_or_default();
        let mut whole = Self { json: "{".into(), ttl, ..Self::default() };
        if let Some(first) = pages.first() {
            let members: BTreeMap<Cow<str>, &RawValue> =
                serde_json::from_str(first.json.trim_end_matches('\0')).map_err(malformed)?;
            for (name, value) in
                members.iter().filter(|(name, _)| ![listing.member(), "nextCursor"].contains(&&***name))
            {
                whole.json += &format!("{}:{value},", super::request::raw(name));
            }
        }
        whole.json += &format!("\"{}\":[", listing.member());
        for page in pages {
            for (entry, span) in page.entries.into_iter().zip(page.spans).filter(|(entry, _)| keep(entry)) {
                if !whole.entries.is_empty() {
                    whole.json.push(',');
                }
                let (element, start) = (&page.json[span], whole.json.len());
                whole.json += element;
                whole.add_to_list(entry, element, start..start + element.len());
            }
        }
        whole.json += "]}\0";
        whole.json.shrink_to_fit();
        Ok(whole)
    }

    pub fn uncacheable(self) -> Self {
        Self { ttl: Duration::ZERO, ..self }
    }

    /// Equal for equal contents, whatever their caching hints, and whatever a list's order and pages.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// How many bytes of JSON the server sent for it.
    pub fn wire_size(&self) -> usize {
        self.json.len().saturating_sub(1)
    }

    /// About how much memory it holds. What the entries hold is no more than the JSON that it came from.
    pub fn weight(&self) -> usize {
        self.json.capacity() + self.json.len() + self.entries.len() * size_of::<Entry>() + size_of::<Self>()
    }
}

/// From the answer to `server/discover`, or an older server's to `initialize`.
fn server_info(json: &str) -> Result<ServerInfo> {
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
    let server: Description = serde_json::from_str(json).map_err(malformed)?;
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

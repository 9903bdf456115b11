//! A request's result, taken apart.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::decoder::span;
use super::entry::{Element, Entry, Loose, malformed, prose};
use super::request::{CALL_TOOL, DISCOVER, GET_PROMPT, READ};
use super::revision::CURRENT;
use super::{Listing, Result, c_prose, excerpt};

#[derive(Debug)]
pub struct ServerInfo {
    pub name: Option<CString>,
    pub version: Option<CString>,
    pub revision: CString,
    pub instructions: Option<CString>,
    pub capabilities_json: CString,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// Followed by a NUL. JSON holds no other.
    pub json: String,
    pub entries: Vec<Entry>,
    pub is_error: bool,
    pub server: Option<Box<ServerInfo>>,
    pub ttl: Duration,
    /// Equal for equal contents, whatever their caching hints, and whatever a list's order and pages.
    pub digest: u64,
    pub next_cursor: Option<String>,
    /// Where each entry of a list stands in `json`.
    spans: Vec<Range<usize>>,
}

#[derive(Deserialize)]
pub struct InputRequest {
    pub method: String,
    pub params: Option<Box<RawValue>>,
}

pub enum Parsed {
    Complete(Answer),
    InputRequired { requests: BTreeMap<String, InputRequest>, state: Option<Box<RawValue>> },
}

/// The members of all the results that we know. Each is parsed further only for the method it belongs to.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Members<'a> {
    #[serde(borrow)]
    result_type: Option<Loose<'a>>,
    ttl_ms: Option<&'a RawValue>,
    is_error: Option<bool>,
    next_cursor: Option<String>,
    input_requests: Option<BTreeMap<String, InputRequest>>,
    request_state: Option<Box<RawValue>>,
    contents: Option<Vec<Element<'a>>>,
    content: Option<&'a RawValue>,
    messages: Option<&'a RawValue>,
    tools: Option<&'a RawValue>,
    prompts: Option<&'a RawValue>,
    resources: Option<&'a RawValue>,
    resource_templates: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct PromptMessage<'a> {
    #[serde(borrow)]
    role: Option<Loose<'a>>,
    content: Element<'a>,
}

pub fn listing_of(method: &str) -> Option<Listing> {
    Listing::WATCHABLE.into_iter().chain([Listing::Templates]).find(|listing| listing.method() == method)
}

pub fn digest_of(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Go writes an empty array as `null`, so an absent one is empty too.
fn array<'a, T: Deserialize<'a>>(json: Option<&'a RawValue>) -> Result<Vec<T>> {
    serde_json::from_str(json.map_or("[]", RawValue::get)).map_err(malformed)
}

fn entries(elements: Vec<Element<'_>>) -> Result<Vec<Entry>> {
    elements.into_iter().map(Entry::of).collect()
}

pub fn parse(method: &str, mut json: String) -> Result<Parsed> {
    let listing = listing_of(method);
    let mut answer = Answer::default();
    if method == DISCOVER {
        answer.server = Some(Box::new(server_info(&json)?));
    } else if listing.is_some() || matches!(method, READ | CALL_TOOL | GET_PROMPT) {
        let members: Members = serde_json::from_str(&json).map_err(malformed)?;
        match members.result_type.as_ref().map(|kind| &*kind.0) {
            None | Some("complete") => answer.fill(method, members, &json)?,
            Some("input_required") => {
                let requests = members.input_requests.unwrap_or_default();
                return Ok(Parsed::InputRequired { requests, state: members.request_state });
            }
            Some(other) => return Err(malformed(format!("its resultType `{}` is unknown", excerpt(other)))),
        }
    }
    json.push('\0');
    Ok(Parsed::Complete(Answer { json, ..answer }))
}

impl Answer {
    fn fill(&mut self, method: &str, members: Members<'_>, json: &str) -> Result<()> {
        // A hint that makes no sense only means that nothing is cached.
        let ttl_ms: Option<f64> = members.ttl_ms.and_then(|ttl| ttl.get().parse().ok());
        self.ttl = Duration::try_from_secs_f64(ttl_ms.unwrap_or(0.0) / 1000.0).unwrap_or_default();
        self.is_error = members.is_error == Some(true);
        self.next_cursor = members.next_cursor;
        let list = match (listing_of(method), method) {
            (Some(Listing::Tools), _) => members.tools,
            (Some(Listing::Prompts), _) => members.prompts,
            (Some(Listing::Resources), _) => members.resources,
            (Some(Listing::Templates), _) => members.resource_templates,
            (None, READ) => {
                self.entries = entries(members.contents.ok_or_else(|| malformed("it has no contents"))?)?;
                self.digest = digest_of(&self.entries);
                return Ok(());
            }
            (None, CALL_TOOL) => {
                self.entries = entries(array(members.content)?)?;
                return Ok(());
            }
            (None, _) => {
                for message in array::<PromptMessage>(members.messages)? {
                    self.entries.push(Entry { role: prose(message.role), ..Entry::of(message.content)? });
                }
                return Ok(());
            }
        };
        for element in array::<&RawValue>(list)? {
            let entry = Entry::of(serde_json::from_str(element.get()).map_err(malformed)?)?;
            self.add_to_list(entry, element.get(), span(json, element.get()));
        }
        Ok(())
    }

    fn add_to_list(&mut self, entry: Entry, json: &str, span: Range<usize>) {
        self.digest = self.digest.wrapping_add(digest_of(json));
        self.entries.push(entry);
        self.spans.push(span);
    }

    /// A list that is ours and not a server's.
    pub fn of_names(names: &[String]) -> Self {
        let entries = names.iter().map(|name| Entry { name: Some(c_prose(name)), ..Entry::default() }).collect();
        Self { json: format!("{}\0", serde_json::json!({ "servers": names })), entries, ..Self::default() }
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
        Ok(whole)
    }

    pub fn uncacheable(self) -> Self {
        Self { ttl: Duration::ZERO, ..self }
    }

    /// About how much memory it holds. What the entries hold is no more than the JSON that it came from.
    pub fn weight(&self) -> usize {
        self.json.len() * 2 + self.entries.len() * size_of::<Entry>() + size_of::<Self>()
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
        revision: prose(server.protocol_version).unwrap_or_else(|| c_prose(CURRENT)),
        instructions: prose(server.instructions),
        capabilities_json: c_prose(server.capabilities.map_or("{}", RawValue::get)),
    })
}

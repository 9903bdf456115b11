//! A request's result, taken apart.

use std::ffi::CString;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use super::entry::Entry;
use super::json::{Fault, Scanner};
use super::memory::{self, NoMemory};
use super::request::raw;
use super::result_json::ResultJson;
use super::{Error, Listing, Result, c_prose};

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
    pub json: ResultJson,
    pub entries: Vec<Entry>,
    pub is_error: bool,
    /// A tool's `structuredContent`.
    pub structured_json: Option<CString>,
    /// Of a completion: how many values there are in all, and whether there are more than `entries`.
    pub total: Option<u64>,
    pub has_more: bool,
    pub server: Option<Box<ServerInfo>>,
    pub ttl: Duration,
    pub next_cursor: Option<String>,
    /// A list that came in several pages, between which it may have changed.
    pub is_paged: bool,
    /// Where each entry of a list stands in `json`.
    pub(super) spans: Vec<Range<usize>>,
    pub(super) digest: OnceLock<u64>,
}

pub fn malformed(fault: Fault) -> Error {
    fault.into_error("the server's result")
}

pub fn digest_of(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

impl ServerResult {
    /// A result that is ours and not a server's.
    pub fn of_entries(entries: Vec<Entry>, json: String) -> Self {
        Self { json: json.into(), entries, ..Self::default() }
    }

    /// An expanded template.
    pub fn of_uri(uri: &str) -> Self {
        let entry = Entry { uri: Some(c_prose(uri)), ..Entry::default() };
        Self::of_entries(vec![entry], serde_json::json!({ "uri": uri }).to_string())
    }

    /// One list out of its pages, as if the server had sent it whole, with only the entries to `keep`.
    pub fn join(listing: Listing, mut pages: Vec<Self>, keep: impl Fn(&Entry) -> bool) -> Result<Self> {
        if let [page] = &pages[..]
            && page.entries.iter().all(&keep)
        {
            return Ok(pages.remove(0));
        }
        let ttl = pages.iter().map(|page| page.ttl).min().unwrap_or_default();
        let (mut whole, count) = (Self { ttl, ..Self::default() }, pages.iter().map(|page| page.entries.len()).sum());
        memory::reserve(&mut whole.entries, count)?;
        memory::reserve(&mut whole.spans, count)?;
        // The first page may lack the list's own member.
        let mut json = memory::string_with_capacity(pages.iter().map(Self::wire_size).sum::<usize>() + 32)? + "{";
        if let Some(first) = pages.first() {
            let copying = Scanner::new(first.json.kept(), false).object(|scanner, name| {
                let value = scanner.value()?;
                if name != listing.member() && name != "nextCursor" {
                    json.extend([raw(name).get(), ":", value, ","]);
                }
                Ok(())
            });
            copying.map_err(malformed)?;
        }
        json.extend(["\"", listing.member(), "\":["]);
        for page in pages {
            for (entry, span) in page.entries.into_iter().zip(page.spans).filter(|(entry, _)| keep(entry)) {
                if !whole.entries.is_empty() {
                    json.push(',');
                }
                whole.entries.push(entry);
                whole.spans.push(json.len()..json.len() + span.len());
                json += &page.json.kept()[span];
            }
        }
        json += "]}";
        json.shrink_to(json.len() + 1);
        whole.ensure_room_for_items()?;
        Ok(Self { json: json.into(), ..whole })
    }

    /// The host gets a struct for each entry, at a point where that can no longer fail. It is smaller than the entry.
    pub(super) fn ensure_room_for_items(&self) -> Result<(), NoMemory> {
        memory::ensure_room(size_of_val(&self.entries[..]))
    }

    pub fn uncacheable(self) -> Self {
        Self { ttl: Duration::ZERO, ..self }
    }

    /// A copy of all its JSON, followed by a NUL.
    pub fn whole_json(&self) -> Result<Vec<u8>, NoMemory> {
        self.json.filled_from(&self.entries, self.structured_json.as_deref().unwrap_or_default())
    }

    /// Equal for equal contents, whatever their caching hints, and whatever a list's order and pages. The first call
    /// goes through all of the result.
    pub fn digest(&self) -> u64 {
        *self.digest.get_or_init(|| {
            if self.spans.is_empty() {
                self.entries.iter().fold(0, |digest, entry| {
                    digest_of((digest, &entry.uri, &entry.name, &entry.mime_type, entry.is_text, &entry.data))
                })
            } else {
                self.spans.iter().map(|span| digest_of(&self.json.kept()[span.clone()])).fold(0, u64::wrapping_add)
            }
        })
    }

    /// How many bytes of JSON the server sent for it.
    pub fn wire_size(&self) -> usize {
        self.json.original_len()
    }

    /// About how much memory it holds. What the fields hold is no more than the JSON that it came from.
    pub fn weight(&self) -> usize {
        self.json.kept().len() + self.wire_size() + self.entries.capacity() * size_of::<Entry>() + size_of::<Self>()
    }
}

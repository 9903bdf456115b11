//! Results.

use std::ffi::c_char;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, null};
use std::sync::{Arc, OnceLock};

use super::exported::{Exported, View, text_or_null};
use crate::protocol::entry::Entry;
use crate::protocol::server_result::{ServerInfo, ServerResult};

/// A resource's contents, a content block, a prompt's message, a completion's value, or an entry of a list. A field is
/// NULL where absent.
#[repr(C)]
pub struct mcp_item {
    /// Also a resource template's uriTemplate. It is never altered, so it is NULL too if it is not valid Unicode.
    pub uri: *const c_char,
    pub name: *const c_char,
    pub description: *const c_char,
    pub mime_type: *const c_char,
    /// The text, or a blob, image or sound already decoded. It may hold NULs, and is followed by one.
    pub data: *const c_char,
    /// Of `data`, in bytes.
    pub size: usize,
    pub is_text: bool,
    pub title: *const c_char,
    /// A content block's type, such as "text", "image" or "resource_link".
    pub kind: *const c_char,
    /// A prompt message's role.
    pub role: *const c_char,
    /// A tool's inputSchema, or a prompt's arguments.
    pub schema_json: *const c_char,
    /// A tool's outputSchema. The library validates no result against it.
    pub output_schema_json: *const c_char,
    /// The annotation lastModified as the server wrote it, such as "2025-01-12T15:00:58Z".
    pub last_modified: *const c_char,
    /// The size in bytes that a list or a link states for a resource, or -1.
    pub resource_size: i64,
    /// This and the next three are what a listed tool says of itself, with the spec's defaults, and are false for any
    /// other item. They are hints, worth no more than the server that gives them. It changes nothing. Default false.
    pub read_only: bool,
    /// It may delete or overwrite. Default true; false if `read_only`.
    pub destructive: bool,
    /// Repeating a call has no further effect. Default false; true if `read_only`.
    pub idempotent: bool,
    /// It may reach outside the server, as a web search does. Default true.
    pub open_world: bool,
}

/// What a server says of itself. A field is NULL where absent.
#[repr(C)]
pub struct mcp_server {
    pub name: *const c_char,
    pub version: *const c_char,
    /// The protocol revision in use, such as "2026-07-28".
    pub revision: *const c_char,
    pub instructions: *const c_char,
    pub capabilities_json: *const c_char,
}

/// A request's answer. mcp_result_json has whatever the fields leave out.
#[repr(C)]
pub struct mcp_result {
    pub items: *const *const mcp_item,
    pub count: usize,
    /// A tool ran and reported failure.
    pub is_error: bool,
    /// From mcp_server_info, else NULL.
    pub server: *const mcp_server,
    /// A tool's structuredContent; NULL if that is absent or null. It is not validated against the tool's schema.
    pub structured_json: *const c_char,
    /// From mcp_complete: how many values there are in all. -1 if the server does not say, and for any other call.
    pub total: i64,
    /// From mcp_complete: there are more values than these.
    pub has_more: bool,
}

pub struct ResultOwner {
    answer: Arc<ServerResult>,
    /// Made when the host first asks for it. It is here, and not in the answer, so that the cache does not keep it.
    json: OnceLock<Vec<u8>>,
    _items: Vec<mcp_item>,
    _pointers: Vec<*const mcp_item>,
    _server: Vec<mcp_server>,
}

impl ResultOwner {
    /// With its NUL. `None` if there is no memory for it.
    fn json(&self) -> Option<&[u8]> {
        if let Some(json) = self.answer.json.if_whole() {
            return Some(json.as_bytes());
        }
        if self.json.get().is_none() {
            // Of two threads that get here, one makes a needless copy.
            let _ = self.json.set(self.answer.whole_json().ok()?);
        }
        self.json.get().map(Vec::as_slice)
    }
}

impl View for mcp_result {
    type Owner = ResultOwner;
}

impl mcp_result {
    pub(super) fn exported(answer: Arc<ServerResult>) -> Exported<Self> {
        let items: Vec<mcp_item> = answer.entries.iter().map(item).collect();
        let pointers: Vec<*const mcp_item> = items.iter().map(ptr::from_ref).collect();
        let server: Vec<mcp_server> = answer.server.as_deref().map(server).into_iter().collect();
        let view = Self {
            items: if items.is_empty() { null() } else { pointers.as_ptr() },
            count: items.len(),
            is_error: answer.is_error,
            server: server.first().map_or(null(), ptr::from_ref),
            structured_json: text_or_null(&answer.structured_json),
            total: count_or_absent(answer.total),
            has_more: answer.has_more,
        };
        Exported::new(
            view,
            ResultOwner { answer, json: OnceLock::new(), _items: items, _pointers: pointers, _server: server },
        )
    }
}

fn item(entry: &Entry) -> mcp_item {
    mcp_item {
        uri: text_or_null(&entry.uri),
        name: text_or_null(&entry.name),
        description: text_or_null(&entry.description),
        mime_type: text_or_null(&entry.mime_type),
        data: entry.data.as_ref().map_or(null(), |data| data.as_ptr().cast()),
        size: entry.bytes().len(),
        is_text: entry.is_text,
        title: text_or_null(&entry.title),
        kind: text_or_null(&entry.kind),
        role: text_or_null(&entry.role),
        schema_json: text_or_null(&entry.schema_json),
        output_schema_json: text_or_null(&entry.output_schema_json),
        last_modified: text_or_null(&entry.last_modified),
        resource_size: count_or_absent(entry.resource_size),
        read_only: entry.hints.read_only,
        destructive: entry.hints.destructive,
        idempotent: entry.hints.idempotent,
        open_world: entry.hints.open_world,
    }
}

fn count_or_absent(count: Option<u64>) -> i64 {
    count.map_or(-1, |count| count.try_into().unwrap_or(i64::MAX))
}

fn server(info: &ServerInfo) -> mcp_server {
    mcp_server {
        name: text_or_null(&info.name),
        version: text_or_null(&info.version),
        revision: info.revision.as_ptr(),
        instructions: text_or_null(&info.instructions),
        capabilities_json: info.capabilities_json.as_ptr(),
    }
}

/// ---- Results ----
///
/// All that the server said, as JSON; for a list, its pages joined into one. The text lives as long as the result.
/// A long text or blob is written out anew by the first call, which takes time and memory in proportion; the blob as
/// padded base64 in one line. NULL for NULL, and if that memory is not there. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_result_json(result: *const mcp_result) -> *const c_char {
    // SAFETY: the header's contract.
    let owner = unsafe { Exported::owner(result) };
    let json = catch_unwind(AssertUnwindSafe(|| owner?.json()));
    json.ok().flatten().map_or(null(), |json| json.as_ptr().cast())
}

/// Makes a borrowed result the caller's to free, without a copy. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_result_retain(result: *const mcp_result) -> *mut mcp_result {
    // SAFETY: the header's contract.
    unsafe { Exported::retain(result) }
}

/// Frees a result that the caller owns, with its items. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_result_free(result: *mut mcp_result) {
    // SAFETY: the header's contract.
    unsafe { Exported::release(result) }
}

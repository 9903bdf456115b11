//! Events.

use std::ffi::c_char;
use std::ptr::null;

use super::exported::{Exported, View, or_null};
use super::result::mcp_result;
use super::status::mcp_error;
use crate::client::queue::{Cue, Event};
use crate::protocol::{Item, Listing};

/// Callers ignore kinds that they do not know.
#[repr(i32)]
pub enum mcp_event_kind {
    MCP_EVENT_TOOLS_LIST_CHANGED = 1,
    MCP_EVENT_PROMPTS_LIST_CHANGED = 2,
    MCP_EVENT_RESOURCES_LIST_CHANGED = 3,
    MCP_EVENT_RESOURCE_UPDATED = 4,
    /// A watch: connected, and every item has been reported since.
    MCP_EVENT_SYNCED = 5,
    /// A watch: changes may go unseen until the next MCP_EVENT_SYNCED.
    MCP_EVENT_OFFLINE = 6,
    /// A watch with `prefixes`: a resource has left the list, or a read says that it is gone.
    MCP_EVENT_RESOURCE_REMOVED = 7,
}

/// A cue to refetch. An event that equals one still waiting is folded into it.
#[repr(C)]
pub struct mcp_event {
    pub kind: mcp_event_kind,
    /// The two events of a resource, else NULL. That of an update may be a sub-resource of a URI in the filter.
    pub uri: *const c_char,
    /// A watch: this item, and anything under it, may have changed unseen.
    pub resync: bool,
    /// A fetching watch: the item's current state. Else NULL.
    pub result: *const mcp_result,
    /// MCP_EVENT_OFFLINE: why. A fetching watch: why there is no result. A watch with `prefixes`: why the list of
    /// resources could not be read. Else NULL.
    pub error: *const mcp_error,
}

impl View for mcp_event {
    type Owner = (Cue, Option<Exported<mcp_result>>, Option<Exported<mcp_error>>);
}

impl mcp_event {
    #[inline]
    pub(super) fn exported(Event { cue, detail }: Event) -> Exported<Self> {
        use mcp_event_kind::*;
        let (kind, uri) = match &cue {
            Cue::Changed(Item::Resource(uri)) => (MCP_EVENT_RESOURCE_UPDATED, uri.as_c_ptr()),
            Cue::Changed(Item::List(Listing::Tools)) => (MCP_EVENT_TOOLS_LIST_CHANGED, null()),
            Cue::Changed(Item::List(Listing::Prompts)) => (MCP_EVENT_PROMPTS_LIST_CHANGED, null()),
            Cue::Changed(Item::List(Listing::Resources | Listing::Templates)) => {
                (MCP_EVENT_RESOURCES_LIST_CHANGED, null())
            }
            Cue::Removed(uri) => (MCP_EVENT_RESOURCE_REMOVED, uri.as_c_ptr()),
            Cue::Synced => (MCP_EVENT_SYNCED, null()),
            Cue::Offline => (MCP_EVENT_OFFLINE, null()),
        };
        let (result, error) = match detail.outcome {
            None => (None, None),
            Some(Ok(answer)) => (Some(mcp_result::exported(answer)), None),
            Some(Err(error)) => (None, Some(mcp_error::exported(&error))),
        };
        let view = Self { kind, uri, resync: detail.resync, result: or_null(&result), error: or_null(&error) };
        Exported::new(view, (cue, result, error))
    }
}

/// Makes a borrowed event the caller's to free, without a copy. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_event_retain(event: *const mcp_event) -> *mut mcp_event {
    // SAFETY: the header's contract.
    unsafe { Exported::retain(event) }
}

/// Frees an event that the caller owns, with its result and its error unless they were retained. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_event_free(event: *mut mcp_event) {
    // SAFETY: the header's contract.
    unsafe { Exported::release(event) }
}

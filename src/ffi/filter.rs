//! Filters, in both directions.

use std::ffi::c_char;
use std::ptr::null;
use std::sync::Arc;

use super::arguments::{array, required, text};
use super::exported::{Exported, View};
use crate::protocol::{Filter, Item, Listing, Result, Text};

/// The lists and resources to follow. It never grows.
#[repr(C)]
pub struct mcp_filter {
    pub tools_list_changed: bool,
    pub prompts_list_changed: bool,
    pub resources_list_changed: bool,
    /// Sent byte for byte, never parsed. At most 1,000,000.
    pub uris: *const *const c_char,
    pub uri_count: usize,
}

impl View for mcp_filter {
    type Owner = (Arc<Filter>, Vec<*const c_char>);
}

impl mcp_filter {
    pub(super) unsafe fn read(filter: *const Self) -> Result<Filter> {
        // SAFETY: the header's contract, which covers the URIs.
        unsafe {
            let filter = required(filter.as_ref(), "filter")?;
            let flags = [filter.tools_list_changed, filter.prompts_list_changed, filter.resources_list_changed];
            let lists = Listing::WATCHABLE.into_iter().zip(flags).filter(|(_, flag)| *flag);
            let uris = array(filter.uris, filter.uri_count, Filter::MAX_URIS, "the filter's uris")?.iter();
            let uris = uris.map(|uri| Ok(Item::Resource(Text::new(text(*uri, "one of the filter's uris")?))));
            lists.map(|(listing, _)| Ok(Item::List(listing))).chain(uris).collect()
        }
    }

    pub(super) fn exported(filter: Arc<Filter>) -> Exported<Self> {
        let uris: Vec<*const c_char> = filter.uris().map(Text::as_c_ptr).collect();
        let view = Self {
            tools_list_changed: filter.contains(Item::List(Listing::Tools)),
            prompts_list_changed: filter.contains(Item::List(Listing::Prompts)),
            resources_list_changed: filter.contains(Item::List(Listing::Resources)),
            uris: if uris.is_empty() { null() } else { uris.as_ptr() },
            uri_count: uris.len(),
        };
        Exported::new(view, (filter, uris))
    }
}

/// ---- Filters and events ----
///
/// Frees a filter that the library gave. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_filter_free(filter: *mut mcp_filter) {
    // SAFETY: the header's contract.
    unsafe { Exported::release(filter) }
}

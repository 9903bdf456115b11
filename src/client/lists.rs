//! Fetches all the pages of a list and joins them. Listing the tools also tells which arguments travel as headers.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::{Caller, Client};
use crate::protocol::entry::{Entry, MOST_ENTRIES, TOO_MANY};
use crate::protocol::headers::{Mirror, mirrors};
use crate::protocol::request::Request;
use crate::protocol::server_result::{ServerResult, malformed};
use crate::protocol::{Error, Listing, Result, Status, excerpt};
use crate::task::by_size;
use crate::transport::Level;

const MOST_PAGES: usize = 20_000;

impl Client {
    pub(super) async fn list(&self, listing: Listing, caller: Option<&Caller>) -> Result<ServerResult> {
        let mut pages = Vec::new();
        match self.fetch_pages(listing, caller, &mut pages).await {
            // The server has refused a cursor, which goes stale when the list changes.
            Err(error) if error.status == Status::Rejected && error.retry_after.is_none() && !pages.is_empty() => {
                pages.clear();
                self.fetch_pages(listing, caller, &mut pages).await?;
            }
            fetched => fetched?,
        }

        let is_paged = pages.len() > 1;
        let has_mirrors = listing == Listing::Tools && self.transport.mirrors_arguments();
        let bytes = pages.iter().map(ServerResult::wire_size).sum();
        let joining = move || {
            let mirrors = if has_mirrors { mirrors_by_tool(&pages) } else { HashMap::new() };
            let keep = |tool: &Entry| mirrors.is_empty() || !matches!(mirrors.get(&*name_of(tool)), Some(Err(_)));
            ServerResult::join(listing, pages, keep).map(|list| (list, mirrors))
        };
        let (mut list, mirrors) = by_size(bytes, joining).await??;
        list.is_paged = is_paged;
        if has_mirrors {
            let mut known = self.mirrors.borrow_mut();
            known.clear();
            for (tool, mirrors) in mirrors {
                match mirrors {
                    Ok(mirrors) => drop(known.insert(tool, mirrors)),
                    Err(why) => self.context.log(Level::Warn, format_args!("the tool `{tool}` is left out: {why}")),
                }
            }
        }
        Ok(list)
    }

    async fn fetch_pages(
        &self,
        listing: Listing,
        caller: Option<&Caller>,
        pages: &mut Vec<ServerResult>,
    ) -> Result<()> {
        let method = listing.method();
        let (mut cursors, mut bytes, mut entries) = (HashSet::new(), 0, 0);
        let mut request = Request::new(method);
        loop {
            let mut page = self.complete(request, caller).await?;
            // The spec makes "" a cursor like any other, but some servers mean the end by it, and then start over.
            if cursors.contains("") && page.entries.first() == pages[0].entries.first() {
                return Ok(());
            }
            bytes += page.wire_size();
            entries += page.entries.len();
            if entries > MOST_ENTRIES {
                return Err(malformed(TOO_MANY));
            }
            let cursor = page.next_cursor.take();
            pages.push(page);
            // Before 2026-07-28 the spec did not say so, and the Go SDK's client stops there.
            let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty() || self.transport.session().is_none()) else {
                return Ok(());
            };
            if pages.len() == MOST_PAGES || bytes > self.context.settings.max_message_bytes {
                let message =
                    format!("{method} has over {MOST_PAGES} pages, or is longer in all than max_message_bytes");
                return Err(Error::new(Status::Limit, message));
            }
            request = Request::new(method).with("cursor", &cursor);
            if let Some(cursor) = cursors.replace(cursor) {
                let cursor = self.context.secrets.borrow().hide(&cursor);
                return Err(Error::protocol(format!("{method} never ends: the cursor `{}` repeats", excerpt(&cursor))));
            }
        }
    }
}

/// For each tool that marks any argument: its mirrors, or why the spec has us leave it out of the list.
fn mirrors_by_tool(pages: &[ServerResult]) -> HashMap<String, Result<Vec<Mirror>, String>> {
    let of_tool = |tool: &Entry| mirrors(&tool.schema_json.as_deref().unwrap_or_default().to_string_lossy());
    let tools = pages.iter().flat_map(|page| &page.entries).map(|tool| (tool, of_tool(tool)));
    let marking = tools.filter(|(_, mirrors)| !mirrors.as_ref().is_ok_and(Vec::is_empty));
    marking.map(|(tool, mirrors)| (name_of(tool).into_owned(), mirrors)).collect()
}

fn name_of(tool: &Entry) -> Cow<'_, str> {
    tool.name.as_deref().unwrap_or_default().to_string_lossy()
}

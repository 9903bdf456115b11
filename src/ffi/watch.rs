//! Watches.

use std::ffi::c_char;
use std::ptr::null_mut;

use super::arguments::{self, array, duration, or_default, text};
use super::client::mcp_client;
use super::filter::mcp_filter;
use super::guard::{export, export_to, quietly};
use super::status::{mcp_error, mcp_status};
use super::sub::mcp_sub;
use crate::client::watch::Options;
use crate::host::{CLIENTS, SUBS, Sub};
use crate::protocol::backoff::Backoff;
use crate::protocol::{Error, Result};

const MOST_PREFIXES: usize = 1024;

/// The options of a watch.
#[repr(C)]
pub struct mcp_watch_options {
    /// sizeof(mcp_watch_options)
    pub size: usize,
    /// Each event carries the item's current state. No read starts while 64 events, or 32 MiB, wait.
    pub fetch: bool,
    /// With `fetch`: no event for contents that are as last delivered, not even on a reconnection.
    pub skip_unchanged: bool,
    /// Make no read that nothing asked for: poll nothing, and verify nothing. An item whose changes the server does not
    /// announce then gets its resync events and no others.
    pub no_polling: bool,
    /// Default 2000. A client makes at most 50 polls a second, so many items take longer to go round.
    pub poll_interval_ms: i32,
    /// The first pause after a failure. It doubles, and resets once a connection has lasted 10 s. Default 250.
    pub min_backoff_ms: i32,
    /// The longest pause, unless the server's Retry-After asks for more. Default 30000.
    pub max_backoff_ms: i32,
    /// Also follow each listed resource whose URI starts with one of these, as resources come and go. "" is all. At
    /// most 1024.
    pub prefixes: *const *const c_char,
    pub prefix_count: usize,
    /// A resource that the list of resources gives a larger size is not read, and with `fetch` its event has MCP_LIMIT.
    /// Default: no limit.
    pub max_fetch_bytes: u64,
}

impl mcp_watch_options {
    unsafe fn check(&self) -> Result<Options> {
        // SAFETY: the header's contract, which covers the prefixes.
        let prefixes = unsafe {
            let prefixes = array(self.prefixes, self.prefix_count, MOST_PREFIXES, "prefixes")?.iter();
            prefixes.map(|prefix| Ok(text(*prefix, "one of the prefixes")?.to_owned())).collect::<Result<_>>()?
        };
        let min = duration(or_default(self.min_backoff_ms, 250), "min_backoff_ms")?;
        let max = duration(or_default(self.max_backoff_ms, self.min_backoff_ms.max(30_000)), "max_backoff_ms")?;
        if self.min_backoff_ms > 0 && min > max {
            return Err(Error::invalid("min_backoff_ms is more than max_backoff_ms"));
        }
        let poll_interval = duration(or_default(self.poll_interval_ms, 2000), "poll_interval_ms")?;
        Ok(Options {
            fetch: self.fetch,
            skip_unchanged: self.skip_unchanged,
            poll_interval: Some(poll_interval).filter(|_| !self.no_polling),
            backoff: Backoff { min, max },
            prefixes,
            max_fetch_bytes: Some(self.max_fetch_bytes).filter(|bytes| *bytes > 0),
            seed: 0,
        })
    }
}

/// ---- Watches: subscriptions that heal ----
///
/// Follows the filter's items through drops, restarts and bursts, on servers of any age. It polls what the server
/// does not push, and verifies now and then what the server says that it pushes. Once changes stop and the server is
/// reachable, the last event for every item is current, whether or not the server announces them.
///
/// On each connection come one resync event per item and then MCP_EVENT_SYNCED, so the code that handles a change also
/// takes the first snapshot and recovers from a gap. After a drop or a failed attempt comes MCP_EVENT_OFFLINE. Falling
/// behind never ends a watch. It ends only when closed, or with MCP_UNSUPPORTED if no protocol version is shared.
///
/// It returns at once, even while the server is down. The filter may be empty. The caller closes the watch with
/// mcp_sub_close. Any thread.
///
/// Fails with MCP_INVALID, MCP_CANCELLED or MCP_LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_watch(
    client: mcp_client,
    filter: *const mcp_filter,
    options: *const mcp_watch_options,
    out: *mut mcp_sub,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, mcp_sub { id: 0 }, err, || {
            let client = CLIENTS.get(client.id)?;
            Ok(mcp_sub { id: Sub::watch(&client, mcp_filter::read(filter)?, arguments::options(options)?.check()?)? })
        })
    }
}

/// Adds items, with no gap for the others. Each gets its resync event, even if it was watched already. Any thread;
/// never waits.
///
/// Fails with MCP_INVALID (a subscription from mcp_listen, for one), MCP_CANCELLED or MCP_LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_watch_add(
    watch: mcp_sub,
    items: *const mcp_filter,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(SUBS.get(watch.id)?.add(mcp_filter::read(items)?)?)) }
}

/// Like mcp_watch_add, but removes items. Once it has returned they get no more events, not even waiting ones,
/// unless they are under the watch's `prefixes`, or the server reports one as a sub-resource of a URI that is watched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_watch_remove(
    watch: mcp_sub,
    items: *const mcp_filter,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(SUBS.get(watch.id)?.remove(mcp_filter::read(items)?)?)) }
}

/// Like mcp_sub_honored, for the items that a watch polls right now. Both are empty while it is offline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_watch_polled(
    watch: mcp_sub,
    out: *mut *mut mcp_filter,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export_to(out, null_mut(), err, || Ok(mcp_filter::exported(SUBS.get(watch.id)?.polled()?).into_raw())) }
}

/// For a loading bar: how many items the watch follows, how many of them have a resync event that is still to be
/// taken, and how many failed in their last read. A collection's resources count once its list has come, so wait for
/// MCP_EVENT_SYNCED and not for zero. Each pointer may be NULL. Any thread; never waits.
///
/// Fails with MCP_INVALID or MCP_CANCELLED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_watch_counts(
    watch: mcp_sub,
    items: *mut usize,
    pending: *mut usize,
    failing: *mut usize,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export(err, || {
            let counts = SUBS.get(watch.id).and_then(|watch| watch.counts());
            let values = counts.as_ref().map_or([0; 3], |counts| [counts.items, counts.pending, counts.failing]);
            for (out, value) in [items, pending, failing].into_iter().zip(values).filter(|(out, _)| !out.is_null()) {
                out.write(value);
            }
            Ok(counts.map(drop)?)
        })
    }
}

/// Says "the network is back": each of the client's watches that is backing off tries at once. Any thread; never waits.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_client_retry_now(client: mcp_client) {
    quietly(|| CLIENTS.get(client.id).map(|client| client.retry_now()));
}

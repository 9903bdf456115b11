//! Subscriptions.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::arguments::{User, required, timeout};
use super::call::{call_options, mcp_call_options};
use super::client::mcp_client;
use super::event::mcp_event;
use super::filter::mcp_filter;
use super::guard::{Failure, export, export_to, quietly};
use super::status::{mcp_error, mcp_status};
use crate::host::{CLIENTS, Call, Delivery, SUBS, Sub};
use crate::protocol::{Error, Filter, Result};

/// A subscription or a watch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mcp_sub {
    pub id: u64,
}

/// Gets the outcome of mcp_listen_cb. With MCP_OK, `*sub` is the caller's to close. With any other status, `sub` is
/// NULL, `error` is borrowed, and nothing is left open.
pub type mcp_listen_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, status: mcp_status, sub: *const mcp_sub, error: *const mcp_error)>;

/// Called with MCP_OK and a borrowed event for as long as it returns true, one call at a time. There is exactly one
/// last call, in which `user` may be freed: the one that returns false (the subscription stays open), or one with the
/// ending's status and borrowed error. In a last call that another's close has caused, any call that would wait gives
/// MCP_CANCELLED.
pub type mcp_event_fn = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        status: mcp_status,
        event: *const mcp_event,
        error: *const mcp_error,
    ) -> bool,
>;

/// Says that mcp_sub_next(sub, 0) may newly have something to say. It runs on any thread, and must not wait.
pub type mcp_wake_fn = Option<unsafe extern "C" fn(user: *mut c_void)>;

unsafe fn filter_to_listen_to(filter: *const mcp_filter) -> Result<Filter> {
    // SAFETY: the header's contract.
    let filter = unsafe { mcp_filter::read(filter) }?;
    if filter.is_empty() {
        return Err(Error::invalid("the filter is empty: ask for at least one list or URI"));
    }
    Ok(filter)
}

/// ---- Subscriptions ----
///
/// Subscribes, and returns once the server has acknowledged: no change after that is missed in silence, so take the
/// first snapshot afterwards. The options bound only that wait. The caller closes the subscription. Any thread.
///
/// Fails with MCP_REJECTED (the server refused, or does not serve the method), MCP_TIMEOUT (no acknowledgement; the
/// request is cancelled), MCP_UNSUPPORTED (a pre-2026 server: use mcp_watch), MCP_CLOSED (ended unacknowledged),
/// MCP_INVALID (an empty filter, for one), MCP_CANCELLED, MCP_LOST, MCP_UNREACHABLE, MCP_UNAUTHORIZED, MCP_PROTOCOL or
/// MCP_LIMIT. The error says whether trying again can help.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_listen(
    client: mcp_client,
    filter: *const mcp_filter,
    options: *const mcp_call_options,
    out: *mut mcp_sub,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, mcp_sub { id: 0 }, err, || {
            let client = CLIENTS.get(client.id)?;
            let subscription = Call::wait(&client, filter_to_listen_to(filter)?, call_options(options)?)?;
            Ok(mcp_sub { id: Sub::adopt(&client, subscription)? })
        })
    }
}

/// The twin of mcp_listen, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_listen_cb(
    client: mcp_client,
    filter: *const mcp_filter,
    options: *const mcp_call_options,
    callback: mcp_listen_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract. What the callback borrows lives until it has returned.
    unsafe {
        export(err, || {
            let (client, callback, user) = (CLIENTS.get(client.id)?, required(callback, "callback")?, User::new(user));
            let owner = Arc::clone(&client);
            let on_done = move |outcome: Result<_>| match outcome.and_then(|opened| Sub::adopt(&owner, opened)) {
                Ok(id) => callback(user.get(), mcp_status::MCP_OK, &mcp_sub { id }, null()),
                Err(error) => callback(user.get(), error.status.into(), null(), mcp_error::exported(&error).as_ptr()),
            };
            let filter = filter_to_listen_to(filter)?;
            Ok(Call::call_back(&client, filter, call_options(options)?, Box::new(on_done))?)
        })
    }
}

/// Takes the next event, which the caller frees. `timeout_ms` is MCP_FOREVER, 0 (do not wait) or milliseconds. Any
/// thread; with several waiters, each event goes to one. With 0 and no event, it costs as little as an empty
/// mcp_client_poll: no allocation, and outside macOS no system call.
///
/// Gives MCP_TIMEOUT, with no error, if nothing came. Events that arrived before an ending come first; then comes the
/// ending, again and again until mcp_sub_close: MCP_CLOSED (graceful), MCP_LOST (a drop, an unreadable message, or
/// more than max_pending_events left waiting for 250 ms), or for a watch only MCP_UNSUPPORTED. After a close it gives
/// MCP_CANCELLED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sub_next(
    sub: mcp_sub,
    timeout_ms: i32,
    out: *mut *mut mcp_event,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, null_mut(), err, || match SUBS.get(sub.id)?.next(timeout(timeout_ms)?)? {
            Some(Delivery::Event(event)) => Ok(mcp_event::exported(event).into_raw()),
            Some(Delivery::Ended(ending)) => Err(Failure::Error(ending)),
            None => Err(Failure::Nothing),
        })
    }
}

/// Has events, and then the ending, delivered to `callback`, where `callbacks` says and never from inside this call.
/// The callback may make requests and close the subscription. Any thread; never waits.
///
/// Fails with MCP_INVALID if the subscription has a callback whose last call is not over, with MCP_CANCELLED, or with
/// MCP_LIMIT. `callback` is then never called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sub_next_cb(
    sub: mcp_sub,
    callback: mcp_event_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract. What the callback borrows lives until it has returned.
    unsafe {
        export(err, || {
            let (sub, callback, user) = (SUBS.get(sub.id)?, required(callback, "callback")?, User::new(user));
            Ok(sub.set_event_callback(Arc::new(move |delivery| match delivery {
                Delivery::Event(event) => {
                    callback(user.get(), mcp_status::MCP_OK, mcp_event::exported(event).as_ptr(), null())
                }
                Delivery::Ended(error) => {
                    callback(user.get(), error.status.into(), null(), mcp_error::exported(&error).as_ptr())
                }
            }))?)
        })
    }
}

/// For languages with a scheduler of their own. `callback` consumes nothing, so a cancelled wait loses nothing: after
/// it, call mcp_sub_next(sub, 0) until that gives no event. It is also called from inside this call if something is
/// waiting, and once on a close. NULL removes it. Any thread.
///
/// Except inside a wake function, this returns only once the earlier function is no longer running, even if it fails
/// because the subscription is closed. So it must not be called while holding a lock that the function takes.
///
/// Fails with MCP_CANCELLED or MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sub_set_wake(
    sub: mcp_sub,
    callback: mcp_wake_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    let user = User::new(user);
    // SAFETY: the header's contract.
    unsafe {
        export(err, || Ok(SUBS.get(sub.id)?.set_wake(callback.map(|wake| Box::new(move || wake(user.get())) as _))?))
    }
}

/// Unsubscribes, drops the waiting events, wakes every waiter with MCP_CANCELLED, and cancels the waits made inside
/// this subscription's callback, unless it is that callback which closes. Called outside every callback, it returns
/// once the last call and any wake have finished, and so does a second close. Called inside one, it does not wait, and
/// the last call follows. Any thread. Closing the zero handle is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_sub_close(sub: mcp_sub) {
    quietly(|| SUBS.get(sub.id).map(Sub::close));
}

/// The part of the filter that the server agreed to send. For a watch: what is pushed right now. The caller frees it
/// with mcp_filter_free. Any thread.
///
/// Fails with MCP_CANCELLED or MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sub_honored(
    sub: mcp_sub,
    out: *mut *mut mcp_filter,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export_to(out, null_mut(), err, || Ok(mcp_filter::exported(SUBS.get(sub.id)?.honored()?).into_raw())) }
}

/// The listen request's JSON-RPC id, which is stamped on the stream's frames. 0 for a watch, and for a handle that is
/// not open. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_sub_subscription_id(sub: mcp_sub) -> u64 {
    quietly(|| Ok(SUBS.get(sub.id)?.subscription_id())).unwrap_or(0)
}

//! Running a client's callbacks from the host's own loop.

use std::time::Duration;

use super::arguments::{or_default, timeout};
use super::client::mcp_client;
use super::guard::{Failure, export, quietly};
use super::status::{mcp_error, mcp_status};
use crate::host::CLIENTS;
use crate::protocol::Error;

/// ---- A host's own loop, with MCP_CALLBACKS_PUMP. Poll and close on one thread. ----
///
/// Runs up to `max_callbacks` of the callbacks that are due (0: all that were due on entry), so one poll does bounded
/// work however fast events come. If none is due it waits for `timeout_ms`: MCP_FOREVER, 0 or milliseconds. With 0 and
/// nothing due, it allocates nothing and makes no system call, except on macOS two that put off pthread_cancel.
///
/// Gives MCP_TIMEOUT, with no error, if it ran none. Fails with MCP_CANCELLED, or MCP_INVALID without the pump.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_poll(
    client: mcp_client,
    timeout_ms: i32,
    max_callbacks: usize,
    err: *mut *mut mcp_error,
) -> mcp_status {
    let poll = || {
        let ran = CLIENTS.get(client.id)?.poll(timeout(timeout_ms)?, or_default(max_callbacks, usize::MAX))?;
        if ran { Ok(()) } else { Err(Failure::Nothing) }
    };
    // SAFETY: the header's contract.
    unsafe { export(err, poll) }
}

/// Like mcp_client_poll with a timeout of 0, for a frame that has `budget_us` microseconds to spare. It runs callbacks
/// until none is due, that time has passed, or `max_callbacks` have run (0: no limit). Those that fall due meanwhile
/// run too. No callback is cut short, and if any is due at least one runs, even with a budget of 0.
///
/// Gives MCP_TIMEOUT, with no error, if it ran none. Fails with MCP_CANCELLED, or MCP_INVALID without the pump or with
/// a negative budget.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_poll_budget(
    client: mcp_client,
    budget_us: i32,
    max_callbacks: usize,
    err: *mut *mut mcp_error,
) -> mcp_status {
    let poll = || {
        let negative = |_| Error::invalid(format!("budget_us is {budget_us}, and must not be negative"));
        let budget = Duration::from_micros(budget_us.try_into().map_err(negative)?);
        let ran = CLIENTS.get(client.id)?.poll_for(budget, or_default(max_callbacks, usize::MAX))?;
        if ran { Ok(()) } else { Err(Failure::Nothing) }
    };
    // SAFETY: the header's contract.
    unsafe { export(err, poll) }
}

/// A descriptor that is readable exactly while a callback is due; a SOCKET on Windows. -1 without the pump, and for a
/// handle that is not open. It is the library's: the host never reads or closes it, and takes it out of its loop before
/// closing the client. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_client_fd(client: mcp_client) -> isize {
    quietly(|| Ok(CLIENTS.get(client.id)?.descriptor())).flatten().unwrap_or(-1)
}

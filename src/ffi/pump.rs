//! A host's own loop.

use super::arguments::{or_default, timeout};
use super::client::mcp_client;
use super::guard::{Failure, export, quietly};
use super::status::{mcp_error, mcp_status};
use crate::host::CLIENTS;

/// ---- A host's own loop, with MCP_CALLBACKS_PUMP. Poll and close on one thread. ----
///
/// Runs up to `max_callbacks` of the callbacks that are due (0: all that were due on entry), so one poll does bounded
/// work however fast events come. If none is due it waits for `timeout_ms`: MCP_FOREVER, 0 or milliseconds. With 0 and
/// nothing due, it makes no system call and allocates nothing.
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

/// A descriptor that is readable exactly while a callback is due; a SOCKET on Windows. -1 without the pump, and for a
/// handle that is not open. It is the library's: the host never reads or closes it, and takes it out of its loop before
/// closing the client. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_client_fd(client: mcp_client) -> isize {
    quietly(|| Ok(CLIENTS.get(client.id)?.descriptor())).flatten().unwrap_or(-1)
}

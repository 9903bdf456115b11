//! Taking up a task by its id.

use std::ffi::{c_char, c_void};

use super::arguments::text;
use super::call::mcp_call_options;
use super::client::mcp_client;
use super::request::{call_back, mcp_result_fn, wait};
use super::result::mcp_result;
use super::status::{mcp_error, mcp_status};
use crate::client::Query;
use crate::protocol::{Error, Result, tasks};

unsafe fn task(task_id: *const c_char) -> Result<Query> {
    // SAFETY: the header's contract.
    let id = unsafe { text(task_id, "task_id") }?;
    if !tasks::is_id(id) {
        return Err(Error::invalid("task_id is empty, or longer than any task's id"));
    }
    Ok(Query::Task(id.into()))
}

/// ---- Tasks ----
///
/// Follows a task whose id `on_task` has given, over HTTP perhaps in another process, to the result that mcp_call_tool
/// would have given. A cancel token cancels the task. A timeout or a close leaves it running.
/// Ownership, threads and statuses are as for mcp_call_tool. MCP_UNSUPPORTED is an older server.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_task_wait(
    client: mcp_client,
    task_id: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || task(task_id), options, out, err) }
}

/// The twin of mcp_task_wait, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_task_wait_cb(
    client: mcp_client,
    task_id: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || task(task_id), options, callback, user, err) }
}

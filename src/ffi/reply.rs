//! The host's answers to the token and input callbacks.

use std::ffi::c_char;

use super::arguments::optional_text;
use super::guard::export;
use super::status::{mcp_error, mcp_status};
use crate::host::QUESTIONS;

/// A question of the library's that the host has yet to answer. It needs no freeing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mcp_reply {
    pub id: u64,
}

/// Answers a token or input callback: inside it or later, from any thread, once. For a token, `text` is the token
/// without "Bearer ", or NULL or "" to go on without one. For input, it is the result, as a JSON object.
///
/// Fails with MCP_INVALID, which leaves the reply open, or with MCP_CANCELLED if nobody waits for it any more. An
/// answer that crosses with the end of its call may give MCP_OK, and is dropped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_reply_send(reply: mcp_reply, text: *const c_char, err: *mut *mut mcp_error) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(QUESTIONS.get(reply.id)?.reply(optional_text(text, "text")?)?)) }
}

/// Like mcp_reply_send, but gives no answer. The requests that wait for a token fail with MCP_UNAUTHORIZED, and one
/// that waits for input with MCP_CANCELLED; an older server gets an error for its request. `reason` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_reply_fail(
    reply: mcp_reply,
    reason: *const c_char,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(QUESTIONS.get(reply.id)?.refuse(optional_text(reason, "reason")?)?)) }
}

//! The host's answers to the token and input callbacks.

use std::ffi::{c_char, c_void};

use super::arguments::{User, optional_text, required};
use super::guard::{export, quietly};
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

/// The `tag` in the options of the call that a request for input belongs to. Inside on_input it is always known, and
/// later for as long as the reply is open. It is 0 for a token, for a watch's read, and if an older server's request
/// cannot be traced to one call. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_reply_tag(reply: mcp_reply) -> u64 {
    quietly(|| Ok(QUESTIONS.get(reply.id)?.tag)).unwrap_or(0)
}

/// A question has ended: the host has answered it, or it is `withdrawn` and its form can close. `user` may be freed here.
pub type mcp_reply_end_fn = Option<unsafe extern "C" fn(user: *mut c_void, withdrawn: bool)>;

/// Asks to be told when a question ends. It is withdrawn when its call ends, when the server no longer wants the answer,
/// and when the client is closed. If this returns MCP_OK, `callback` is called exactly once, where `callbacks` says and
/// never from inside this call, but perhaps while on_input still runs; otherwise it is never called. Any thread.
///
/// Fails with MCP_CANCELLED if the question has ended already, MCP_INVALID if it has a callback, or MCP_LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_reply_on_end(
    reply: mcp_reply,
    callback: mcp_reply_end_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export(err, || {
            let (callback, user) = (required(callback, "callback")?, User::new(user));
            Ok(QUESTIONS.get(reply.id)?.on_end(Box::new(move |withdrawn| callback(user.get(), withdrawn)))?)
        })
    }
}

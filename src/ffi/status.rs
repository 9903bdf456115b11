//! Statuses and errors.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;

use super::arguments::number;
use super::exported::{Exported, View, text_or_null};
use crate::protocol::{Error, Status, c_prose};

/// How a call or a subscription ended. The numbers never change.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum mcp_status {
    MCP_OK = 0,
    /// Time ran out. From mcp_sub_next: the subscription is still open.
    MCP_TIMEOUT = 1,
    /// The server ended the subscription gracefully.
    MCP_CLOSED = 2,
    /// The stream or the server went away, or too many events were left unconsumed.
    MCP_LOST = 3,
    /// mcp_listen on a pre-2026 server, or no protocol version in common. Retrying never helps.
    MCP_UNSUPPORTED = 4,
    /// This side closed the handle or cancelled the call.
    MCP_CANCELLED = 5,
    /// The server refused: see rpc_code and http_status.
    MCP_REJECTED = 6,
    /// HTTP 401, 403 or 407, the token callback gave up, or signing in is needed or has failed.
    MCP_UNAUTHORIZED = 7,
    /// No connection, TLS failed, HTTP 502 to 504, or the command did not start or exited before it answered.
    MCP_UNREACHABLE = 8,
    /// The answer was not MCP, or was a redirect that is not followed.
    MCP_PROTOCOL = 9,
    /// A stated limit was passed, or the process is out of descriptors or threads.
    MCP_LIMIT = 10,
    /// The caller's mistake: a NULL, a bad URL, bad JSON.
    MCP_INVALID = 11,
    /// A bug in the library, caught.
    MCP_INTERNAL = 12,
    /// The server has no such resource.
    MCP_NOT_FOUND = 13,
}

const NAMES: [&CStr; 14] = [
    c"MCP_OK",
    c"MCP_TIMEOUT",
    c"MCP_CLOSED",
    c"MCP_LOST",
    c"MCP_UNSUPPORTED",
    c"MCP_CANCELLED",
    c"MCP_REJECTED",
    c"MCP_UNAUTHORIZED",
    c"MCP_UNREACHABLE",
    c"MCP_PROTOCOL",
    c"MCP_LIMIT",
    c"MCP_INVALID",
    c"MCP_INTERNAL",
    c"MCP_NOT_FOUND",
];

impl From<Status> for mcp_status {
    fn from(status: Status) -> Self {
        match status {
            Status::Timeout => Self::MCP_TIMEOUT,
            Status::Closed => Self::MCP_CLOSED,
            Status::Lost => Self::MCP_LOST,
            Status::Unsupported => Self::MCP_UNSUPPORTED,
            Status::Cancelled => Self::MCP_CANCELLED,
            Status::Rejected => Self::MCP_REJECTED,
            Status::Unauthorized => Self::MCP_UNAUTHORIZED,
            Status::Unreachable => Self::MCP_UNREACHABLE,
            Status::Protocol => Self::MCP_PROTOCOL,
            Status::Limit => Self::MCP_LIMIT,
            Status::Invalid => Self::MCP_INVALID,
            Status::Internal => Self::MCP_INTERNAL,
            Status::NotFound => Self::MCP_NOT_FOUND,
        }
    }
}

/// Why something failed or ended.
#[repr(C)]
pub struct mcp_error {
    pub status: mcp_status,
    /// For a person: what failed and why. Never holds a secret.
    pub message: *const c_char,
    /// The JSON-RPC error's code, or 0.
    pub rpc_code: i32,
    /// 0 if none.
    pub http_status: i32,
    /// The JSON-RPC error's data. NULL if there is none, or it is over 256 KiB.
    pub data_json: *const c_char,
    /// The cause may pass by itself. A tool call that was lost or timed out may still have had its effect.
    pub retryable: bool,
    /// 0 if the server named no time.
    pub retry_after_ms: i32,
    /// With MCP_UNAUTHORIZED: mcp_sign_in can mend this.
    pub needs_sign_in: bool,
    /// The WWW-Authenticate value of a 401 or a 403. NULL if there is none.
    pub challenge: *const c_char,
}

impl View for mcp_error {
    type Owner = (CString, Option<CString>, Option<CString>);
}

impl mcp_error {
    pub(super) fn exported(error: &Error) -> Exported<Self> {
        let (message, data) = (c_prose(&error.message), error.data.as_deref().map(c_prose));
        let challenge = error.challenge.as_deref().filter(|challenge| !challenge.is_empty()).map(c_prose);
        let view = Self {
            status: error.status.into(),
            message: message.as_ptr(),
            rpc_code: error.rpc_code,
            http_status: error.http_status.into(),
            data_json: text_or_null(&data),
            retryable: error.retryable,
            retry_after_ms: error.retry_after.unwrap_or_default().as_millis().try_into().unwrap_or(i32::MAX),
            needs_sign_in: error.needs_sign_in,
            challenge: text_or_null(&challenge),
        };
        Exported::new(view, (message, data, challenge))
    }
}

/// ---- Statuses and errors ----
///
/// Makes a borrowed error the caller's to free, without a copy. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_error_retain(error: *const mcp_error) -> *mut mcp_error {
    // SAFETY: the header's contract.
    unsafe { Exported::retain(error) }
}

/// Frees an error that the caller owns. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_error_free(error: *mut mcp_error) {
    // SAFETY: the header's contract.
    unsafe { Exported::release(error) }
}

/// A status's name, such as "MCP_LOST", or "MCP_UNKNOWN". The text is static. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_status_name(status: MaybeUninit<mcp_status>) -> *const c_char {
    // SAFETY: C passed it by value.
    let number = unsafe { number(&status) };
    let name = usize::try_from(number).ok().and_then(|index| NAMES.get(index));
    name.unwrap_or(&c"MCP_UNKNOWN").as_ptr()
}

/// The library's version, such as "0.1.0". The text is static. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

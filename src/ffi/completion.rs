//! Filling in a prompt's arguments and a resource template's variables.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::Arc;

use super::arguments::{number, optional_text, text};
use super::call::mcp_call_options;
use super::client::mcp_client;
use super::guard::export_to;
use super::request::{call_back, mcp_result_fn, wait};
use super::result::mcp_result;
use super::status::{mcp_error, mcp_status};
use crate::client::Query;
use crate::protocol::request::{Reference, Request};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Result, uri_template};

/// What mcp_complete's `name` is.
#[repr(i32)]
pub enum mcp_ref {
    /// A prompt's name.
    MCP_REF_PROMPT = 0,
    /// A resource template, such as "file:///{path}".
    MCP_REF_TEMPLATE = 1,
}

unsafe fn completion(
    kind: &MaybeUninit<mcp_ref>,
    name: *const c_char,
    argument: *const c_char,
    value: *const c_char,
    arguments_json: *const c_char,
) -> Result<Query> {
    // SAFETY: the header's contract.
    unsafe {
        let reference = match number(kind) {
            kind if kind == mcp_ref::MCP_REF_PROMPT as i32 => Reference::Prompt(text(name, "name")?),
            kind if kind == mcp_ref::MCP_REF_TEMPLATE as i32 => Reference::Template(text(name, "name")?),
            kind => return Err(Error::invalid(format!("kind is {kind}, which is no mcp_ref"))),
        };
        let (argument, value) = (text(argument, "argument")?, optional_text(value, "value")?.unwrap_or(""));
        Request::complete(reference, argument, value, optional_text(arguments_json, "arguments_json")?)
            .map(Query::Other)
    }
}

/// ---- Completions and templates ----
///
/// Asks for values of a prompt's argument or a template's variable: one item for each, whose `data` is the text.
/// `value` is what has been typed so far, or NULL for nothing. `arguments_json` is a JSON object of strings, with the
/// other arguments that are settled, or NULL for none. A server without completions gives MCP_REJECTED.
/// Ownership, threads and statuses are as for mcp_read_resource, less MCP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_complete(
    client: mcp_client,
    kind: MaybeUninit<mcp_ref>,
    name: *const c_char,
    argument: *const c_char,
    value: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || completion(&kind, name, argument, value, arguments_json), options, out, err) }
}

/// The twin of mcp_complete, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_complete_cb(
    client: mcp_client,
    kind: MaybeUninit<mcp_ref>,
    name: *const c_char,
    argument: *const c_char,
    value: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        call_back(client, || completion(&kind, name, argument, value, arguments_json), options, callback, user, err)
    }
}

/// Expands a resource template by RFC 6570: one item, whose `uri` is ready to read. The caller frees the result. It
/// asks no server and never waits. Any thread.
///
/// `variables_json` is a JSON object, or NULL for none. A value is a string, a number, a boolean, or an array or object
/// of those. A variable that is absent or null expands to nothing.
///
/// Fails with MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_expand_template(
    uri_template: *const c_char,
    variables_json: *const c_char,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, null_mut(), err, || {
            let variables = optional_text(variables_json, "variables_json")?.unwrap_or("{}");
            let uri = uri_template::expand(text(uri_template, "uri_template")?, variables)?;
            Ok(mcp_result::exported(Arc::new(ServerResult::of_uri(&uri))).into_raw())
        })
    }
}

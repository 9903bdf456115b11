//! Requests. Each has a blocking form and a twin, which share all but who takes the outcome.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};

use super::arguments::{User, optional_text, required, text};
use super::call::{call_options, mcp_call_options};
use super::client::mcp_client;
use super::guard::{export, export_to};
use super::result::mcp_result;
use super::status::{mcp_error, mcp_status};
use crate::client::Query;
use crate::host::{CLIENTS, Call};
use crate::protocol::request::{CALL_TOOL, DISCOVER, GET_PROMPT, Request};
use crate::protocol::{Item, Listing, Result, Text, panic_point};

/// Gets a request's outcome: a result with MCP_OK, and otherwise an error. Both are borrowed.
pub type mcp_result_fn = Option<
    unsafe extern "C" fn(user: *mut c_void, status: mcp_status, result: *const mcp_result, error: *const mcp_error),
>;

pub(super) unsafe fn wait(
    client: mcp_client,
    query: impl FnOnce() -> Result<Query>,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, null_mut(), err, || {
            let answer = Call::wait(&CLIENTS.get(client.id)?, query()?, call_options(options)?)?;
            Ok(mcp_result::exported(answer).into_raw())
        })
    }
}

pub(super) unsafe fn call_back(
    client: mcp_client,
    query: impl FnOnce() -> Result<Query>,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract. What the callback borrows lives until it has returned.
    unsafe {
        export(err, || {
            let (client, callback, user) = (CLIENTS.get(client.id)?, required(callback, "callback")?, User::new(user));
            let on_done = move |outcome: Result<_>| match outcome {
                Ok(answer) => callback(user.get(), mcp_status::MCP_OK, mcp_result::exported(answer).as_ptr(), null()),
                Err(error) => callback(user.get(), error.status.into(), null(), mcp_error::exported(&error).as_ptr()),
            };
            Ok(Call::call_back(&client, query()?, call_options(options)?, Box::new(on_done))?)
        })
    }
}

unsafe fn read(uri: *const c_char) -> Result<Query> {
    // SAFETY: the header's contract.
    let uri = unsafe { text(uri, "uri") }?;
    panic_point("export", uri);
    Ok(Query::Item(Item::Resource(Text::new(uri))))
}

unsafe fn named(method: &'static str, name: *const c_char, arguments_json: *const c_char) -> Result<Request> {
    // SAFETY: the header's contract.
    let (name, arguments) = unsafe { (text(name, "name")?, optional_text(arguments_json, "arguments_json")?) };
    Request::named(method, name, arguments)
}

unsafe fn custom(method: *const c_char, params_json: *const c_char) -> Result<Query> {
    // SAFETY: the header's contract.
    let (method, params) = unsafe { (text(method, "method")?, optional_text(params_json, "params_json")?) };
    Request::custom(method, params).map(Query::Custom)
}

fn list(listing: Listing) -> Result<Query> {
    Ok(Query::Item(Item::List(listing)))
}

fn discover() -> Result<Query> {
    Ok(Query::Other(Request::new(DISCOVER)))
}

/// ---- Requests ----
///
/// Reads a resource: one item for each of its contents, with a blob already decoded. It waits for the answer, and
/// the caller frees the result. Any thread, beside any number of open subscriptions and other requests. A timeout or a
/// cancel token cancels the request on the wire. Nothing that may have had an effect is ever sent twice.
///
/// Fails with MCP_NOT_FOUND, MCP_REJECTED, MCP_TIMEOUT, MCP_CANCELLED, MCP_LOST, MCP_UNREACHABLE, MCP_UNAUTHORIZED,
/// MCP_UNSUPPORTED, MCP_PROTOCOL, MCP_LIMIT or MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_read_resource(
    client: mcp_client,
    uri: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || read(uri), options, out, err) }
}

/// The twin of mcp_read_resource that never waits. If it returns MCP_OK, `callback` is called exactly once, where
/// `callbacks` says and never from inside this call; otherwise it is never called. Any thread.
///
/// Fails at once with MCP_INVALID, MCP_CANCELLED or MCP_LIMIT. Every other outcome goes to the callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_read_resource_cb(
    client: mcp_client,
    uri: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || read(uri), options, callback, user, err) }
}

/// Calls a tool: one item for each content block. `arguments_json` is a JSON object, or NULL for none. A tool that ran
/// and failed is MCP_OK with `is_error` set. A call that the server makes a task of is followed to its result, across
/// dropped connections. Ownership, threads and statuses are as for mcp_read_resource. MCP_NOT_FOUND is a task that the
/// server no longer has, and MCP_CANCELLED may be one that was cancelled there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_call_tool(
    client: mcp_client,
    name: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || named(CALL_TOOL, name, arguments_json).map(Query::Tool), options, out, err) }
}

/// The twin of mcp_call_tool, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_call_tool_cb(
    client: mcp_client,
    name: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        call_back(client, || named(CALL_TOOL, name, arguments_json).map(Query::Tool), options, callback, user, err)
    }
}

/// Gets a prompt: one item for each message. `arguments_json` is a JSON object, or NULL for none.
/// Ownership, threads and statuses are as for mcp_read_resource, less MCP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_get_prompt(
    client: mcp_client,
    name: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || named(GET_PROMPT, name, arguments_json).map(Query::Other), options, out, err) }
}

/// The twin of mcp_get_prompt, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_get_prompt_cb(
    client: mcp_client,
    name: *const c_char,
    arguments_json: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        call_back(client, || named(GET_PROMPT, name, arguments_json).map(Query::Other), options, callback, user, err)
    }
}

/// Lists the tools, from all pages. Over HTTP, a tool with an invalid x-mcp-header is left out and logged.
/// Ownership, threads and statuses are as for mcp_read_resource, less MCP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_tools(
    client: mcp_client,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || list(Listing::Tools), options, out, err) }
}

/// The twin of mcp_list_tools, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_tools_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || list(Listing::Tools), options, callback, user, err) }
}

/// Like mcp_list_tools, for the prompts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_prompts(
    client: mcp_client,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || list(Listing::Prompts), options, out, err) }
}

/// The twin of mcp_list_prompts, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_prompts_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || list(Listing::Prompts), options, callback, user, err) }
}

/// Like mcp_list_tools, for the resources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_resources(
    client: mcp_client,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || list(Listing::Resources), options, out, err) }
}

/// The twin of mcp_list_resources, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_resources_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || list(Listing::Resources), options, callback, user, err) }
}

/// Like mcp_list_tools, for the resource templates.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_resource_templates(
    client: mcp_client,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || list(Listing::Templates), options, out, err) }
}

/// The twin of mcp_list_resource_templates, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_list_resource_templates_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || list(Listing::Templates), options, callback, user, err) }
}

/// Asks for the server's name, version and capabilities, which are in the result's `server`.
/// Ownership, threads and statuses are as for mcp_read_resource, less MCP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_server_info(
    client: mcp_client,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, discover, options, out, err) }
}

/// The twin of mcp_server_info, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_server_info_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, discover, options, callback, user, err) }
}

/// Sends any other request, past the cache. `params_json` is a JSON object, or NULL for none. The answer is in
/// mcp_result_json, whatever its `resultType`: a task is not followed, and "input_required" is answered only if
/// on_input is set. Ownership, threads and statuses are as for mcp_read_resource.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_request(
    client: mcp_client,
    method: *const c_char,
    params_json: *const c_char,
    options: *const mcp_call_options,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { wait(client, || custom(method, params_json), options, out, err) }
}

/// The twin of mcp_request, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_request_cb(
    client: mcp_client,
    method: *const c_char,
    params_json: *const c_char,
    options: *const mcp_call_options,
    callback: mcp_result_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, || custom(method, params_json), options, callback, user, err) }
}

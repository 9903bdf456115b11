//! Signing in and out, and the host's own token.

use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::time::Duration;

use super::arguments::{User, optional_text, required, text};
use super::call::{call_options, call_options_within, mcp_call_options};
use super::client::mcp_client;
use super::exported::text_or_null;
use super::guard::export;
use super::status::{mcp_error, mcp_status};
use crate::host::{Account, CLIENTS, Call, CallOptions};
use crate::protocol::{Result, c_prose};
use crate::transport::Prompt;

/// A person has to act, so it is longer than a request's.
const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(300);

/// The host opens `url` in a browser, or shows it. It is https, or http on loopback. `user_code` is NULL except in the
/// device grant, where the user needs to see it. Both are borrowed. mcp_sign_in runs it on the calling thread, and its
/// twin where `callbacks` says; it may block. It comes a second time if the server refuses to issue a lasting grant.
pub type mcp_sign_in_fn = Option<unsafe extern "C" fn(user: *mut c_void, url: *const c_char, user_code: *const c_char)>;

/// Gets the outcome of a call that has no result. `error` is borrowed, and NULL with MCP_OK.
pub type mcp_done_fn = Option<unsafe extern "C" fn(user: *mut c_void, status: mcp_status, error: *const mcp_error)>;

unsafe fn sign_in_options(
    on_url: mcp_sign_in_fn,
    user: *mut c_void,
    options: *const mcp_call_options,
) -> Result<CallOptions> {
    let (on_url, user) = (required(on_url, "on_url")?, User::new(user));
    let on_prompt = move |prompt: &Prompt| {
        let (url, user_code) = (c_prose(&prompt.url), prompt.user_code.as_deref().map(c_prose));
        // SAFETY: the host's function, called as the header says.
        unsafe { on_url(user.get(), url.as_ptr(), text_or_null(&user_code)) }
    };
    // SAFETY: the caller's promise.
    Ok(CallOptions {
        on_prompt: Some(Box::new(on_prompt)),
        ..unsafe { call_options_within(options, SIGN_IN_TIMEOUT) }?
    })
}

unsafe fn call_back(
    client: mcp_client,
    operation: Account,
    options: impl FnOnce() -> Result<CallOptions>,
    callback: mcp_done_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract. What the callback borrows lives until it has returned.
    unsafe {
        export(err, || {
            let (client, callback, user) = (CLIENTS.get(client.id)?, required(callback, "callback")?, User::new(user));
            let on_done = move |outcome: Result<()>| match outcome {
                Ok(()) => callback(user.get(), mcp_status::MCP_OK, null()),
                Err(error) => callback(user.get(), error.status.into(), mcp_error::exported(&error).as_ptr()),
            };
            Ok(Call::call_back(&client, operation, options()?, Box::new(on_done))?)
        })
    }
}

/// ---- Signing in ----
///
/// Signs the user in with OAuth, and keeps the grant for later requests, runs and processes. The client's watches then
/// resume. `on_url` is not called if there is nothing to do: the stored grant still serves, the server wants none, or it
/// is a command. So a host may call this at each start, or only after an error with `needs_sign_in`. Calls that
/// overlap share one sign-in. It waits for a person, so the default timeout is 5 minutes. Any thread.
///
/// Fails with MCP_UNAUTHORIZED (the user or the authorization server refused, the store cannot be used, or the server
/// refuses a token of the host's own), MCP_PROTOCOL (the metadata or the redirect cannot be trusted), MCP_UNSUPPORTED,
/// MCP_REJECTED, MCP_UNREACHABLE, MCP_LOST, MCP_TIMEOUT, MCP_CANCELLED, MCP_LIMIT or MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sign_in(
    client: mcp_client,
    on_url: mcp_sign_in_fn,
    user: *mut c_void,
    options: *const mcp_call_options,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export(err, || {
            Ok(Call::wait(&CLIENTS.get(client.id)?, Account::SignIn, sign_in_options(on_url, user, options)?)?)
        })
    }
}

/// The twin of mcp_sign_in, like mcp_read_resource_cb. `user` is for both functions, and `on_url` never comes after
/// `callback`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sign_in_cb(
    client: mcp_client,
    on_url: mcp_sign_in_fn,
    options: *const mcp_call_options,
    callback: mcp_done_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, Account::SignIn, || sign_in_options(on_url, user, options), callback, user, err) }
}

/// Gives a sign-in that is waiting the URL at which the browser has ended up, where that could not reach this machine.
/// The sign-in then goes on to its own outcome. It waits only for the I/O thread to check the URL. Any thread, and
/// inside `on_url` unless that runs inline.
///
/// Fails with MCP_CANCELLED, or with MCP_INVALID if no sign-in waits or the URL is not its redirect. It then still waits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sign_in_redirect(
    client: mcp_client,
    url: *const c_char,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export(err, || {
            let redirect = Account::Redirect(text(url, "url")?.to_owned());
            Ok(Call::wait(&CLIENTS.get(client.id)?, redirect, call_options(null())?)?)
        })
    }
}

/// Deletes the stored grant, even one that cannot be read, and revokes it if the authorization server offers that. Open
/// subscriptions end with MCP_UNAUTHORIZED, and watches go offline. With no grant it is MCP_OK too. Any thread.
///
/// Fails with MCP_UNAUTHORIZED, MCP_UNREACHABLE, MCP_LOST, MCP_PROTOCOL, MCP_TIMEOUT, MCP_CANCELLED, MCP_LIMIT or
/// MCP_INVALID. If only revoking has failed, the grant is deleted all the same, and the message says so.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sign_out(
    client: mcp_client,
    options: *const mcp_call_options,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(Call::wait(&CLIENTS.get(client.id)?, Account::SignOut, call_options(options)?)?)) }
}

/// The twin of mcp_sign_out, like mcp_read_resource_cb.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_sign_out_cb(
    client: mcp_client,
    options: *const mcp_call_options,
    callback: mcp_done_fn,
    user: *mut c_void,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { call_back(client, Account::SignOut, || call_options(options), callback, user, err) }
}

/// For a host with tokens of its own: later requests carry `token`, given without "Bearer ". With NULL the token is
/// forgotten, and the next request asks `on_token` again. The cache is emptied, and watches that are offline try at
/// once. Open streams stay open. Any thread; never waits.
///
/// Fails with MCP_CANCELLED or MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_set_token(
    client: mcp_client,
    token: *const c_char,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { export(err, || Ok(CLIENTS.get(client.id)?.set_token(optional_text(token, "token")?)?)) }
}

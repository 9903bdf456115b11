//! Opening and closing clients.

use std::ffi::c_char;
use std::ptr::null_mut;

use super::arguments::{required, text, timeout};
use super::guard::{export, export_to, quietly};
use super::options::{self, mcp_client_options};
use super::status::{mcp_error, mcp_status};
use crate::client::config::Server;
use crate::host::{self, CLIENTS, Client};
use crate::protocol::Result;

/// One server, and all that is open on it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mcp_client {
    pub id: u64,
}

pub(super) unsafe fn open(
    server: impl FnOnce() -> Result<Server>,
    options: *const mcp_client_options,
    out: *mut mcp_client,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, mcp_client { id: 0 }, err, || {
            Ok(mcp_client { id: Client::open(options::config(server()?, options)?)? })
        })
    }
}

/// ---- Clients ----
///
/// Opens a client for a Streamable HTTP server. Opening connects to nothing: the first call does. The caller closes
/// the client. Any thread; never waits on the network.
///
/// Fails with MCP_INVALID, or MCP_LIMIT if the process is out of descriptors or threads.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_open_http(
    url: *const c_char,
    options: *const mcp_client_options,
    out: *mut mcp_client,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { open(|| Ok(Server::at(text(url, "url")?)), options, out, err) }
}

/// Like mcp_client_open_http, for a server that is a command. `argv` ends with a NULL, and no shell reads it. The
/// first call starts the command, and so does the first call after it has died.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_open_stdio(
    argv: *const *const c_char,
    options: *const mcp_client_options,
    out: *mut mcp_client,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract, by which a NULL ends `argv`.
    unsafe {
        let server = || {
            required(argv.as_ref(), "argv")?;
            let arguments = (0..).map(|index| argv.add(index).read()).take_while(|argument| !argument.is_null());
            let argv = arguments.map(|argument| text(argument, "an entry of argv").map(String::from));
            Ok(Server::Command { argv: argv.collect::<Result<_>>()?, env: Vec::new(), cwd: None })
        };
        open(server, options, out, err)
    }
}

/// Closes the client's subscriptions and cancels its calls, with mcp_sub_close's promise for callbacks of every kind.
/// A command is stopped in the background: its stdin is closed, and its process tree gets SIGTERM within 1 s and
/// SIGKILL within 2 s. After the last client, the library's threads end by themselves. Any thread. Closing the zero
/// handle, or a client again, is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_client_close(client: mcp_client) {
    quietly(|| CLIENTS.get(client.id).map(Client::close));
}

/// Closes every client, and waits until no thread, descriptor or child process of the library's is left. Opening works
/// again afterwards. It is for whoever owns this copy of the library: a plugin that shares the copy closes only its own
/// clients. `timeout_ms` is MCP_FOREVER or milliseconds. Any thread.
///
/// Fails with MCP_TIMEOUT, after which it may be called again, or with MCP_INVALID inside a callback.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_shutdown(timeout_ms: i32) -> mcp_status {
    // SAFETY: `err` may be NULL.
    unsafe { export(null_mut(), || Ok(host::shutdown(timeout(timeout_ms)?)?)) }
}

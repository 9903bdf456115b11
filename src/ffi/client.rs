//! Opening and closing clients.

use std::ffi::c_char;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Arc;

use super::arguments::{optional_text, required, text, timeout};
use super::guard::{export, export_to, quietly};
use super::options::{self, mcp_client_options};
use super::result::mcp_result;
use super::status::{mcp_error, mcp_status};
use crate::client::config::{self, Server};
use crate::host::{self, CLIENTS, Client};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Result};

/// One server, and all that is open on it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mcp_client {
    pub id: u64,
}

unsafe fn open(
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
    unsafe { open(|| Ok(Server::Url { url: text(url, "url")?.into(), headers: Vec::new() }), options, out, err) }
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

/// Like mcp_client_open_http, for a server in a config file of the "mcpServers" or the "servers" format. `server`
/// may be NULL if the file names only one. The options' headers, variables and directory win over the file's.
/// A file that cannot be read or understood is MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_client_open_config(
    path: *const c_char,
    server: *const c_char,
    options: *const mcp_client_options,
    out: *mut mcp_client,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        let server =
            || config::server(Path::new(text(path, "path")?), optional_text(server, "server")?).map_err(Error::invalid);
        open(server, options, out, err)
    }
}

/// Lists a config file's servers: one item each, with its name. The caller frees the result. Any thread.
///
/// Fails with MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_config_servers(
    path: *const c_char,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, null_mut(), err, || {
            let names = config::server_names(Path::new(text(path, "path")?)).map_err(Error::invalid)?;
            Ok(mcp_result::exported(Arc::new(ServerResult::of_names(&names))).into_raw())
        })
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

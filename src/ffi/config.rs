//! Opening a client from a config file, and listing a file's servers.

use std::ffi::c_char;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::arguments::{optional_text, text};
use super::client::{mcp_client, open};
use super::guard::export_to;
use super::options::{self, mcp_client_options};
use super::result::mcp_result;
use super::status::{mcp_error, mcp_status};
use crate::client::config::{self, Listed, Target};
use crate::protocol::entry::Entry;
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, c_prose};

/// ---- Config files ----
///
/// Like mcp_client_open_http, for a server in a config file of Claude, Cursor, VS Code, Codex or the like. `server` may
/// be NULL if the file has only one that is enabled. The options' headers, variables and directory win over the file's.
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
        let server = || {
            let (path, name) = (Path::new(text(path, "path")?), optional_text(server, "server")?);
            config::server(path, name, &options::config_context(options)?).map_err(Error::invalid)
        };
        open(server, options, out, err)
    }
}

/// Lists a config file's enabled servers. Each item has `name`, and the entry's `description`. Its `kind` is "http" or
/// "sse" with the URL in `uri`, "stdio" with the command line as text in `data`, or NULL for a broken entry. Those are
/// for showing, and are as the file has them: no variable is filled in. The caller frees the result. Any thread.
///
/// Fails with MCP_INVALID.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_config_servers(
    path: *const c_char,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe { mcp_config_servers_in(path, null(), out, err) }
}

/// Like mcp_config_servers, for a client with this `workspace_folder` in its options, which may be NULL. In
/// ~/.claude.json, the servers depend on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mcp_config_servers_in(
    path: *const c_char,
    workspace_folder: *const c_char,
    out: *mut *mut mcp_result,
    err: *mut *mut mcp_error,
) -> mcp_status {
    // SAFETY: the header's contract.
    unsafe {
        export_to(out, null_mut(), err, || {
            let (path, workspace) = (Path::new(text(path, "path")?), options::workspace_folder(workspace_folder)?);
            Ok(mcp_result::exported(Arc::new(list(config::servers(path, workspace).map_err(Error::invalid)?)))
                .into_raw())
        })
    }
}

fn list(servers: Vec<Listed>) -> ServerResult {
    let names: Vec<&str> = servers.iter().map(|server| server.name.as_str()).collect();
    let json = serde_json::json!({ "servers": names }).to_string();
    ServerResult::of_entries(servers.into_iter().map(entry).collect(), json)
}

fn entry(server: Listed) -> Entry {
    let description = server.description.as_deref().map(c_prose);
    let entry = Entry { name: Some(c_prose(&server.name)), description, ..Entry::default() };
    match server.target {
        Some(Target::Command(argv)) => {
            let data = Some(c_prose(&command_line(&argv)).into_bytes_with_nul());
            Entry { kind: Some(c"stdio".into()), data, is_text: true, ..entry }
        }
        Some(Target::Url { url, prefers_sse }) => {
            let kind = if prefers_sse { c"sse" } else { c"http" };
            Entry { kind: Some(kind.into()), uri: Some(c_prose(&url)), ..entry }
        }
        None => entry,
    }
}

/// A word is written as a JSON string where a reader could not otherwise tell where it ends.
fn command_line(argv: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && !word.contains(|c: char| c == '"' || c.is_whitespace() || c.is_control());
    let shown = |word: &String| if is_plain(word) { word.clone() } else { serde_json::json!(word).to_string() };
    argv.iter().map(shown).collect::<Vec<_>>().join(" ")
}

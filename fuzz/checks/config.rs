//! A config file gives its servers, or a message that names the file. Nothing is started or contacted.
//!
//! The input's first line is the file's name, which decides its dialect. The file follows, and after a line `---` the
//! `.env` beside it.

use std::fs;
use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;

use crate::config_reader::{Context, Listed, Server, Target, server, servers};

const FILES: [&str; 8] = [
    ".mcp.json",
    ".claude.json",
    "a.code-workspace",
    "cline_mcp_settings.json",
    "config.toml",
    "gemini-extension.json",
    "mcp_config.json",
    "opencode.json",
];

pub fn check(input: &[u8], folder: &Path) {
    let (first_line, rest) = split(input, b"\n");
    let (config, env) = split(rest, b"\n---\n");
    let file = FILES.into_iter().find(|file| file.as_bytes() == first_line).unwrap_or(FILES[0]);
    if names_a_foreign_file(file, &String::from_utf8_lossy(config)) {
        return;
    }
    let path = folder.join(file);
    fs::write(&path, config).unwrap();
    fs::write(folder.join(".env"), env).unwrap();

    for workspace in [None, Some(folder)] {
        let listed = servers(&path, workspace);
        if file == ".mcp.json" {
            check_against_plain_json(config, &listed);
        }
        let context = Context { workspace, inputs: [("key".to_owned(), "value".to_owned())].into() };
        let entries = listed.iter().flatten().take(4).map(|entry| (Some(entry.name.as_str()), Some(&entry.target)));
        for (name, target) in entries.chain([(None, None), (Some("absent"), None)]) {
            match server(&path, name, &context) {
                Ok(server) => check_server(&server, target),
                Err(message) => assert!(message.contains(file), "{message}"),
            }
        }
    }
}

fn split<'a>(input: &'a [u8], divider: &[u8]) -> (&'a [u8], &'a [u8]) {
    memchr::memmem::find(input, divider).map_or((input, &[]), |at| (&input[..at], &input[at + divider.len()..]))
}

/// A server that opens is usable, and is what the list said that it is.
fn check_server(server: &Server, listed: Option<&Option<Target>>) {
    match (server, listed) {
        (Server::Command { argv, env, .. }, None | Some(Some(Target::Command(_)))) => {
            assert!(!argv[0].is_empty() && !argv.concat().contains('\0'));
            assert!(env.iter().all(|(_, value)| !value.contains('\0')));
        }
        (Server::Url { url, oauth, .. }, None | Some(Some(Target::Url { .. }))) => {
            assert!(!url.is_empty() && !url.contains('\0'));
            assert!(
                oauth.iter().flat_map(|oauth| &oauth.scopes).all(|scope| !scope.is_empty() && !scope.contains(' '))
            );
        }
        _ => panic!("the list has the server as broken, or with another transport"),
    }
}

/// The reader opens whatever `envFile` and `{file:…}` name, and a made-up path must never be opened. So `.env` is the
/// only one allowed. In TOML, neither is tried, nor an escape or a multi-line string that could spell one.
fn names_a_foreign_file(file: &str, config: &str) -> bool {
    if file.ends_with(".toml") {
        let has_escape = ["\\u", "\\U", "\\x"].iter().any(|escape| config.contains(escape));
        return has_escape || ["envFile", "{file:", "\"\"\""].iter().any(|text| config.contains(text));
    }
    let mut scanner = Scanner::new(config, &ScannerOptions::default());
    let mut tokens = std::iter::from_fn(|| scanner.scan().ok().flatten());
    while let Some(token) = tokens.next() {
        let Token::String(text) = token else { continue };
        if text == "envFile"
            && (tokens.next(), tokens.next()) != (Some(Token::Colon), Some(Token::String(".env".into())))
            || text.replace("{file:.env}", "").contains("{file:")
        {
            return true;
        }
    }
    false
}

/// Where a second parser can read the file, both find the same servers.
fn check_against_plain_json(config: &[u8], listed: &Result<Vec<Listed>, String>) {
    let tree: Value = serde_json::from_slice(config).unwrap_or_default();
    let Some(servers) = tree["mcpServers"].as_object().filter(|_| tree["projects"].is_null()) else { return };
    let mut enabled = servers.iter().filter(|(_, entry)| entry["disabled"].is_null() && entry["enabled"].is_null());
    match listed {
        Ok(listed) => assert!(enabled.all(|(name, _)| listed.iter().any(|entry| entry.name == *name))),
        Err(message) => assert!(message.contains("deeper than the limit"), "{message}"),
    }
}

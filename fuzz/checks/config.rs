//! A config file gives its servers, or a message that names the file. Nothing is started or contacted.
//!
//! The input is the file, and after a line `---` the `.env` beside it.

use std::fs;
use std::path::Path;

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};
use serde_json::Value;

use crate::config_reader::{Server, server, server_names};

const DIVIDER: &[u8] = b"\n---\n";

pub fn check(input: &[u8], folder: &Path) {
    let divider = memchr::memmem::find(input, DIVIDER);
    let (config, env) = divider.map_or((input, &[][..]), |at| (&input[..at], &input[at + DIVIDER.len()..]));
    if names_a_foreign_file(&String::from_utf8_lossy(config)) {
        return;
    }
    let path = folder.join(".mcp.json");
    fs::write(&path, config).unwrap();
    fs::write(folder.join(".env"), env).unwrap();

    let names = server_names(&path);
    check_against_plain_json(config, &names);
    for name in names.iter().flatten().map(|name| Some(name.as_str())).take(4).chain([None, Some("absent")]) {
        match server(&path, name) {
            Ok(Server::Command { argv, .. }) => assert!(!argv[0].is_empty() && !argv.concat().contains('\0')),
            Ok(Server::Url { url, .. }) => assert!(!url.is_empty() && !url.contains('\0')),
            Err(message) => assert!(message.contains(".mcp.json"), "{message}"),
        }
    }
}

/// The reader opens whatever `envFile` names, and a made-up path must never be opened.
fn names_a_foreign_file(config: &str) -> bool {
    let mut scanner = Scanner::new(config, &ScannerOptions::default());
    let mut tokens = std::iter::from_fn(|| scanner.scan().ok().flatten());
    while tokens.any(|token| token == Token::String("envFile".into())) {
        if (tokens.next(), tokens.next()) != (Some(Token::Colon), Some(Token::String(".env".into()))) {
            return true;
        }
    }
    false
}

/// Where a second parser can read the file, both find the same servers.
fn check_against_plain_json(config: &[u8], names: &Result<Vec<String>, String>) {
    let tree: Value = serde_json::from_slice(config).unwrap_or_default();
    let Some(servers) = tree["mcpServers"].as_object() else { return };
    match names {
        Ok(names) => assert!(servers.keys().all(|name| names.contains(name))),
        Err(message) => assert!(message.contains("deeper than the limit"), "{message}"),
    }
}

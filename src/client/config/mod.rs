//! Finds a server in the config files of Claude Desktop, Claude Code, Cursor and VS Code.
//!
//! Errors are messages for a person. They give files, lines, keys and names, but no value that may be a secret.

mod document;
mod entry;
mod env_file;
mod variables;

use std::path::{Path, PathBuf};

use jsonc_parser::ast::{ObjectProp, Value};

use document::{Document, member, members};
use entry::Entry;

/// How to reach a server, with every variable filled in.
pub enum Server {
    Command { argv: Vec<String>, env: Vec<(String, String)>, cwd: Option<PathBuf> },
    Url { url: String, headers: Vec<(String, String)> },
}

/// The paths of keys under which a file may hold its servers. The last two are those of VS Code's settings.json.
const SECTIONS: [&[&str]; 4] = [&["mcpServers"], &["servers"], &["mcp", "servers"], &["mcp.servers"]];

/// Reads the entry called `name`, or the only entry. No other entry is looked into.
pub fn server(path: &Path, name: Option<&str>) -> Result<Server, String> {
    let document = Document::read(path)?;
    let root = document.parse()?;
    let entries = entries(&document, &root)?;
    let mut matches = entries.iter().filter(|entry| name.is_none_or(|name| entry.name.as_str() == name));
    let file = path.display();
    match (matches.next(), matches.next(), name) {
        (Some(only), None, _) => Entry::new(&document, only)?.server(),
        _ if entries.is_empty() => Err(format!("{file} names no servers")),
        (_, _, None) => Err(format!("{file} has several servers; name one of {}", quoted_names(&entries))),
        (None, _, Some(name)) => Err(format!("{file} has no server {name:?}; it has {}", quoted_names(&entries))),
        (Some(_), Some(second), Some(name)) => {
            Err(document.fault(&second.name, format!("the server {name:?} is in two sections; rename or remove one")))
        }
    }
}

/// The names of the file's servers in its order, broken entries included.
pub fn server_names(path: &Path) -> Result<Vec<String>, String> {
    let document = Document::read(path)?;
    let root = document.parse()?;
    Ok(entries(&document, &root)?.iter().map(|entry| entry.name.as_str().to_owned()).collect())
}

fn entries<'a>(document: &Document, root: &'a Value<'a>) -> Result<Vec<&'a ObjectProp<'a>>, String> {
    let section = |keys: &&[&str]| keys.iter().try_fold(root, |value, key| member(value.as_object()?, key));
    let sections: Vec<&Value> = SECTIONS.iter().filter_map(section).collect();
    // Beside a section that is an object, one of another type belongs to another program.
    if sections.iter().all(|section| section.as_object().is_none()) {
        return Err(match sections.first() {
            Some(&section) => document.fault(section, "the servers must be an object, with their names as keys"),
            None => document.fault(root, r#"there is no "mcpServers" or "servers" object at the top level"#),
        });
    }
    Ok(sections.into_iter().filter_map(Value::as_object).flat_map(members).collect())
}

fn quoted_names(entries: &[&ObjectProp]) -> String {
    entries.iter().map(|entry| format!("{:?}", entry.name.as_str())).collect::<Vec<_>>().join(", ")
}

//! Finds a server in the config file that a user keeps for another program, such as Claude Code, VS Code or Codex.
//!
//! `json` or `toml` parses the file into one kind of tree. `sections` finds the entries in it, by the table in
//! `dialect`. `entry` reads one of them as it is written, and `resolver` fills in its `variables` to give a `Server`.
//!
//! Errors are messages for a person. They give files, lines, keys and names, but no value that may be a secret.

mod dialect;
mod document;
mod entry;
mod env_file;
mod folders;
mod json;
mod oauth;
mod resolver;
mod sections;
mod toml;
mod variables;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::Value;

use document::Document;
use entry::Entry;
use folders::Folders;
pub use oauth::OAuth;
use resolver::Resolver;
use sections::Found;
use variables::Variables;

/// How to reach a server, with every variable filled in.
pub enum Server {
    Command {
        argv: Vec<String>,
        env: Vec<(String, String)>,
        cwd: Option<PathBuf>,
    },
    Url {
        url: String,
        headers: Vec<(String, String)>,
        /// The entry says that the server speaks the HTTP+SSE transport of 2024.
        prefers_sse: bool,
        /// A mistake in these settings is for signing in to report: a host with tokens of its own never needs them.
        oauth: Result<Box<OAuth>, String>,
    },
}

impl Server {
    /// A server of which nothing is known but its URL.
    pub fn at(url: &str) -> Self {
        Self::Url { url: url.to_owned(), headers: Vec::new(), prefers_sse: false, oauth: Ok(Box::default()) }
    }
}

/// What the program that owns a file would know, and the host supplies in its place.
#[derive(Default)]
pub struct Context<'a> {
    pub workspace: Option<&'a Path>,
    /// The values of `${input:id}`, by id.
    pub inputs: HashMap<String, String>,
}

/// An entry in the list of a file's servers.
pub struct Listed {
    pub name: String,
    pub description: Option<String>,
    /// `None` if the entry is broken.
    pub target: Option<Target>,
}

/// Where a server is, as the file has it. No variable is filled in, so none gives its secret away.
pub enum Target {
    Command(Vec<String>),
    Url { url: String, prefers_sse: bool },
}

/// Reads the entry called `name`, or the only enabled entry. No other entry is looked into.
pub fn server(path: &Path, name: Option<&str>, context: &Context) -> Result<Server, String> {
    let document = Document::read(path)?;
    let root = parse(&document)?;
    let folders = Folders::new(path, &root, context.workspace)?;
    let entries = sections::entries(&document, &root, &folders)?;
    let found = choose(&document, &entries, name)?;
    let entry = Entry { document: &document, root: &root, found };
    let resolver = Resolver { entry: &entry, variables: Variables::new(found, folders, &context.inputs) };
    resolver.server().map_err(|fault| entry.message(fault))
}

/// The file's enabled servers in its order, broken entries included.
pub fn servers(path: &Path, workspace: Option<&Path>) -> Result<Vec<Listed>, String> {
    let document = Document::read(path)?;
    let root = parse(&document)?;
    let entries = sections::entries(&document, &root, &Folders::new(path, &root, workspace)?)?;
    let listed = entries.iter().filter(|found| found.is_enabled).map(|found| {
        let entry = Entry { document: &document, root: &root, found };
        let description = entry.written("description").map(str::to_owned);
        Listed { name: found.name().to_owned(), description, target: entry.target() }
    });
    Ok(listed.collect())
}

fn parse(document: &Document) -> Result<Value<'_>, String> {
    let is_toml = document.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    if is_toml { toml::parse(document) } else { json::parse(document) }
}

fn choose<'a>(document: &Document, entries: &'a [Found<'a>], name: Option<&str>) -> Result<&'a Found<'a>, String> {
    let is_wanted = |found: &&Found| name.map_or(found.is_enabled, |name| found.name() == name);
    let matches: Vec<&Found> = entries.iter().filter(is_wanted).collect();
    let file = document.path.display();
    match (&matches[..], name) {
        ([only], _) => Ok(only),
        _ if entries.is_empty() => Err(format!("{file} names no servers")),
        ([], None) => Err(format!("{file} has no enabled server; name one of {}", quoted_names(entries))),
        (_, None) => Err(format!("{file} has several servers; name one of {}", quoted_names(matches))),
        ([], Some(name)) => Err(format!("{file} has no server {name:?}; it has {}", quoted_names(entries))),
        ([_, second, ..], Some(name)) => {
            let what = match second.project {
                Some(_) => "several projects; give the workspace folder to choose one",
                None => "two sections; rename or remove one",
            };
            Err(document.fault(&second.property.name, format!("the server {name:?} is in {what}")))
        }
    }
}

fn quoted_names<'a>(entries: impl IntoIterator<Item = &'a Found<'a>>) -> String {
    entries.into_iter().map(|found| format!("{:?}", found.name())).collect::<Vec<_>>().join(", ")
}

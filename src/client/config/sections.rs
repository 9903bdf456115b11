//! Finds a file's entries in the sections that the table of dialects names, without looking far into them.

use std::collections::HashSet;
use std::path::Path;

use jsonc_parser::ast::{ObjectProp, Value};

use super::dialect::{DIALECTS, Dialect, Keys, Section};
use super::document::{Document, elements_at, literal, members, text_at, value_at};
use super::folders::Folders;

/// A server's entry, and what its place in the file says about it.
pub struct Found<'a> {
    pub property: &'a ObjectProp<'a>,
    pub dialect: &'static Dialect,
    /// The `inputs` beside its section, which declare the `${input:id}` variables.
    pub inputs: &'a [Value<'a>],
    /// The folder under `projects` that it belongs to.
    pub project: Option<&'a str>,
    /// Otherwise it is not listed, and is opened only by name.
    pub is_enabled: bool,
}

impl<'a> Found<'a> {
    fn new(property: &'a ObjectProp<'a>, dialect: &'static Dialect) -> Self {
        let flag = |key| text_at(&property.value, &[key]);
        let is_enabled = flag("disabled") != Some("true") && flag("enabled") != Some("false");
        Self { property, dialect, inputs: &[], project: None, is_enabled }
    }

    pub fn name(&self) -> &'a str {
        self.property.name.as_str()
    }
}

pub fn entries<'a>(document: &Document, root: &'a Value<'a>, folders: &Folders) -> Result<Vec<Found<'a>>, String> {
    let (owners, others): (Vec<&Dialect>, _) = DIALECTS.iter().partition(|dialect| dialect.owns(&folders.file));
    let mut search = Search { root, entries: Vec::new(), read: Vec::new(), mistyped: None };
    for dialect in owners.iter().chain(&others) {
        for section in dialect.sections {
            match section {
                Section::Own(keys) => search.own(keys, dialect),
                Section::Shared(keys) => search.shared(keys, dialect),
                Section::PerProject | Section::TopLevel => {}
            }
        }
    }
    for dialect in owners {
        for section in dialect.sections {
            match section {
                Section::PerProject => search.projects(folders.workspace.as_deref(), dialect),
                Section::TopLevel if search.read.is_empty() => search.shared(&[], dialect),
                _ => {}
            }
        }
    }
    // Beside a section that is an object, one of another type belongs to another program.
    match (search.read.is_empty(), search.mistyped) {
        (false, _) => Ok(search.entries),
        (true, Some(section)) => {
            Err(document.fault(section, "the servers must be an object, with their names as keys"))
        }
        (true, None) => {
            let sections = r#""mcpServers", "servers", "context_servers", "mcp" or "mcp_servers""#;
            Err(document.fault(root, format!("there are no servers under {sections} at the top level")))
        }
    }
}

struct Search<'a> {
    root: &'a Value<'a>,
    entries: Vec<Found<'a>>,
    /// The sections that have been found. Each is read as one dialect only.
    read: Vec<Keys>,
    /// The first section that is not an object.
    mistyped: Option<&'a Value<'a>>,
}

impl<'a> Search<'a> {
    fn own(&mut self, keys: Keys, dialect: &'static Dialect) {
        match value_at(self.root, keys) {
            // In opencode's `mcp`, "servers" may be the name of a server.
            Some(section) if keys.len() > 1 && looks_like_server(section) => {}
            Some(Value::Object(section)) => self.add(keys, members(section), dialect),
            other => self.mistyped = self.mistyped.or(other),
        }
    }

    fn shared(&mut self, keys: Keys, dialect: &'static Dialect) {
        let Some(Value::Object(section)) = value_at(self.root, keys) else { return };
        let mut servers = members(section);
        servers.retain(|property| looks_like_server(&property.value));
        if !servers.is_empty() || section.properties.is_empty() {
            self.add(keys, servers, dialect);
        }
    }

    fn add(&mut self, keys: Keys, servers: Vec<&'a ObjectProp<'a>>, dialect: &'static Dialect) {
        if self.read.contains(&keys) {
            return;
        }
        self.read.push(keys);
        let inputs = match keys {
            [parent @ .., "mcp.servers"] => elements_at(self.root, &[parent, &["mcp.inputs"]].concat()),
            [parent @ .., _] => elements_at(self.root, &[parent, &["inputs"]].concat()),
            [] => &[],
        };
        let lists = dialect.allowed_and_excluded.map(|(on, off)| (names_at(self.root, on), names_at(self.root, off)));
        let (allowed, excluded) = lists.unwrap_or_default();
        for property in servers {
            let mut found = Found { inputs, ..Found::new(property, dialect) };
            let name = found.name();
            found.is_enabled &= (allowed.is_empty() || allowed.contains(name)) && !excluded.contains(name);
            self.entries.push(found);
        }
    }

    /// Claude Code's "local scope". The workspace's servers hide the user's of the same name. If no workspace is known,
    /// those of every project can be opened by name.
    fn projects(&mut self, workspace: Option<&Path>, dialect: &'static Dialect) {
        let Some(Value::Object(projects)) = value_at(self.root, &["projects"]) else { return };
        self.read.push(&["projects"]);
        let servers_of = |project: &'a ObjectProp<'a>| {
            let section = value_at(&project.value, &["mcpServers"]).and_then(Value::as_object);
            let found = move |property| Found { project: Some(project.name.as_str()), ..Found::new(property, dialect) };
            section.into_iter().flat_map(members).map(found)
        };
        let Some(workspace) = workspace else {
            let taken: HashSet<&str> = self.entries.iter().map(Found::name).collect();
            let local = members(projects).into_iter().flat_map(servers_of).filter(|each| !taken.contains(each.name()));
            self.entries.extend(local.map(|found| Found { is_enabled: false, ..found }));
            return;
        };
        // Claude Code records its working directory, in which symbolic links are resolved.
        let resolved = workspace.canonicalize().ok();
        let is_workspace = |folder: &Path| folder == workspace || Some(folder) == resolved.as_deref();
        let Some(project) = projects.properties.iter().rfind(|each| is_workspace(each.name.as_str().as_ref())) else {
            return;
        };
        let hidden: HashSet<&str> = servers_of(project).map(|found| found.name()).collect();
        self.entries.retain(|found| !hidden.contains(found.name()));
        self.entries.extend(servers_of(project));
        let disabled = names_at(&project.value, &["disabledMcpServers"]);
        for found in &mut self.entries {
            found.is_enabled &= !disabled.contains(found.name());
        }
    }
}

fn looks_like_server(value: &Value) -> bool {
    ["type", "command", "url"].iter().any(|key| text_at(value, &[key]).is_some())
        || !elements_at(value, &["command"]).is_empty()
}

fn names_at<'a>(value: &'a Value<'a>, keys: &[&str]) -> HashSet<&'a str> {
    elements_at(value, keys).iter().filter_map(literal).collect()
}

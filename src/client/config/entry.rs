//! One server's entry as it is written: its keys, their types, and which transport they describe.
//!
//! No variable is filled in here, so what this module gives can be shown in a list of servers.

use std::fmt::Display;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::Target;
use super::document::{Document, literal, members, value_at};
use super::sections::Found;

/// Gemini CLI's key, which it prefers to `url`; Windsurf's; and everyone's.
const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];

const USE_HEADERS: &str = "put the headers in the file, or use a token callback";
const RUNS_ELSEWHERE: &str = "Codex runs the command on another machine";

/// Keys that cannot be skipped like the rest of another program's: without them the server is not the one described.
/// Each has the value that makes it harmless, and advice.
const REFUSED_KEYS: [(&str, &str, &str); 7] = [
    ("headersHelper", "", USE_HEADERS),
    ("http_headers_helper", "", USE_HEADERS),
    ("bearer_token", "", r#"Codex refuses it too; use "bearer_token_env_var""#),
    ("sandboxEnabled", "false", "the command would run without its sandbox"),
    ("environment_id", "local", RUNS_ELSEWHERE),
    ("experimental_environment", "local", RUNS_ELSEWHERE),
    ("tcp", "", "it is a WebSocket"),
];

/// A value, and the key that messages about it name.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'static str,
    pub value: &'a Value<'a>,
}

pub enum Transport<'a> {
    /// The program and its arguments.
    Stdio(Vec<Field<'a>>),
    Http {
        url: Field<'a>,
        prefers_sse: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Stdio,
    Http,
    Sse,
}

impl Kind {
    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" => Some(Self::Stdio),
            "http" | "streamablehttp" | "remote" => Some(Self::Http),
            "sse" => Some(Self::Sse),
            _ => None,
        }
    }
}

pub struct Entry<'a> {
    pub document: &'a Document,
    pub root: &'a Value<'a>,
    pub found: &'a Found<'a>,
}

impl<'a> Entry<'a> {
    pub fn transport(&self) -> Result<Transport<'a>, Fault> {
        if self.value().as_object().is_none() {
            return Err(Fault::new(self.value(), "it must be an object"));
        }
        let url = URL_KEYS.into_iter().find_map(|key| self.filled(key));
        // Zed's earlier form is `"command": {"path": …, "args": …}`.
        let command = self.filled("command.path").or_else(|| self.filled("command"));
        // Cline's `transportType`, and VS Code's `transport` beside `"type": "http"`.
        let hint = ["transportType", "transport"].into_iter().find_map(|key| Kind::named(self.written(key)?));
        let kind = match self.filled("type") {
            Some(field) => Some(Kind::named(field.text()?).ok_or_else(|| {
                let name = literal(field.value).unwrap_or_default();
                Fault::new(field.value, format!(r#"the "type" {name:?} is not supported, only stdio, http and sse"#))
            })?),
            None => hint,
        };
        let refusal = match (kind, command, url) {
            (Some(Kind::Stdio), Some(command), _) | (None, Some(command), None) => return self.argv(command),
            (Some(Kind::Http | Kind::Sse), _, Some(url)) | (None, None, Some(url)) => {
                let says_sse = [kind, hint].contains(&Some(Kind::Sse));
                let prefers_sse = says_sse || kind.is_none() && self.found.dialect.defaults_to_sse;
                return Ok(Transport::Http { url, prefers_sse: prefers_sse && url.key != "httpUrl" });
            }
            (Some(Kind::Stdio), None, _) => r#""command" is missing or empty"#,
            (Some(_), _, None) => r#""url" is missing or empty"#,
            (None, Some(_), Some(_)) => r#"there is both a "command" and a "url"; choose with "type""#,
            (None, None, None) if self.field("settings").is_some() => {
                r#"it has only "settings", for an extension that Zed itself must run"#
            }
            (None, None, None) => r#"there is neither a "command" nor a "url""#,
        };
        Err(Fault::new(self.value(), refusal))
    }

    /// In opencode's files `command` is an array, which holds the arguments too.
    fn argv(&self, command: Field<'a>) -> Result<Transport<'a>, Fault> {
        let mut argv = if command.value.as_array().is_some() { command.elements()? } else { vec![command] };
        if argv.is_empty() {
            return Err(Fault::new(command.value, r#""command" is missing or empty"#));
        }
        if let Some(args) = self.field("args") {
            argv.extend(args.elements()?);
        }
        Ok(Transport::Stdio(argv))
    }

    pub fn check_supported(&self) -> Result<(), Fault> {
        for (key, harmless, advice) in REFUSED_KEYS {
            if let Some(field) = self.field(key).filter(|field| literal(field.value) != Some(harmless)) {
                return Err(Fault::new(field.value, format!("{key:?} is not supported: {advice}")));
            }
        }
        Ok(())
    }

    /// The URL or the command as it is written, or `None` if the entry is broken.
    pub fn target(&self) -> Option<Target> {
        let text = |field: Field| field.text().ok().map(str::to_owned);
        Some(match self.transport().ok()? {
            Transport::Stdio(argv) => Target::Command(argv.into_iter().map(text).collect::<Option<_>>()?),
            Transport::Http { url, prefers_sse } => Target::Url { url: text(url)?, prefers_sse },
        })
    }

    pub fn value(&self) -> &'a Value<'a> {
        &self.found.property.value
    }

    /// `key` may have dots, which lead into objects. Cline's command line program puts an entry's keys under
    /// `transport`, and Zed used to put them under `command`.
    pub fn field(&self, key: &'static str) -> Option<Field<'a>> {
        let keys: Vec<&str> = key.split('.').collect();
        let places = [&[][..], &["transport"], &["command"]].into_iter();
        let value =
            places.filter_map(|place| value_at(self.value(), place)).find_map(|place| value_at(place, &keys))?;
        Some(Field { key, value })
    }

    /// Forms in editors save a field that was left blank as "".
    pub fn filled(&self, key: &'static str) -> Option<Field<'a>> {
        self.field(key).filter(|field| literal(field.value) != Some(""))
    }

    pub fn written(&self, key: &'static str) -> Option<&'a str> {
        literal(self.field(key)?.value)
    }

    /// The names and values of the object under `key`, with `None` for a null.
    pub fn table(&self, key: &'static str) -> Result<Vec<(&'a str, Option<Field<'a>>)>, Fault> {
        let Some(table) = self.field(key) else { return Ok(Vec::new()) };
        let Value::Object(object) = table.value else {
            return Err(Fault::new(table.value, format!("{key:?} must be an object")));
        };
        let mut pairs = Vec::new();
        for property in members(object) {
            let value = Some(&property.value).filter(|value| value.as_null_keyword().is_none());
            pairs.push((property.name.as_str(), value.map(|value| Field { key, value })));
        }
        Ok(pairs)
    }

    pub fn message(&self, fault: Fault) -> String {
        self.document.fault_at(fault.offset, format!("server {:?}: {}", self.found.name(), fault.what))
    }
}

/// What is wrong with an entry, and where. Its line is counted only if it is reported, as that reads the whole file.
pub struct Fault {
    offset: usize,
    what: String,
}

impl Fault {
    pub fn new(node: &impl Ranged, what: impl Display) -> Self {
        Self { offset: node.start(), what: what.to_string() }
    }
}

impl<'a> Field<'a> {
    pub fn text(self) -> Result<&'a str, Fault> {
        literal(self.value).ok_or_else(|| self.fault("a string was expected"))
    }

    pub fn elements(self) -> Result<Vec<Self>, Fault> {
        let Value::Array(array) = self.value else {
            return Err(Fault::new(self.value, format!("{:?} must be an array", self.key)));
        };
        Ok(array.elements.iter().map(|value| Self { value, ..self }).collect())
    }

    pub fn fault(self, what: impl Display) -> Fault {
        Fault::new(self.value, format!("in {:?}, {what}", self.key))
    }
}

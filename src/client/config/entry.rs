//! One server's entry: its keys, their types, and the features that are refused.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use super::document::{Document, member, members};
use super::variables::Variables;
use super::{Server, env_file};

/// Keys that cannot be skipped like the rest of another program's: without them the server is not the one described.
const REFUSED_KEYS: [(&str, &str); 2] = [
    ("headersHelper", r#"put the headers under "headers", or use a token callback"#),
    ("sandboxEnabled", "the command would run without its sandbox"),
];

pub struct Entry<'a> {
    document: &'a Document,
    name: &'a str,
    fields: &'a Object<'a>,
    variables: Variables,
}

impl<'a> Entry<'a> {
    pub fn new(document: &'a Document, property: &'a ObjectProp<'a>) -> Result<Self, String> {
        let name = property.name.as_str();
        let Value::Object(fields) = &property.value else {
            return Err(document.fault(&property.value, format!("the server {name:?} must be an object")));
        };
        Ok(Self { document, name, fields, variables: Variables::for_file(&document.path)? })
    }

    pub fn server(&self) -> Result<Server, String> {
        for (key, advice) in REFUSED_KEYS {
            let is_on = |value: &&Value| value.as_boolean_lit().is_none_or(|flag| flag.value);
            if let Some(value) = self.field(key).filter(is_on) {
                return Err(self.fault(value, format!("{key:?} is not supported: {advice}")));
            }
        }
        let Some(kind) = self.field("type") else {
            return match (self.field("command"), self.field("url")) {
                (Some(_), None) => self.command(),
                (None, Some(_)) => self.url(),
                (None, None) => Err(self.fault(self.fields, r#"there is neither a "command" nor a "url""#)),
                _ => Err(self.fault(self.fields, r#"there is both a "command" and a "url"; choose with "type""#)),
            };
        };
        match self.literal("type", kind)? {
            "stdio" | "local" => self.command(),
            "http" | "streamable-http" | "streamableHttp" => self.url(),
            other => {
                Err(self.fault(kind, format!(r#"the "type" {other:?} is not supported, only "stdio" and "http""#)))
            }
        }
    }

    fn command(&self) -> Result<Server, String> {
        let mut argv = vec![self.required("command")?];
        if let Some(args) = self.field("args") {
            let args = args.as_array().ok_or_else(|| self.fault(args, r#""args" must be an array"#))?;
            for arg in &args.elements {
                argv.push(self.text("args", arg)?);
            }
        }
        let cwd = self.path("cwd")?.or_else(|| self.variables.workspace().map(PathBuf::from));
        Ok(Server::Command { argv: argv.into_iter().map(Variables::expand_tilde).collect(), env: self.env()?, cwd })
    }

    fn env(&self) -> Result<Vec<(String, String)>, String> {
        let mut env = BTreeMap::new();
        if let Some(path) = self.path("envFile")? {
            env.extend(env_file::read(&path).map_err(|why| self.fault(self.fields, format!(r#""envFile": {why}"#)))?);
        }
        for (name, value) in self.table("env")? {
            match value {
                Some(value) => env.insert(name, value),
                None => env.remove(&name),
            };
        }
        Ok(env.into_iter().collect())
    }

    fn url(&self) -> Result<Server, String> {
        let url = self.required("url")?;
        let headers = self.table("headers")?.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Ok(Server::Url { url, headers })
    }

    /// The names and values under `key`, with `None` for a null.
    fn table(&self, key: &str) -> Result<Vec<(String, Option<String>)>, String> {
        let Some(table) = self.field(key) else { return Ok(Vec::new()) };
        let table = table.as_object().ok_or_else(|| self.fault(table, format!("{key:?} must be an object")))?;
        let pair = |property: &ObjectProp| {
            let value = match &property.value {
                Value::NullKeyword(_) => None,
                value => Some(self.text(key, value)?),
            };
            Ok((property.name.as_str().to_owned(), value))
        };
        members(table).into_iter().map(pair).collect()
    }

    fn required(&self, key: &str) -> Result<String, String> {
        self.optional(key)?.ok_or_else(|| self.fault(self.fields, format!("{key:?} is missing or empty")))
    }

    fn path(&self, key: &str) -> Result<Option<PathBuf>, String> {
        Ok(self.optional(key)?.map(|path| self.variables.resolve_path(path)))
    }

    /// Forms in editors save a field that was left blank as "".
    fn optional(&self, key: &str) -> Result<Option<String>, String> {
        let text = self.field(key).map(|value| self.text(key, value)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    fn text(&self, key: &str, value: &Value) -> Result<String, String> {
        let expanded = self.variables.expand(self.literal(key, value)?);
        expanded.map_err(|why| self.fault(value, format!("in {key:?}, {why}")))
    }

    /// A port or a flag is often typed without quotes, and is taken as written.
    fn literal<'v>(&self, key: &str, value: &'v Value) -> Result<&'v str, String> {
        match value {
            Value::StringLit(text) if text.value.contains('\0') => {
                Err(self.fault(value, format!("{key:?} holds a NUL character")))
            }
            Value::StringLit(text) => Ok(&text.value),
            Value::NumberLit(number) => Ok(number.value),
            Value::BooleanLit(flag) => Ok(if flag.value { "true" } else { "false" }),
            _ => Err(self.fault(value, format!("in {key:?}, a string was expected"))),
        }
    }

    fn field(&self, key: &str) -> Option<&'a Value<'a>> {
        member(self.fields, key)
    }

    fn fault(&self, node: &impl Ranged, what: impl Display) -> String {
        self.document.fault(node, format!("server {:?}: {what}", self.name))
    }
}

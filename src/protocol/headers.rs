//! The parts of a request that are mirrored into HTTP headers.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::request::Object;

const MARK: &str = "x-mcp-header";
// A schema takes many times its size to look through, and its mirrors are kept.
const LONGEST_SCHEMA: usize = 256 * 1024;
const MOST_MIRRORS: usize = 64;
const LONGEST_PATH: usize = 512;

/// A value as it may stand in a header: itself if it is plain ASCII, else in base64.
pub fn encode(value: &str) -> Cow<'_, str> {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~')) && value.trim() == value;
    let looks_encoded = value.starts_with("=?base64?") && value.ends_with("?=");
    if is_plain && !looks_encoded {
        value.into()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(value)).into()
    }
}

/// A tool's argument that also travels as `Mcp-Param-{name}`.
pub struct Mirror {
    name: String,
    path: Vec<String>,
}

/// The mirrored arguments in a tool's input schema, or why the tool must be rejected.
pub fn mirrors(schema_json: &str) -> Result<Vec<Mirror>, String> {
    let mut found = Vec::new();
    if schema_json.contains(MARK) {
        if schema_json.len() > LONGEST_SCHEMA {
            return Err(format!("its schema has an {MARK} and is longer than {LONGEST_SCHEMA} bytes"));
        }
        let schema =
            serde_json::from_str(schema_json).map_err(|cause| format!("its schema cannot be read: {cause}"))?;
        collect(&schema, Some(&[]), &mut found)?;
    }
    Ok(found)
}

/// `path` is `None` once the way from the root has left `properties`.
fn collect(schema: &Value, path: Option<&[&str]>, found: &mut Vec<Mirror>) -> Result<(), String> {
    let schema = match schema {
        Value::Object(schema) => schema,
        Value::Array(schemas) => return schemas.iter().try_for_each(|schema| collect(schema, None, found)),
        _ => return Ok(()),
    };
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            (MARK, name) => found.push(mirror(name, schema, path, found)?),
            // These hold instances, in which the mark is only data.
            ("default" | "const" | "enum" | "examples", _) => {}
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                for (name, inner) in named {
                    let path = path.filter(|_| keyword == "properties");
                    let path = path.map(|path| [path, &[name.as_str()]].concat());
                    collect(inner, path.as_deref(), found)?;
                }
            }
            (_, inner) => collect(inner, None, found)?,
        }
    }
    Ok(())
}

fn mirror(
    name: &Value,
    schema: &Map<String, Value>,
    path: Option<&[&str]>,
    found: &[Mirror],
) -> Result<Mirror, String> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let name = name.as_str().filter(|name| !name.is_empty() && name.bytes().all(is_token));
    let name = name.ok_or_else(|| format!("an {MARK} is not a header name"))?;
    let path = path.filter(|path| !path.is_empty());
    let path = path.ok_or_else(|| format!("{MARK} {name} is not on a property reached through `properties` alone"))?;
    let is_primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let has_primitive_type = match schema.get("type") {
        Some(Value::Array(kinds)) => {
            kinds.iter().any(is_primitive) && kinds.iter().all(|kind| is_primitive(kind) || kind == "null")
        }
        kind => kind.is_some_and(is_primitive),
    };
    if !has_primitive_type {
        return Err(format!("{MARK} {name} is not on a string, an integer or a boolean"));
    }
    if found.len() == MOST_MIRRORS || path.iter().map(|name| name.len()).sum::<usize>() > LONGEST_PATH {
        return Err(format!("it has over {MOST_MIRRORS} of {MARK}, or one on a path of over {LONGEST_PATH} bytes"));
    }
    if found.iter().any(|other| other.name.eq_ignore_ascii_case(name)) {
        return Err(format!("{MARK} {name} stands twice"));
    }
    Ok(Mirror { name: name.to_owned(), path: path.iter().map(ToString::to_string).collect() })
}

impl Mirror {
    /// The header's name and value, unless the argument is absent or null.
    pub fn header(&self, arguments: &RawValue) -> Option<(String, String)> {
        let argument = self.path.iter().try_fold(arguments.to_owned(), |outer, name| {
            serde_json::from_str::<Object>(outer.get()).ok()?.remove(name.as_str())
        })?;
        let value = match serde_json::from_str(argument.get()).ok()? {
            Value::String(text) => encode(&text).into_owned(),
            Value::Bool(flag) => flag.to_string(),
            // An integer may have been written as 42.0 or 4.2e1.
            Value::Number(number) if number.is_f64() => number.as_f64()?.to_string(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some((format!("Mcp-Param-{}", self.name), value))
    }
}

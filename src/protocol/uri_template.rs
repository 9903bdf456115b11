//! Expanding a resource's URI template, as RFC 6570 defines it.

use iri_string::spec::UriSpec;
use iri_string::template::UriTemplateStr;
use iri_string::template::simple_context::{SimpleContext, Value};
use serde_json::value::RawValue;

use super::request::{Object, object};
use super::{Error, Result, excerpt};

/// `variables_json` is an object of the host's.
pub fn expand(template: &str, variables_json: &str) -> Result<String> {
    let mut context = SimpleContext::new();
    for (name, json) in object(variables_json, "variables_json")? {
        let Some(value) = value(&json) else {
            let allowed = "a string, a number, a boolean, null, or an array or object of those";
            return Err(Error::invalid(format!("the variable `{}` must be {allowed}", excerpt(&name))));
        };
        context.insert(name, value);
    }
    let expanded =
        UriTemplateStr::new(template).and_then(|template| Ok(template.expand::<UriSpec, _>(&context)?.to_string()));
    expanded.map_err(|cause| Error::invalid(format!("`{}` cannot be expanded: {cause}", excerpt(template))))
}

/// Null is undefined, and so is left out of an array or an object (RFC 6570, section 2.3).
fn value(json: &RawValue) -> Option<Value> {
    let is_defined = |json: &RawValue| json.get() != "null";
    Some(match json.get().as_bytes()[0] {
        b'n' => Value::Undefined,
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(json.get()).ok()?;
            Value::List(elements.into_iter().filter(|json| is_defined(json)).map(scalar).collect::<Option<_>>()?)
        }
        b'{' => {
            let members: Object = serde_json::from_str(json.get()).ok()?;
            let defined = members.iter().filter(|(_, json)| is_defined(json));
            Value::Assoc(defined.map(|(name, json)| Some((name.to_string(), scalar(json)?))).collect::<Option<_>>()?)
        }
        _ => Value::String(scalar(json)?),
    })
}

/// A number stays as it was written.
fn scalar(json: &RawValue) -> Option<String> {
    match json.get().as_bytes()[0] {
        b'"' => serde_json::from_str(json.get()).ok(),
        b'[' | b'{' => None,
        _ => Some(json.get().to_owned()),
    }
}

//! A file's text, the lines that messages point to, and looking things up in the tree that it is parsed into.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

const MAX_MIB: usize = 16;
pub const MAX_BYTES: usize = MAX_MIB << 20;
/// The parsers recurse, and on the host's stack, which may be small.
pub const MAX_DEPTH: usize = 64;

pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if bytes.len() > MAX_BYTES {
            return Err(format!("{} is larger than the limit of {MAX_MIB} MiB", path.display()));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            located(path, line, "the text is not UTF-8; save the file as UTF-8")
        })?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// A message that points to the line on which `node` starts.
    pub fn fault(&self, node: &impl Ranged, what: impl Display) -> String {
        self.fault_at(node.start(), what)
    }

    pub fn fault_at(&self, offset: usize, what: impl Display) -> String {
        located(&self.path, line_after(&self.text.as_bytes()[..offset]), what)
    }

    pub fn too_deep(&self, offset: usize) -> String {
        self.fault_at(offset, format!("the nesting is deeper than the limit of {MAX_DEPTH} levels"))
    }
}

/// The value that `keys` lead to. Of a repeated key the last counts, as in the programs that own these files. Null
/// is absent.
pub fn value_at<'a>(value: &'a Value<'a>, keys: &[&str]) -> Option<&'a Value<'a>> {
    let member = |value: &'a Value<'a>, key: &&str| {
        Some(&value.as_object()?.properties.iter().rfind(|property| property.name.as_str() == *key)?.value)
    };
    keys.iter().try_fold(value, member).filter(|value| value.as_null_keyword().is_none())
}

pub fn text_at<'a>(value: &'a Value<'a>, keys: &[&str]) -> Option<&'a str> {
    value_at(value, keys).and_then(literal)
}

/// Empty unless `keys` lead to an array.
pub fn elements_at<'a>(value: &'a Value<'a>, keys: &[&str]) -> &'a [Value<'a>] {
    value_at(value, keys).and_then(Value::as_array).map_or(&[], |array| &array.elements)
}

/// A string's text. A port or a flag is often typed without quotes, and is taken as written.
pub fn literal<'a>(value: &'a Value<'a>) -> Option<&'a str> {
    match value {
        Value::StringLit(text) => Some(&text.value),
        Value::NumberLit(number) => Some(number.value),
        Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
        Value::Object(_) | Value::Array(_) | Value::NullKeyword(_) => None,
    }
}

/// The properties in the file's order, with only the last of a repeated key.
pub fn members<'a>(object: &'a Object<'a>) -> Vec<&'a ObjectProp<'a>> {
    let mut seen = HashSet::new();
    let mut kept: Vec<_> = object.properties.iter().rev().filter(|each| seen.insert(each.name.as_str())).collect();
    kept.reverse();
    kept
}

fn line_after(text: &[u8]) -> usize {
    text.split(|&byte| byte == b'\n').count()
}

fn located(path: &Path, line: usize, what: impl Display) -> String {
    format!("{}, line {line}: {what}", path.display())
}

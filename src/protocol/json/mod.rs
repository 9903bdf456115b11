//! Reading the JSON that a server sends (RFC 8259), from front to back and with no tree in between.
//!
//! serde_json reads the small messages. It cannot read a frame or a result: its buffer for strings aborts the process
//! when memory runs out, it refuses half a surrogate pair, and it gives a value's parts or its text but not both.

mod scanner;
mod string;

use std::borrow::Cow;
use std::fmt::Display;

use serde::Deserialize;

pub use self::scanner::Scanner;
pub use self::string::{JsonString, Loose};
use super::memory::{self, NoMemory};
use super::{Error, Status};

/// Why some JSON was not read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    Malformed(Box<str>),
    OverLimit(&'static str),
    NoMemory,
}

pub type Scan<T> = Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn malformed(cause: impl Display) -> Self {
        Self::Malformed(cause.to_string().into())
    }

    /// `what` is the subject of the error's sentence.
    pub fn into_error(self, what: &str) -> Error {
        match self {
            Self::Malformed(cause) => Error::protocol(format!("{what} cannot be read: {cause}")),
            Self::OverLimit(cause) => Error::new(Status::Limit, format!("{what} cannot be read: {cause}")),
            Self::NoMemory => NoMemory.into(),
        }
    }
}

impl From<NoMemory> for Fault {
    fn from(_: NoMemory) -> Self {
        Self::NoMemory
    }
}

/// The bytes as text. It is borrowed if they are UTF-8, and else a copy with U+FFFD for what is not.
pub fn repair(bytes: &[u8]) -> Scan<Cow<'_, str>> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return Ok(Cow::Borrowed(text));
    }
    // `String::from_utf8_lossy` would abort where this fails.
    let pieces = || {
        bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), if chunk.invalid().is_empty() { "" } else { "\u{FFFD}" }])
    };
    let mut text = memory::string_with_capacity(pieces().map(str::len).sum())?;
    text.extend(pieces());
    Ok(Cow::Owned(text))
}

/// For JSON that is small unless a server misbehaves.
pub fn deserialize<'a, T: Deserialize<'a>>(json: &'a str) -> Scan<T> {
    memory::ensure_room(json.len().saturating_mul(4))?;
    serde_json::from_str(json).map_err(Fault::malformed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::value::RawValue;

    use super::*;
    use crate::protocol::seeded;

    fn whole_value(json: &str) -> Scan<&str> {
        let mut scanner = Scanner::new(json, false);
        let value = scanner.value()?;
        scanner.end().map(|()| value)
    }

    fn pieces(choices: &'static [&'static str]) -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(choices), 0..8).prop_map(|pieces| pieces.concat())
    }

    #[test]
    fn brackets_are_matched_at_any_depth() {
        let nested = |close: &str| [r#"[{"":"#.repeat(100), "0".into(), "}]".repeat(99), close.into()].concat();
        assert!(whole_value(&nested("}]")).is_ok());
        assert!(whole_value(&nested("]}")).is_err());
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 20_000, ..seeded() })]

        #[test]
        fn it_takes_exactly_what_serde_json_takes(json in pieces(&[
            "[", "]", "{", "}", ",", ":", " ", "\n", "\"a\"", "{\"a\":", "[1,", "\"", "0", "1", "-", ".", "e", "E+", "true",
            "null", "fals", "\0",
        ])) {
            prop_assert_eq!(whole_value(&json).ok(), serde_json::from_str(&json).ok().map(RawValue::get));
        }

        #[test]
        fn a_string_is_exact_where_serde_json_takes_it(inside in pieces(&[
            "a", "語", "0123456789abcdefghijklmnopqrstuvwxyz", "\\", "\\n", "\\/", "\\\"", "\"", "\\u", "00e9", "\\u0000",
            "\\ud83d", "\\uDE00", "\t", "\x7f",
        ])) {
            let json = format!("\"{inside}\"");
            prop_assert_eq!(whole_value(&json).is_ok(), serde_json::from_str::<&RawValue>(&json).is_ok());
            let exact = JsonString::of(&json).ok().and_then(|string| string.exact().unwrap());
            prop_assert_eq!(exact.map(String::from), serde_json::from_str::<String>(&json).ok());
        }

        #[test]
        fn escapes_read_as_lossy_utf_16_does(
            units in prop::collection::vec(prop::sample::select(&[0x41u16, 0xe9, 0xd83d, 0xde00][..]), 0..6),
        ) {
            let json = format!("\"{}\"", units.iter().map(|unit| format!("\\u{unit:04x}")).collect::<String>());
            prop_assert_eq!(JsonString::of(&json).unwrap().text().unwrap(), String::from_utf16_lossy(&units));
        }
    }
}

//! A JSON string as it stands in a message, and its text.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, Error as _};
use serde_json::value::RawValue;

use super::{Scan, Scanner};
use crate::protocol::memory;
use crate::protocol::text::span;

/// A string that a `Scanner` has checked.
#[derive(Clone, Copy)]
pub struct JsonString<'a> {
    /// What stands between the quotes.
    pub inside: &'a str,
    pub(super) has_escapes: bool,
    pub(super) is_repaired: bool,
}

impl<'a> JsonString<'a> {
    /// From JSON that is one string.
    #[inline]
    pub fn of(json: &'a str) -> Scan<Self> {
        let mut scanner = Scanner::new(json, false);
        let string = scanner.string()?;
        scanner.end().map(|()| string)
    }

    /// Where it stands, with its quotes, in the text that it was found in.
    pub fn span_in(self, json: &str) -> Range<usize> {
        let inside = span(json, self.inside);
        inside.start - 1..inside.end + 1
    }

    /// Half a surrogate pair, as JavaScript writes when it cuts an emoji, is U+FFFD.
    #[inline]
    pub fn text(self) -> Scan<Cow<'a, str>> {
        Ok(if self.has_escapes { Cow::Owned(unescape(self.inside)?.0) } else { Cow::Borrowed(self.inside) })
    }

    /// The same, with room for a NUL.
    pub fn owned_text(self) -> Scan<String> {
        Ok(if self.has_escapes { unescape(self.inside)?.0 } else { memory::copy(self.inside)? })
    }

    /// For what goes back to the server, such as a URI. `None` if a U+FFFD may stand for something else in it.
    #[inline]
    pub fn exact(self) -> Scan<Option<Cow<'a, str>>> {
        if self.is_repaired && self.inside.contains(char::REPLACEMENT_CHARACTER) {
            return Ok(None);
        }
        if !self.has_escapes {
            return Ok(Some(Cow::Borrowed(self.inside)));
        }
        let (text, is_exact) = unescape(self.inside)?;
        Ok(is_exact.then_some(Cow::Owned(text)))
    }
}

/// `JsonString::text` as a field of a struct that serde reads.
pub struct Loose<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Loose<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = JsonString::of(<&RawValue>::deserialize(deserializer)?.get()).and_then(JsonString::text);
        text.map(Loose).map_err(|fault| D::Error::custom(fault.into_error("a text")))
    }
}

/// Where the first quote, backslash or control character stands, or else the length.
#[inline]
pub(super) fn next_special(bytes: &[u8]) -> usize {
    // Most strings are short, and for them a call of memchr costs more than it saves. So the first words are tested
    // here: subtracting from each byte of a word borrows where one is too small, and the lowest such byte is right.
    const ONES: u64 = u64::MAX / 0xFF;
    const WORDS: usize = 4;
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES * 0x80);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut at = 0;
    for word in bytes.as_chunks().0.iter().take(WORDS) {
        let word = u64::from_le_bytes(*word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + next_special_far(&bytes[at..])
}

fn next_special_far(bytes: &[u8]) -> usize {
    /// Small enough that the second look at a block finds it in the processor's nearest cache.
    const BLOCK: usize = 8 * 1024;
    let mut at = 0;
    for block in bytes.chunks(BLOCK) {
        let mut plain = memchr::memchr2(b'"', b'\\', block).unwrap_or(block.len());
        // No early exit, so that the loop is vectorised.
        if block[..plain].iter().fold(u8::MAX, |least, byte| least.min(*byte)) < b' ' {
            plain = block.iter().take_while(|byte| **byte >= b' ').count();
        }
        at += plain;
        if plain < block.len() {
            break;
        }
    }
    at
}

/// The text, with room for a NUL, and whether all its surrogates were paired.
fn unescape(mut rest: &str) -> Scan<(String, bool)> {
    // No escape is shorter than what it stands for.
    let (mut text, mut is_exact) = (memory::string_with_capacity(rest.len() + 1)?, true);
    while let Some(at) = if rest.starts_with('\\') { Some(0) } else { memchr::memchr(b'\\', rest.as_bytes()) } {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (character, length) = match rest.as_bytes()[1] {
            b'u' => {
                let units = [0, 6].into_iter().map_while(|at| code_unit(rest.get(at..at + 6)?));
                match char::decode_utf16(units).next() {
                    Some(Ok(character)) => (character, 6 * character.len_utf16()),
                    _ => {
                        is_exact = false;
                        (char::REPLACEMENT_CHARACTER, 6)
                    }
                }
            }
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            b'b' => ('\u{8}', 2),
            b'f' => ('\u{C}', 2),
            itself => (char::from(itself), 2),
        };
        text.push(character);
        rest = &rest[length..];
    }
    text.push_str(rest);
    // glibc keeps for reuse only blocks up to the largest that was freed. Were each shrunk first, every large read
    // would fault its pages in anew.
    if text.capacity() - text.len() > text.len() / 8 + 16 {
        text.shrink_to(text.len() + 1);
    }
    Ok((text, is_exact))
}

fn code_unit(escape: &str) -> Option<u16> {
    u16::from_str_radix(escape.strip_prefix("\\u")?, 16).ok()
}

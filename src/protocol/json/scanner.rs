//! A cursor over JSON text. It checks all that it passes, so whatever it has passed can go to the host as JSON.

use super::string::{JsonString, next_special};
use super::{Fault, Scan};
use crate::protocol::memory;

#[derive(Clone)]
pub struct Scanner<'a> {
    json: &'a str,
    at: usize,
    /// Bytes that were not UTF-8 have become U+FFFD somewhere in `json`.
    pub is_repaired: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(json: &'a str, is_repaired: bool) -> Self {
        Self { json, at: 0, is_repaired }
    }

    /// The byte that begins the next token, or 0 at the end.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        while matches!(self.byte(), b' ' | b'\t' | b'\n' | b'\r') {
            self.at += 1;
        }
        self.byte()
    }

    pub fn end(&mut self) -> Scan<()> {
        self.peek();
        if self.at == self.json.len() { Ok(()) } else { Err(self.expected("the end")) }
    }

    /// Calls `member` with each name, to read or skip the value. PHP writes an empty object as `[]`.
    #[inline]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Scan<()>) -> Scan<()> {
        if self.eat(b'[') {
            return self.expect(b']', "an object");
        }
        self.expect(b'{', "an object")?;
        if self.eat(b'}') {
            return Ok(());
        }
        loop {
            let name = self.name()?.text()?;
            member(self, &name)?;
            if !self.eat(b',') {
                return self.expect(b'}', "`,` or `}`");
            }
        }
    }

    /// Like `object`, for a value that only adds to a message: anything else in its place is skipped.
    #[inline]
    pub fn object_if_any(&mut self, member: impl FnMut(&mut Self, &str) -> Scan<()>) -> Scan<()> {
        if self.peek() == b'{' { self.object(member) } else { self.skip() }
    }

    /// Calls `element` to read or skip each. Go writes an empty array as `null`, and Lua's cjson as `{}`.
    pub fn array(&mut self, mut element: impl FnMut(&mut Self) -> Scan<()>) -> Scan<()> {
        if self.peek() == b'n' {
            return self.skip();
        }
        if self.eat(b'{') {
            return self.expect(b'}', "an array");
        }
        self.expect(b'[', "an array")?;
        if self.eat(b']') {
            return Ok(());
        }
        loop {
            element(self)?;
            if !self.eat(b',') {
                return self.expect(b']', "`,` or `]`");
            }
        }
    }

    #[inline]
    pub fn string(&mut self) -> Scan<JsonString<'a>> {
        self.expect(b'"', "a string")?;
        let (bytes, start, mut has_escapes) = (self.json.as_bytes(), self.at, false);
        loop {
            self.at += next_special(&bytes[self.at..]);
            match &bytes[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => {
                    self.at += 6
                }
                [b'\\', ..] => return Err(self.expected("a valid escape")),
                [] => return Err(self.expected("the end of a string")),
                _ => return Err(self.expected("an escape for a control character")),
            }
            has_escapes = true;
        }
        self.at += 1;
        Ok(JsonString { inside: &self.json[start..self.at - 1], has_escapes, is_repaired: self.is_repaired })
    }

    /// Anything but a string is skipped.
    pub fn string_if_any(&mut self) -> Scan<Option<JsonString<'a>>> {
        if self.peek() == b'"' { self.string().map(Some) } else { self.skip().map(|()| None) }
    }

    /// Anything but a boolean is skipped.
    pub fn bool_if_any(&mut self) -> Scan<Option<bool>> {
        Ok(self.value()?.parse().ok())
    }

    /// Anything but a number of zero or more is skipped. Some JSON libraries write every number as a float.
    pub fn amount_if_any(&mut self) -> Scan<Option<f64>> {
        Ok(self.value()?.parse().ok().filter(|amount| *amount >= 0.0))
    }

    #[inline]
    pub fn unless_null<T>(&mut self, read: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<Option<T>> {
        if self.peek() == b'n' { self.skip().map(|()| None) } else { read(self).map(Some) }
    }

    /// What `read` gives, and the text that it has passed.
    #[inline]
    pub fn with_text<T>(&mut self, read: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<(T, &'a str)> {
        self.peek();
        let start = self.at;
        Ok((read(self)?, &self.json[start..self.at]))
    }

    /// The text of any value.
    pub fn value(&mut self) -> Scan<&'a str> {
        self.with_text(Self::skip).map(|((), text)| text)
    }

    /// Passes any value. It does not recurse, so nesting cannot overflow the stack.
    pub fn skip(&mut self) -> Scan<()> {
        let mut open = Nesting::default();
        loop {
            match self.peek() {
                b'"' => drop(self.string()?),
                bracket @ (b'{' | b'[') => {
                    self.at += 1;
                    let is_object = bracket == b'{';
                    if !self.eat(if is_object { b'}' } else { b']' }) {
                        open.push(is_object)?;
                        if is_object {
                            self.name()?;
                        }
                        continue;
                    }
                }
                b't' => self.word("true")?,
                b'f' => self.word("false")?,
                b'n' => self.word("null")?,
                _ => self.number()?,
            }
            loop {
                let Some(is_object) = open.innermost() else { return Ok(()) };
                if self.eat(b',') {
                    if is_object {
                        self.name()?;
                    }
                    break;
                }
                self.expect(if is_object { b'}' } else { b']' }, "`,` or a closing bracket")?;
                open.pop();
            }
        }
    }

    #[inline]
    fn name(&mut self) -> Scan<JsonString<'a>> {
        let name = self.string()?;
        self.expect(b':', "`:`").map(|()| name)
    }

    fn word(&mut self, word: &str) -> Scan<()> {
        if !self.json[self.at..].starts_with(word) {
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(())
    }

    fn number(&mut self) -> Scan<()> {
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits("a value")?;
        }
        if self.take_one_of(b".") {
            self.digits("a digit")?;
        }
        if self.take_one_of(b"eE") {
            self.take_one_of(b"+-");
            self.digits("a digit")?;
        }
        Ok(())
    }

    fn digits(&mut self, what: &str) -> Scan<()> {
        let count = self.json.as_bytes()[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count > 0 { Ok(()) } else { Err(self.expected(what)) }
    }

    #[inline]
    fn byte(&self) -> u8 {
        self.json.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    fn take_one_of<const COUNT: usize>(&mut self, bytes: &[u8; COUNT]) -> bool {
        if !bytes.contains(&self.byte()) {
            return false;
        }
        self.at += 1;
        true
    }

    /// Not `at += usize::from(is_there)`, which rustc 1.95 miscompiles when it optimises (rust-lang/rust#158206).
    #[inline]
    fn eat(&mut self, token: u8) -> bool {
        if self.peek() != token {
            return false;
        }
        self.at += 1;
        true
    }

    #[inline]
    fn expect(&mut self, token: u8, what: &str) -> Scan<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(what)) }
    }

    /// It quotes nothing, since the text may hold a secret.
    #[cold]
    fn expected(&self, what: &str) -> Fault {
        Fault::malformed(format_args!("{what} was expected at byte {} of {}", self.at, self.json.len()))
    }
}

/// A stack of bits, set for an object and clear for an array. The usual depths allocate nothing.
#[derive(Default)]
struct Nesting {
    depth: usize,
    inner: u64,
    outer: Vec<u64>,
}

impl Nesting {
    #[inline]
    fn push(&mut self, is_object: bool) -> Scan<()> {
        if self.is_at_word_boundary() {
            memory::push(&mut self.outer, self.inner)?;
        }
        self.inner = self.inner << 1 | u64::from(is_object);
        self.depth += 1;
        Ok(())
    }

    #[inline]
    fn pop(&mut self) {
        self.inner >>= 1;
        self.depth -= 1;
        if self.is_at_word_boundary() {
            self.inner = self.outer.pop().unwrap_or_default();
        }
    }

    #[inline]
    fn innermost(&self) -> Option<bool> {
        (self.depth > 0).then_some(self.inner & 1 == 1)
    }

    #[inline]
    fn is_at_word_boundary(&self) -> bool {
        self.depth > 0 && self.depth.is_multiple_of(u64::BITS as usize)
    }
}

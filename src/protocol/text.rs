//! Text on its way to C.

use std::borrow::Borrow;
use std::ffi::{CString, c_char};
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A shared string that is also a C string, so a URI goes from the wire to the host with one copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(Arc<str>);

impl Text {
    /// `text` holds no NUL: the decoder refuses such a URI, and C cannot pass one.
    pub fn new(text: &str) -> Self {
        Self([text, "\0"].concat().into())
    }

    pub fn as_c_ptr(&self) -> *const c_char {
        self.0.as_ptr().cast()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0[..self.0.len() - 1]
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

/// Words for a person, as a C string. A NUL would cut them short, so it shows as U+FFFD.
pub fn c_prose(text: &str) -> CString {
    CString::new(text).or_else(|_| CString::new(text.replace('\0', "\u{FFFD}"))).unwrap_or_default()
}

/// The start of a text of any size, for a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Words that may be a server's, cut to a size that many subscriptions can hold at once.
pub fn abridged(words: String) -> String {
    const LONGEST: usize = 16 * 1024;
    if words.len() <= LONGEST {
        return words;
    }
    // At a blank, since half a secret would not be known as one.
    let end = words.as_bytes()[..LONGEST].iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);
    format!("{} … ({} more bytes)", &words[..end], words.len() - end)
}

/// Where `part`, a slice of `whole`, lies in it.
pub(super) fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The prefixes of `uri` that end at a separator, with and without it: what it most likely is a part of.
pub fn parents(uri: &str) -> impl Iterator<Item = &str> {
    // A URI of endless separators must not cost quadratic time in the lookups that follow.
    const DEEPEST: usize = 64;
    (0..uri.len())
        .filter(|at| matches!(uri.as_bytes()[*at], b'/' | b'#' | b'?' | b':'))
        .take(DEEPEST)
        .flat_map(move |at| [&uri[..at], &uri[..=at]])
        .filter(move |parent| parent.len() < uri.len())
}

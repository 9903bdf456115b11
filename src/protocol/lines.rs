//! Cutting a byte stream into lines, however it was cut into chunks.

use std::borrow::Cow;
use std::mem;

use super::memory::{self, ALWAYS_MAPPED, NoMemory};
use super::{Error, Status};

pub const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
/// The first part of a line has at least this much of it, which covers the name of an SSE field.
const HEAD: usize = 16;
const COPIED_UP_TO: usize = 2 << 20;

/// A line or an event's data. One that cannot be held comes in parts, so that skipping it takes no memory.
#[derive(Debug, PartialEq)]
pub enum Frame<'a> {
    Whole(Cow<'a, [u8]>),
    Part(Cow<'a, [u8]>, Overflow),
    /// After the last part.
    End,
}

/// Why a frame cannot be held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overflow {
    TooLong,
    NoMemory,
}

impl Overflow {
    pub fn into_error(self, limit: usize) -> Error {
        match self {
            Self::TooLong => too_long(limit),
            Self::NoMemory => NoMemory.into(),
        }
    }
}

pub struct Lines {
    partial: Vec<u8>,
    limit: usize,
    /// Set while a line is passed on in parts.
    overflow: Option<Overflow>,
    /// How many bytes those parts have had.
    passed_on: usize,
    /// SSE also ends a line with a lone CR.
    cr_ends_line: bool,
    after_cr: bool,
    first: bool,
    /// What a `Content-Length` header on stdout has said. No line break follows such a message.
    announced: Option<usize>,
}

impl Lines {
    pub fn of_stdio(limit: usize) -> Self {
        Self {
            partial: Vec::new(),
            limit,
            overflow: None,
            passed_on: 0,
            cr_ends_line: false,
            after_cr: false,
            first: true,
            announced: None,
        }
    }

    pub fn of_sse(limit: usize) -> Self {
        Self { cr_ends_line: true, ..Self::of_stdio(limit) }
    }

    pub fn is_in_line(&self) -> bool {
        !self.partial.is_empty() || self.overflow.is_some()
    }

    /// Takes the next line off `chunk`. It is copied only if it began in an earlier chunk.
    #[inline(always)]
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Option<Frame<'a>> {
        if !chunk.is_empty() && mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
            *chunk = &chunk[1..];
        }
        let end = match chunk.first() {
            // An announced message may have ended with the chunk.
            None if self.announced != Some(self.passed_on) => return None,
            Some(b'\n') => Some(0),
            _ if self.cr_ends_line => memchr::memchr2(b'\n', b'\r', chunk),
            _ => memchr::memchr(b'\n', chunk),
        };
        let is_usual = !self.is_in_line() && !self.first && self.announced.is_none();
        let Some(end) = end.filter(|end| is_usual && *end <= self.limit) else { return self.next_unusual(chunk, end) };
        let line = &chunk[..end];
        self.pass_line_break(chunk, end);
        if matches!(line, [b'C' | b'c', ..]) {
            self.note_header(line);
        }
        Some(Frame::Whole(Cow::Borrowed(line)))
    }

    /// For a line that spans chunks, is too long, may start with a byte order mark or has an announced length.
    fn next_unusual<'a>(&mut self, chunk: &mut &'a [u8], line_break: Option<usize>) -> Option<Frame<'a>> {
        let piece = &chunk[..line_break.unwrap_or(chunk.len())];
        let announced_end = self.announced_end(piece);
        let piece = &piece[..announced_end.unwrap_or(piece.len())];
        match self.overflow {
            Some(why) if !piece.is_empty() => {
                *chunk = &chunk[piece.len()..];
                self.passed_on += piece.len();
                return Some(Frame::Part(Cow::Borrowed(piece), why));
            }
            Some(_) => {}
            None => {
                if let Err(why) = append(&mut self.partial, piece, self.limit) {
                    let head = piece.len().min(HEAD.saturating_sub(self.partial.len()));
                    self.partial.extend_from_slice(&piece[..head]);
                    *chunk = &chunk[head..];
                    (self.overflow, self.passed_on) = (Some(why), self.partial.len());
                    return Some(Frame::Part(self.take_partial(), why));
                }
            }
        }
        match (announced_end, line_break) {
            (Some(end), _) => *chunk = &chunk[end..],
            (None, Some(end)) => self.pass_line_break(chunk, end),
            (None, None) => {
                *chunk = &[];
                return None;
            }
        }
        if self.overflow.take().is_some() {
            (self.announced, self.passed_on) = (None, 0);
            return Some(Frame::End);
        }
        let line = self.take_partial();
        self.note_header(&line);
        Some(Frame::Whole(line))
    }

    #[inline(always)]
    fn pass_line_break(&mut self, chunk: &mut &[u8], at: usize) {
        self.after_cr = chunk[at] == b'\r';
        *chunk = &chunk[at + 1..];
    }

    fn take_partial(&mut self) -> Cow<'static, [u8]> {
        let line = Cow::from(mem::take(&mut self.partial));
        let has_mark = mem::take(&mut self.first) && line.starts_with(BYTE_ORDER_MARK);
        if has_mark { skip(line, BYTE_ORDER_MARK.len()) } else { line }
    }

    /// Servers that were made from a language server's code frame their messages as its protocol does: headers, a blank
    /// line, and then as many bytes as `Content-Length` says. The headers themselves pass as lines that are not JSON.
    #[cold]
    fn note_header(&mut self, line: &[u8]) {
        let value = |name: &str| {
            let (start, value) = line.split_at_checked(name.len())?;
            start.eq_ignore_ascii_case(name.as_bytes()).then_some(value.trim_ascii())
        };
        if !self.cr_ends_line && !line.trim_ascii().is_empty() && value("Content-Type:").is_none() {
            let length = value("Content-Length:").and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
            self.announced = length.filter(|length| *length > 0);
        }
    }

    /// A server may also log such a header, so the length counts only if an object could end there.
    fn announced_end(&self, piece: &[u8]) -> Option<usize> {
        let end = self.announced?.checked_sub(self.partial.len() + self.passed_on)?;
        match end.checked_sub(1) {
            Some(last) => (piece.get(last) == Some(&b'}')).then_some(end),
            None => self.overflow.is_some().then_some(0),
        }
    }
}

#[inline]
pub fn skip(line: Cow<'_, [u8]>, count: usize) -> Cow<'_, [u8]> {
    match line {
        Cow::Borrowed(line) => Cow::Borrowed(&line[count..]),
        Cow::Owned(mut line) => {
            line.drain(..count);
            Cow::Owned(line)
        }
    }
}

/// Grows a message, unless that passes the limit or the memory is not there.
pub fn append(message: &mut Vec<u8>, more: &[u8], limit: usize) -> Result<(), Overflow> {
    let length = message.len() + more.len();
    if length > limit {
        return Err(Overflow::TooLong);
    }
    // Growing a buffer copies it, which for megabytes holds up every other stream. So a large one jumps to a size that
    // glibc always maps on its own: that grows without a copy, and its pages cost nothing until they are used.
    if length > message.capacity().max(COPIED_UP_TO) && length < ALWAYS_MAPPED {
        let _ = memory::reserve(message, ALWAYS_MAPPED.min(limit) - message.len());
    }
    memory::reserve(message, more.len()).map_err(|NoMemory| Overflow::NoMemory)?;
    message.extend_from_slice(more);
    Ok(())
}

pub fn too_long(limit: usize) -> Error {
    Error::new(Status::Limit, format!("a message from the server is longer than max_message_bytes ({limit})"))
}

//! Cutting a byte stream into lines, however it was cut into chunks.

use std::borrow::Cow;
use std::mem;

use super::{Error, Result, Status};

pub struct Lines {
    partial: Vec<u8>,
    limit: usize,
    /// SSE also ends a line with a lone CR.
    cr_ends_line: bool,
    after_cr: bool,
    first: bool,
}

impl Lines {
    pub fn of_stdio(limit: usize) -> Self {
        Self { partial: Vec::new(), limit, cr_ends_line: false, after_cr: false, first: true }
    }

    pub fn of_sse(limit: usize) -> Self {
        Self { cr_ends_line: true, ..Self::of_stdio(limit) }
    }

    /// Takes the next whole line off `chunk`. It is copied only if it began in an earlier chunk.
    #[inline(always)]
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Result<Option<Cow<'a, [u8]>>> {
        if !chunk.is_empty() && mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
            *chunk = &chunk[1..];
        }
        let end = match chunk.first() {
            None => return Ok(None),
            Some(b'\n') => Some(0),
            Some(_) if self.cr_ends_line => memchr::memchr2(b'\n', b'\r', chunk),
            Some(_) => memchr::memchr(b'\n', chunk),
        };
        let Some(end) = end else {
            append(&mut self.partial, mem::take(chunk), self.limit)?;
            return Ok(None);
        };
        self.after_cr = chunk[end] == b'\r';
        let tail = &chunk[..end];
        *chunk = &chunk[end + 1..];

        let mut line = if self.partial.is_empty() && tail.len() <= self.limit {
            Cow::Borrowed(tail)
        } else {
            append(&mut self.partial, tail, self.limit)?;
            Cow::Owned(mem::take(&mut self.partial))
        };
        if mem::take(&mut self.first) && line.starts_with(BYTE_ORDER_MARK) {
            line = skip(line, BYTE_ORDER_MARK.len());
        }
        Ok(Some(line))
    }
}

// Growing a buffer copies it, which for megabytes holds up every other stream. So a large one jumps to a size that glibc
// always maps on its own: that grows without a copy, and its pages cost nothing until they are used.
const COPIED_UP_TO: usize = 2 << 20;
const ALWAYS_MAPPED: usize = 33 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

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
pub fn append(message: &mut Vec<u8>, more: &[u8], limit: usize) -> Result<()> {
    if message.len() + more.len() > limit {
        return Err(too_long(limit));
    }
    if message.len() > COPIED_UP_TO && message.capacity() < ALWAYS_MAPPED.min(limit) {
        let _ = message.try_reserve_exact(ALWAYS_MAPPED.min(limit) - message.len());
    }
    message.try_reserve(more.len()).map_err(|cause| Error::exhausted("hold the server's message", cause))?;
    message.extend_from_slice(more);
    Ok(())
}

pub fn too_long(limit: usize) -> Error {
    Error::new(Status::Limit, format!("a message from the server is longer than max_message_bytes ({limit})"))
}

//! However a stream is cut into chunks, its lines and events are those that a plain reading of the whole finds.

use std::mem;
use std::time::Duration;

use crate::protocol::lines::{Frame, Lines};
use crate::protocol::sse::{Events, Resume};

#[derive(Debug, PartialEq)]
enum Found {
    Whole(Vec<u8>),
    /// The parts joined, without line breaks.
    Skipped(Vec<u8>),
}

pub fn check(stream: &[u8]) {
    // Framing by headers has no plain reading to compare with, but it too must not depend on the chunks.
    let has_header = stream.to_ascii_lowercase().windows(15).any(|window| window == b"content-length:");
    let lines = |limit, chunk_size| {
        let mut lines = Lines::of_stdio(limit);
        in_chunks(stream, chunk_size, |chunk| lines.next(chunk))
    };
    for chunk_size in [1, 7, usize::MAX] {
        assert_eq!(lines(usize::MAX, chunk_size), lines(usize::MAX, 3));
        for limit in [24, usize::MAX] {
            assert!(lines(limit, chunk_size) == plain_lines(stream, limit, false) || has_header);

            let (expected_events, expected_resume) = plain_events(stream, limit);
            let mut events = Events::new(limit, Resume::default());
            assert_eq!(in_chunks(stream, chunk_size, |chunk| events.next(chunk)), expected_events);
            assert_eq!(events.resume.last_id, expected_resume.last_id);
            assert_eq!(events.resume.retry, expected_resume.retry);
        }
    }
}

fn in_chunks<'a>(
    stream: &'a [u8],
    chunk_size: usize,
    mut next: impl FnMut(&mut &'a [u8]) -> Option<Frame<'a>>,
) -> Vec<Found> {
    let (mut found, mut parts) = (Vec::new(), Vec::new());
    for mut chunk in stream.chunks(chunk_size) {
        while let Some(frame) = next(&mut chunk) {
            match frame {
                Frame::Whole(frame) => found.push(Found::Whole(frame.into_owned())),
                Frame::Part(part, _) => parts.extend(part.iter().filter(|byte| **byte != b'\n')),
                Frame::End => found.push(Found::Skipped(mem::take(&mut parts))),
            }
        }
        assert!(chunk.is_empty(), "a part of a chunk was left unread");
    }
    found
}

fn plain_lines(mut stream: &[u8], limit: usize, cr_ends_line: bool) -> Vec<Found> {
    let mut found = Vec::new();
    while let Some(end) = stream.iter().position(|&byte| byte == b'\n' || (cr_ends_line && byte == b'\r')) {
        let (line, rest) = stream.split_at(end);
        let text = line.strip_prefix("\u{FEFF}".as_bytes()).filter(|_| found.is_empty()).unwrap_or(line).to_vec();
        found.push(if line.len() > limit { Found::Skipped(text) } else { Found::Whole(text) });
        stream = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
    }
    found
}

/// The HTML standard's steps for an event stream, keeping the `message` events that are not blank. Two objects in a
/// row are two events, and a line that is too long counts as data.
fn plain_events(stream: &[u8], limit: usize) -> (Vec<Found>, Resume) {
    let lines = plain_lines(stream, limit.saturating_add("data: ".len()), true);
    let (mut found, mut resume, mut is_skipped) = (Vec::new(), Resume::default(), false);
    let (mut data, mut event_type, mut id): (Vec<&[u8]>, &[u8], &[u8]) = Default::default();
    for line in &lines {
        let line = match line {
            Found::Whole(line) => line,
            Found::Skipped(line) => {
                data.push(if let (b"data", value) = name_and_value(line) { value } else { line });
                is_skipped = true;
                continue;
            }
        };
        match name_and_value(line) {
            (b"data", value) => {
                let is_next = data.last().is_some_and(|last| last.ends_with(b"}")) && value.starts_with(b"{");
                if is_next && !is_skipped && value.len() <= limit {
                    found.push(Found::Whole(mem::take(&mut data).join(&b'\n')));
                }
                data.push(value);
            }
            (b"event", value) => event_type = value,
            (b"id", value) if !value.contains(&0) => id = value,
            (b"retry", value) => resume.retry = milliseconds(value).or(resume.retry),
            _ if line.is_empty() => resume.last_id = (!id.is_empty()).then(|| id.to_vec()),
            _ => {}
        }
        let message = data.join(&b'\n');
        is_skipped |= message.len() > limit;
        if line.is_empty() {
            if is_skipped {
                found.push(Found::Skipped(data.concat()));
            } else if matches!(event_type, b"" | b"message") && !message.trim_ascii().is_empty() {
                found.push(Found::Whole(message));
            }
            (data, event_type, is_skipped) = Default::default();
        }
    }
    (found, resume)
}

fn name_and_value(line: &[u8]) -> (&[u8], &[u8]) {
    let mut sides = line.splitn(2, |&byte| byte == b':');
    let (name, value) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
    (name, value.strip_prefix(b" ").unwrap_or(value))
}

fn milliseconds(digits: &[u8]) -> Option<Duration> {
    str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok().map(Duration::from_millis)
}

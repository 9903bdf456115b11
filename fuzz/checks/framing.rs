//! However a stream is cut into chunks, its lines and events are those that a plain reading of the whole finds.

use std::borrow::Cow;
use std::time::Duration;

use crate::protocol::lines::Lines;
use crate::protocol::sse::{Events, Resume};
use crate::protocol::{Result, Status};

#[derive(Debug, Default, PartialEq)]
struct Frames {
    whole: Vec<Vec<u8>>,
    passed_limit: bool,
}

pub fn check(stream: &[u8]) {
    for limit in [24, usize::MAX] {
        let expected_lines = plain_lines(stream, limit, false);
        let (expected_events, expected_resume) = plain_events(stream, limit);
        for chunk_size in [1, 7, usize::MAX] {
            let mut lines = Lines::of_stdio(limit);
            assert_eq!(in_chunks(stream, chunk_size, |chunk| lines.next(chunk)), expected_lines);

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
    mut next: impl FnMut(&mut &'a [u8]) -> Result<Option<Cow<'a, [u8]>>>,
) -> Frames {
    let mut whole = Vec::new();
    for mut chunk in stream.chunks(chunk_size) {
        while let Some(frame) = next(&mut chunk).transpose() {
            match frame {
                Ok(frame) => whole.push(frame.into_owned()),
                Err(error) => {
                    assert_eq!(error.status, Status::Limit);
                    return Frames { whole, passed_limit: true };
                }
            }
        }
        assert!(chunk.is_empty(), "a part of a chunk was left unread");
    }
    Frames { whole, passed_limit: false }
}

fn plain_lines(mut stream: &[u8], limit: usize, cr_ends_line: bool) -> Frames {
    let mut whole: Vec<Vec<u8>> = Vec::new();
    loop {
        let end = stream.iter().position(|&byte| byte == b'\n' || (cr_ends_line && byte == b'\r'));
        let (line, rest) = stream.split_at(end.unwrap_or(stream.len()));
        if line.len() > limit || rest.is_empty() {
            return Frames { whole, passed_limit: line.len() > limit };
        }
        whole.push(line.strip_prefix("\u{FEFF}".as_bytes()).filter(|_| whole.is_empty()).unwrap_or(line).to_vec());
        stream = rest.strip_prefix(b"\r\n").unwrap_or(&rest[1..]);
    }
}

/// The HTML standard's steps for an event stream, keeping the `message` events that are not blank.
fn plain_events(stream: &[u8], limit: usize) -> (Frames, Resume) {
    let lines = plain_lines(stream, limit.saturating_add("data: ".len()), true);
    let (mut whole, mut resume) = (Vec::new(), Resume::default());
    let (mut data, mut event_type, mut id): (Vec<&[u8]>, &[u8], &[u8]) = Default::default();
    for line in &lines.whole {
        match name_and_value(line) {
            (b"data", value) => data.push(value),
            (b"event", value) => event_type = value,
            (b"id", value) if !value.contains(&0) => id = value,
            (b"retry", value) => resume.retry = milliseconds(value).or(resume.retry),
            _ if line.is_empty() => resume.last_id = (!id.is_empty()).then(|| id.to_vec()),
            _ => {}
        }
        let message = data.join(&b'\n');
        if message.len() > limit && (line.is_empty() || data.len() > 1) {
            return (Frames { whole, passed_limit: true }, resume);
        }
        if line.is_empty() {
            if matches!(event_type, b"" | b"message") && !message.trim_ascii().is_empty() {
                whole.push(message);
            }
            (data, event_type) = Default::default();
        }
    }
    (Frames { whole, ..lines }, resume)
}

fn name_and_value(line: &[u8]) -> (&[u8], &[u8]) {
    let mut sides = line.splitn(2, |&byte| byte == b':');
    let (name, value) = (sides.next().unwrap_or_default(), sides.next().unwrap_or_default());
    (name, value.strip_prefix(b" ").unwrap_or(value))
}

fn milliseconds(digits: &[u8]) -> Option<Duration> {
    str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok().map(Duration::from_millis)
}

//! Server-sent events, as the HTML standard defines them, with a limit on their size.

use std::borrow::Cow;
use std::mem;
use std::time::Duration;

use super::lines::{Lines, append, skip, too_long};
use super::{Error, Result};

#[derive(Default, PartialEq)]
enum EventType {
    #[default]
    Message,
    /// How a server with the 2024 HTTP+SSE transport greets.
    Endpoint,
    Other,
}

/// What an older server said about picking its stream up again.
#[derive(Clone, Default)]
pub struct Resume {
    pub last_id: Option<Vec<u8>>,
    pub retry: Option<Duration>,
}

pub struct Events {
    lines: Lines,
    limit: usize,
    /// The data of an event that began in an earlier chunk.
    data: Option<Vec<u8>>,
    event_type: EventType,
    /// Becomes the last id only once its event is whole.
    id: Option<Vec<u8>>,
    pub resume: Resume,
    pub saw_comment: bool,
    /// The data of an `endpoint` event: where a server with the HTTP+SSE transport takes messages.
    pub endpoint: Option<String>,
}

impl Events {
    pub fn new(limit: usize, resume: Resume) -> Self {
        Self {
            lines: Lines::of_sse(limit.saturating_add("data: ".len())),
            limit,
            data: None,
            event_type: EventType::Message,
            id: None,
            resume,
            saw_comment: false,
            endpoint: None,
        }
    }

    /// Takes the data of the next `message` event off `chunk`. Events with no data are skipped.
    #[inline]
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Result<Option<Cow<'a, [u8]>>> {
        let mut data: Option<Cow<'a, [u8]>> = self.data.take().map(Cow::Owned);
        while let Some(line) = self.lines.next(chunk).map_err(|error| self.as_our_limit(error))? {
            if line.is_empty() {
                if let Some(message) = self.finish_event(data.take())? {
                    return Ok(Some(message));
                }
            } else if let Some(value) = field(&line, "data") {
                match &mut data {
                    Some(earlier) => {
                        append(earlier.to_mut(), b"\n", self.limit)?;
                        append(earlier.to_mut(), value, self.limit)?;
                    }
                    None => {
                        let start = line.len() - value.len();
                        data = Some(skip(line, start));
                    }
                }
            } else {
                self.note_field(&line);
            }
        }
        self.data = data.map(Cow::into_owned);
        Ok(None)
    }

    /// A line may be longer than its data by the name of the field.
    fn as_our_limit(&self, error: Error) -> Error {
        if error.retryable { error } else { too_long(self.limit) }
    }

    #[inline]
    fn finish_event<'a>(&mut self, data: Option<Cow<'a, [u8]>>) -> Result<Option<Cow<'a, [u8]>>> {
        if let Some(id) = self.id.take() {
            self.resume.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let event_type = mem::take(&mut self.event_type);
        match data {
            Some(data) if data.len() > self.limit => Err(too_long(self.limit)),
            Some(data) if event_type == EventType::Message && !data.trim_ascii_start().is_empty() => Ok(Some(data)),
            Some(data) if event_type == EventType::Endpoint => {
                self.endpoint = Some(String::from_utf8_lossy(&data).into_owned());
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    #[inline]
    fn note_field(&mut self, line: &[u8]) {
        if let Some(name) = field(line, "event") {
            self.event_type = match name {
                b"" | b"message" => EventType::Message,
                b"endpoint" => EventType::Endpoint,
                _ => EventType::Other,
            };
        } else if line[0] == b':' {
            self.saw_comment = true;
        } else if let Some(id) = field(line, "id").filter(|id| !id.contains(&0)) {
            self.id = Some(id.to_vec());
        } else if let Some(digits) = field(line, "retry").filter(|value| value.iter().all(u8::is_ascii_digit)) {
            let millis = String::from_utf8_lossy(digits).parse().ok();
            self.resume.retry = millis.map(Duration::from_millis).or(self.resume.retry);
        }
    }
}

#[inline]
fn field<'a>(line: &'a [u8], name: &str) -> Option<&'a [u8]> {
    match line.strip_prefix(name.as_bytes())? {
        [] => Some(&[]),
        [b':', b' ', value @ ..] | [b':', value @ ..] => Some(value),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::seeded;

    fn messages(stream: &[u8], chunk_size: usize) -> Vec<String> {
        let mut events = Events::new(1024, Resume::default());
        let mut messages = Vec::new();
        for mut chunk in stream.chunks(chunk_size) {
            while let Some(data) = events.next(&mut chunk).unwrap() {
                messages.push(String::from_utf8(data.into_owned()).unwrap());
            }
        }
        messages
    }

    #[test]
    fn only_whole_message_events_with_data_come_out() {
        let stream =
            "\u{FEFF}data:a\n\n: hi\n\nevent: other\ndata: b\n\ndata\n\ndata: c\rdata:  d\r\rdatum: e\n\ndata: cut\n";
        assert_eq!(messages(stream.as_bytes(), 1000), ["a", "c\n d"]);
    }

    #[test]
    fn the_id_of_an_unfinished_event_is_not_resumed_from() {
        let mut events = Events::new(1024, Resume::default());
        assert_eq!(events.next(&mut &b"id: 1\nretry: 500\ndata:\n\nid: 2\ndata: x\n"[..]), Ok(None));
        assert_eq!(events.resume.last_id.as_deref(), Some(&b"1"[..]));
        assert_eq!(events.resume.retry, Some(Duration::from_millis(500)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn neither_chunking_nor_line_ends_change_the_messages(
            sent in prop::collection::vec(("[a-zé語:]{1,20}", prop::sample::select(&["\n", "\r\n", "\r"][..])), 0..8),
            chunk_size in 1..40usize,
        ) {
            let stream: String = sent.iter().map(|(data, end)| format!("event: message{end}data: {data}{end}{end}")).collect();
            let expected: Vec<&str> = sent.iter().map(|(data, _)| data.as_str()).collect();
            prop_assert_eq!(messages(stream.as_bytes(), chunk_size), expected);
        }
    }
}

//! Server-sent events, as the HTML standard defines them, with a limit on their size.

use std::borrow::Cow;
use std::mem;
use std::time::Duration;

use super::lines::{Frame, Lines, Overflow, append, skip};
use super::outline::Outline;

/// Of an event's id, which goes back in a header, and of an endpoint's URL.
const LONGEST_NAME: usize = 64 * 1024;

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
    /// Why the present event is passed on in parts.
    overflow: Option<Overflow>,
    /// The line that is passed on in parts has had its first.
    is_in_long_line: bool,
    /// A part that comes right after the one that was just given.
    next_part: Option<Vec<u8>>,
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
            overflow: None,
            is_in_long_line: false,
            next_part: None,
            event_type: EventType::Message,
            id: None,
            resume,
            saw_comment: false,
            endpoint: None,
        }
    }

    /// Takes the data of the next `message` event off `chunk`. Events with no data are skipped.
    #[inline]
    pub fn next<'a>(&mut self, chunk: &mut &'a [u8]) -> Option<Frame<'a>> {
        if let Some(why) = self.overflow {
            return self.next_part(chunk, why);
        }
        let mut data: Option<Cow<'a, [u8]>> = self.data.take().map(Cow::Owned);
        while let Some(line) = self.lines.next(chunk) {
            let line = match line {
                Frame::Whole(line) => line,
                // Even if it is a comment: to take it for data errs on the side of telling the consumer.
                Frame::Part(head, why) => {
                    self.is_in_long_line = true;
                    return Some(self.begin_parts(data, without_name(head), why));
                }
                Frame::End => continue,
            };
            if line.is_empty() {
                if let Some(message) = self.finish_event(data.take()) {
                    return Some(Frame::Whole(message));
                }
            } else if let Some(value) = field(&line, "data") {
                let start = line.len() - value.len();
                let value = skip(line, start);
                if value.len() > self.limit {
                    return Some(self.begin_parts(data, value, Overflow::TooLong));
                }
                let Some(earlier) = &mut data else {
                    data = Some(value);
                    continue;
                };
                // No JSON has these two in a row, so the server has left out the blank line between two messages.
                if earlier.ends_with(b"}") && value.starts_with(b"{") {
                    self.data = Some(value.into_owned());
                    return data.map(Frame::Whole);
                }
                let earlier = earlier.to_mut();
                if let Err(why) = append(earlier, b"\n", self.limit).and_then(|()| append(earlier, &value, self.limit))
                {
                    return Some(self.begin_parts(data, value, why));
                }
            } else {
                self.note_field(&line);
            }
        }
        self.data = data.map(Cow::into_owned);
        None
    }

    #[cold]
    fn begin_parts<'a>(&mut self, earlier: Option<Cow<'a, [u8]>>, value: Cow<'a, [u8]>, why: Overflow) -> Frame<'a> {
        self.overflow = Some(why);
        let Some(earlier) = earlier else { return Frame::Part(value, why) };
        self.next_part = Some(value.into_owned());
        Frame::Part(earlier, why)
    }

    /// The parts lack the line breaks between an event's lines, which are only space to JSON.
    #[cold]
    fn next_part<'a>(&mut self, chunk: &mut &'a [u8], why: Overflow) -> Option<Frame<'a>> {
        if let Some(part) = self.next_part.take() {
            return Some(Frame::Part(part.into(), why));
        }
        loop {
            match self.lines.next(chunk)? {
                Frame::Part(part, _) if mem::replace(&mut self.is_in_long_line, true) => {
                    return Some(Frame::Part(part, why));
                }
                Frame::Part(head, _) => return Some(Frame::Part(without_name(head), why)),
                Frame::End => self.is_in_long_line = false,
                Frame::Whole(line) if line.is_empty() => {
                    self.overflow = None;
                    self.finish_event(None);
                    return Some(Frame::End);
                }
                Frame::Whole(line) if field(&line, "data").is_some() => {
                    return Some(Frame::Part(without_name(line), why));
                }
                Frame::Whole(line) => self.note_field(&line),
            }
        }
    }

    pub fn is_in_line(&self) -> bool {
        self.lines.is_in_line()
    }

    /// The whole lines of data that the present event has so far.
    pub fn unfinished(&self) -> &[u8] {
        self.data.as_deref().unwrap_or_default()
    }

    /// Ends the present event without its blank line, if its data is one whole JSON object.
    pub fn take_unterminated(&mut self) -> Option<Vec<u8>> {
        let data = self.data.take_if(|data| !self.lines.is_in_line() && Outline::of(data).is_whole())?;
        self.finish_event(Some(data.into())).map(Cow::into_owned)
    }

    #[inline]
    fn finish_event<'a>(&mut self, data: Option<Cow<'a, [u8]>>) -> Option<Cow<'a, [u8]>> {
        if let Some(id) = self.id.take() {
            self.resume.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let event_type = mem::take(&mut self.event_type);
        match data {
            Some(data) if event_type == EventType::Message && !data.trim_ascii_start().is_empty() => Some(data),
            Some(data) if event_type == EventType::Endpoint && data.len() <= LONGEST_NAME => {
                self.endpoint = Some(String::from_utf8_lossy(&data).into_owned());
                None
            }
            _ => None,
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
            self.id = Some(if id.len() <= LONGEST_NAME { id.to_vec() } else { Vec::new() });
        } else if let Some(digits) = field(line, "retry").filter(|value| value.iter().all(u8::is_ascii_digit)) {
            let millis = String::from_utf8_lossy(digits).parse().ok();
            self.resume.retry = millis.map(Duration::from_millis).or(self.resume.retry);
        }
    }
}

fn without_name(line: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let start = field(&line, "data").map_or(0, |value| line.len() - value.len());
    skip(line, start)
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
            while let Some(Frame::Whole(data)) = events.next(&mut chunk) {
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
        assert_eq!(events.next(&mut &b"id: 1\nretry: 500\ndata:\n\nid: 2\ndata: x\n"[..]), None);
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

//! From a frame to its messages.

use std::borrow::Cow;

use memchr::memmem;

use super::frame_template::FrameTemplate;
use super::json::{Fault, Scan, Scanner, repair};
use super::lines::BYTE_ORDER_MARK;
use super::message::{Envelope, Expectation, Message, unreadable};
use super::outline::Outline;
use super::result_decoder::Kind;

/// One for each kind of event.
const TEMPLATES: usize = 4;
const LARGEST_BATCH: usize = 100_000;

/// Says what kind of result the request with this id expects, if it is open and its result has entries.
pub type Expected<'a> = &'a dyn Fn(u64) -> Option<Kind>;

#[derive(Default)]
pub struct Decoder {
    templates: Vec<FrameTemplate>,
    /// Events in a row that matched no template.
    misses: u32,
}

impl Decoder {
    /// What cannot be decoded is delivered too, as `Message::Unreadable`.
    #[inline]
    pub fn decode(&mut self, frame: &[u8], expected: Expected<'_>, deliver: &mut impl FnMut(Message<'_>)) {
        for template in &self.templates {
            if let Some(message) = template.matches(frame) {
                self.misses = 0;
                return deliver(message);
            }
        }
        self.decode_in_full(frame, &|| expectation(frame, expected), deliver);
    }

    /// For another thread, which cannot ask what a request expects.
    pub fn decode_apart(frame: &[u8], expectation: Expectation) -> Vec<Message<'static>> {
        let mut messages = Vec::new();
        Self::default().decode_in_full(frame, &|| expectation, &mut |message| messages.push(message.into_owned()));
        messages
    }

    fn decode_in_full(
        &mut self,
        frame: &[u8],
        expectation: &dyn Fn() -> Expectation,
        deliver: &mut dyn FnMut(Message<'_>),
    ) {
        // .NET's UTF-8 writers begin with a byte order mark, which RFC 8259 lets a parser ignore (section 8.1).
        let decoded = repair(frame.strip_prefix(BYTE_ORDER_MARK).unwrap_or(frame)).and_then(|text| {
            let mut scanner = Scanner::new(&text, matches!(text, Cow::Owned(_)));
            if scanner.peek() == b'[' {
                return decode_batch(scanner, deliver);
            }
            let mut envelope = Envelope::scan(&mut scanner, expectation)?;
            scanner.end()?;
            if let Some(message) = envelope.take_message()? {
                self.learn_from(&text, &envelope, &message);
                deliver(message);
            }
            Ok(())
        });
        if let Err(fault) = decoded {
            deliver(unreadable_message(frame, fault));
        }
    }

    fn learn_from(&mut self, frame: &str, envelope: &Envelope<'_>, message: &Message<'_>) {
        let Message::Changed { subscription, item } = message else { return };
        self.misses = self.misses.wrapping_add(1);
        // A server that stamps each event with the time would otherwise cost a useless template each.
        let is_worthwhile = self.misses as usize <= TEMPLATES || self.misses.is_multiple_of(64);
        if is_worthwhile && let Some(template) = FrameTemplate::of(frame, &envelope.params, *subscription, item) {
            self.templates.truncate(TEMPLATES - 1);
            self.templates.insert(0, template);
        }
    }
}

/// Revision 2025-03-26 allows batches.
fn decode_batch(mut scanner: Scanner<'_>, deliver: &mut dyn FnMut(Message<'_>)) -> Scan<()> {
    let mut count = 0;
    scanner.array(|scanner| {
        count += 1;
        if count > LARGEST_BATCH {
            return Err(Fault::OverLimit("it is a batch of more than 100,000"));
        }
        let (mut envelope, json) = scanner.with_text(|scanner| Envelope::scan(scanner, &|| None))?;
        match envelope.take_message() {
            Ok(Some(message)) => deliver(message),
            Ok(None) => {}
            Err(fault) => deliver(unreadable_message(json.as_bytes(), fault)),
        }
        Ok(())
    })?;
    scanner.end()
}

#[cold]
fn unreadable_message(json: &[u8], fault: Fault) -> Message<'static> {
    Message::Unreadable { was: Outline::of(json).was(), error: Box::new(unreadable(fault)) }
}

/// Looks for a response's id near its start, and near its end, where the TypeScript SDK writes it. The parse checks it.
pub fn expectation(frame: &[u8], expected: Expected<'_>) -> Expectation {
    const NAME: &[u8] = b"\"id\"";
    const REACH: usize = 48;
    let (head, tail) = (&frame[..frame.len().min(REACH)], &frame[frame.len().saturating_sub(REACH)..]);
    let after = |part: &[u8], at: Option<usize>| {
        let value = part[at? + NAME.len()..].iter().skip_while(|byte| matches!(byte, b':' | b' ' | b'"'));
        let mut digits = value.map_while(|byte| char::from(*byte).to_digit(10));
        let id = digits.try_fold(0u64, |id, digit| id.checked_mul(10)?.checked_add(digit.into()))?;
        Some((id, expected(id)?))
    };
    after(head, memmem::find(head, NAME)).or_else(|| after(tail, memmem::rfind(tail, NAME)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::raw_result::{Parsed, RawResult, parse};
    use crate::protocol::request::CALL_TOOL;
    use crate::protocol::seeded;

    fn event(shape: usize, uri: &[u8], id: &str) -> Vec<u8> {
        let meta = format!(r#""_meta":{{"io.modelcontextprotocol/subscriptionId":{id}}}"#);
        let start = |method| format!(r#"{{"jsonrpc":"2.0","method":"notifications/{method}","params":{{"#);
        let (before, after) = match shape {
            0 => (format!(r#"{}"uri":""#, start("resources/updated")), format!(r#"",{meta}}}}}"#)),
            1 => (format!(r#"{}{meta},"uri":""#, start("resources/updated")), r#""}}"#.into()),
            _ => (format!("{}{meta}}}}}", start("tools/list_changed")), String::new()),
        };
        [before.as_bytes(), uri, after.as_bytes()].concat()
    }

    fn decoded(decoder: &mut Decoder, frame: &[u8], expected: Expected<'_>) -> Vec<Message<'static>> {
        let mut messages = Vec::new();
        decoder.decode(frame, expected, &mut |message| messages.push(message.into_owned()));
        messages
    }

    #[test]
    fn a_result_is_decoded_at_once_wherever_its_id_stands() {
        let result = r#""result":{"contents":[{"uri":"a://b","text":"long enough to keep the two ends apart"}]}"#;
        for frame in
            [format!(r#"{{"jsonrpc": "2.0", "id": 7, {result}}}"#), format!(r#"{{{result},"jsonrpc":"2.0","id":7}}"#)]
        {
            let messages =
                decoded(&mut Decoder::default(), frame.as_bytes(), &|id| (id == 7).then_some(Kind::Contents));
            assert!(matches!(messages[..], [Message::Response { id: Some(7), outcome: Ok(RawResult::Decoded(_)) }]));
        }
    }

    #[test]
    fn an_id_inside_a_result_does_not_decide_its_kind() {
        let frame = br#"{"result":{"id":7,"content":[{"text":"a"}]},"jsonrpc":"2.0","id":8}"#;
        let message = decoded(&mut Decoder::default(), frame, &|id| (id == 7).then_some(Kind::Contents)).pop();
        let Some(Message::Response { id: Some(8), outcome: Ok(result) }) = message else { panic!("{message:?}") };
        assert!(matches!(parse(CALL_TOOL, result), Ok(Parsed::Complete(result)) if result.entries[0].bytes() == b"a"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_shortcut_agrees_with_the_full_parse(
            pieces in prop::collection::vec(prop::sample::select(vec![
                &b"a"[..], b"\"", b"\\", b"\\n", b"\\u0000", b"\0", b"\n", b"\x7f", b"\xff", b"\xe8\xaa", "語".as_bytes(),
                br#"","uri":""#, br#"","x":""#,
            ]), 0..5),
            id in prop::sample::select(vec!["7", "70", "07", "0", "", "-7", "7.0", "7e1", "\"7\"", "99999999999999999999"]),
            shape in 0..3usize,
            cut in prop::option::weighted(0.2, 0..150usize),
        ) {
            let mut frame = event(shape, &pieces.concat(), id);
            if let Some(cut) = cut {
                frame.remove(cut % frame.len());
            }
            let mut primed = Decoder::default();
            decoded(&mut primed, &event(shape, b"", "1"), &|_| None);
            prop_assert_eq!(primed.templates.len(), 1);
            prop_assert_eq!(decoded(&mut primed, &frame, &|_| None), Decoder::decode_apart(&frame, None));
        }
    }
}

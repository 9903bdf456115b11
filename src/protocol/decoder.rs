//! From a frame to its messages.

use serde_json::value::RawValue;

use super::entry::with_room_for_nul;
use super::message::{Message, our_id, parse, unreadable};
use super::mould::Mould;
use super::server_result::{RawResult, ServerResult, parse_read_response};
use super::text::span;
use super::{Error, Result};

/// One for each kind of event.
const MOULDS: usize = 4;

#[derive(Default)]
pub struct Decoder {
    moulds: Vec<Mould>,
    /// Events in a row that fitted no mould.
    misfits: u32,
}

impl Decoder {
    #[inline]
    pub fn decode<'a>(&mut self, frame: &'a [u8], deliver: &mut impl FnMut(Message<'a>)) -> Result<()> {
        for mould in &self.moulds {
            if let Some(message) = mould.fit(frame) {
                self.misfits = 0;
                deliver(message);
                return Ok(());
            }
        }
        self.decode_misfit(str::from_utf8(frame).map_err(unreadable)?, deliver)
    }

    fn decode_misfit<'a>(&mut self, frame: &'a str, deliver: &mut dyn FnMut(Message<'a>)) -> Result<()> {
        let Some((id, json, answer)) = parse_read_response(frame) else { return self.decode_in_full(frame, deliver) };
        deliver(read_response(our_id(id.get()), with_room_for_nul(json.into()), answer));
        Ok(())
    }

    fn decode_in_full<'a>(&mut self, frame: &'a str, deliver: &mut dyn FnMut(Message<'a>)) -> Result<()> {
        // Revision 2025-03-26 allows batches.
        if frame.trim_ascii_start().starts_with('[') {
            for json in serde_json::from_str::<Vec<&RawValue>>(frame).map_err(unreadable)? {
                parse(json.get())?.map(&mut *deliver);
            }
        } else if let Some(message) = parse(frame)? {
            self.learn_from(frame, &message);
            deliver(message);
        }
        Ok(())
    }

    fn learn_from(&mut self, frame: &str, message: &Message<'_>) {
        let Message::Changed { subscription, item } = message else { return };
        self.misfits = self.misfits.wrapping_add(1);
        // A server that stamps each event with the time would otherwise cost a useless mould each.
        let is_worthwhile = self.misfits as usize <= MOULDS || self.misfits.is_multiple_of(64);
        if is_worthwhile && let Some(mould) = Mould::of(frame, *subscription, item) {
            self.moulds.truncate(MOULDS - 1);
            self.moulds.insert(0, mould);
        }
    }

    /// For another thread. A failure gives the frame back.
    pub fn decode_large(frame: Vec<u8>) -> Result<Vec<Message<'static>>, (Box<Error>, Vec<u8>)> {
        let mut frame =
            String::from_utf8(frame).map_err(|cause| (Box::new(unreadable(cause.utf8_error())), cause.into_bytes()))?;
        if let Some((id, json, answer)) = parse_read_response(&frame) {
            // The result takes over the frame's memory, and keeps room for a NUL.
            let (id, json) = (our_id(id.get()), span(&frame, json));
            frame.truncate(json.end);
            frame.drain(..json.start);
            // glibc keeps for reuse only blocks up to the largest that was freed. Were each shrunk first, every large read
            // would fault its pages in anew.
            if frame.capacity() / 2 > frame.len() {
                frame.shrink_to(frame.len() + 1);
            }
            return Ok(vec![read_response(id, frame, answer)]);
        }
        let mut messages = Vec::new();
        match Self::default().decode_in_full(&frame, &mut |message| messages.push(message.into_owned())) {
            Ok(()) => Ok(messages),
            Err(error) => Err((Box::new(error), frame.into_bytes())),
        }
    }
}

fn read_response(id: u64, json: String, answer: ServerResult) -> Message<'static> {
    Message::Response { id: Some(id), outcome: Ok(RawResult { json, as_read: Some(Box::new(answer)) }) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::request::READ;
    use crate::protocol::seeded;
    use crate::protocol::server_result::{self, Parsed};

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

    fn decoded(decoder: &mut Decoder, frame: &[u8]) -> Result<Vec<Message<'static>>> {
        let mut messages = Vec::new();
        decoder.decode(frame, &mut |message| messages.push(message.into_owned())).map(|()| messages)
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
            decoded(&mut primed, &event(shape, b"", "1")).unwrap();
            prop_assert_eq!(primed.moulds.len(), 1);
            prop_assert_eq!(decoded(&mut primed, &frame), decoded(&mut Decoder::default(), &frame));
        }

        #[test]
        fn the_single_pass_over_a_read_agrees_with_the_full_parse(
            text in prop::sample::select(vec!["a", "}{", r"\n\ud83d", "\t", r#"","blob":"!"#, r#""}]},"x":{"y":[{"z":""#]),
            id in prop::sample::select(vec!["1", "\"}\"", "null", "{}"]),
            result_first in any::<bool>(),
            cut in prop::option::weighted(0.3, 0..100usize),
        ) {
            let (result, rest) = (format!(r#""result": {{"contents":[{{"text":"{text}"}}]}}"#), format!(r#""jsonrpc":"2.0","id":{id}"#));
            let mut frame = if result_first { format!("{{{result},{rest}}}") } else { format!("{{{rest},{result} }}") };
            if let Some(cut) = cut {
                frame.remove(cut % frame.len());
            }
            let answers = |messages: Vec<Message<'_>>| -> Vec<_> {
                let answer = |reply| match server_result::parse(READ, reply) {
                    Ok(Parsed::Complete(answer)) => Some(answer),
                    _ => None,
                };
                let read = |message| match message {
                    Message::Response { id, outcome } => Some((id, outcome.map(answer))),
                    _ => None,
                };
                messages.into_iter().map(read).collect()
            };
            let in_full = parse(&frame).ok().map(Vec::from_iter).map(answers);
            prop_assert_eq!(&decoded(&mut Decoder::default(), frame.as_bytes()).ok().map(answers), &in_full);
            prop_assert_eq!(Decoder::decode_large(frame.into_bytes()).ok().map(answers), in_full);
        }
    }
}

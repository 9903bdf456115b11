//! From a frame to its messages, with a shortcut for events.
//!
//! A server writes its events from one mould: they differ only in the URI. So the decoder remembers what stood
//! around the URI in the last few events, and a frame with the same bytes around a plain string needs no parse.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::value::RawValue;

use super::message::{Message, parse, unreadable};
use super::{Item, Listing, Result};

/// One for each kind of event.
const MOULDS: usize = 4;
const LONGEST_MOULD: usize = 1024;

struct Mould {
    /// The frame without its URI.
    bytes: Vec<u8>,
    kind: MouldKind,
    subscription: Option<u64>,
}

enum MouldKind {
    List(Listing),
    UriAt(usize),
}

impl Mould {
    fn of(frame: &str, subscription: Option<u64>, item: &Item<Cow<'_, str>>) -> Option<Self> {
        let (kind, hole) = match item {
            Item::List(listing) => (MouldKind::List(*listing), 0..0),
            Item::Resource(Cow::Borrowed(uri)) => (MouldKind::UriAt(span(frame, uri).start), span(frame, uri)),
            Item::Resource(Cow::Owned(_)) => return None,
        };
        let around = [&frame.as_bytes()[..hole.start], &frame.as_bytes()[hole.end..]];
        (frame.len() - hole.len() <= LONGEST_MOULD).then(|| Self { bytes: around.concat(), kind, subscription })
    }

    #[inline]
    fn fit<'a>(&self, frame: &'a [u8]) -> Option<Item<Cow<'a, str>>> {
        match self.kind {
            MouldKind::List(listing) => (frame == self.bytes).then_some(Item::List(listing)),
            MouldKind::UriAt(at) => {
                let (before, after) = self.bytes.split_at(at);
                let uri = frame.strip_prefix(before)?.strip_suffix(after)?;
                // No early exit, so that the loop is vectorised.
                if uri.iter().fold(false, |special, &byte| special | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
                    return None;
                }
                Some(Item::Resource(Cow::Borrowed(str::from_utf8(uri).ok()?)))
            }
        }
    }
}

/// Where `part`, a slice of `whole`, lies in it.
pub(super) fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

#[derive(Default)]
pub struct Decoder {
    moulds: Vec<Mould>,
}

impl Decoder {
    #[inline]
    pub fn decode<'a>(&mut self, frame: &'a [u8], deliver: &mut impl FnMut(Message<'a>)) -> Result<()> {
        for mould in &self.moulds {
            if let Some(item) = mould.fit(frame) {
                deliver(Message::Changed { subscription: mould.subscription, item });
                return Ok(());
            }
        }
        self.decode_in_full(frame, deliver)
    }

    fn decode_in_full<'a>(&mut self, frame: &'a [u8], deliver: &mut dyn FnMut(Message<'a>)) -> Result<()> {
        let frame = str::from_utf8(frame).map_err(unreadable)?;
        // Revision 2025-03-26 allows batches.
        if frame.trim_ascii_start().starts_with('[') {
            for json in serde_json::from_str::<Vec<&RawValue>>(frame).map_err(unreadable)? {
                parse(json.get())?.map(&mut *deliver);
            }
        } else if let Some(message) = parse(frame)? {
            if let Message::Changed { subscription, item } = &message
                && let Some(mould) = Mould::of(frame, *subscription, item)
            {
                self.moulds.truncate(MOULDS - 1);
                self.moulds.insert(0, mould);
            }
            deliver(message);
        }
        Ok(())
    }

    /// For another thread. A lone result takes over the frame's memory, and a failure gives the frame back.
    pub fn decode_large(mut frame: Vec<u8>) -> Result<Vec<Message<'static>>, (Box<super::Error>, Vec<u8>)> {
        let mut messages = Vec::new();
        if let Err(error) = Self::default().decode_in_full(&frame, &mut |message| messages.push(message)) {
            return Err((Box::new(error), frame));
        }
        let [Message::Response { id, outcome: Ok(result) }] = &messages[..] else {
            return Ok(messages.into_iter().map(Message::into_owned).collect());
        };
        let (id, start, size) = (*id, result.as_ptr().addr() - frame.as_ptr().addr(), result.len());
        frame.copy_within(start..start + size, 0);
        frame.truncate(size);
        let result = String::from_utf8(frame).map_err(|cause| (Box::new(unreadable(cause)), Vec::new()))?;
        Ok(vec![Message::Response { id, outcome: Ok(Cow::Owned(result)) }])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::protocol::seeded;

    fn update(uri: &[u8]) -> Vec<u8> {
        let before = br#"{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":""#;
        [before, uri, br#"","_meta":{"io.modelcontextprotocol/subscriptionId":7}}}"#].concat()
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
            cut in prop::option::weighted(0.2, 0..150usize),
        ) {
            let mut frame = update(&pieces.concat());
            if let Some(cut) = cut {
                frame.remove(cut % frame.len());
            }
            let mut primed = Decoder::default();
            decoded(&mut primed, &update(b"first")).unwrap();
            prop_assert_eq!(primed.moulds.len(), 1);
            prop_assert_eq!(decoded(&mut primed, &frame), decoded(&mut Decoder::default(), &frame));
        }
    }
}

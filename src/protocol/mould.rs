//! A shortcut for events.
//!
//! A server writes its events from one mould: they differ only in the URI and the subscription's id. A frame that has
//! a known event's bytes around one JSON string and one run of digits needs no parse.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::message::{Message, Meta};
use super::text::span;
use super::{Item, Listing};

const LONGEST_MOULD: usize = 1024;
/// So that the number is exact however it is read.
const MOST_DIGITS: usize = 15;

pub struct Mould {
    /// What stands before and after the URI. A list's event is all head.
    head: Piece,
    tail: Piece,
    listing: Option<Listing>,
    /// For a frame whose id is absent, or is no plain number and so a part of the mould.
    subscription: Option<u64>,
}

/// Bytes with perhaps a hole for the id.
struct Piece {
    bytes: Box<[u8]>,
    id_at: Option<usize>,
}

impl Mould {
    /// From a frame that the full parse has found to be this event.
    pub fn of(frame: &str, subscription: Option<u64>, item: &Item<Cow<'_, str>>) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(borrow)]
            params: Option<Params<'a>>,
        }
        #[derive(Default, Deserialize)]
        struct Params<'a> {
            #[serde(borrow, rename = "_meta")]
            meta: Option<Meta<'a>>,
            uri: Option<&'a RawValue>,
        }
        let params = serde_json::from_str::<Envelope>(frame).ok()?.params.unwrap_or_default();
        let id = params.meta.and_then(|meta| meta.subscription).filter(|id| number(id.get().as_bytes()).is_some());
        let id = id.map(|id| span(frame, id.get()));
        let (listing, uri) = match item {
            Item::List(listing) => (Some(*listing), frame.len()..frame.len()),
            Item::Resource(_) => (None, span(frame, params.uri?.get())),
        };
        let piece = |range| Piece::of(frame.as_bytes(), range, id.clone());
        (frame.len() - uri.len() <= LONGEST_MOULD).then(|| Self {
            head: piece(0..uri.start),
            tail: piece(uri.end..frame.len()),
            listing,
            subscription,
        })
    }

    #[inline]
    pub fn fit<'a>(&self, frame: &'a [u8]) -> Option<Message<'a>> {
        let mut subscription = self.subscription;
        let hole =
            self.tail.strip_from_end(self.head.strip_from_start(frame, &mut subscription)?, &mut subscription)?;
        let item = match self.listing {
            Some(listing) => hole.is_empty().then_some(Item::List(listing))?,
            None => Item::Resource(uri(hole)?),
        };
        Some(Message::Changed { subscription, item })
    }
}

impl Piece {
    fn of(frame: &[u8], range: Range<usize>, id: Option<Range<usize>>) -> Self {
        match id.filter(|id| range.contains(&id.start)) {
            None => Self { bytes: frame[range].into(), id_at: None },
            Some(id) => {
                let bytes = [&frame[range.start..id.start], &frame[id.end..range.end]].concat().into();
                Self { bytes, id_at: Some(id.start - range.start) }
            }
        }
    }

    #[inline]
    fn strip_from_start<'a>(&self, frame: &'a [u8], id: &mut Option<u64>) -> Option<&'a [u8]> {
        let Some(at) = self.id_at else { return frame.strip_prefix(&*self.bytes) };
        let rest = frame.strip_prefix(&self.bytes[..at])?;
        let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
        *id = Some(number(digits)?);
        rest.strip_prefix(&self.bytes[at..])
    }

    #[inline]
    fn strip_from_end<'a>(&self, frame: &'a [u8], id: &mut Option<u64>) -> Option<&'a [u8]> {
        let Some(at) = self.id_at else { return frame.strip_suffix(&*self.bytes) };
        let rest = frame.strip_suffix(&self.bytes[at..])?;
        let (rest, digits) = rest.split_at(rest.iter().rposition(|byte| !byte.is_ascii_digit())? + 1);
        *id = Some(number(digits)?);
        rest.strip_suffix(&self.bytes[..at])
    }
}

#[inline]
fn number(digits: &[u8]) -> Option<u64> {
    let is_plain = matches!(digits, [b'1'..=b'9', ..]) && digits.len() <= MOST_DIGITS;
    let append = |number: u64, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0'));
    is_plain.then(|| digits.iter().try_fold(0, append))?
}

#[inline]
fn uri(json: &[u8]) -> Option<Cow<'_, str>> {
    let json = simdutf8::basic::from_utf8(json).ok()?;
    let inside = json.strip_prefix('"')?.strip_suffix('"')?;
    let is_special = |byte| u8::from(byte < b' ') | u8::from(byte == b'"') | u8::from(byte == b'\\');
    // No early exit, so that the loop is vectorised.
    if inside.bytes().fold(0, |special, byte| special | is_special(byte)) == 0 {
        return Some(Cow::Borrowed(inside));
    }
    serde_json::from_str::<String>(json).ok().filter(|uri| !uri.contains('\0')).map(Cow::Owned)
}

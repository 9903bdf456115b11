//! A shortcut for events.
//!
//! A server's events mostly differ only in the URI and the subscription's id. A frame that has a known event's bytes
//! around one JSON string and one run of digits needs no parse.

use std::borrow::Cow;
use std::ops::Range;

use super::json::JsonString;
use super::message::{Message, Params, exact_uri};
use super::text::span;
use super::{Item, Listing};

const LONGEST_TEMPLATE: usize = 1024;
/// So that the number is exact however it is read.
const MOST_DIGITS: usize = 15;

pub struct FrameTemplate {
    /// What stands before and after the URI. A list's event is all head.
    head: Piece,
    tail: Piece,
    listing: Option<Listing>,
    /// For a frame whose id is absent, or is no plain number and so a part of the template.
    subscription: Option<u64>,
}

/// Bytes with perhaps a hole for the id.
struct Piece {
    bytes: Box<[u8]>,
    id_at: Option<usize>,
}

impl FrameTemplate {
    /// From a frame that the full parse has found to be this event, with these params.
    pub(super) fn of(
        frame: &str,
        params: &Params<'_>,
        subscription: Option<u64>,
        item: &Item<Cow<'_, str>>,
    ) -> Option<Self> {
        let id = params.subscription.filter(|id| number(id.as_bytes()).is_some()).map(|id| span(frame, id));
        let (listing, uri) = match item {
            Item::List(listing) => (Some(*listing), frame.len()..frame.len()),
            Item::Resource(_) => (None, params.uri?.span_in(frame)),
        };
        let piece = |range| Piece::of(frame.as_bytes(), range, id.clone());
        (frame.len() - uri.len() <= LONGEST_TEMPLATE).then(|| Self {
            head: piece(0..uri.start),
            tail: piece(uri.end..frame.len()),
            listing,
            subscription,
        })
    }

    #[inline]
    pub fn matches<'a>(&self, frame: &'a [u8]) -> Option<Message<'a>> {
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
    JsonString::of(json).and_then(exact_uri).ok()
}

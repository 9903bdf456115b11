//! Turns the bytes that a server sends into messages, whatever their framing and however they are cut into chunks.

use std::mem;
use std::time::Duration;

use crate::protocol::lines::{Frame, Lines, Overflow, append, too_long};
use crate::protocol::message::{Message, Was};
use crate::protocol::outline::Outline;
use crate::protocol::sse::{Events, Resume};
use crate::protocol::{Decoder, Error, Expected, Result, expectation, memory};
use crate::task::{LARGE, offload};

/// A frame that goes on for this long after it has passed the limit is taken to be endless.
const MOST_SKIPPED: usize = 1 << 30;
/// How long a server may be silent in a frame that is being skipped, or before the blank line of a whole event.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct MessageReader {
    framing: Framing,
    limit: usize,
    decoder: Decoder,
    skipping: Option<Box<Skipping>>,
    /// `note_silence` has been called since the last bytes came.
    has_waited: bool,
}

enum Framing {
    Lines(Lines),
    Events(Events),
    /// One message, which ends with the input.
    Whole(Vec<u8>),
}

/// A frame that cannot be held, and is only followed to see whom it was for.
struct Skipping {
    why: Overflow,
    outline: Outline,
    bytes: usize,
    reported: Option<Was>,
}

impl MessageReader {
    pub fn of_stdio(limit: usize) -> Self {
        Self::new(Framing::Lines(Lines::of_stdio(limit)), limit)
    }

    pub fn of_event_stream(limit: usize) -> Self {
        Self::new(Framing::Events(Events::new(limit, Resume::default())), limit)
    }

    pub fn of_body(limit: usize) -> Self {
        Self::new(Framing::Whole(Vec::new()), limit)
    }

    fn new(framing: Framing, limit: usize) -> Self {
        Self { framing, limit, decoder: Decoder::default(), skipping: None, has_waited: false }
    }

    /// For a body whose length is known: refuses it before it is downloaded, or makes room for it at once.
    pub fn expect_length(&mut self, length: u64) -> Result<()> {
        let Framing::Whole(bytes) = &mut self.framing else { return Ok(()) };
        let length = usize::try_from(length).ok().filter(|length| *length <= self.limit);
        Ok(memory::reserve(bytes, length.ok_or_else(|| too_long(self.limit))?)?)
    }

    /// What an event stream has said beside its messages.
    pub fn events(&mut self) -> Option<&mut Events> {
        if let Framing::Events(events) = &mut self.framing { Some(events) } else { None }
    }

    /// Delivers each message that `chunk` completes. After an error, nothing more can be read.
    pub async fn feed(
        &mut self,
        mut chunk: &[u8],
        expected: Expected<'_>,
        deliver: &mut impl FnMut(Message<'_>),
    ) -> Result<()> {
        self.has_waited = false;
        if let Some(skipping) = &mut self.skipping {
            skipping.bytes += chunk.len();
            if skipping.bytes > MOST_SKIPPED {
                let error = skipping.why.into_error(self.limit);
                return Err(Error { message: format!("{error}, and it has not ended 1 GiB later"), ..error });
            }
        }
        loop {
            let frame = match &mut self.framing {
                Framing::Lines(lines) => lines.next(&mut chunk),
                Framing::Events(events) => events.next(&mut chunk),
                Framing::Whole(bytes) => {
                    return append(bytes, chunk, self.limit).map_err(|why| why.into_error(self.limit));
                }
            };
            match frame {
                Some(Frame::Whole(frame)) if frame.len() <= LARGE => self.decoder.decode(&frame, expected, deliver),
                Some(Frame::Whole(frame)) => Box::pin(decode_large(frame.into_owned(), expected, deliver)).await?,
                Some(Frame::Part(part, why)) if part.len() <= LARGE => self.skipping(why).outline.feed(&part),
                Some(Frame::Part(part, why)) => Box::pin(self.skip_large(part.into_owned(), why)).await?,
                Some(Frame::End) => self.end_skipping(deliver),
                None => break,
            }
        }
        // The call need not wait for the rest of a response that it cannot have.
        if let Some(response) = self.skipping.as_ref().and_then(|skipping| skipping.outline.response()) {
            self.report_skipped(response, deliver);
        }
        Ok(())
    }

    /// How long to wait for more bytes before calling `note_silence`, if that would do anything.
    pub fn patience(&self) -> Option<Duration> {
        let is_unterminated =
            matches!(&self.framing, Framing::Events(events) if !events.unfinished().is_empty() && !events.is_in_line());
        (!self.has_waited && (is_unterminated || self.skipping.is_some())).then_some(PATIENCE)
    }

    /// Stops holding back what a frame has to say until its end, which may never come.
    pub async fn note_silence(&mut self, expected: Expected<'_>, deliver: &mut impl FnMut(Message<'_>)) -> Result<()> {
        self.has_waited = true;
        if let Some(Skipping { outline, .. }) = self.skipping.as_deref() {
            // Its start may look like noise, and the rest show that it is not.
            let was = Some(outline.was()).filter(|was| *was != Was::Noise || outline.is_whole());
            self.report_skipped(was.unwrap_or(Was::Unknown), deliver);
        }
        match self.events().and_then(Events::take_unterminated) {
            Some(frame) => self.decode(frame, expected, deliver).await,
            None => Ok(()),
        }
    }

    /// The input has ended cleanly.
    pub async fn finish(&mut self, expected: Expected<'_>, deliver: &mut impl FnMut(Message<'_>)) -> Result<()> {
        match &mut self.framing {
            Framing::Whole(bytes) => {
                let frame = mem::take(bytes);
                self.decode(frame, expected, deliver).await?;
            }
            Framing::Events(_) => Box::pin(self.finish_events(expected, deliver)).await?,
            Framing::Lines(_) => {}
        }
        self.end_skipping(deliver);
        Ok(())
    }

    /// The HTML standard drops an event that the stream ends in. A response that is whole is of use all the same, and
    /// of a change the consumer has to learn.
    async fn finish_events(&mut self, expected: Expected<'_>, deliver: &mut dyn FnMut(Message<'_>)) -> Result<()> {
        let dropped = |subscription| {
            let error = Error::lost("the stream ended before the blank line that ends an event");
            Message::Unreadable { was: Was::Event(subscription), error: Box::new(error) }
        };
        let deliver = &mut |message: Message<'_>| match message {
            Message::Changed { subscription, .. } => deliver(dropped(subscription)),
            message => deliver(message),
        };
        if self.events().is_some_and(|events| events.is_in_line()) {
            self.feed(b"\n", expected, deliver).await?;
        }
        if let Some(frame) = self.events().and_then(Events::take_unterminated) {
            self.decode(frame, expected, deliver).await?;
        } else if self.events().is_some_and(|events| Outline::of(events.unfinished()).was() == Was::Unknown) {
            deliver(dropped(None));
        }
        Ok(())
    }

    async fn decode(
        &mut self,
        frame: Vec<u8>,
        expected: Expected<'_>,
        deliver: &mut impl FnMut(Message<'_>),
    ) -> Result<()> {
        if frame.len() > LARGE {
            return Box::pin(decode_large(frame, expected, deliver)).await;
        }
        self.decoder.decode(&frame, expected, deliver);
        Ok(())
    }

    fn skipping(&mut self, why: Overflow) -> &mut Skipping {
        self.skipping
            .get_or_insert_with(|| Box::new(Skipping { why, outline: Outline::default(), bytes: 0, reported: None }))
    }

    async fn skip_large(&mut self, part: Vec<u8>, why: Overflow) -> Result<()> {
        let skipping = self.skipping(why);
        let mut outline = mem::take(&mut skipping.outline);
        let following = move || {
            outline.feed(&part);
            outline
        };
        skipping.outline = offload(following).await?;
        Ok(())
    }

    fn end_skipping(&mut self, deliver: &mut dyn FnMut(Message<'_>)) {
        if let Some(was) = self.skipping.as_ref().map(|skipping| skipping.outline.was()) {
            self.report_skipped(was, deliver);
            self.skipping = None;
        }
    }

    fn report_skipped(&mut self, was: Was, deliver: &mut dyn FnMut(Message<'_>)) {
        if let Some(skipping) = &mut self.skipping
            && skipping.reported.replace(was.clone()).as_ref() != Some(&was)
        {
            deliver(Message::Unreadable { was, error: Box::new(skipping.why.into_error(self.limit)) });
        }
    }
}

async fn decode_large(frame: Vec<u8>, expected: Expected<'_>, deliver: &mut dyn FnMut(Message<'_>)) -> Result<()> {
    let expectation = expectation(&frame, expected);
    for message in offload(move || Decoder::decode_apart(&frame, expectation)).await? {
        deliver(message);
    }
    Ok(())
}

//! Turns the bytes that a server sends into messages, whatever their framing and however they are cut into chunks.

use std::borrow::Cow;

use crate::protocol::lines::{Lines, append};
use crate::protocol::message::{Message, Was};
use crate::protocol::sse::{Events, Resume};
use crate::protocol::{Decoder, Error, Result};
use crate::task::{LARGE, offload};

pub struct MessageReader {
    framing: Framing,
    decoder: Decoder,
}

enum Framing {
    Lines(Lines),
    Events(Events),
    /// One message, which ends with the input.
    Whole {
        bytes: Vec<u8>,
        limit: usize,
    },
}

impl MessageReader {
    pub fn of_stdio(limit: usize) -> Self {
        Self::new(Framing::Lines(Lines::of_stdio(limit)))
    }

    pub fn of_event_stream(limit: usize) -> Self {
        Self::new(Framing::Events(Events::new(limit, Resume::default())))
    }

    pub fn of_body(limit: usize) -> Self {
        Self::new(Framing::Whole { bytes: Vec::new(), limit })
    }

    fn new(framing: Framing) -> Self {
        Self { framing, decoder: Decoder::default() }
    }

    /// What an event stream has said beside its messages.
    pub fn events(&mut self) -> Option<&mut Events> {
        if let Framing::Events(events) = &mut self.framing { Some(events) } else { None }
    }

    /// Delivers each message that `chunk` completes. After an error, nothing more can be read.
    pub async fn feed(&mut self, mut chunk: &[u8], deliver: &mut impl FnMut(Message<'_>)) -> Result<()> {
        loop {
            let frame = match &mut self.framing {
                Framing::Lines(lines) => lines.next(&mut chunk)?,
                Framing::Events(events) => events.next(&mut chunk)?,
                Framing::Whole { bytes, limit } => return append(bytes, chunk, *limit),
            };
            let Some(frame) = frame else { return Ok(()) };
            self.decode(frame, deliver).await?;
        }
    }

    /// The input has ended cleanly.
    pub async fn finish(&mut self, deliver: &mut impl FnMut(Message<'_>)) -> Result<()> {
        match &mut self.framing {
            Framing::Whole { bytes, .. } => {
                let frame = Cow::Owned(std::mem::take(bytes));
                self.decode(frame, deliver).await
            }
            _ => Ok(()),
        }
    }

    async fn decode(&mut self, frame: Cow<'_, [u8]>, deliver: &mut impl FnMut(Message<'_>)) -> Result<()> {
        if frame.len() <= LARGE {
            if let Err(error) = self.decoder.decode(&frame, &mut |message| deliver(message)) {
                deliver(unreadable(Box::new(error), &frame));
            }
            return Ok(());
        }
        let frame = frame.into_owned();
        let decoding =
            move || Decoder::decode_large(frame).unwrap_or_else(|(error, frame)| vec![unreadable(error, &frame)]);
        for message in Box::pin(offload(decoding)).await? {
            deliver(message);
        }
        Ok(())
    }
}

fn unreadable(error: Box<Error>, frame: &[u8]) -> Message<'static> {
    let was = if memchr::memmem::find(frame, b"\"jsonrpc\"").is_some() { Was::Unknown } else { Was::Noise };
    Message::Unreadable { was, error }
}

//! What HTTP and stdio do alike with the frames that they read.

use std::borrow::Cow;

use super::{Notice, Sink};
use crate::protocol::message::Message;
use crate::protocol::server_result::RawResult;
use crate::protocol::{Decoder, Error, Result, Status};
use crate::task::{LARGE, offload};

/// A frame that could not be decoded.
pub struct Unreadable {
    pub error: Box<Error>,
    /// It holds `"jsonrpc"`, so it was no stray line of other output.
    pub meant_as_message: bool,
}

impl Unreadable {
    fn new(error: Box<Error>, frame: &[u8]) -> Self {
        Self { error, meant_as_message: memchr::memmem::find(frame, b"\"jsonrpc\"").is_some() }
    }
}

pub async fn decode(
    decoder: &mut Decoder,
    frame: Cow<'_, [u8]>,
    deliver: &mut impl FnMut(Message<'_>),
) -> Result<(), Unreadable> {
    if frame.len() <= LARGE {
        let decoded = decoder.decode(&frame, &mut |message| deliver(message));
        return decoded.map_err(|error| Unreadable::new(Box::new(error), &frame));
    }
    let frame = frame.into_owned();
    let decoding = move || Decoder::decode_large(frame).map_err(|(error, frame)| Unreadable::new(error, &frame));
    let decoded = Box::pin(offload(decoding)).await;
    let messages = decoded.map_err(|error| Unreadable { error: Box::new(error), meant_as_message: true })??;
    messages.into_iter().for_each(deliver);
    Ok(())
}

/// Hands over a message that belongs to the request `id`. Gives the request's outcome if the message ends it.
#[inline]
pub fn receive(message: Message<'_>, id: u64, sink: Option<&Sink>) -> Option<Result<RawResult>> {
    match (message, sink) {
        (Message::Changed { item, .. }, Some(sink)) => sink(Notice::Changed(item.borrowed())),
        (Message::Acknowledged { honored, .. }, Some(sink)) => sink(Notice::Acknowledged { id, honored: *honored }),
        (Message::Progress { progress, .. }, Some(sink)) => sink(Notice::Progress(progress)),
        (Message::Cancelled { id: cancelled }, _) if cancelled == id => {
            return Some(Err(Error::new(Status::Closed, "the server cancelled the request")));
        }
        (Message::Response { id: answered, outcome: Ok(result) }, _) if answered == Some(id) => {
            return Some(Ok(result));
        }
        (Message::Response { id: answered, outcome: Err(error) }, _) => {
            return Some(Err(Error { echoed_id: answered == Some(id), ..*error }));
        }
        _ => {}
    }
    None
}

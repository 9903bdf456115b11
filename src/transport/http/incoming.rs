//! The body of a response: one JSON message, or a stream of them.

use std::borrow::Cow;
use std::time::Duration;

use bytes::Bytes;
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout};

use super::failure;
use super::lanes::Seat;
use crate::protocol::heartbeat::Heartbeat;
use crate::protocol::lines::{append, too_long};
use crate::protocol::message::Message;
use crate::protocol::server_result::RawResult;
use crate::protocol::sse::{Events, Resume};
use crate::protocol::{Decoder, Error, Result, excerpt};
use crate::task::let_others_run;
use crate::transport::Context;
use crate::transport::exchange::{decode, receive};

const ERROR_BODY_BYTES: usize = 1024 * 1024;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the end of a stream may trail its result, if the connection is to serve another request.
const END_TIMEOUT: Duration = Duration::from_millis(500);
const YIELD_BYTES: usize = 128 * 1024;

pub struct Incoming {
    body: Box<Response>,
    _seat: Seat,
    limit: usize,
    /// `None` for a body that is not a stream.
    events: Option<Events>,
}

impl Incoming {
    pub async fn accept(response: Response, seat: Seat, id: Option<u64>, context: &Context) -> Result<Self> {
        let limit = context.settings.max_message_bytes;
        let is_stream = media_type(response.headers()).eq_ignore_ascii_case("text/event-stream");
        let mut incoming = Self {
            body: Box::new(response),
            _seat: seat,
            limit,
            events: is_stream.then(|| Events::new(limit, Resume::default())),
        };
        let status = incoming.body.status();
        if status.is_success() {
            return Ok(incoming);
        }
        let (refusal, words) = timeout(ERROR_BODY_TIMEOUT, incoming.read_refusal(id)).await.unwrap_or_default();
        // Hidden before it is cut, or a part of a secret would show.
        let words = excerpt(&context.secrets.borrow().hide(words.trim()));
        Err(failure::of_status(status, incoming.headers(), refusal, &words))
    }

    /// The JSON-RPC error in the body of a failure, or else its text.
    async fn read_refusal(&mut self, id: Option<u64>) -> (Option<Error>, String) {
        let refusal = |message: Message<'_>| receive(message, id.unwrap_or(u64::MAX), None)?.err();
        if self.is_stream() {
            return (self.read(false, refusal).await.ok().flatten(), String::new());
        }
        let body = self.read_whole(ERROR_BODY_BYTES).await.unwrap_or_default();
        let mut found = None;
        let _ = Decoder::default().decode(&body, &mut |message| found = refusal(message));
        let is_page = media_type(self.headers()).eq_ignore_ascii_case("text/html");
        let text = String::from_utf8_lossy(&body);
        let title = || Some(text.split_once("<title>")?.1.split_once("</title>")?.0);
        (found, if is_page { title().unwrap_or_default() } else { &text }.to_owned())
    }

    pub fn headers(&self) -> &HeaderMap {
        self.body.headers()
    }

    pub fn is_stream(&self) -> bool {
        self.events.is_some()
    }

    pub fn resume(&self) -> Resume {
        self.events.as_ref().map(|events| events.resume.clone()).unwrap_or_default()
    }

    pub fn resume_from(&mut self, resume: Resume) {
        self.events.iter_mut().for_each(|events| events.resume = resume.clone());
    }

    /// Hands each message to `take` until that gives a value. `None` if the body ends first.
    ///
    /// A stream that `is_lasting` is given up if a heartbeat that it has shown stops.
    pub async fn read<T>(
        &mut self,
        is_lasting: bool,
        mut take: impl FnMut(Message<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut decoder = Decoder::default();
        let mut taken = None;
        let Some(events) = &mut self.events else {
            let body = Box::pin(self.read_whole(self.limit)).await?;
            let mut deliver = |message: Message<'_>| taken = taken.take().or_else(|| take(message));
            return match decode(&mut decoder, Cow::Owned(body), &mut deliver).await {
                Ok(()) if taken.is_some() => Ok(taken),
                Err(unreadable) if unreadable.meant_as_message => Err(*unreadable.error),
                _ => Err(self.not_mcp()),
            };
        };
        if is_lasting {
            // They would keep the buffer that they were read into.
            *self.body.headers_mut() = HeaderMap::new();
        }
        let (opened, mut heartbeat, mut unbroken_bytes) = (Instant::now(), Heartbeat::default(), 0);
        while let Some(bytes) = next_chunk(&mut self.body, heartbeat.patience()).await? {
            let (mut chunk, mut had_data) = (&bytes[..], false);
            while let Some(data) = events.next(&mut chunk)? {
                had_data = true;
                let mut deliver = |message: Message<'_>| {
                    if taken.is_none() {
                        taken = take(message);
                    }
                };
                decode(&mut decoder, data, &mut deliver).await.map_err(|unreadable| *unreadable.error)?;
                if taken.is_some() {
                    return Ok(taken);
                }
            }
            if std::mem::take(&mut events.saw_comment) && is_lasting && !had_data {
                heartbeat.beat(opened.elapsed());
            }
            share_the_thread(&mut unbroken_bytes, bytes.len()).await;
        }
        Ok(None)
    }

    /// The outcome of the request whose answer `read` has read.
    pub fn conclude(mut self, outcome: Option<Result<RawResult>>) -> Result<RawResult> {
        let outcome = outcome.unwrap_or_else(|| Err(Error::lost("the server ended the stream without a result")));
        let (http_status, retry_after) = (self.body.status().as_u16(), failure::retry_after(self.headers()));
        if self.is_stream() {
            spawn_local(async move { timeout(END_TIMEOUT, self.read_whole(ERROR_BODY_BYTES)).await.is_ok() });
        }
        outcome.map_err(|error| Error { http_status, retry_after, ..error })
    }

    /// Whether the first event is the greeting of the 2024 HTTP+SSE transport.
    pub async fn starts_with_endpoint(mut self) -> Option<bool> {
        let events = self.events.as_mut()?;
        while !events.saw_endpoint {
            let bytes = next_chunk(&mut self.body, None).await.ok()??;
            if events.next(&mut &bytes[..]).ok()?.is_some() {
                break;
            }
        }
        Some(events.saw_endpoint)
    }

    async fn read_whole(&mut self, limit: usize) -> Result<Vec<u8>> {
        if self.body.content_length().is_some_and(|length| length > limit as u64) {
            return Err(too_long(limit));
        }
        let (mut whole, mut unbroken_bytes) = (Vec::new(), 0);
        while let Some(bytes) = next_chunk(&mut self.body, None).await? {
            append(&mut whole, &bytes, limit)?;
            share_the_thread(&mut unbroken_bytes, bytes.len()).await;
        }
        Ok(whole)
    }

    fn not_mcp(&self) -> Error {
        let (status, kind) = (self.body.status(), excerpt(media_type(self.headers())));
        let what = match kind.as_str() {
            "" => "no content type".to_owned(),
            "text/html" => "a web page (text/html), perhaps to sign in".to_owned(),
            _ => format!("{kind} that holds no JSON-RPC response to the request"),
        };
        let message = format!("the answer is not MCP: HTTP {status} with {what}; check the URL");
        Error { http_status: status.as_u16(), ..Error::protocol(message) }
    }
}

async fn next_chunk(body: &mut Response, patience: Option<Duration>) -> Result<Option<Bytes>> {
    let chunk = match patience {
        None => body.chunk().await,
        Some(patience) => timeout(patience, body.chunk()).await.map_err(|_| {
            Error::lost(format!("the server's heartbeat stopped: nothing came for {} s", patience.as_secs()))
        })?,
    };
    chunk.map_err(|cause| Error::lost(format!("the connection dropped: {}", failure::describe(cause))))
}

/// In a flood or a large body there is always more to read, and the thread has other work.
async fn share_the_thread(unbroken_bytes: &mut usize, just_read: usize) {
    *unbroken_bytes += just_read;
    if *unbroken_bytes > YIELD_BYTES {
        *unbroken_bytes = 0;
        let_others_run().await;
    }
}

fn media_type(headers: &HeaderMap) -> &str {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim()
}

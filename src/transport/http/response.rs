//! Reads an HTTP response, whose body is one JSON message or a stream of them.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};
use tokio::time::{Instant, timeout};

use super::failure;
use super::limit::Permit;
use super::outgoing::{Expects, Outgoing};
use super::pools::Slot;
use crate::protocol::heartbeat::Heartbeat;
use crate::protocol::message::Message;
use crate::protocol::sse::Events;
use crate::protocol::{Error, Expected, Failure, Fate, excerpt};
use crate::task::{let_others_run, within};
use crate::transport::reader::MessageReader;
use crate::transport::{Attempt, Context};

const ERROR_BODY_BYTES: usize = 1024 * 1024;
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the end of a stream may trail its result, if the connection is to serve another request.
const END_TIMEOUT: Duration = Duration::from_millis(250);
/// In a flood or a large body there is always more to read, so the thread's other work gets a turn after this much.
const YIELD_BYTES: usize = 128 * 1024;

pub struct Response {
    context: Rc<Context>,
    inner: Box<reqwest::Response>,
    reader: MessageReader,
    is_stream: bool,
    has_ended: bool,
    /// For a lasting stream, with when it was opened.
    heartbeat: Option<(Heartbeat, Instant)>,
    bytes_since_yield: usize,
    _slot: Slot,
    permit: Permit,
}

impl Response {
    /// Fails unless the status is a success and the body may be read.
    pub async fn accept(
        inner: reqwest::Response,
        slot: Slot,
        outgoing: &Outgoing,
        context: &Rc<Context>,
    ) -> Attempt<Self> {
        let is_success = inner.status().is_success();
        let limit = if is_success { context.settings.max_message_bytes } else { ERROR_BODY_BYTES };
        let is_stream = media_type(inner.headers()).eq_ignore_ascii_case("text/event-stream");
        let mut response = Self {
            context: Rc::clone(context),
            inner: Box::new(inner),
            reader: if is_stream { MessageReader::of_event_stream(limit) } else { MessageReader::of_body(limit) },
            is_stream,
            has_ended: false,
            heartbeat: None,
            bytes_since_yield: 0,
            _slot: slot,
            permit: Permit::default(),
        };
        if !is_success {
            return Err(Box::pin(response.into_refusal(outgoing)).await);
        }
        // reqwest removes the header once it has undone the encoding.
        if let Some(encoding) =
            response.headers().get(CONTENT_ENCODING).filter(|value| is_compression(value.as_bytes()))
        {
            let encoding = excerpt(&String::from_utf8_lossy(encoding.as_bytes()));
            let message = format!("the response is compressed with `{encoding}`, which was not asked for");
            return Err(response.annotate(Error::protocol(message).with_fate(Fate::Unanswered)));
        }
        if let Some(length) = response.inner.content_length() {
            response.reader.expect_length(length).map_err(|error| error.with_fate(Fate::Unanswered))?;
        }
        if is_stream && outgoing.expects == Expects::Events {
            response.heartbeat = Some((Heartbeat::default(), Instant::now()));
            // They would keep the buffer that they were read into.
            *response.inner.headers_mut() = HeaderMap::new();
        }
        Ok(response)
    }

    pub fn holding(self, permit: Permit) -> Self {
        Self { permit, ..self }
    }

    /// For a stream that goes on after its request has ended.
    pub fn take_permit(&mut self) -> Permit {
        std::mem::take(&mut self.permit)
    }

    /// The body of a failure has a JSON-RPC error, or else words that may explain it.
    async fn into_refusal(mut self, outgoing: &Outgoing) -> Failure {
        let (mut refusal, mut text) = (None, Vec::new());
        let reading = async {
            while refusal.is_none() && !self.has_ended {
                let chunk = self.next_chunk().await?;
                if !self.is_stream {
                    text.extend_from_slice(chunk.as_deref().unwrap_or_default());
                }
                let deliver = &mut |message: Message<'_>| {
                    if let Message::Response { id, outcome: Err(error) } = message {
                        refusal.get_or_insert((id, *error));
                    }
                };
                self.decode(chunk, &|_| None, deliver).await?;
            }
            Attempt::Ok(())
        };
        let _ = timeout(ERROR_BODY_TIMEOUT, reading).await;

        let text = String::from_utf8_lossy(&text);
        let title = || Some(text.split_once("<title>")?.1.split_once("</title>")?.0);
        let is_page = media_type(self.headers()).eq_ignore_ascii_case("text/html");
        let words = if is_page { title().unwrap_or_default() } else { &text };
        // Hidden before it is cut, or a part of a secret would show.
        let words = excerpt(&self.context.secrets.borrow().hide(words.trim()));
        let under_our_id = refusal.as_ref().is_some_and(|(id, _)| id.is_some() && *id == outgoing.id);
        let error = failure::of_status(self.status(), self.headers(), refusal.map(|(_, error)| error), &words);
        error.with_fate(Fate::Refused { under_our_id, in_session: outgoing.in_session })
    }

    pub fn status(&self) -> StatusCode {
        self.inner.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.inner.headers()
    }

    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// What a stream has said beside its messages.
    pub fn events(&mut self) -> Option<&mut Events> {
        self.reader.events()
    }

    /// Quarkus's server answers a POST to its HTTP+SSE URL as it would a GET, and no response will follow.
    pub fn names_endpoint(&mut self) -> bool {
        self.events().is_some_and(|events| events.endpoint.is_some())
    }

    /// Waits for more of the body, and delivers the messages that it completes.
    pub async fn read(&mut self, expected: Expected<'_>, deliver: &mut impl FnMut(Message<'_>)) -> Attempt<()> {
        if self.bytes_since_yield > YIELD_BYTES {
            self.bytes_since_yield = 0;
            let_others_run().await;
        }
        let mut had_message = false;
        let context = Rc::clone(&self.context);
        let deliver = &mut |message: Message<'_>| {
            had_message = true;
            match message {
                Message::Log(log) => context.log_from_server(&log),
                _ => deliver(message),
            }
        };
        let Some(chunk) = within(self.reader.patience(), self.next_chunk()).await else {
            let noted = Box::pin(self.reader.note_silence(expected, deliver)).await;
            return noted.map_err(|error| error.with_fate(Fate::Unanswered));
        };
        self.decode(chunk?, expected, deliver).await?;
        let now = Instant::now();
        self.context.last_heard.set(now);
        if let (Some((heartbeat, opened)), Some(events)) = (&mut self.heartbeat, self.reader.events())
            && std::mem::take(&mut events.saw_comment)
            && !had_message
        {
            heartbeat.beat(now - *opened);
        }
        Ok(())
    }

    /// Reads what follows the result, so that the connection can serve another request. `false` if it goes on.
    pub async fn read_to_end_briefly(&mut self, deliver: impl FnMut(Message<'_>)) -> bool {
        timeout(END_TIMEOUT, self.read_to_end(deliver)).await.is_ok()
    }

    pub async fn read_to_end(&mut self, mut deliver: impl FnMut(Message<'_>)) -> Attempt<()> {
        while !self.has_ended {
            self.read(&|_| None, &mut deliver).await?;
        }
        Ok(())
    }

    async fn next_chunk(&mut self) -> Attempt<Option<Bytes>> {
        let chunk = match self.heartbeat.as_ref().and_then(|(heartbeat, _)| heartbeat.patience()) {
            None => self.inner.chunk().await,
            Some(patience) => timeout(patience, self.inner.chunk()).await.map_err(|_| {
                let message = format!("the server's heartbeat stopped: nothing came for {} s", patience.as_secs());
                Error::lost(message).with_fate(Fate::Broken)
            })?,
        };
        chunk.map_err(|cause| {
            Error::lost(format!("the connection dropped: {}", failure::describe(cause))).with_fate(Fate::Broken)
        })
    }

    async fn decode(
        &mut self,
        chunk: Option<Bytes>,
        expected: Expected<'_>,
        deliver: &mut impl FnMut(Message<'_>),
    ) -> Attempt<()> {
        let decoded = match chunk {
            Some(chunk) => {
                self.bytes_since_yield += chunk.len();
                self.reader.feed(&chunk, expected, deliver).await
            }
            None => {
                self.has_ended = true;
                self.reader.finish(expected, deliver).await
            }
        };
        decoded.map_err(|error| error.with_fate(Fate::Unanswered))
    }

    /// The failure of a request whose response is not in the body, or is there but `unreadable`.
    pub fn missing_result(&self, unreadable: Option<Box<Error>>) -> Failure {
        if let Some(error) = unreadable {
            return error.with_fate(Fate::Unanswered);
        }
        if self.is_stream && self.has_ended {
            return Error::lost("the server ended the stream without a result").with_fate(Fate::Broken);
        }
        let what = match excerpt(media_type(self.headers())).as_str() {
            "" => "no content type".to_owned(),
            "text/html" => "a web page (text/html), perhaps to sign in".to_owned(),
            kind => format!("{kind} that holds no JSON-RPC response to the request"),
        };
        let message = format!("the answer is not MCP: HTTP {} with {what}; check the URL", self.status());
        Error::protocol(message).with_fate(Fate::Unanswered)
    }

    /// Adds what HTTP has said to a failure that was found in the body.
    pub fn annotate(&self, Failure { error, fate }: Failure) -> Failure {
        let (http_status, retry_after) = (self.status().as_u16(), failure::retry_after(self.headers()));
        Error { http_status, retry_after, ..error }.with_fate(fate)
    }
}

/// Some servers put other things in this header, such as `utf-8`.
fn is_compression(encoding: &[u8]) -> bool {
    [&b"br"[..], b"zstd", b"compress", b"x-gzip", b"gzip"].iter().any(|known| encoding.eq_ignore_ascii_case(known))
}

fn media_type(headers: &HeaderMap) -> &str {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim()
}

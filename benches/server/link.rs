//! How each transport puts a message on the wire.

use std::io::{self, BufWriter, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde::Deserialize;

/// An answer up to this size leaves in one write. A larger one is not worth copying.
const LARGEST_COPY: usize = 2 << 20;

/// Whose server to write like.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Sdk {
    #[default]
    Go,
    Python,
    Rust,
    TypeScript,
}

#[derive(Clone)]
pub enum Link {
    Stdio,
    Http(Arc<TcpStream>),
}

impl PartialEq for Link {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Http(one), Self::Http(other)) => Arc::ptr_eq(one, other),
            _ => matches!((self, other), (Self::Stdio, Self::Stdio)),
        }
    }
}

impl Link {
    pub fn write(&self, wire: &str) -> io::Result<()> {
        self.with_writer(|writer| writer.write_all(wire.as_bytes()))
    }

    /// Writes the whole answer to a request. `headers` are lines that end in CRLF.
    pub fn answer(&self, headers: &str, message: &[&str]) -> io::Result<()> {
        let length: usize = message.iter().map(|part| part.len()).sum();
        let head =
            format!("HTTP/1.1 200 OK\r\n{headers}content-type: application/json\r\ncontent-length: {length}\r\n\r\n");
        let (before, after) = if *self == Self::Stdio { ("", "\n") } else { (head.as_str(), "") };
        self.with_writer(|writer| {
            let mut writer = BufWriter::with_capacity(LARGEST_COPY.min(head.len() + length), writer);
            [before].iter().chain(message).chain([&after]).try_for_each(|part| writer.write_all(part.as_bytes()))?;
            writer.flush()
        })
    }

    /// One message of a stream. Over HTTP each has a chunk of its own, as the SDKs' servers write them.
    pub fn frame(&self, sdk: Sdk, message: &str) -> String {
        let event = match (self, sdk) {
            (Self::Stdio, _) => return format!("{message}\n"),
            (_, Sdk::Go | Sdk::TypeScript) => format!("event: message\ndata: {message}\n\n"),
            (_, Sdk::Python) => format!("event: message\r\ndata: {message}\r\n\r\n"),
            (_, Sdk::Rust) => format!("data: {message}\n\n"),
        };
        format!("{:x}\r\n{event}\r\n", event.len())
    }

    pub fn stream_head(&self) -> &'static str {
        self.only_http("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
    }

    pub fn first_frame(&self, message: &str) -> String {
        self.stream_head().to_owned() + &self.frame(Sdk::default(), message)
    }

    pub fn last_frame(&self, message: &str) -> String {
        self.frame(Sdk::default(), message) + self.only_http("0\r\n\r\n")
    }

    pub fn accepted(&self) -> &'static str {
        self.only_http("HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")
    }

    fn only_http(&self, wire: &'static str) -> &'static str {
        match self {
            Self::Stdio => "",
            Self::Http(_) => wire,
        }
    }

    fn with_writer(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        match self {
            Self::Stdio => write(&mut io::stdout().lock()),
            Self::Http(socket) => write(&mut &**socket),
        }
    }
}

//! How each transport puts a message on the wire.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;

#[derive(Clone)]
pub enum Link {
    Stdio,
    Http(Arc<TcpStream>),
}

impl Link {
    pub fn write(&self, wire: &str) -> io::Result<()> {
        match self {
            Self::Stdio => io::stdout().write_all(wire.as_bytes()),
            Self::Http(socket) => (&**socket).write_all(wire.as_bytes()),
        }
    }

    /// The whole answer to a request.
    pub fn answer(&self, message: &str) -> String {
        match self {
            Self::Stdio => self.frame(message),
            Self::Http(_) => format!(
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{message}",
                message.len()
            ),
        }
    }

    /// One message of a stream. Over HTTP each has a chunk of its own, as the SDKs' servers write them.
    pub fn frame(&self, message: &str) -> String {
        match self {
            Self::Stdio => format!("{message}\n"),
            Self::Http(_) => {
                let event = format!("event: message\ndata: {message}\n\n");
                format!("{:x}\r\n{event}\r\n", event.len())
            }
        }
    }

    pub fn first_frame(&self, message: &str) -> String {
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
        self.only_http(head).to_owned() + &self.frame(message)
    }

    pub fn last_frame(&self, message: &str) -> String {
        self.frame(message) + self.only_http("0\r\n\r\n")
    }

    pub fn notification_accepted(&self) -> &'static str {
        self.only_http("HTTP/1.1 202 Accepted\r\ncontent-length: 0\r\n\r\n")
    }

    fn only_http(&self, wire: &'static str) -> &'static str {
        match self {
            Self::Stdio => "",
            Self::Http(_) => wire,
        }
    }
}

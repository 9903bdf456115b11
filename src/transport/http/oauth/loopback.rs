//! Catches the browser's redirect on a loopback port (RFC 8252, section 7.3), for as long as a sign-in lasts.
//!
//! Any program on the machine can connect. So a request without the right `state` changes nothing, and a connection
//! that stays silent holds up no other: browsers open some ahead of need.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::select_all;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc::{self, Sender};
use tokio::time::sleep;

use crate::os::private;
use crate::protocol::oauth::{AuthorizationRequest, Outcome, request_target};
use crate::task::Task;

/// Beyond this many, the oldest is closed.
const MOST_CONNECTIONS: usize = 32;
/// A browser sends the cookies of every other program on loopback too.
const MOST_REQUEST_BYTES: u64 = 256 * 1024;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Listener {
    sockets: Vec<TcpListener>,
    pub port: u16,
}

impl Listener {
    /// Port 0 is any that is free.
    pub fn bind(addresses: &[IpAddr], mut port: u16) -> io::Result<Self> {
        let mut sockets = Vec::new();
        for address in addresses {
            match listen(SocketAddr::new(*address, port)) {
                Ok(socket) => {
                    port = socket.local_addr()?.port();
                    sockets.push(socket);
                }
                // The machine may have no IPv6. But another program on the port there would get the redirect.
                Err(cause) if !sockets.is_empty() && cause.kind() != io::ErrorKind::AddrInUse => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(Self { sockets, port })
    }

    /// Waits for the response to `request`.
    pub async fn outcome(&self, request: &Rc<AuthorizationRequest>) -> Outcome {
        let (found, mut outcomes) = mpsc::channel(1);
        let mut connections = VecDeque::new();
        loop {
            let accepting = select_all(self.sockets.iter().map(|socket| Box::pin(socket.accept())));
            let accepted = tokio::select! {
                biased;
                Some(outcome) = outcomes.recv() => return outcome,
                (accepted, ..) = accepting => accepted,
            };
            match accepted {
                Ok((stream, _)) => {
                    connections.truncate(MOST_CONNECTIONS - 1);
                    connections.push_front(Task::spawn(serve(stream, Rc::clone(request), found.clone())));
                }
                // The process may be out of descriptors for a moment.
                Err(_) => sleep(PAUSE_AFTER_FAILURE).await,
            }
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    private::keep_port_to_ourselves(&socket)?;
    socket.bind(address)?;
    socket.listen(128)
}

async fn serve(mut stream: TcpStream, request: Rc<AuthorizationRequest>, found: Sender<Outcome>) {
    let Some(line) = read_head(&mut stream).await else { return };
    let outcome = request_target(&line).and_then(|target| request.outcome(target));
    let (status, words) = match outcome {
        Some(Outcome::Code(_)) => ("200 OK", "The program has received your sign-in. You can close this page."),
        Some(_) => ("200 OK", "The sign-in did not succeed, and the program has the reason. You can close this page."),
        None => ("404 Not Found", "No sign-in is waiting for this address."),
    };
    // The page shows nothing from the request, and loads nothing that could be told its URL.
    let page = format!("<!DOCTYPE html>\n<html lang=\"en\"><title>Sign-in</title><p>{words}</p></html>\n");
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Length: {}\r\nCache-Control: no-store\r\n\
         Content-Security-Policy: default-src 'none'\r\nReferrer-Policy: no-referrer\r\nConnection: close\r\n\r\n{page}",
        page.len()
    );
    let _ = stream.write_all(response.as_bytes()).await;
    if let Some(outcome) = outcome {
        let _ = found.try_send(outcome);
    }
}

/// Gives the request's first line. The headers are read too, since closing with unread bytes would reset the connection.
async fn read_head(stream: &mut TcpStream) -> Option<Vec<u8>> {
    let mut reader = BufReader::new(stream.take(MOST_REQUEST_BYTES));
    let (mut first, mut header) = (Vec::new(), Vec::new());
    reader.read_until(b'\n', &mut first).await.ok()?;
    while reader.read_until(b'\n', &mut header).await.ok()? > 2 {
        header.clear();
    }
    Some(first)
}

//! An MCP server that does so little for each message that the client is what a benchmark measures.
//!
//! It speaks stdio, or with `--http` prints a loopback URL and serves that. The resource `bench://text/N` is N bytes
//! of text. The tool `play` sends a [`script::Script`] to the newest subscription; `report` tells what was served.

mod link;
mod methods;
mod script;

use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{env, thread};

use anyhow::{Context, Result};

use link::Link;
use methods::Server;

fn main() -> Result<()> {
    if env::args().any(|argument| argument == "--http") { serve_http() } else { serve_stdio() }
}

fn serve_stdio() -> Result<()> {
    let server = Server::default();
    io::stdin().lines().try_for_each(|line| server.handle(line?.as_bytes(), &Link::Stdio))
}

fn serve_http() -> Result<()> {
    let server = Server::default();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("http://{}/mcp", listener.local_addr()?);
    thread::scope(|scope| {
        loop {
            let (socket, _) = listener.accept()?;
            scope.spawn(|| {
                // A client that exits with a stream open may reset the connection.
                if let Err(error) = serve_connection(&server, Arc::new(socket))
                    && !error.is::<io::Error>()
                {
                    eprintln!("bench-server: {error:#}");
                }
            });
        }
    })
}

fn serve_connection(server: &Server, socket: Arc<TcpStream>) -> Result<()> {
    socket.set_nodelay(true)?;
    let link = Link::Http(socket.clone());
    let mut reader = BufReader::new(&*socket);
    while let Some(length) = read_body_length(&mut reader)? {
        let mut body = vec![0; length];
        reader.read_exact(&mut body)?;
        server.handle(&body, &link)?;
    }
    Ok(())
}

/// Reads the head of a request. `None` once the client has hung up.
fn read_body_length(reader: &mut impl BufRead) -> Result<Option<usize>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    Ok(Some(str::from_utf8(length.context("a request has no Content-Length")?.value)?.parse()?))
}

//! An MCP server that does so little for each message that the client is what a benchmark measures.
//!
//! It speaks stdio, or with `--http` prints a loopback URL and serves that. The tool `play` sends a
//! [`script::Script`], `stock` sets what is listed and how far away the server is, `produce` gives a
//! result of some size, and `report` tells what was served.

mod link;
mod methods;
mod resources;
mod script;
mod subscription;
mod tools;

use std::io::{self, BufRead, BufReader};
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
    while let Some(request) = read_request(&mut reader)? {
        match request {
            Request::Post(body) => server.handle(&body, &link)?,
            Request::Get => server.open_session_stream(&link)?,
            Request::Delete => link.write(link.accepted())?,
        }
    }
    Ok(())
}

enum Request {
    Post(Vec<u8>),
    Get,
    Delete,
}

/// `None` once the client has hung up.
fn read_request(reader: &mut impl BufRead) -> Result<Option<Request>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Ok(None);
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head)?;
    match request.method {
        Some("GET") => return Ok(Some(Request::Get)),
        Some("DELETE") => return Ok(Some(Request::Delete)),
        _ => {}
    }
    let length = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let mut body = vec![0; str::from_utf8(length.context("a request has no Content-Length")?.value)?.parse()?];
    reader.read_exact(&mut body)?;
    Ok(Some(Request::Post(body)))
}

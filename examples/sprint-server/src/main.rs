//! A sprint board on the official Rust SDK.
//!
//! Usage: `sprint-server [--http PORT] [--test-tools]`. It speaks stdio unless given a port (0: any).

mod board;
mod listeners;
mod test_tools;

use std::{error::Error, net::Ipv4Addr, sync::Arc};

use axum::serve::ListenerExt;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::{StreamableHttpService, session::local::LocalSessionManager};
use tokio::net::TcpListener;

use board::Board;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let port = arguments.opt_value_from_str("--http")?;
    let extra_tools = if arguments.contains("--test-tools") { Board::test_tools() } else { Default::default() };
    if !arguments.finish().is_empty() {
        return Err("usage: sprint-server [--http PORT] [--test-tools]".into());
    }

    let board = Board::new(extra_tools);
    match port {
        Some(port) => serve_http(board, port).await,
        None => serve_stdio(board).await,
    }
}

async fn serve_stdio(board: Board) -> Result<(), Box<dyn Error>> {
    board.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}

async fn serve_http(board: Board, port: u16) -> Result<(), Box<dyn Error>> {
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(board.clone()), sessions, Default::default());
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("http://{}/mcp", listener.local_addr()?);
    // Events are small, and Nagle's algorithm would hold them back.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    Ok(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).await?)
}

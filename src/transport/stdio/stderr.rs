//! A server's stderr: drained, logged, and its end kept for an error message.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::transport::{Context, Level};

const TAIL_BYTES: usize = 4096;
/// A longer line is logged in pieces.
const LINE_BYTES: usize = 8192;

#[derive(Default)]
pub struct Tail(RefCell<VecDeque<u8>>);

impl Tail {
    pub async fn drain(&self, stderr: impl AsyncRead + Unpin, context: &Context) {
        let mut stderr = BufReader::new(stderr);
        let mut line = Vec::new();
        while let Ok(bytes @ [_, ..]) = stderr.fill_buf().await {
            self.keep(bytes);
            let count = bytes.len();
            if context.host.logs(Level::Info) {
                for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                    line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") || line.len() >= LINE_BYTES {
                        log(&mut line, context);
                    }
                }
            }
            stderr.consume(count);
        }
        log(&mut line, context);
    }

    fn keep(&self, bytes: &[u8]) {
        let mut tail = self.0.borrow_mut();
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.0.borrow_mut().make_contiguous()).trim().to_owned()
    }
}

fn log(line: &mut Vec<u8>, context: &Context) {
    let text = String::from_utf8_lossy(line.trim_ascii_end());
    if !text.is_empty() {
        context.log(Level::Info, format_args!("stderr: {text}"));
    }
    line.clear();
}

//! The lines that wait to be written to a server's stdin.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::protocol::{Error, Result};

/// Past this, a server that does not read its stdin gets no more requests.
const MOST_BYTES: usize = 64 * 1024 * 1024;
/// Short lines that wait together go out in one write.
const BATCH_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub struct Outbox {
    /// Each with the id of its request, if it is one.
    lines: RefCell<VecDeque<(Option<u64>, Vec<u8>)>>,
    bytes: Cell<usize>,
    closed: Cell<bool>,
    changed: Notify,
}

impl Outbox {
    pub fn offer(&self, id: Option<u64>, line: Vec<u8>) -> Result<()> {
        if self.bytes.get() > MOST_BYTES {
            return Err(Error::exhausted("send the request", "64 MiB wait for a server that is not reading its stdin"));
        }
        self.push(id, line);
        Ok(())
    }

    /// For a cancellation, of which there is at most one for each request that the server has read.
    pub fn push(&self, id: Option<u64>, line: Vec<u8>) {
        self.bytes.update(|bytes| bytes + line.len());
        self.lines.borrow_mut().push_back((id, line));
        self.changed.notify_one();
    }

    /// Takes a request back, unless its writing has begun.
    pub fn retract(&self, id: u64) -> bool {
        let mut lines = self.lines.borrow_mut();
        let found = lines.iter().position(|(request, _)| *request == Some(id)).and_then(|at| lines.remove(at));
        found.inspect(|(_, line)| self.bytes.update(|bytes| bytes - line.len())).is_some()
    }

    pub fn close(&self) {
        self.closed.set(true);
        self.changed.notify_one();
    }

    /// Ends, and so closes `stdin`, once the outbox is closed and empty.
    pub async fn write_to(&self, mut stdin: impl AsyncWrite + Unpin) -> io::Result<()> {
        loop {
            match self.next_batch() {
                Some(batch) => stdin.write_all(&batch).await?,
                None if self.closed.get() => return stdin.flush().await,
                None => self.changed.notified().await,
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<u8>> {
        let mut lines = self.lines.borrow_mut();
        let (_, mut batch) = lines.pop_front()?;
        while lines.front().is_some_and(|(_, line)| batch.len() + line.len() <= BATCH_BYTES) {
            batch.extend(lines.pop_front()?.1);
        }
        self.bytes.update(|bytes| bytes - batch.len());
        Some(batch)
    }
}

//! The lines that wait to be written to a server's stdin.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::protocol::{Error, Result};

/// Past this, a server that does not read its stdin gets no more requests.
const MOST_BYTES: usize = 64 * 1024 * 1024;
/// Short lines that wait together go out in one write.
const BATCH_BYTES: usize = 64 * 1024;

/// A line's place in the order of writing.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(u64);

#[derive(Default)]
pub struct Outbox {
    lines: RefCell<BTreeMap<Position, Vec<u8>>>,
    last: Cell<Position>,
    bytes: Cell<usize>,
    closed: Cell<bool>,
    changed: Notify,
}

impl Outbox {
    pub fn offer(&self, line: Vec<u8>) -> Result<Position> {
        if self.bytes.get() > MOST_BYTES {
            return Err(Error::exhausted("send the request", "64 MiB wait for a server that is not reading its stdin"));
        }
        Ok(self.push(line))
    }

    /// Ignores the limit. That is for a cancellation, of which there is at most one for each request that was written.
    pub fn push(&self, line: Vec<u8>) -> Position {
        self.bytes.update(|bytes| bytes + line.len());
        self.last.update(|last| Position(last.0 + 1));
        self.lines.borrow_mut().insert(self.last.get(), line);
        self.changed.notify_one();
        self.last.get()
    }

    /// Takes a line back, unless its writing has begun.
    pub fn retract(&self, position: Position) -> bool {
        let Some(line) = self.lines.borrow_mut().remove(&position) else { return false };
        self.bytes.update(|bytes| bytes - line.len());
        true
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
        let (_, mut batch) = lines.pop_first()?;
        while let Some(next) = lines.first_entry().filter(|next| batch.len() + next.get().len() <= BATCH_BYTES) {
            batch.extend(next.remove());
        }
        self.bytes.update(|bytes| bytes - batch.len());
        Some(batch)
    }
}

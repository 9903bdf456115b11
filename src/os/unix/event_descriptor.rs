//! A descriptor whose readability is a flag, for waking a loop that polls: an eventfd on Linux, and a pipe on macOS.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use super::system;

/// Readable from `set` until `clear`. It owns both of its ends, so a write cannot set SIGPIPE.
pub struct EventDescriptor {
    watched: File,
    /// A pipe's other end. An eventfd has only one.
    written: Option<File>,
}

impl EventDescriptor {
    pub fn new() -> io::Result<Self> {
        let (watched, written) = system::wake_descriptors()?;
        Ok(Self { watched: watched.into(), written: written.map(File::from) })
    }

    pub fn set(&self) {
        // The write fails only if the descriptor is full, and then it is readable already.
        let _ = self.written.as_ref().unwrap_or(&self.watched).write(&1u64.to_ne_bytes());
    }

    pub fn clear(&self) {
        // A pipe holds the bytes of every `set` since the last time.
        let mut discarded = [0; 256];
        while (&self.watched).read(&mut discarded).is_ok_and(|length| length == discarded.len()) {}
    }

    pub fn raw(&self) -> isize {
        self.watched.as_raw_fd() as isize
    }
}

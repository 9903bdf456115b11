//! The descriptor that wakes a host's own loop.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use super::system;

/// Readable from `raise` until `lower`. It owns both of its ends, so a write cannot raise SIGPIPE.
pub struct Beacon {
    watched: File,
    /// None if `watched` is written to as well.
    written: Option<File>,
}

impl Beacon {
    pub fn new() -> io::Result<Self> {
        let (watched, written) = system::wake_descriptors()?;
        Ok(Self { watched: watched.into(), written: written.map(File::from) })
    }

    pub fn raise(&self) {
        // Only a full descriptor refuses, and that is readable already.
        let _ = self.written.as_ref().unwrap_or(&self.watched).write(&1u64.to_ne_bytes());
    }

    pub fn lower(&self) {
        // A pipe holds the bytes of every `raise` since the last time.
        let mut discarded = [0; 256];
        while (&self.watched).read(&mut discarded).is_ok_and(|length| length == discarded.len()) {}
    }

    pub fn descriptor(&self) -> isize {
        self.watched.as_raw_fd() as isize
    }
}

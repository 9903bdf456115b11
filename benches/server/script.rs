//! A run of resource updates, rendered ahead so that sending it costs only the kernel's copy.

use std::time::{Duration, Instant};
use std::{io, thread};

use mcp_listen_bench::{monotonic_ns, watched_uri};
use serde::Deserialize;

use crate::link::Link;

#[derive(Deserialize)]
pub struct Script {
    events: usize,
    /// The updates go round this many URIs.
    uris: usize,
    /// Each update names a sub-resource of its own, so that none can coalesce.
    distinct: bool,
    /// The time between updates. Zero sends them all at once.
    interval_us: u64,
}

pub struct Rendered {
    writes: Vec<String>,
    interval: Duration,
}

impl Script {
    pub fn render(&self, link: &Link, meta: &str) -> Rendered {
        let frames = (0..self.events).map(|event| {
            let watched = watched_uri(event % self.uris);
            let uri = if self.distinct { format!("{watched}/{event}") } else { watched };
            let params = format!(r#"{{"_meta":{meta},"uri":"{uri}"}}"#);
            link.frame(&format!(r#"{{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{params}}}"#))
        });
        let interval = Duration::from_micros(self.interval_us);
        let writes = if interval.is_zero() { vec![frames.collect()] } else { frames.collect() };
        Rendered { writes, interval }
    }
}

impl Rendered {
    /// Returns the time at which each write began.
    pub fn play(&self, link: &Link) -> io::Result<Vec<u64>> {
        let mut sent_ns = Vec::with_capacity(self.writes.len());
        let mut due = Instant::now();
        for wire in &self.writes {
            due += self.interval;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            sent_ns.push(monotonic_ns());
            link.write(wire)?;
        }
        Ok(sent_ns)
    }
}

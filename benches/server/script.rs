//! A run of events, rendered ahead so that sending it costs only the kernel's copy.

use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Result, ensure};
use mcp_listen_bench::monotonic_ns;
use serde::Deserialize;
use serde_json::json;

use crate::link::{Link, Sdk};
use crate::subscription::Subscription;

const LISTS: [&str; 3] = ["tools/list_changed", "prompts/list_changed", "resources/list_changed"];
/// A flood is written in pieces of about the size of a pipe.
const FLOOD_PIECE_EVENTS: usize = 300;

/// The updates go round the URIs of all the open subscriptions.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    events: usize,
    /// Each update names a sub-resource of its own, so that none can coalesce.
    distinct: bool,
    /// The time between updates. Zero sends them all at once.
    interval_us: u64,
    sdk: Sdk,
    /// Every fourth event is a change to one of the lists.
    mixed: bool,
    /// What is not ASCII is written as `\u` escapes.
    escaped: bool,
    /// Each update has a `traceparent` of its own, so that no frame is like the last.
    traced: bool,
    /// The oldest subscription takes no part, and is flooded between the updates.
    flood: bool,
    /// No graceful end follows.
    stay_open: bool,
}

type Write = (Link, String);

pub struct Rendered {
    writes: Vec<Write>,
    flood: Option<Write>,
    interval: Duration,
    to_end: Vec<Subscription>,
}

impl Script {
    pub fn render(&self, subscriptions: Vec<Subscription>) -> Result<Rendered> {
        ensure!(subscriptions.len() > usize::from(self.flood), "there is no subscription to play to");
        let (flooded, subscribers) = subscriptions.split_at(usize::from(self.flood));
        let flood = Self { events: FLOOD_PIECE_EVENTS, ..Self::default() };
        Ok(Rendered {
            writes: self.writes(subscribers),
            flood: flood.writes(flooded).pop(),
            interval: Duration::from_micros(self.interval_us),
            to_end: if self.stay_open { Vec::new() } else { subscriptions },
        })
    }

    fn writes(&self, subscribers: &[Subscription]) -> Vec<Write> {
        let watched =
            subscribers.iter().flat_map(|subscription| subscription.uris.iter().map(move |uri| (subscription, uri)));
        let mut writes: Vec<Write> = Vec::new();
        for (event, (subscription, uri)) in watched.cycle().take(self.events).enumerate() {
            let frame = self.frame(event, subscription, uri);
            match writes.last_mut() {
                Some((link, wire)) if self.interval_us == 0 && *link == subscription.link => wire.push_str(&frame),
                _ => writes.push((subscription.link.clone(), frame)),
            }
        }
        writes
    }

    fn frame(&self, event: usize, subscription: &Subscription, watched: &str) -> String {
        if self.mixed && event % 4 == 3 {
            return subscription.notification(self.sdk, LISTS[event % LISTS.len()], None, None);
        }
        let uri = if self.distinct { json!(format!("{watched}/{event}")) } else { json!(watched) }.to_string();
        let uri = if self.escaped { ascii_only(&uri) } else { uri };
        subscription.notification(self.sdk, "resources/updated", Some(&uri), self.traced.then_some(event))
    }
}

fn ascii_only(json: &str) -> String {
    let mut ascii = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

impl Rendered {
    /// Returns the time at which each write began.
    pub fn play(self) -> io::Result<Vec<u64>> {
        let mut sent_ns = Vec::with_capacity(self.writes.len());
        let mut due = Instant::now();
        for (link, wire) in &self.writes {
            due += self.interval;
            self.pass_time(due)?;
            sent_ns.push(monotonic_ns());
            link.write(wire)?;
        }
        self.to_end.iter().try_for_each(Subscription::end_gracefully)?;
        Ok(sent_ns)
    }

    fn pass_time(&self, until: Instant) -> io::Result<()> {
        let Some((link, piece)) = &self.flood else {
            thread::sleep(until.saturating_duration_since(Instant::now()));
            return Ok(());
        };
        link.write(piece)?;
        while Instant::now() < until {
            link.write(piece)?;
        }
        Ok(())
    }
}

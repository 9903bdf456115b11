//! The real watch, queue and cache on tokio's paused clock, against a simulated server. An hour takes milliseconds.
//!
//! `seeds` checks the promise against a server that misbehaves at random, and `costs` what keeping it takes.

mod consumer;
mod costs;
mod seeds;
mod server;

use std::time::Duration;

use fastrand::Rng;
use tokio::runtime::{Builder, LocalOptions};

use super::watch::Options;
use crate::protocol::backoff::Backoff;

const ITEMS: usize = 8;
const USUAL: Options = Options {
    fetch: false,
    skip_unchanged: false,
    poll_interval: Some(Duration::from_secs(2)),
    backoff: Backoff { min: Duration::from_millis(250), max: Duration::from_secs(30) },
    prefixes: Vec::new(),
    max_fetch_bytes: None,
    seed: 0,
};

fn simulate(story: impl Future<Output = ()>) {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build_local(LocalOptions::default());
    runtime.unwrap().block_on(story);
}

/// Mostly short, so that things race, and now and then long enough for polls, pauses and verification.
fn pause(random: &mut Rng) -> Duration {
    Duration::from_millis(random.choice([0, 0, 1, 5, 20, 60, 300, 2500]).unwrap())
}

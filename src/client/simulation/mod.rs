//! The real watch, queue and cache on tokio's paused clock, against a server that misbehaves by seed.

mod consumer;
mod server;

use std::time::Duration;

use fastrand::Rng;
use tokio::runtime::{Builder, LocalOptions};
use tokio::time::{Instant, sleep};

use self::consumer::Consumer;
use self::server::{Server, item};
use super::queue::Cue;
use super::watch::Options;
use crate::protocol::backoff::Backoff;

const SEEDS: u64 = 10_000;
const STEPS: usize = 40;
const ITEMS: usize = 8;
const USUAL: Options = Options {
    fetch: false,
    skip_unchanged: false,
    poll_interval: Some(Duration::from_secs(2)),
    backoff: Backoff { min: Duration::from_millis(250), max: Duration::from_secs(30) },
    seed: 0,
};

fn simulate(story: impl Future<Output = ()>) {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build_local(LocalOptions::default());
    runtime.unwrap().block_on(story);
}

/// Mostly short, so that things race, and now and then long enough for polls and pauses.
fn pause(random: &mut Rng) -> Duration {
    Duration::from_millis(random.choice([0, 0, 1, 5, 20, 60, 300, 2500]).unwrap())
}

async fn keeps_the_promise(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let server = Server::new(random.fork());
    let (fetch, skip_unchanged) = (random.bool(), random.bool());
    let backoff = Backoff { max: Duration::from_secs(2), ..USUAL.backoff };
    let options = Options { fetch, skip_unchanged, backoff, seed, ..USUAL };
    let watched = (0..ITEMS).filter(|_| random.bool()).map(item).collect();
    let mut consumer = Consumer::new(&server, watched, options, random.usize(1..4));

    server.misbehave(true);
    for _ in 0..STEPS {
        let chosen = item(random.usize(..ITEMS));
        match random.u8(..20) {
            0..6 => server.change(&chosen),
            6..8 => (0..random.usize(1..6)).for_each(|_| server.change_part_of(&chosen)),
            8 => server.end_a_stream(),
            9 => server.restart(pause(&mut random)),
            10..13 => consumer.add(chosen),
            13 => consumer.remove(&chosen),
            // A consumer that is not picked is stalled.
            _ => consumer.take(random.usize(1..6)).await,
        }
        consumer.check_bounds(seed);
        sleep(pause(&mut random)).await;
    }

    server.misbehave(false);
    consumer.catch_up(Duration::from_secs(12)).await;
    consumer.check_current(seed).await;
}

#[test]
fn once_changes_stop_the_last_word_on_every_item_is_current() {
    (0..SEEDS).for_each(|seed| simulate(keeps_the_promise(seed)));
}

/// How long a watch stays away after each of `count` streams that last for `life`.
async fn pauses_after_streams_of(life: Duration, count: usize) -> Vec<Duration> {
    let server = Server::new(Rng::with_seed(0));
    let _consumer = Consumer::new(&server, [item(0)].into_iter().collect(), USUAL, 1024);
    let mut pauses = Vec::new();
    server.until_streaming().await;
    for _ in 0..count {
        sleep(life).await;
        server.restart(Duration::ZERO);
        let cut = Instant::now();
        server.until_streaming().await;
        pauses.push(cut.elapsed());
    }
    pauses
}

#[test]
fn a_watch_whose_streams_are_cut_every_300_s_is_back_at_once() {
    simulate(async {
        let pauses = pauses_after_streams_of(Duration::from_secs(300), 10).await;
        assert!(pauses.iter().all(|pause| pause.as_millis() <= 260), "{pauses:?}");
    });
}

#[test]
fn an_acknowledgement_alone_does_not_reset_the_back_off() {
    simulate(async {
        let pauses = pauses_after_streams_of(Duration::ZERO, 10).await;
        assert!(pauses[..7].is_sorted(), "{pauses:?}");
        assert!(pauses[7..].iter().all(|pause| (18..=30).contains(&pause.as_secs())), "{pauses:?}");
    });
}

#[test]
fn a_stream_that_is_quiet_for_an_hour_stays_open() {
    simulate(async {
        let server = Server::new(Rng::with_seed(0));
        let mut consumer = Consumer::new(&server, [item(0)].into_iter().collect(), USUAL, 1024);
        consumer.catch_up(Duration::from_secs(3600)).await;
        assert_eq!(consumer.cues, [Cue::Changed(item(0)), Cue::Synced]);
        assert_eq!(server.listens(), 1);
    });
}

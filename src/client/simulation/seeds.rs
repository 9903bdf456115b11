//! The promise, its deadlines and the budgets, over many random servers and stories.

use std::panic::catch_unwind;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::consumer::Consumer;
use super::server::{LIST, MEMBERS, Server, Sickness, Traits, item, member};
use super::{ITEMS, USUAL, pause, simulate};
use crate::client::watch::Options;
use crate::protocol::backoff::Backoff;
use crate::protocol::{Filter, Item};

const SEEDS: u64 = 10_000;
const STEPS: usize = 40;
const SECOND: Duration = Duration::from_secs(1);

fn any_item(random: &mut Rng) -> Item {
    if random.bool() { item(random.usize(..ITEMS)) } else { member(random.usize(..ITEMS)) }
}

/// Each trait in about one server in five.
fn any_traits(random: &mut Rng) -> Traits {
    let all = || (0..ITEMS).flat_map(|number| [item(number), member(number)]).chain([LIST]);
    let mut traits = Traits { page_size: random.choice([None, Some(1), Some(3)]).unwrap(), ..Traits::default() };
    if random.u8(..5) == 0 {
        let share = random.choice([3, 10]).unwrap();
        traits.silent = all().filter(|_| random.u8(..10) < share).collect();
    }
    if random.u8(..5) == 0 {
        traits.unlistenable = Filter::from_iter([any_item(random)]);
    }
    if random.u8(..5) == 0 {
        traits.largest_filter = Some(random.usize(1..6));
    }
    if random.u8(..5) == 0 {
        let sickness = random.choice([Sickness::Hangs, Sickness::Fails, Sickness::Kills]).unwrap();
        traits.sick.insert(any_item(random), sickness);
    }
    traits
}

/// How long an item may stay stale on a server that behaves, by what docs/listen-or-watch.md says.
fn deadline(server: &Server) -> Duration {
    let reconnecting = 15 * SECOND;
    let verifying = if server.traits.silent.is_empty() { Duration::ZERO } else { 610 * SECOND };
    let hanging = if server.traits.sick.is_empty() { Duration::ZERO } else { 75 * SECOND };
    reconnecting + verifying + hanging
}

/// An item that was being read at several outages in a row is taken for their cause, and rests.
fn longest_rest(outages: u32) -> Duration {
    (SECOND / 4 * 4_u32.pow(outages.min(6))).min(600 * SECOND)
}

async fn keeps_the_promise(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let server = Server::new(random.fork(), any_traits(&mut random));
    let (fetch, skip_unchanged) = (random.bool(), random.bool());
    let backoff = Backoff { max: 2 * SECOND, ..USUAL.backoff };
    let prefixes = if random.bool() { vec![MEMBERS.to_owned()] } else { Vec::new() };
    let options = Options { fetch, skip_unchanged, backoff, prefixes, seed, ..USUAL };
    for number in 0..ITEMS {
        server.change(&member(number));
    }
    let watched = (0..ITEMS).filter(|_| random.bool()).map(item).collect();
    let mut consumer = Consumer::new(&server, watched, options, random.usize(1..4));

    server.misbehave(true);
    for _ in 0..STEPS {
        let chosen = item(random.usize(..ITEMS));
        match random.u8(..24) {
            0..6 => server.change(&chosen),
            6..8 => {
                for _ in 0..random.usize(1..6) {
                    server.change_part_of(&chosen);
                }
            }
            8 => server.end_a_stream(),
            9 => server.restart(pause(&mut random)),
            10..13 => consumer.add(chosen),
            13 => consumer.remove(&chosen),
            14..18 => server.change(&member(random.usize(..ITEMS))),
            // A consumer that is not picked is stalled.
            _ => consumer.take(random.usize(1..6)).await,
        }
        consumer.check_bounds();
        sleep(pause(&mut random)).await;
    }

    server.misbehave(false);
    let calm_since = Instant::now();
    consumer.catch_up(12 * SECOND).await;
    let (mut due, rests_end) = (calm_since + deadline(&server), Instant::now() + longest_rest(consumer.outages()));
    while consumer.stale_item().is_some() || !consumer.is_synced() {
        if consumer.shared.counts().failing > 0 {
            due = Instant::now().min(rests_end) + deadline(&server);
        }
        assert!(Instant::now() < due, "stale: {:?}; synced: {}", consumer.stale_item(), consumer.is_synced());
        sleep(2 * SECOND).await;
        consumer.take(usize::MAX).await;
    }
    consumer.check_cache().await;
    if seed.is_multiple_of(10) && server.traits.sick.is_empty() {
        stays_current_within_the_budget(&server, &mut consumer).await;
    }
}

async fn stays_current_within_the_budget(server: &Server, consumer: &mut Consumer) {
    consumer.catch_up(30 * SECOND).await;
    let (pushed, polled) = (consumer.shared.pushed(), consumer.shared.polled());
    server.reads.take();
    consumer.catch_up(60 * SECOND).await;
    assert_eq!(consumer.stale_item(), None);
    for item in consumer.items() {
        let reads = server.reads.borrow().iter().filter(|read| **read == item).count();
        // In the last case it may have moved to a stream, which takes a read of the watch's and one of the host's.
        let most = match (pushed.contains(item.borrowed()), polled.contains(item.borrowed())) {
            (false, false) => 0,
            (true, _) => 6,
            (_, true) => 36,
        };
        assert!(reads <= most, "{reads} reads of {item:?} in a quiet minute");
    }
}

#[test]
fn once_changes_stop_the_last_word_on_every_item_is_current() {
    for seed in 0..SEEDS {
        assert!(catch_unwind(|| simulate(keeps_the_promise(seed))).is_ok(), "seed {seed}");
    }
}

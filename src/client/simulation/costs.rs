//! How many reads and how much time a watch takes. The clock is simulated, so the figures are exact.

use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::consumer::Consumer;
use super::server::{LIST, MEMBERS, Server, Sickness, Traits, item, member};
use super::{USUAL, simulate};
use crate::client::queue::Cue;
use crate::client::watch::{Counts, Options};
use crate::protocol::{Filter, Item};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const ROUND_TRIP: Duration = Duration::from_millis(50);

fn far_away() -> Traits {
    Traits { round_trip: ROUND_TRIP, ..Traits::default() }
}

/// A fetching watch of a collection of `count` members.
fn collection(count: usize, traits: Traits) -> (Rc<Server>, Consumer) {
    let server = Server::new(Rng::with_seed(0), traits);
    for number in 0..count {
        server.set(&member(number), 1);
    }
    let options = Options { fetch: true, prefixes: vec![MEMBERS.to_owned()], ..USUAL };
    let consumer = Consumer::new(&server, Filter::default(), options, 1024);
    (server, consumer)
}

/// A watch without `fetch`.
fn watch_of(items: impl IntoIterator<Item = Item>, traits: Traits) -> (Rc<Server>, Consumer) {
    let server = Server::new(Rng::with_seed(0), traits);
    let consumer = Consumer::new(&server, items.into_iter().collect(), USUAL, 1024);
    (server, consumer)
}

async fn time_to_deliver(server: &Server, consumer: &mut Consumer, item: &Item, value: u8) -> Duration {
    server.set(item, value);
    consumer.time_until(|consumer| consumer.last_word.get(item) == Some(&Some(value))).await
}

fn sick(sickness: Sickness, numbers: impl IntoIterator<Item = usize>) -> Traits {
    Traits { sick: numbers.into_iter().map(|number| (member(number), sickness)).collect(), ..far_away() }
}

#[test]
fn the_first_sync_of_2000_items_50_ms_away_takes_under_3_s() {
    simulate(async {
        let (server, mut consumer) = collection(2000, far_away());
        let time = consumer.time_until(Consumer::is_synced).await;
        assert!(time < 3 * SECOND, "{time:?}");
        assert_eq!((consumer.last_word.len(), server.reads.borrow().len()), (2000, 2001));
        assert_eq!(consumer.shared.counts(), Counts { items: 2000, pending: 0, failing: 0 });
    });
}

#[test]
fn a_list_whose_pages_take_minutes_in_all_is_synced() {
    simulate(async {
        let (_server, mut consumer) = collection(200, Traits { page_size: Some(1), round_trip: SECOND, ..far_away() });
        consumer.time_until(Consumer::is_synced).await;
        assert_eq!(consumer.last_word.len(), 200);
    });
}

#[test]
fn a_change_during_a_sync_takes_under_3_round_trips() {
    simulate(async {
        let (server, mut consumer) = collection(2000, far_away());
        consumer.time_until(|consumer| consumer.last_word.len() > 300).await;
        for number in [0, 1999] {
            let time = time_to_deliver(&server, &mut consumer, &member(number), 2).await;
            assert!(time < 3 * ROUND_TRIP && !consumer.is_synced(), "{time:?}");
        }
    });
}

#[test]
fn single_additions_cost_under_8_reads_each_and_none_of_the_other_items() {
    simulate(async {
        let (server, mut consumer) = collection(2000, far_away());
        consumer.time_until(Consumer::is_synced).await;
        server.reads.take();
        for number in 2000..2040 {
            time_to_deliver(&server, &mut consumer, &member(number), 1).await;
            sleep(ROUND_TRIP * 3).await;
        }
        let reads = server.reads.take();
        let added: Filter = (2000..2040).map(member).chain([LIST]).collect();
        assert!(reads.iter().all(|read| added.contains(read.borrowed())));
        assert!(reads.len() <= 40 * 8 && server.open_streams() <= 10, "{} reads", reads.len());
    });
}

#[test]
fn after_a_restart_the_items_whose_dates_differ_are_read_first() {
    simulate(async {
        let (server, mut consumer) = collection(2000, far_away());
        consumer.time_until(Consumer::is_synced).await;
        server.restart(SECOND);
        let changed = [700, 1400, 1999].map(member);
        for item in &changed {
            server.set(item, 2);
        }
        server.reads.take();
        consumer.time_until(|consumer| !consumer.is_synced()).await;
        consumer.time_until(Consumer::is_synced).await;
        assert!(changed.iter().all(|item| server.reads.borrow()[..8].contains(item)));
    });
}

#[test]
fn a_quiet_watch_of_any_size_keeps_to_the_budget_and_large_items_do_not_hold_up_small_ones() {
    simulate(async {
        let padding = (1..2000).map(|number| (member(number), 38_000)).collect();
        let silent = Filter::from_iter([member(0)]);
        let (server, mut consumer) = collection(2000, Traits { padding, silent, ..Traits::default() });
        consumer.time_until(Consumer::is_synced).await;
        server.reads.take();
        server.bytes_sent.set(0);
        consumer.catch_up(HOUR).await;
        let (reads, bytes) = (server.reads.borrow().len(), server.bytes_sent.get());
        assert!(reads <= 5 * 3600, "{reads}");
        assert!((3600 * 15 * 1024..3600 * 16 * 1024 + (4 << 20)).contains(&bytes), "{bytes}");
        assert!(time_to_deliver(&server, &mut consumer, &member(0), 2).await < 62 * SECOND);
    });
}

#[test]
fn many_small_items_are_verified_at_5_a_second() {
    simulate(async {
        let (server, mut consumer) = collection(2000, Traits::default());
        consumer.time_until(Consumer::is_synced).await;
        server.reads.take();
        consumer.catch_up(600 * SECOND).await;
        assert!((2800..=3000).contains(&server.reads.borrow().len()), "{}", server.reads.borrow().len());
    });
}

#[test]
fn an_unannounced_change_arrives_within_a_minute_and_the_item_is_polled_until_it_is_announced() {
    simulate(async {
        let (server, mut consumer) = watch_of([item(1)], Traits::default());
        consumer.catch_up(HOUR).await;
        assert_eq!(consumer.cues, [Cue::Changed(item(1)), Cue::Synced]);
        server.has_dead_streams.set(true);
        assert!(time_to_deliver(&server, &mut consumer, &item(1), 2).await < 61 * SECOND);
        consumer.catch_up(3 * SECOND).await;
        assert!(consumer.shared.polled().contains(item(1).borrowed()));
        assert!(time_to_deliver(&server, &mut consumer, &item(1), 1).await < 3 * SECOND);
        server.has_dead_streams.set(false);
        time_to_deliver(&server, &mut consumer, &item(1), 2).await;
        assert!(consumer.shared.polled().is_empty());
        assert_eq!(server.listens.get(), 1);
    });
}

#[test]
fn a_stream_that_stops_announcing_is_replaced_and_its_other_items_are_read_again() {
    simulate(async {
        let (server, mut consumer) = watch_of([item(1), item(2)], Traits::default());
        time_to_deliver(&server, &mut consumer, &item(1), 2).await;
        time_to_deliver(&server, &mut consumer, &item(1), 1).await;
        consumer.catch_up(HOUR).await;
        server.has_dead_streams.set(true);
        server.set(&item(2), 2);
        server.set(&item(1), 2);
        let time = consumer.time_until(|consumer| consumer.stale_item().is_none()).await;
        consumer.catch_up(3 * SECOND).await;
        assert!(time < 610 * SECOND, "{time:?}");
        assert_eq!((server.listens.get(), server.open_streams(), consumer.outages()), (2, 1, 0));
    });
}

#[test]
fn a_frozen_server_is_offline_within_2_minutes_and_replaced() {
    simulate(async {
        let (server, mut consumer) = watch_of([item(1)], Traits::default());
        consumer.time_until(Consumer::is_synced).await;
        server.is_frozen.set(true);
        assert!(consumer.time_until(|consumer| consumer.outages() == 1).await < 120 * SECOND);
        time_to_deliver(&server, &mut consumer, &item(1), 2).await;
    });
}

#[test]
fn dozens_of_hung_reads_hold_up_neither_a_change_nor_the_sync() {
    simulate(async {
        let (server, mut consumer) = collection(100, sick(Sickness::Hangs, 0..48));
        sleep(SECOND / 2).await;
        assert!(time_to_deliver(&server, &mut consumer, &member(60), 2).await < SECOND);
        let time = consumer.time_until(Consumer::is_synced).await;
        assert!(time < 20 * SECOND, "{time:?}");
        assert_eq!(consumer.last_word.values().filter(|value| value.is_none()).count(), 48);
        assert_eq!(consumer.shared.counts(), Counts { items: 100, pending: 0, failing: 48 });
        for value in [1, 2].repeat(20) {
            for number in 0..48 {
                server.set(&member(number), value);
            }
            consumer.catch_up(7 * SECOND).await;
            assert!(time_to_deliver(&server, &mut consumer, &member(60), value).await < 4 * SECOND);
        }
        assert_eq!(consumer.outages(), 0);
    });
}

#[test]
fn an_item_that_kills_the_server_gets_an_error_and_is_tried_ever_more_rarely() {
    simulate(async {
        let (server, mut consumer) = collection(100, sick(Sickness::Kills, [4]));
        assert!(consumer.time_until(Consumer::is_synced).await < 5 * SECOND);
        let failed: Vec<&Item> =
            consumer.last_word.iter().filter(|(_, value)| value.is_none()).map(|(item, _)| item).collect();
        assert_eq!((failed, consumer.last_word.len()), (vec![&member(4)], 100));
        consumer.catch_up(HOUR).await;
        assert!(server.restarts.get() < 16, "{}", server.restarts.get());
    });
}

#[test]
fn a_server_that_takes_reads_in_turn_gets_no_wider_window() {
    for (blocks_for, most) in [(SECOND / 50, 9), (SECOND / 2, 9), (3 * SECOND, 11)] {
        simulate(async {
            let (server, mut consumer) = collection(100, Traits { blocks_for, ..Traits::default() });
            consumer.time_until(Consumer::is_synced).await;
            assert!(server.most_in_flight.get() <= most, "{} at {blocks_for:?}", server.most_in_flight.get());
            assert!(consumer.last_word.values().all(Option::is_some));
        });
    }
}

#[test]
fn a_filter_that_is_too_large_is_split_and_never_merged_up_to_that_size() {
    simulate(async {
        let (server, mut consumer) = collection(2000, Traits { largest_filter: Some(100), ..far_away() });
        consumer.time_until(Consumer::is_synced).await;
        consumer.catch_up(HOUR).await;
        assert_eq!((consumer.shared.pushed().len(), server.listens.get()), (2000, 64));
    });
}

#[test]
fn a_server_that_refuses_every_filter_is_not_hammered() {
    simulate(async {
        let traits = Traits { unlistenable: (0..2000).map(member).collect(), ..far_away() };
        let (server, mut consumer) = collection(2000, traits);
        consumer.time_until(Consumer::is_synced).await;
        assert_eq!(consumer.shared.polled().len(), 2000);
        assert!(server.listens.replace(0) <= 140);
        consumer.catch_up(HOUR).await;
        assert!(server.listens.get() < 1200, "{}", server.listens.get());
    });
}

/// How long a watch stays away after each of `count` streams that last for `life`.
async fn pauses_after_streams_of(life: Duration, count: usize) -> Vec<Duration> {
    let (server, _consumer) = watch_of([item(0)], Traits::default());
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
        let pauses = pauses_after_streams_of(300 * SECOND, 10).await;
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

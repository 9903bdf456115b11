//! The fuzzer's checks of the parsers, on the same mutations of its seeds every time.

#[path = "../../fuzz/checks/config.rs"]
mod config;
#[allow(dead_code)]
#[path = "../../src/client/config/mod.rs"]
mod config_reader;
mod config_settings;
#[path = "../../fuzz/checks/decoding.rs"]
mod decoding;
#[path = "../../fuzz/checks/framing.rs"]
mod framing;
#[path = "../../fuzz/checks/oauth.rs"]
mod oauth;
#[allow(dead_code, unused_imports)]
#[path = "../../src/protocol/mod.rs"]
mod protocol;

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
    let mut seeds: Vec<_> = folder.read_dir().unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
    seeds.sort();
    seeds
}

/// A seed in which a few short runs are replaced, by any bytes or by a piece of a seed.
fn mutations(target: &str) -> impl Strategy<Value = Vec<u8>> {
    let seeds = seeds(target);
    let text = seeds.concat();
    let piece = (0..text.len(), 0..12usize)
        .prop_map(move |(start, size)| text[start..].iter().take(size).copied().collect::<Vec<_>>());
    let replacement = prop_oneof![3 => piece, 1 => prop::collection::vec(any::<u8>(), 0..3)];
    let edits = prop::collection::vec((any::<Index>(), 0..4usize, replacement), 0..4);
    (select(seeds), edits).prop_map(|(mut input, edits)| {
        for (place, size, replacement) in edits {
            let start = place.index(input.len());
            input.splice(start..input.len().min(start + size), replacement);
        }
        input
    })
}

proptest! {
    #![proptest_config(protocol::seeded())]

    #[test]
    fn chunks_give_the_lines_and_events_of_the_whole_stream(input in mutations("framing")) {
        framing::check(&input);
    }

    #[test]
    fn every_way_to_decode_a_frame_agrees(input in mutations("decoding")) {
        decoding::check(&input);
    }

    #[test]
    fn nothing_that_is_read_during_a_sign_in_is_unsafe_to_use(input in mutations("oauth")) {
        oauth::check(&input);
    }

    #[test]
    fn a_config_file_gives_its_servers_or_a_message(input in mutations("config")) {
        config::check(&input, env!("CARGO_TARGET_TMPDIR").as_ref());
    }
}

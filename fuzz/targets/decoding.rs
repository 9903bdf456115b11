#![no_main]

#[path = "../checks/decoding.rs"]
mod decoding;
#[allow(dead_code, unused_imports)]
#[path = "../../src/protocol/mod.rs"]
mod protocol;

libfuzzer_sys::fuzz_target!(|input: &[u8]| decoding::check(input));

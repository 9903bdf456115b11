#![no_main]

#[path = "../checks/framing.rs"]
mod framing;
#[allow(dead_code, unused_imports)]
#[path = "../../src/protocol/mod.rs"]
mod protocol;

libfuzzer_sys::fuzz_target!(|input: &[u8]| framing::check(input));

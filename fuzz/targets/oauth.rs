#![no_main]

#[path = "../checks/oauth.rs"]
mod oauth;
#[allow(dead_code, unused_imports)]
#[path = "../../src/protocol/mod.rs"]
mod protocol;

libfuzzer_sys::fuzz_target!(|input: &[u8]| oauth::check(input));

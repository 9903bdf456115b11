#![no_main]

#[path = "../checks/config.rs"]
mod config;
#[allow(dead_code)]
#[path = "../../src/client/config/mod.rs"]
mod config_reader;

libfuzzer_sys::fuzz_target!(|input: &[u8]| config::check(input, env!("OUT_DIR").as_ref()));

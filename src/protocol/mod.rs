//! What the bytes mean. No I/O, no runtime, no clock.

pub mod backoff;
mod blob;
mod decoder;
pub mod entry;
pub mod era;
mod error;
mod filter;
mod frame_template;
pub mod headers;
pub mod heartbeat;
pub mod json;
pub mod lines;
pub mod logging;
pub mod memory;
pub mod message;
#[cfg(feature = "http")]
pub mod oauth;
pub mod outline;
pub mod raw_result;
pub mod request;
pub mod resend;
mod result_decoder;
mod result_json;
mod secrets;
pub mod server_result;
pub mod sse;
pub mod tasks;
mod text;
pub mod uri_template;

pub use decoder::{Decoder, Expected, expectation};
pub use error::{Error, Result, Status, code};
pub use filter::{Filter, Item, Listing};
pub use resend::{Failure, Fate};
pub use result_decoder::Kind;
pub use secrets::Secrets;
pub use text::{Text, abridged, c_prose, excerpt, parents};

/// Lets a test build prove that a panic at `place` is contained.
#[inline]
pub fn panic_point(place: &str, uri: &str) {
    assert!(
        !(cfg!(feature = "test-panics") && uri.strip_prefix("panic://") == Some(place)),
        "a test asked for a panic"
    );
}

/// Property tests run the same cases every time.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

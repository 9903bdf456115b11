//! A watch: a subscription that heals, and that polls or verifies what the server does not announce.
//!
//! Its promise: once changes stop and the server is reachable, the last event for every item is current.
//!
//! `machine` decides everything, with no I/O and no clock. `driver` does what it asks for, and tells it what happened.
//! `handle` is what the host's threads touch.

mod driver;
mod handle;
mod machine;

use std::time::Duration;

pub(super) use self::driver::Driver;
pub use self::handle::{Counts, Edit, Shared};
use crate::protocol::backoff::Backoff;

#[derive(Clone)]
pub struct Options {
    pub fetch: bool,
    pub skip_unchanged: bool,
    /// `None` turns polling and verification off.
    pub poll_interval: Option<Duration>,
    pub backoff: Backoff,
    /// The watch also follows each listed resource whose URI starts with one of these.
    pub prefixes: Vec<String>,
    /// A resource whose listed size is larger is not read.
    pub max_fetch_bytes: Option<u64>,
    /// For jitter.
    pub seed: u64,
}

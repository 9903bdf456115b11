//! What the benchmark's server and its Rust client agree on.

use std::env;
use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

pub static URI_PREFIX: LazyLock<String> =
    LazyLock::new(|| env::var("BENCH_URI_PREFIX").unwrap_or_else(|_| "file:///project/assets/".to_owned()));

/// All are equally long, as the URIs of one server often are.
pub fn watched_uri(index: usize) -> String {
    format!("{}{index:06}", *URI_PREFIX)
}

/// Comparable between processes.
pub fn monotonic_ns() -> u64 {
    nanoseconds(ClockId::Monotonic)
}

/// User and system time of all this process's threads, and of none of its children.
pub fn cpu_ns() -> u64 {
    nanoseconds(ClockId::ProcessCPUTime)
}

fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

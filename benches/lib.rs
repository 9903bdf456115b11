//! What the benchmark's server and its Rust client agree on.

use rustix::time::{ClockId, clock_gettime};

/// All are equally long, as the URIs of one server often are.
pub fn watched_uri(index: usize) -> String {
    format!("file:///project/assets/{index:06}")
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

//! Limits on the reads that nobody asked for, in requests and in bytes.

use std::time::Duration;

use tokio::time::Instant;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

/// Items of each size have an allowance of their own, so that large ones do not hold up small ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Size {
    Small,
    Medium,
    Large,
    Unknown,
}

impl Size {
    pub const ALL: [Self; 4] = [Self::Small, Self::Medium, Self::Large, Self::Unknown];

    pub fn of(bytes: Option<u64>) -> Self {
        match bytes {
            None => Self::Unknown,
            Some(bytes) if bytes < 16 * KIB => Self::Small,
            Some(bytes) if bytes < MIB => Self::Medium,
            Some(_) => Self::Large,
        }
    }
}

/// A token bucket for each size, all filled from one source. A read may overdraw its bucket.
pub struct Budget {
    spacing: Duration,
    next_read: Instant,
    bytes_per_second: f64,
    capacity: f64,
    buckets: [f64; Size::ALL.len()],
    filled: Instant,
}

impl Budget {
    /// 50 reads and 1 MiB a second, after the first 16 MiB.
    pub fn for_polls(now: Instant) -> Self {
        Self::new(50, MIB, 16 * MIB, now)
    }

    /// 5 reads and 16 KiB a second, after the first 4 MiB.
    pub fn for_verification(now: Instant) -> Self {
        Self::new(5, 16 * KIB, 4 * MIB, now)
    }

    fn new(reads_per_second: u32, bytes_per_second: u64, burst: u64, now: Instant) -> Self {
        let capacity = burst as f64 / Size::ALL.len() as f64;
        Self {
            spacing: Duration::from_secs(1) / reads_per_second,
            next_read: now,
            bytes_per_second: bytes_per_second as f64,
            capacity,
            buckets: [capacity; Size::ALL.len()],
            filled: now,
        }
    }

    /// Shares out evenly what has come in since the last time. What a full bucket cannot take goes to the others.
    pub fn fill(&mut self, now: Instant) {
        let mut bytes = (now - std::mem::replace(&mut self.filled, now)).as_secs_f64() * self.bytes_per_second;
        let mut fullest_first = self.buckets.each_mut();
        fullest_first.sort_by(|one, other| other.total_cmp(one));
        for (bucket, left) in fullest_first.into_iter().zip((1..=Size::ALL.len()).rev()) {
            let share = (bytes / left as f64).min(self.capacity - *bucket);
            *bucket += share;
            bytes -= share;
        }
    }

    pub fn allows(&self, size: Size, now: Instant) -> bool {
        self.next_read <= now && self.buckets[size as usize] >= 0.0
    }

    /// When to ask again. It may be too early, if other buckets take their share.
    pub fn next_chance(&self, size: Size) -> Instant {
        match -self.buckets[size as usize] {
            debt if debt <= 0.0 => self.next_read,
            debt => self.filled + Duration::from_secs_f64((debt / self.bytes_per_second).min(3600.0)) + self.spacing,
        }
    }

    pub fn start(&mut self, size: Size, estimate: u64, now: Instant) {
        self.next_read = now + self.spacing;
        self.buckets[size as usize] -= estimate as f64;
    }

    pub fn settle(&mut self, size: Size, estimate: u64, actual: u64) {
        let bucket = &mut self.buckets[size as usize];
        *bucket = self.capacity.min(*bucket + estimate as f64 - actual as f64);
    }
}

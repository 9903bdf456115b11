//! How long to wait before trying again.

use std::time::Duration;

/// A server cannot send a watch to sleep for longer than this.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub struct Backoff {
    pub min: Duration,
    pub max: Duration,
}

impl Backoff {
    /// The pause after `earlier_failures` others in a row. `jitter` is a random number from 0 to 1.
    pub fn pause(self, earlier_failures: u32, retry_after: Option<Duration>, jitter: f64) -> Duration {
        let ceiling = self.min.saturating_mul(1 << earlier_failures.min(31)).min(self.max);
        let asked = retry_after.unwrap_or_default().min(LONGEST_RETRY_AFTER);
        ceiling.mul_f64(1.0 - jitter * 0.4).max(asked)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BACKOFF: Backoff = Backoff { min: Duration::from_millis(250), max: Duration::from_secs(30) };

    #[test]
    fn pauses_double_up_to_the_ceiling() {
        let pauses = [0, 1, 2, 7, u32::MAX].map(|failures| BACKOFF.pause(failures, None, 0.0).as_millis());
        assert_eq!(pauses, [250, 500, 1000, 30_000, 30_000]);
        assert_eq!(BACKOFF.pause(2, None, 1.0).as_millis(), 600);
    }

    #[test]
    fn retry_after_is_respected_for_up_to_an_hour() {
        assert_eq!(BACKOFF.pause(0, Some(Duration::from_secs(90)), 1.0).as_secs(), 90);
        assert_eq!(BACKOFF.pause(0, Some(Duration::MAX), 1.0).as_secs(), 3600);
    }
}

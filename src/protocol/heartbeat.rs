//! Telling a dead stream from a quiet one, on a server that sends keep-alive comments.

use std::time::Duration;

/// Comments closer together than this are one beat.
const SHORTEST_PERIOD: Duration = Duration::from_millis(200);
const MISSED_BEATS: u32 = 3;
const LEAST_PATIENCE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct Heartbeat {
    last: Option<Duration>,
    period: Option<Duration>,
}

impl Heartbeat {
    /// A comment came on its own, `at` this long after the stream opened.
    pub fn beat(&mut self, at: Duration) {
        // A comment at the very start only flushes the headers, and promises no other.
        if at < self.last.unwrap_or_default() + SHORTEST_PERIOD {
            return;
        }
        self.period = self.last.map(|last| at - last);
        self.last = Some(at);
    }

    /// How long a silence means that the stream is dead. Until two beats have come, none does.
    pub fn patience(&self) -> Option<Duration> {
        self.period.map(|period| LEAST_PATIENCE.max(period * MISSED_BEATS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patience_after(beats_ms: &[u64]) -> Option<u64> {
        let mut heartbeat = Heartbeat::default();
        for at in beats_ms {
            heartbeat.beat(Duration::from_millis(*at));
        }
        heartbeat.patience().map(|patience| patience.as_secs())
    }

    #[test]
    fn a_stream_with_no_steady_heartbeat_may_be_quiet_for_ever() {
        assert_eq!(patience_after(&[]), None);
        assert_eq!(patience_after(&[0, 1, 2]), None);
        assert_eq!(patience_after(&[0, 15_000]), None);
    }

    #[test]
    fn three_missed_beats_are_a_dead_stream() {
        assert_eq!(patience_after(&[1_000, 2_000]), Some(45));
        assert_eq!(patience_after(&[60_000, 120_000]), Some(180));
    }
}

//! How many reads may be in flight. As in TCP Vegas, the window grows while answers come as quickly as the quickest,
//! and shrinks when they slow down, which means that they queue at the server.

use std::time::Duration;

const FIRST: f64 = 8.0;
const WIDEST: f64 = 64.0;
/// Latencies that differ by less than this are noise.
const TOLERANCE: Duration = Duration::from_millis(3);
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

pub struct Window {
    size: f64,
    /// Since the reads were last idle.
    quickest: Option<Duration>,
    smoothed: Option<Duration>,
}

impl Default for Window {
    fn default() -> Self {
        Self { size: FIRST, quickest: None, smoothed: None }
    }
}

impl Window {
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// A read that has taken this long takes far longer than the others.
    pub fn patience(&self) -> Duration {
        LEAST_PATIENCE.max(self.smoothed.unwrap_or_default() * 4)
    }

    /// `was_full` says whether the window held reads back. If not, the answer says nothing in favor of a wider one.
    pub fn answered(&mut self, latency: Duration, was_full: bool) {
        let quickest = *self.quickest.insert(self.quickest.map_or(latency, |quickest| quickest.min(latency)));
        self.smoothed = Some(self.smoothed.map_or(latency, |smoothed| (smoothed * 7 + latency) / 8));
        if self.size < FIRST {
            self.size += 1.0 / self.size;
        } else if latency > quickest * 2 + TOLERANCE {
            // Slowly, since the first read on each new connection is slow too.
            self.size = FIRST.max(self.size - 0.25);
        } else if was_full && latency <= quickest * 3 / 2 + TOLERANCE {
            self.size = WIDEST.min(self.size + 1.0);
        }
    }

    /// The server has answered 429 or 503.
    pub fn overloaded(&mut self) {
        self.size = (self.size / 2.0).max(1.0);
    }

    /// The next reads may be of other items, with another latency.
    pub fn idle(&mut self) {
        (self.quickest, self.size) = (None, self.size.min(FIRST));
    }
}

//! When a plain subscription's consumer has fallen too far behind. A watch has no need of this: its queue is bounded by
//! its items.
//!
//! The reader of a stream is never paused, since on stdio and HTTP/2 that would stall every other stream. So a burst may
//! pass the limit, and only a consumer that then fails to work it off loses its subscription.

use std::time::Duration;

use tokio::time::sleep;

use super::{Load, Queue};
use crate::protocol::Error;

/// The reader is faster than a thread can wake, so a consumer that is over its limit has this long to show that it works.
const GRACE: Duration = Duration::from_millis(250);
/// The most that a queue holds even for a moment, beyond `BYTES_PER_EVENT` for each event of its limit.
const BURST_BYTES: usize = 64 * 1024 * 1024;
const BYTES_PER_EVENT: usize = 256;

impl Queue {
    /// Looks at the queue after a batch has gone in. Says whether `limit` events are passed, so that `until_overflow`
    /// has to look too. A queue that is past its bytes is ended at once.
    pub(super) fn is_over(&self, limit: usize, load: Load) -> bool {
        let is_over_bytes = load.bytes > BURST_BYTES.saturating_add(limit.saturating_mul(BYTES_PER_EVENT));
        if is_over_bytes {
            self.end(overflow(limit), limit);
        }
        is_over_bytes || load.events > limit
    }

    /// A consumer over its limit must get back under it, or take a limit's worth, within each period of grace. Gives
    /// the queue's ending if it does neither.
    pub(super) async fn until_overflow(&self, limit: usize) -> Option<Error> {
        self.effort();
        while !self.has_ended() {
            sleep(GRACE).await;
            let effort = self.effort();
            if self.load().events <= limit && !self.has_ended() {
                return None;
            }
            if effort.taken < limit && effort.low_water.is_none_or(|events| events > limit) {
                self.end(overflow(limit), limit);
            }
        }
        Some(overflow(limit))
    }
}

fn overflow(limit: usize) -> Error {
    Error::lost(format!("the consumer fell more than {limit} events, or 64 MiB, behind (max_pending_events)"))
}

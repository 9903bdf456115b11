//! A watch's own reads: fetching for events, polling, and trying again.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::ledger::{Reason, Source};
use super::{State, Watch};
use crate::client::queue::Detail;
use crate::protocol::server_result::{ServerResult, digest_of};
use crate::protocol::{Error, Item, Result, Status};
use crate::task::{Task, contained};

const READS_IN_FLIGHT: usize = 8;
/// Waiting events and reads in flight together, so that a slow consumer does not have us hoard contents.
const MOST_AHEAD: usize = 16;
/// The budget for polls and retries: 50 a second.
const UNASKED_READ_SPACING: Duration = Duration::from_millis(20);
const READ_TIMEOUT: Duration = Duration::from_secs(60);
/// A failure that may pass is reported once it has come this often in a row.
const QUIET_ATTEMPTS: u32 = 5;

#[derive(Default)]
pub struct Pace {
    next_unasked_read: Option<Instant>,
    /// A Retry-After holds back every read, since a rate limit is seldom about one item.
    held_until: Option<Instant>,
    /// Reads that the server has answered, one way or another.
    answers: u64,
}

fn digest(outcome: &Result<Arc<ServerResult>>) -> u64 {
    outcome.as_ref().map_or_else(|error| digest_of((error.status, error.rpc_code)), |answer| answer.digest())
}

impl Watch {
    /// Says when the next read is due, or else how short the queue must get first.
    pub(super) fn start_reads(self: &Rc<Self>, state: &mut State, now: Instant) -> (Option<Instant>, Option<usize>) {
        let State { ledger, connection, .. } = state;
        if connection.pace.held_until.is_some_and(|until| until > now) {
            return (connection.pace.held_until, None);
        }
        while ledger.tally.reading < READS_IN_FLIGHT {
            let room_below = MOST_AHEAD - ledger.tally.reading;
            if self.options.fetch && self.shared.queue.load().events >= room_below {
                return (None, Some(room_below));
            }
            let due =
                ledger.next_alarm().map(|alarm| connection.pace.next_unasked_read.map_or(alarm, |at| at.max(alarm)));
            if due.is_some_and(|due| due <= now) {
                connection.pace.next_unasked_read = Some(now + UNASKED_READ_SPACING);
                ledger.ring_next_alarm();
            } else if !ledger.has_ready() {
                return (due, None);
            }
            ledger.start_next_read(|item| Task::spawn(Rc::clone(self).read(item)));
        }
        (None, None)
    }

    async fn read(self: Rc<Self>, item: Item) {
        let outcome = timeout(READ_TIMEOUT, contained(self.client.fetch(&item, None))).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::new(Status::Timeout, "a read had no answer within 60 s")));
        let outcome = outcome.map_err(|error| self.client.context.hide_secrets(error));
        self.finish_read(&mut self.state.borrow_mut(), &item, outcome);
        self.nudge.notify_one();
    }

    fn finish_read(&self, state: &mut State, item: &Item, outcome: Result<Arc<ServerResult>>) {
        if outcome.is_ok() && state.connection.is_to_older_server && self.client.transport.session().is_none() {
            return self.fail(state, Error::lost("the server has been upgraded, and may now push what was polled"));
        }
        let Some(reason) = state.ledger.reason_of_read(item.borrowed()) else { return };
        let Some(account) = state.ledger.account(item.borrowed()) else { return };
        let (source, pace) = (account.source, &mut state.connection.pace);
        // That a resource does not exist is an answer.
        let failure = outcome.as_ref().err().filter(|error| error.status != Status::NotFound);
        let is_answered = failure.is_none_or(|error| error.rpc_code != 0 && error.retry_after.is_none());
        pace.answers += u64::from(is_answered);

        if let Some(error) = failure.filter(|error| !is_answered || error.status == Status::Unsupported) {
            // No stream vouches for a polled item, so its reads are how we learn that the server is gone.
            // A 403 may be about this item alone, and a rate limit only slows us down.
            let is_plain = error.status == Status::Unreachable
                || (error.status == Status::Unauthorized && error.http_status != 403);
            let is_lasting = error.retryable
                && error.retry_after.is_none()
                && account.failures > 0
                && account.answers_at_failure == pace.answers;
            if error.status == Status::Unsupported || (source == Source::Polled && (is_plain || is_lasting)) {
                return self.fail(state, error.clone());
            }
        }
        account.failures = if failure.is_some() { account.failures + 1 } else { 0 };
        account.answers_at_failure = pace.answers;

        let jitter = state.random.f64();
        let poll = self.options.poll_interval.filter(|_| source == Source::Polled);
        let poll = poll.map(|interval| interval.mul_f64(1.0 - jitter * 0.1));
        let pause = match failure {
            None => poll,
            Some(error) if error.retryable => {
                Some(self.options.backoff.pause(account.failures - 1, error.retry_after, jitter))
            }
            // A refusal is unlikely to pass soon, but no event may come when it does.
            Some(_) => poll.or(Some(self.options.backoff.pause(account.failures.saturating_add(2), None, jitter))),
        };
        if failure.is_some_and(|error| error.retryable && error.retry_after.is_some()) {
            pace.held_until = pace.held_until.max(pause.map(|pause| Instant::now() + pause));
        }
        let is_reported = failure.is_none_or(|error| !error.retryable || account.failures >= QUIET_ATTEMPTS);
        state.ledger.finish_read(
            item,
            Some(reason).filter(|_| !is_reported),
            pause.map(|pause| Instant::now() + pause),
        );
        if is_reported {
            self.deliver(state, item.borrowed(), source, reason, outcome);
        }
    }

    fn deliver(
        &self,
        state: &mut State,
        item: Item<&str>,
        source: Source,
        reason: Reason,
        outcome: Result<Arc<ServerResult>>,
    ) {
        let digest = Some(digest(&outcome));
        let is_same =
            state.ledger.account(item).is_some_and(|account| std::mem::replace(&mut account.digest, digest) == digest);
        if is_same && (reason == Reason::Check || (self.options.fetch && self.options.skip_unchanged)) {
            return;
        }
        // No stream has evicted it, and an older answer may have been stored after ours.
        if source == Source::Polled {
            self.client.cache().evict(item);
        }
        let outcome = self.options.fetch.then(|| outcome.map_err(Arc::new));
        self.push_change(
            state,
            item,
            Detail { resync: reason == Reason::Resync, is_stray: source == Source::Stray, outcome },
        );
    }

    /// If the host saw other contents than we did, a change back would be no change to us, and leave the host stale.
    pub(super) fn host_has_read(&self, item: &Item, outcome: &Result<Arc<ServerResult>>) {
        let says_nothing = outcome.as_ref().is_err_and(|error| error.status != Status::NotFound);
        if self.options.fetch || says_nothing {
            return;
        }
        if let Some(account) = self.state.borrow_mut().ledger.account(item.borrowed()) {
            account.digest = account.digest.filter(|ours| *ours == digest(outcome));
        }
    }
}

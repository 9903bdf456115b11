//! From a reason to report an item, through its read, to its event. A read that fails is that item's trouble alone.

use std::sync::Arc;
use std::time::Duration;

use super::Watch;
use super::common::Common;
use super::item::{Entry, Known, Membership, Presence, Read, Reason, State};
use super::scheduler::{Priority, Turn};
use super::table::Plan;
use super::{Action, ReadResult};
use crate::client::queue::{Detail, Outcome};
use crate::protocol::backoff::Backoff;
use crate::protocol::{Error, Item, Status};

/// A fetching watch starts no read while this much waits, so that a slow consumer does not have us hoard contents.
const MOST_EVENTS_AHEAD: usize = 64;
const MOST_BYTES_AHEAD: usize = 32 * 1024 * 1024;
/// A failure that may pass is reported once it has come this often in a row, or if the next try is further off than this.
const QUIET_ATTEMPTS: u32 = 5;
const LONGEST_QUIET_PAUSE: Duration = Duration::from_secs(5);
/// An item is taken for the cause once this many connections have ended during its reads.
const CRASHES_TO_BLAME: u32 = 2;
/// Each try costs every item a resync, so these pauses outgrow `max_backoff_ms`.
const LONGEST_REST: Duration = Duration::from_secs(600);

impl Watch {
    /// Tells the consumer about an item: at once, or after a read with this `priority`.
    pub fn report(&mut self, common: &mut Common, item: Item<&str>, reason: Reason, priority: Priority) {
        let Some(entry) = self.items.get(item) else { return };
        // Its resync is still to come.
        if entry.state.is_waiting() {
            return;
        }
        if self.is_read_first(item, entry) {
            return self.items.want(common, item, reason, priority);
        }
        let (is_first, is_idle) = (Self::is_first_event(entry), matches!(entry.read, Read::Idle));
        self.items.update(item, |entry| entry.note_bare_event(common.next_id()));
        self.push_change(item, Detail { resync: reason == Reason::Resync, is_first, ..Detail::default() });
        if is_idle {
            self.plan_next_look(common, item, Duration::ZERO);
        }
    }

    fn is_read_first(&self, item: Item<&str>, entry: &Entry) -> bool {
        // A polled item is read before its event, so that no change falls between the host's read and our next.
        let is_polled = entry.state.is_polled() && self.polls();
        self.options.fetch || is_polled || self.reads_list(item) || entry.presence == Presence::Removed
    }

    /// Whether the consumer would not miss the resource if this event were taken back.
    fn is_first_event(entry: &Entry) -> bool {
        !entry.is_named && matches!(entry.presence, Presence::Unreported | Presence::Removed)
    }

    /// The item's first report on this connection.
    pub fn resync(&mut self, common: &mut Common, item: Item<&str>) {
        let (now, rest) = (common.now, Backoff { max: LONGEST_REST, ..self.options.backoff });
        let jitter = self.random.f64();
        let Some(entry) = self.items.get_mut(item) else { return };
        let mut priority = if entry.presence == Presence::Unreported { Priority::New } else { Priority::Resync };
        if let Some(failures) = &mut entry.failures {
            priority = if failures.crashes > 0 { Priority::Suspect } else { Priority::Failing };
            let pause = rest.pause(failures.crashes.saturating_mul(2), None, jitter);
            if failures.crashes >= CRASHES_TO_BLAME && *failures.rests_until.get_or_insert(now + pause) > now {
                let (until, error) = (failures.rests_until, Arc::clone(&failures.last));
                self.items.update(item, |entry| entry.note_failure(Arc::clone(&error)).count += 1);
                self.deliver(common, item, Reason::Resync, Err(error));
                return self.items.plan(common, item, until.map_or(Plan::Nothing, Plan::At));
            }
        }
        if self.reads_list(item) {
            priority = Priority::Announced;
            self.await_list(now);
        }
        self.report(common, item, Reason::Resync, priority);
    }

    /// The item has moved to another stream, or between a stream and polling, and a change may have fallen between.
    pub fn recheck(&mut self, common: &mut Common, item: Item<&str>) {
        let Some(entry) = self.items.get(item) else { return };
        // A sub-resource can change while the item's own contents stay the same.
        if entry.has_parts || self.strays.has_unplaced {
            self.report(common, item, Reason::Resync, Priority::Resync);
        } else if self.is_read_first(item, entry) || (self.polls() && entry.known != Known::Nothing) {
            self.items.want(common, item, Reason::Check, Priority::Resync);
        } else {
            self.report(common, item, Reason::Resync, Priority::Resync);
        }
    }

    /// Starts the read that the scheduler has given leave for, if there is one.
    pub fn take_turn(&mut self, common: &mut Common, turn: Turn) {
        let is_held = turn.lane.priority.is_of_sync() && self.awaits_list();
        let Some(item) = self.items.next_ready(turn).filter(|_| !is_held && self.has_room(common)) else {
            return common.scheduler.withdraw(turn);
        };
        if !self.refuse_if_too_large(common, &item) {
            return self.items.start_read(common, &item, turn);
        }
        self.advance(common);
    }

    fn has_room(&mut self, common: &mut Common) -> bool {
        if self.options.fetch && !self.awaits_room {
            let load = self.shared.queue.load();
            if load.events >= MOST_EVENTS_AHEAD || load.bytes >= MOST_BYTES_AHEAD {
                self.awaits_room = true;
                let (queue, below) = (Arc::clone(&self.shared.queue), load.events - load.events / 4);
                common.actions.push(Action::AwaitRoom { watch: self.id, queue, below });
            }
        }
        !self.awaits_room
    }

    pub fn room_made(&mut self, common: &mut Common) {
        self.awaits_room = false;
        self.items.offer_all(common);
    }

    /// The read goes on, but the consumer is not kept waiting for an event that it is owed.
    pub fn read_is_overdue(&mut self, common: &mut Common, item: &Item) {
        let error = Arc::new(Error::new(Status::Timeout, "a read has had no answer so far, and goes on"));
        let owed = self.items.update(item.borrowed(), |entry| {
            let Read::InFlight(read, reason) = entry.read else { return None };
            let owed = entry.owed().filter(|owed| *owed >= Reason::Changed && entry.state != State::Stray)?;
            entry.read = Read::InFlight(read, reason.min(Reason::Check));
            entry.wanted = entry.wanted.map(|wanted| wanted.min(Reason::Changed));
            entry.note_failure(Arc::clone(&error)).count += 1;
            Some(owed)
        });
        if let Some(reason) = owed.flatten() {
            self.deliver(common, item.borrowed(), reason, Err(error));
        }
    }

    pub fn read_finished(&mut self, common: &mut Common, item: &Item, result: ReadResult) {
        let Some(Entry { read: Read::InFlight(read, reason), reported, .. }) = self.items.get(item.borrowed()) else {
            return;
        };
        // An event without contents has gone out since, so the consumer reads newer ones than these.
        let (reason, is_superseded) = (*reason, *reason <= Reason::Check && reported > read);
        let is_superseded = is_superseded
            && self.items.get(item.borrowed()).is_some_and(|entry| !self.is_read_first(item.borrowed(), entry));
        let plan = match result {
            ReadResult::ServerFailed(cause) => return self.go_offline(common, cause),
            ReadResult::Outcome(Err(error)) if error.status != Status::NotFound => {
                self.read_failed(common, item.borrowed(), reason, Arc::new(error))
            }
            ReadResult::Outcome(outcome) => {
                self.items.update(item.borrowed(), |entry| {
                    entry.failures = None;
                    entry.size = Some(outcome.as_ref().map_or(0, |result| result.wire_size() as u64));
                });
                let ttl = outcome.as_ref().map_or(Duration::ZERO, |result| result.ttl);
                if !is_superseded {
                    self.deliver(common, item.borrowed(), reason, outcome.map_err(Arc::new));
                }
                self.after_read(common, item.borrowed(), ttl)
            }
            ReadResult::NeedsInput => self.after_read(common, item.borrowed(), Duration::ZERO),
        };
        let is_spent = |entry: &Entry| entry.state == State::Stray && entry.wanted.is_none();
        if self.items.get(item.borrowed()).is_some_and(is_spent) {
            self.items.remove(common, item);
        }
        self.items.plan(common, item.borrowed(), plan);
    }

    /// Another read if one has been asked for in the meantime, and else the next look.
    fn after_read(&mut self, common: &Common, item: Item<&str>, ttl: Duration) -> Plan {
        match self.items.get(item).and_then(|entry| entry.wanted) {
            Some(Reason::Verify) => Plan::Ready(Priority::Verify),
            Some(Reason::Check) => Plan::Ready(Priority::Poll),
            Some(Reason::Changed | Reason::Resync) => Plan::Ready(Priority::Announced),
            None => self.next_look(common, item, ttl),
        }
    }

    fn read_failed(&mut self, common: &mut Common, item: Item<&str>, reason: Reason, error: Arc<Error>) -> Plan {
        let (now, jitter) = (common.now, self.random.f64());
        let count = self.items.update(item, |entry| {
            let failures = entry.note_failure(Arc::clone(&error));
            failures.count = failures.count.saturating_add(1);
            failures.broke_at = matches!(error.status, Status::Lost | Status::Unreachable).then_some(now);
            if failures.broke_at.is_none() || error.http_status != 0 {
                (failures.crashes, failures.broke_at) = (0, None);
            }
            failures.count
        });
        let count = count.unwrap_or(1);
        // A refusal is unlikely to pass soon, but no announcement may come when it does.
        let earlier_failures = if error.retryable { count - 1 } else { count.saturating_add(2) };
        let pause = self.options.backoff.pause(earlier_failures, error.retry_after, jitter);
        // A rate limit is seldom about one item. If it is, that item holds the others back only once.
        if error.http_status == 429 && error.retry_after.is_some() && count == 1 {
            common.scheduler.hold(now + pause);
        }
        // A read that ran out of memory is large, so the budget may hold its retry back for minutes.
        let is_quiet = error.retryable && !matches!(error.status, Status::Timeout | Status::Limit);
        let is_quiet = is_quiet && count < QUIET_ATTEMPTS && pause <= LONGEST_QUIET_PAUSE;
        if !is_quiet {
            self.deliver(common, item, reason, Err(Arc::clone(&error)));
        }
        let next = self.after_read(common, item, Duration::ZERO);
        // A consumer that fetches for itself does not hold our error, so such an item keeps to its usual pace.
        let keeps_pace = !is_quiet
            && self.items.get(item).is_some_and(|entry| {
                entry.state == State::Stray
                    || !self.is_read_first(item, entry)
                    || (entry.state.is_polled() && self.polls() && !error.retryable)
            });
        if !keeps_pace {
            let retry = if is_quiet { reason } else { Reason::Check };
            self.items.update(item, |entry| entry.wanted = entry.wanted.max(Some(retry)));
        }
        if keeps_pace || matches!(next, Plan::Ready(Priority::Announced)) { next } else { Plan::At(now + pause) }
    }

    /// Gives the consumer an event for this outcome, unless it has no need of one.
    pub fn deliver(&mut self, common: &mut Common, item: Item<&str>, reason: Reason, outcome: Outcome) {
        let known = Known::of(outcome.as_deref().map_err(|error| &**error));
        if self.reads_list(item) {
            self.list_was_read(common, &outcome);
        }
        self.deliver_as(common, item, reason, outcome, known);
    }

    pub fn deliver_as(
        &mut self,
        common: &mut Common,
        item: Item<&str>,
        reason: Reason,
        outcome: Outcome,
        known: Known,
    ) {
        let (fetch, id, is_own_list) = (self.options.fetch, common.next_id(), self.reads_list(item));
        let Some(entry) = self.items.get_mut(item) else { return };
        let (old, confirmed) =
            (std::mem::replace(&mut entry.known, known), std::mem::replace(&mut entry.confirmed, id));
        let stands_for_parts = reason == Reason::Resync && (entry.has_parts || self.strays.has_unplaced);
        let is_skipped = reason <= Reason::Check || (fetch && self.options.skip_unchanged && !stands_for_parts);
        if old == known && is_skipped {
            return;
        }
        entry.reported = id;
        let is_missing = outcome.as_ref().is_err_and(|error| error.status == Status::NotFound);
        let has_gone = entry.membership != Membership::None
            && match entry.presence {
                Presence::Present => is_missing,
                // Only contents show that it is back.
                Presence::Removed => outcome.is_err(),
                Presence::Unreported | Presence::Reported => false,
            };
        // The consumer has to learn why a collection is not synced, even if it did not ask for the list.
        let explains_collection = is_own_list && outcome.is_err() && !self.options.prefixes.is_empty();
        let (is_stray, is_first) = (entry.state == State::Stray, Self::is_first_event(entry));
        let is_wanted = entry.is_followed() || is_stray || explains_collection;
        if !has_gone {
            entry.presence = match entry.presence {
                _ if outcome.is_ok() => Presence::Present,
                Presence::Unreported => Presence::Reported,
                presence => presence,
            };
        }
        // No stream has evicted it, and an older answer may have been stored after ours.
        if entry.state.is_polled() || reason <= Reason::Check {
            common.actions.push(Action::Evict(item.owned()));
        }
        if reason == Reason::Verify
            && matches!((old, known), (Known::Contents(_) | Known::Outdated, Known::Contents(_)))
        {
            self.doubt(item, confirmed);
        }
        if has_gone {
            self.member_has_gone(common, item);
        } else if is_wanted {
            let resync = reason == Reason::Resync || (old == Known::Nothing && reason <= Reason::Check);
            let outcome = (fetch || explains_collection).then_some(outcome);
            self.push_change(item, Detail { resync, is_stray, is_first, outcome });
        }
    }
}

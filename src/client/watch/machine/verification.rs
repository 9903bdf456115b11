//! The reads that nobody asked for: polling what is not pushed, and verifying what is said to be.
//!
//! A server on the Python SDK 2.4 or on FastMCP 4 acknowledges every URI, and announces nothing unless its author adds
//! that. So a pushed item is read now and then, and compared with what the consumer has.

use std::sync::Arc;
use std::time::Duration;

use super::Watch;
use super::common::{Common, Timer};
use super::item::{Known, Read, Reason, State};
use super::scheduler::Priority;
use super::table::Plan;
use super::trust::Sweep;
use super::{Action, Id};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Item, Result, excerpt};
use crate::transport::Level;

const FIRST_INTERVAL: Duration = Duration::from_secs(5);
/// While the server has announced nothing of this kind, and once it has.
const LONGEST_UNTRUSTED: Duration = Duration::from_secs(60);
const LONGEST_TRUSTED: Duration = Duration::from_secs(600);
/// How long an announcement may trail the change that a read has shown.
const GRACE: Duration = Duration::from_secs(2);
const AFTER_TOOL_CALL: Duration = Duration::from_millis(500);
/// A sweep goes through every item, so sweeps are this much apart for each.
const SWEEP_SPACING_PER_ITEM: Duration = Duration::from_millis(1);

impl Common {
    /// A tool call is the usual cause of a change.
    pub fn sweep_after_tool_call(&mut self) {
        self.sweep_after(AFTER_TOOL_CALL, false);
    }

    /// The server has announced a change that may concern any item.
    pub fn sweep_after_unplaced_change(&mut self) {
        self.sweep_after(GRACE, true);
    }

    fn sweep_after(&mut self, delay: Duration, is_of_all: bool) {
        let since = self.next_id();
        let earlier = self.trust.sweep;
        let is_of_all = is_of_all || earlier.is_some_and(|earlier| earlier.is_of_all);
        self.trust.sweep = Some(Sweep { since, is_of_all });
        if earlier.is_none() {
            let due = self.trust.next_sweep.map_or(self.now + delay, |next| next.max(self.now + delay));
            self.set_timer(due, Timer::Sweep);
        }
    }

    pub fn begin_sweep(&mut self) -> Option<Sweep> {
        self.trust.next_sweep = Some(self.now + SWEEP_SPACING_PER_ITEM * self.item_count() as u32);
        self.trust.sweep.take()
    }
}

impl Watch {
    /// When to read the item next if nothing asks for it. `ttl` is how long the server says that it stays fresh.
    pub fn next_look(&mut self, common: &Common, item: Item<&str>, ttl: Duration) -> Plan {
        let (Some(entry), Some(poll_interval)) = (self.items.get(item), self.options.poll_interval) else {
            return Plan::Nothing;
        };
        let jitter = self.random.f64();
        let pause = match entry.state {
            State::Waiting { .. } | State::Stray => return Plan::Nothing,
            State::Doubted(_) => GRACE,
            // The list says when it changes.
            _ if entry.is_too_large => return Plan::Nothing,
            State::Polled | State::Unannounced(_) => poll_interval.mul_f64(1.0 - jitter * 0.1),
            State::Pushed(_) if entry.known == Known::Outdated => GRACE,
            State::Pushed(_) => {
                let is_trusted = common.trust.has_announced_the_like_of(item);
                let longest = if is_trusted { LONGEST_TRUSTED } else { LONGEST_UNTRUSTED };
                let doubled = FIRST_INTERVAL * (1 << entry.verifications.min(8));
                let interval = doubled.mul_f64(1.0 + jitter * 0.2).min(longest.mul_f64(1.0 - jitter * 0.2));
                interval.max(ttl.min(LONGEST_TRUSTED))
            }
        };
        Plan::At(common.now + pause)
    }

    /// Leaves alone an item whose read has been asked for.
    pub fn plan_next_look(&mut self, common: &mut Common, item: Item<&str>, ttl: Duration) {
        let is_free = |read| matches!(read, Read::Idle | Read::Scheduled(_));
        if self.items.get(item).is_some_and(|entry| is_free(entry.read) && entry.wanted.is_none()) {
            let plan = self.next_look(common, item, ttl);
            self.items.plan(common, item, plan);
        }
    }

    /// The item's timer has run out.
    pub fn item_is_due(&mut self, common: &mut Common, item: &Item) {
        if let Some(State::Doubted(stream)) = self.items.get(item.borrowed()).map(|entry| entry.state) {
            self.blame(common, item, stream);
        }
        let Some(entry) = self.items.get_mut(item.borrowed()) else { return };
        if matches!(entry.state, State::Pushed(_)) && entry.wanted <= Some(Reason::Verify) {
            entry.verifications = entry.verifications.saturating_add(1);
            self.items.want(common, item.borrowed(), Reason::Verify, Priority::Verify);
        } else {
            self.items.want(common, item.borrowed(), Reason::Check, Priority::Poll);
        }
    }

    pub fn verify_all(&mut self, common: &mut Common, sweep: Sweep) {
        let items = self.items.items_where(|_, entry| {
            matches!((entry.state, entry.read), (State::Pushed(_), Read::Scheduled(_) | Read::InFlight(..)))
                && entry.failures.is_none()
                && entry.reported < sweep.since
                && (sweep.is_of_all || entry.known != Known::Nothing)
        });
        for item in items.into_iter().filter(|_| self.options.poll_interval.is_some()) {
            self.items.want(common, item.borrowed(), Reason::Verify, Priority::Verify);
        }
    }

    /// Verification has found that the item changed after `confirmed`.
    pub fn doubt(&mut self, item: Item<&str>, confirmed: Id) {
        let is_explained = self.strays.last > confirmed;
        if let Some(entry) =
            self.items.get_mut(item).filter(|entry| entry.wanted < Some(Reason::Changed) && !is_explained)
            && let State::Pushed(stream) = entry.state
        {
            // The next read confirms the new contents. Until then, `blame` needs to know when the old ones held.
            (entry.state, entry.confirmed) = (State::Doubted(stream), confirmed);
        }
    }

    pub fn trust_again(&mut self, common: &mut Common, item: &Item, stream: Id) {
        self.set_state(item, State::Pushed(stream));
        self.plan_next_look(common, item.borrowed(), Duration::ZERO);
    }

    /// No announcement has followed the change.
    fn blame(&mut self, common: &mut Common, item: &Item, stream: Id) {
        self.set_state(item, State::Unannounced(stream));
        let what = match item {
            Item::List(listing) => format!("the result of {}", listing.method()),
            Item::Resource(uri) => format!("`{}`", excerpt(uri)),
        };
        let line = format!(
            "{what} changed, and the server did not announce it although it had acknowledged the subscription; \
             it is polled until the server does"
        );
        common.actions.push(Action::Log(Level::Warn, line));

        // A proxy may be holding a dead stream open, if announcements have come on it but none since the change.
        let trust = &mut common.trust;
        let last = self.last_announcement.map(|own| if self.is_legacy { trust.last_announcement } else { own });
        let unchanged_at = self.items.get(item.borrowed()).map_or(0, |entry| entry.confirmed);
        let is_allowed = trust.next_replacement.is_none_or(|next| next <= common.now);
        if is_allowed
            && trust.has_announced_the_like_of(item.borrowed())
            && last.is_some_and(|last| last <= unchanged_at)
        {
            trust.next_replacement = Some(common.now + LONGEST_TRUSTED);
            if self.is_legacy { common.actions.push(Action::ReplaceLegacyStream) } else { self.streams.replace(stream) }
        }
    }

    /// Without `fetch`, the host's first read since the item's last event is what the consumer has.
    pub fn host_has_read(&mut self, common: &mut Common, read: Id, item: &Item, outcome: &Result<Arc<ServerResult>>) {
        let compares = !self.options.fetch && self.polls();
        let entry = self.items.get_mut(item.borrowed());
        let Some(entry) = entry.filter(|entry| compares && entry.is_followed() && entry.reported < read) else {
            return;
        };
        let seen @ Known::Contents(_) = Known::of(outcome.as_deref()) else { return };
        entry.size = Some(outcome.as_ref().map_or(0, |result| result.wire_size() as u64));
        let ttl = match entry.known {
            Known::Nothing => {
                (entry.known, entry.confirmed) = (seen, read);
                outcome.as_ref().map_or(Duration::ZERO, |result| result.ttl)
            }
            // That read need not have been the consumer's. And if it was, a change back would be none to us.
            Known::Contents(_) if entry.known != seen => {
                entry.known = Known::Outdated;
                Duration::ZERO
            }
            _ => return,
        };
        let needs_plan = entry.known == Known::Outdated || !ttl.is_zero();
        if needs_plan && matches!(entry.state, State::Pushed(_)) && entry.failures.is_none() {
            self.plan_next_look(common, item.borrowed(), ttl);
        }
    }
}

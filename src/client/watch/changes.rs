//! What a pushed change means for the watched items, also when it names none of them.

use std::time::Duration;

use tokio::time::Instant;

use super::ledger::{Reason, Source};
use super::{State, Watch};
use crate::client::queue::{Cue, Detail, Place};
use crate::protocol::{Filter, Item, parents};

/// An event for a longer URI that is not watched turns into a resync, so that the queue's bytes are bounded too.
const LONGEST_STRAY: usize = 16 * 1024;
/// Going through every URI takes time, so a flood of strays causes it only this often.
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);

/// A change that may concern any watched URI.
#[derive(Default)]
pub struct Suspicion {
    reason: Option<Reason>,
    last_sweep: Option<Instant>,
}

impl Watch {
    /// `filter` is that of the stream that brought the change.
    pub(super) fn changed(&self, state: &mut State, item: Item<&str>, filter: &Filter) {
        let source = state.ledger.source(item);
        if matches!(source, Some(Source::Pushed(_))) && !self.options.fetch {
            // The usual case, with one lookup.
            return self.inlet.stage(item, filter);
        }
        let is_watched = source.is_some_and(|source| source != Source::Stray);
        if is_watched {
            self.report(state, item, Reason::Changed);
        }
        let Item::Resource(uri) = item else { return };
        if !is_watched && !filter.contains(item) {
            self.stray_changed(state, uri);
        } else if self.options.fetch || !is_watched {
            // It may be a part of another, which a consumer that gets the event and fetches for itself would know.
            self.report_parents(state, uri);
        }
    }

    pub(super) fn report_parents(&self, state: &mut State, uri: &str) {
        let reason = if self.options.fetch { Reason::Check } else { Reason::Changed };
        parents(uri).for_each(|parent| self.report(state, Item::Resource(parent), reason));
    }

    /// A URI that nobody asked for may be a sub-resource of any that is watched.
    fn stray_changed(&self, state: &mut State, uri: &str) {
        let (for_prefixes, for_all) = match (self.pass_on(state, uri), self.options.fetch) {
            (true, false) => return,
            (true, true) => (Reason::Changed, Reason::Check),
            (false, _) => (Reason::Resync, Reason::Resync),
        };
        let prefixes = state.ledger.prefixes_of(uri);
        if prefixes.is_empty() {
            let suspicion = &mut state.connection.suspicion;
            if suspicion.reason.is_none() {
                self.nudge.notify_one();
            }
            suspicion.reason = suspicion.reason.max(Some(for_all));
        }
        prefixes.into_iter().for_each(|prefix| self.implicate(state, Item::Resource(prefix), for_prefixes));
    }

    /// `false` if the event does not fit.
    fn pass_on(&self, state: &mut State, uri: &str) -> bool {
        let item = Item::Resource(uri);
        let strays = self.shared.queue.load().strays + state.ledger.tally.strays;
        let fits = strays < self.client.limits.max_pending_events && uri.len() <= LONGEST_STRAY;
        if self.options.fetch {
            if fits && state.ledger.source(item).is_none() {
                state.ledger.add_stray(item.owned());
            }
            self.report(state, item, Reason::Changed);
            return state.ledger.source(item).is_some();
        }
        let is_passed = fits || self.shared.queue.holds(Cue::Changed(item));
        if is_passed {
            self.push(Cue::Changed(item), Detail { is_stray: true, ..Detail::default() }, Place::Kept);
        }
        is_passed
    }

    fn implicate(&self, state: &mut State, item: Item<&str>, reason: Reason) {
        // This resync stands for a lost event, so it is not skipped even if the item's own contents are the same.
        if reason == Reason::Resync {
            state.ledger.forget_contents(item);
        }
        self.report(state, item, reason);
    }

    /// Reports every watched URI if one of them is under suspicion, or says when it will.
    pub(super) fn act_on_suspicion(&self, state: &mut State, now: Instant) -> Option<Instant> {
        let suspicion = &mut state.connection.suspicion;
        let reason = suspicion.reason?;
        let due = suspicion.last_sweep.map(|last| last + SWEEP_INTERVAL);
        if due.is_some_and(|due| due > now) {
            return due;
        }
        *suspicion = Suspicion { reason: None, last_sweep: Some(now) };
        let watched = state.ledger.items().filter(|(_, account)| account.source != Source::Stray).map(|(item, _)| item);
        let uris: Vec<Item> = watched.filter(|item| matches!(item, Item::Resource(_))).cloned().collect();
        uris.iter().for_each(|item| self.implicate(state, item.borrowed(), reason));
        None
    }
}

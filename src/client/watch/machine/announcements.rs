//! What an announced change means for a watch's items, also when it names none of them.
//!
//! The spec lets a server name a sub-resource of a subscribed URI ("Resources", under "Subscriptions"). URIs are
//! opaque, so a stray, an update of a URI that nobody asked for, may concern any item.

use std::time::Duration;

use tokio::time::Instant;

use super::Id;
use super::Watch;
use super::common::Common;
use super::item::{Entry, Known, Presence, Read, Reason, State};
use super::scheduler::Priority;
use crate::client::queue::{Cue, Detail};
use crate::protocol::{Filter, Item, parents};

/// An event for a longer stray turns into a resync, so that the queue's bytes are bounded too.
const LONGEST_STRAY: usize = 16 * 1024;
/// Going through every URI takes time, so a flood of strays causes it only this often.
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Strays {
    /// When the last one came. It may account for any change that was found since.
    pub last: Id,
    /// The consumer has had an event for one that starts with no watched URI.
    pub has_unplaced: bool,
    /// Why every URI is still to be reported.
    sweep: Option<Reason>,
    next_sweep: Option<Instant>,
}

impl Watch {
    /// With one lookup, since a burst consists of these.
    #[inline]
    pub fn announced_quickly(&mut self, common: &mut Common, item: Item<&str>, filter: &Filter) -> bool {
        let (fetch, reads_list) = (self.options.fetch, self.reads_list(item));
        let Some(entry) = self.items.get_mut(item).filter(|entry| matches!(entry.state, State::Pushed(_))) else {
            return false;
        };
        let id = common.next_id();
        if fetch {
            // The read that an earlier announcement asked for has yet to start.
            let is_in_line = match entry.read {
                Read::Ready((lane, _)) => lane.priority == Priority::Announced,
                read => matches!(read, Read::InFlight(..)),
            };
            let is_covered = is_in_line && entry.wanted >= Some(Reason::Changed);
            if !is_covered || matches!(item, Item::Resource(uri) if !self.items.prefixes_of(uri).is_empty()) {
                return false;
            }
        } else if reads_list || entry.presence != Presence::Present {
            return false;
        } else {
            entry.note_bare_event(id);
            self.producer.stage(item, filter);
        }
        self.last_announcement = Some(id);
        common.trust.note_announcement(item, id);
        true
    }

    /// `filter` is that of the stream that brought the announcement.
    pub fn announced(&mut self, common: &mut Common, item: Item<&str>, filter: &Filter) {
        let id = common.next_id();
        self.last_announcement = Some(id);
        common.trust.note_announcement(item, id);
        let state = self.items.get(item).map(|entry| entry.state).filter(|state| *state != State::Stray);
        if let Some(State::Doubted(stream) | State::Unannounced(stream)) = state {
            self.trust_again(common, &item.owned(), stream);
        }
        if state.is_some() {
            self.report(common, item, Reason::Changed, Priority::Announced);
        }
        let Item::Resource(uri) = item else { return };
        if self.items.get(item).is_some_and(|entry| entry.is_too_large) {
            self.list_again(common);
        }
        if state.is_none() && !filter.contains(item) {
            self.strays.last = id;
            self.stray_changed(common, uri);
        } else if self.options.fetch || state.is_none() {
            // It may be a part of another, which a consumer that gets the event and fetches for itself would know.
            self.report_parents(common, uri);
        }
    }

    pub fn report_parents(&mut self, common: &mut Common, uri: &str) {
        let reason = if self.options.fetch { Reason::Check } else { Reason::Changed };
        for parent in parents(uri) {
            self.report(common, Item::Resource(parent), reason, Priority::Announced);
        }
    }

    fn stray_changed(&mut self, common: &mut Common, uri: &str) {
        let prefixes = self.items.prefixes_of(uri);
        // It is most likely a resource that has just come or gone, and the list tells.
        if prefixes.is_empty() && self.is_in_collection(uri) {
            self.list_again(common);
            return common.sweep_after_unplaced_change();
        }
        // Some legacy servers tell every client of every change, so what seems unrelated is read within the budget.
        let priority = if prefixes.is_empty() { Priority::Poll } else { Priority::Announced };
        let is_passed_on = self.pass_on(common, uri, priority);
        let fetch = self.options.fetch;
        if prefixes.is_empty() {
            self.strays.has_unplaced |= is_passed_on;
            let reason = if is_passed_on { fetch.then_some(Reason::Check) } else { Some(Reason::Resync) };
            self.strays.sweep = self.strays.sweep.max(reason);
        }
        for whole in prefixes.into_iter().map(Item::Resource) {
            if !is_passed_on {
                self.resync_unskipped(common, whole);
                continue;
            }
            let id = common.next_id();
            self.items.update(whole, |entry| {
                entry.has_parts = true;
                if !fetch {
                    // The consumer may well read the whole again.
                    (entry.known, entry.reported) = (Known::Nothing, id);
                }
            });
            if fetch {
                self.report(common, whole, Reason::Changed, Priority::Announced);
            }
        }
    }

    /// Gives the stray an event of its own. `false` if that does not fit.
    fn pass_on(&mut self, common: &mut Common, uri: &str, priority: Priority) -> bool {
        let item = Item::Resource(uri);
        let strays = self.shared.queue.load().strays + self.items.tally().strays;
        let fits = strays < common.max_pending_events && uri.len() <= LONGEST_STRAY;
        if self.options.fetch {
            if fits && self.items.get(item).is_none() {
                self.items.insert(common, item.owned(), Entry::new(State::Stray));
            }
            self.report(common, item, Reason::Changed, priority);
            return self.items.get(item).is_some();
        }
        let is_passed = fits || self.shared.queue.holds(Cue::Changed(item));
        if is_passed {
            self.push_change(item, Detail { is_stray: true, ..Detail::default() });
        }
        is_passed
    }

    /// A resync that stands for a lost event, so it is not skipped even if the item's own contents are the same.
    pub fn resync_unskipped(&mut self, common: &mut Common, item: Item<&str>) {
        self.items.update(item, |entry| entry.known = Known::Nothing);
        self.report(common, item, Reason::Resync, Priority::Poll);
    }

    /// Reports every watched URI if a stray may concern any of them, or says when it will.
    pub fn sweep_for_strays(&mut self, common: &mut Common) -> Option<Instant> {
        self.strays.sweep?;
        if self.strays.next_sweep.is_some_and(|next| next > common.now) {
            return self.strays.next_sweep;
        }
        self.strays.next_sweep = Some(common.now + SWEEP_INTERVAL);
        let reason = self.strays.sweep.take()?;
        for item in self.items.items_where(|item, entry| matches!(item, Item::Resource(_)) && entry.is_followed()) {
            match reason {
                Reason::Resync => self.resync_unskipped(common, item.borrowed()),
                _ => self.report(common, item.borrowed(), reason, Priority::Poll),
            }
        }
        None
    }
}

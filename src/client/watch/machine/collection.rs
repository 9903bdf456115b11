//! A collection: the list of resources, which adds and removes a watch's items and hints at which have changed.
//!
//! The list is an item like any other, pushed or polled. It is always read, and has events only if the host named it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use tokio::time::Instant;

use super::Watch;
use super::common::Common;
use super::item::{Known, Membership, Presence, Read, Reason, State};
use super::scheduler::Priority;
use super::table::Plan;
use crate::client::queue::Outcome;
use crate::client::watch::Options;
use crate::protocol::entry::Entry as Listed;
use crate::protocol::server_result::{ServerResult, digest_of};
use crate::protocol::{Error, Item, Listing, Status};

pub const LIST: Item = Item::List(Listing::Resources);
/// A sync waits this long for the list, which says what to read first and what is too large.
const LIST_PATIENCE: Duration = Duration::from_secs(10);

/// What holds for one connection.
pub struct Collection {
    /// Its members are known.
    is_complete: bool,
    awaited_until: Option<Instant>,
}

impl Collection {
    /// `None` for a watch that has no need of the list.
    pub fn for_options(options: &Options) -> Option<Self> {
        let is_complete = options.prefixes.is_empty();
        (!is_complete || options.max_fetch_bytes.is_some()).then_some(Self { is_complete, awaited_until: None })
    }

    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}

impl Watch {
    /// Whether `item` is the list, and the watch reads that for itself.
    #[inline]
    pub fn reads_list(&self, item: Item<&str>) -> bool {
        item == LIST.borrowed() && self.collection.is_some()
    }

    pub fn is_in_collection(&self, uri: &str) -> bool {
        self.options.prefixes.iter().any(|prefix| uri.starts_with(prefix))
    }

    pub fn list_again(&mut self, common: &mut Common) {
        if self.collection.is_some() {
            self.report(common, LIST.borrowed(), Reason::Check, Priority::Poll);
        }
    }

    /// Only the list says whether an added resource is too large.
    pub fn list_before_additions(&mut self, common: &mut Common) {
        let is_connected = self.items.get(LIST.borrowed()).is_some_and(|list| !list.state.is_waiting());
        if self.options.max_fetch_bytes.is_some() && is_connected {
            self.await_list(common.now);
            self.report(common, LIST.borrowed(), Reason::Check, Priority::Announced);
        }
    }

    pub fn await_list(&mut self, now: Instant) {
        if let Some(collection) = &mut self.collection {
            collection.awaited_until.get_or_insert(now + LIST_PATIENCE);
        }
    }

    pub fn awaits_list(&self) -> bool {
        self.collection.as_ref().is_some_and(|collection| collection.awaited_until.is_some())
    }

    /// Lets the sync go on if it has waited long enough, or says when it will.
    pub fn stop_awaiting_list(&mut self, common: &mut Common) -> Option<Instant> {
        let awaited_until = &mut self.collection.as_mut()?.awaited_until;
        if awaited_until.take_if(|until| *until <= common.now).is_some() {
            self.items.offer_all(common);
        }
        *awaited_until
    }

    /// A list that has failed changes no item.
    pub fn list_was_read(&mut self, common: &mut Common, outcome: &Outcome) {
        let is_asked_again = self.items.get(LIST.borrowed()).is_some_and(|list| list.wanted.is_some());
        let Some(collection) = &mut self.collection else { return };
        if !is_asked_again || self.options.max_fetch_bytes.is_none() {
            collection.awaited_until = collection.awaited_until.map(|_| common.now);
        }
        if let Ok(list) = outcome {
            collection.is_complete = true;
            self.apply_list(common, list);
        }
    }

    fn apply_list(&mut self, common: &mut Common, list: &ServerResult) {
        let mut in_list = HashSet::default();
        for listed in &list.entries {
            let Some(uri) = listed.uri.as_ref().and_then(|uri| uri.to_str().ok()) else { continue };
            let item = Item::Resource(uri);
            if self.is_in_collection(uri) {
                self.admit(common, item);
            }
            if self.items.get(item).is_some() && in_list.insert(item) {
                self.take_hints(common, item, listed);
            }
        }
        self.streams.end_additions();
        for item in self.items.items_where(|item, entry| entry.hint.is_some() && !in_list.contains(&item.borrowed())) {
            self.note_absence(common, &item, list.is_paged);
        }
    }

    fn admit(&mut self, common: &mut Common, item: Item<&str>) {
        if self.items.get(item).is_none_or(|entry| entry.state == State::Stray) {
            return self.insert(common, item.owned(), |entry| entry.membership = Membership::Listed);
        }
        let presence = self.items.update(item, |entry| {
            entry.membership = Membership::Listed;
            entry.presence
        });
        // It may be back, as after an editor has saved it by deleting and creating it.
        if presence == Some(Presence::Removed) {
            self.report(common, item, Reason::Check, Priority::Poll);
        }
    }

    /// An item that an earlier list had is not in this one.
    fn note_absence(&mut self, common: &mut Common, item: &Item, is_paged: bool) {
        let Some(entry) = self.items.get_mut(item.borrowed()) else { return };
        if is_paged && entry.membership == Membership::Listed {
            entry.membership = Membership::Missing;
            return self.list_again(common);
        }
        let (was_member, was_too_large, is_named) =
            (entry.membership != Membership::None, entry.is_too_large, entry.is_named);
        self.items.update(item.borrowed(), |entry| {
            (entry.membership, entry.hint, entry.is_too_large) = (Membership::None, None, false);
        });
        if was_member {
            self.report_removal(item.borrowed());
        }
        if was_member && !is_named {
            self.forget(common, item);
        } else if was_too_large {
            self.report(common, item.borrowed(), Reason::Check, Priority::Poll);
        }
    }

    /// Servers' dates lie, so a hint never causes an event or spares a read. It only says which reads go first.
    fn take_hints(&mut self, common: &mut Common, item: Item<&str>, listed: &Listed) {
        let (limit, polls) = (self.options.max_fetch_bytes, self.polls());
        let Some(entry) = self.items.get_mut(item) else { return };
        let hint = digest_of((&listed.last_modified, listed.resource_size));
        let old_hint = entry.hint.replace(hint);
        if old_hint == Some(hint) {
            return;
        }
        let is_too_large = listed.resource_size.zip(limit).is_some_and(|(size, limit)| size > limit);
        let was_too_large = std::mem::replace(&mut entry.is_too_large, is_too_large);
        entry.size = listed.resource_size.or(entry.size);
        match (entry.state, entry.read) {
            (State::Waiting { .. }, _) => {}
            // The exception: of a resource that is not read, the list is all that there is to go by.
            _ if is_too_large || was_too_large => self.items.want(common, item, Reason::Check, Priority::Hinted),
            _ if old_hint.is_none() => {}
            (_, Read::Ready((lane, _))) if lane.priority == Priority::Resync => {
                self.items.plan(common, item, Plan::Ready(Priority::Hinted));
            }
            (State::Pushed(_), _) if polls && entry.known != Known::Nothing && entry.failures.is_none() => {
                self.items.want(common, item, Reason::Verify, Priority::VerifyHinted);
            }
            _ => {}
        }
    }

    /// Gives an error in place of the read, if the list says that the resource is too large.
    pub fn refuse_if_too_large(&mut self, common: &mut Common, item: &Item) -> bool {
        let Some(entry) = self.items.get(item.borrowed()).filter(|entry| entry.is_too_large) else { return false };
        let (size, known) = (entry.size.unwrap_or_default(), Known::Failure(entry.hint.unwrap_or_default()));
        let error =
            Error::new(Status::Limit, format!("the resource is listed with {size} bytes, over max_fetch_bytes"));
        let reason = self.items.update(item.borrowed(), |entry| entry.wanted.take()).flatten();
        self.items.plan(common, item.borrowed(), Plan::Nothing);
        // Without `fetch` the consumer loses nothing by a verification that is left out.
        if let Some(reason) = reason.filter(|reason| *reason > Reason::Verify) {
            self.deliver_as(common, item.borrowed(), reason, Err(Arc::new(error)), known);
        }
        true
    }

    /// A read says that the resource does not exist. It stays an item for as long as it is listed.
    pub fn member_has_gone(&mut self, common: &mut Common, item: Item<&str>) {
        if self.report_removal(item) {
            self.list_again(common);
        }
    }

    /// Says whether that was news to the consumer.
    fn report_removal(&mut self, item: Item<&str>) -> bool {
        let (Item::Resource(uri), Some(entry)) = (item, self.items.get_mut(item)) else { return false };
        let is_news = matches!(entry.presence, Presence::Reported | Presence::Present);
        if is_news {
            // Whatever a read finds next is news, even the contents that it had.
            (entry.presence, entry.known) = (Presence::Removed, Known::of(Err(&Error::new(Status::NotFound, ""))));
            self.producer.push_removal(uri);
        }
        is_news
    }
}

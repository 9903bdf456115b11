//! What a watch knows about one item.

use std::sync::Arc;

use tokio::time::Instant;

use super::Id;
use super::common::TimerKey;
use super::scheduler::Lane;
use crate::protocol::server_result::{ServerResult, digest_of};
use crate::protocol::{Error, Status};

/// How the watch learns of the item's changes. A variant with an id names the stream that was acknowledged for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// For the answer to a listen. An item that was `Unannounced` on the last connection goes back to that.
    Waiting { was_unannounced: bool },
    /// The server says that it announces changes, and the item is verified now and then.
    Pushed(Id),
    /// Verification found a change, whose announcement may still be on its way.
    Doubted(Id),
    /// That announcement never came, so the item is polled until one does.
    Unannounced(Id),
    /// The server does not push it. It is polled unless polling is off, and the server is asked again now and then.
    Polled,
    /// Not watched: a sub-resource that is being fetched for its one event.
    Stray,
}

impl State {
    pub fn stream(self) -> Option<Id> {
        match self {
            Self::Pushed(stream) | Self::Doubted(stream) | Self::Unannounced(stream) => Some(stream),
            Self::Waiting { .. } | Self::Polled | Self::Stray => None,
        }
    }

    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Waiting { .. })
    }

    pub fn is_polled(self) -> bool {
        matches!(self, Self::Polled | Self::Unannounced(_))
    }
}

/// Why an item is to be read or reported. A later one includes the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It gets an event only if it differs, and then the server has failed to announce that.
    Verify,
    /// It gets an event only if it differs.
    Check,
    Changed,
    Resync,
}

/// Where the item's next read stands.
#[derive(Clone, Copy)]
pub enum Read {
    Idle,
    Scheduled(TimerKey),
    /// With its place in the watch's line.
    Ready((Lane, Id)),
    InFlight(Id, Reason),
}

/// What the consumer has of the item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Known {
    /// There is nothing to compare a read with.
    Nothing,
    /// By their digest. That a resource does not exist counts as contents.
    Contents(u64),
    /// By its digest.
    Failure(u64),
    /// The host has read other contents than the consumer was last told of.
    Outdated,
}

impl Known {
    /// What the consumer has once it has this outcome.
    pub fn of(outcome: Result<&ServerResult, &Error>) -> Self {
        match outcome {
            Ok(result) => Self::Contents(result.digest()),
            Err(error) if error.status == Status::NotFound => Self::Contents(digest_of(error.status)),
            Err(error) => Self::Failure(digest_of((error.status, error.rpc_code))),
        }
    }
}

/// Whether the consumer takes the resource to exist, so that it gets exactly one event when it goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Presence {
    Unreported,
    /// It has had events, but none that showed the resource to exist.
    Reported,
    Present,
    Removed,
}

/// Whether the resource is in the watch's collection.
#[derive(Clone, Copy, PartialEq)]
pub enum Membership {
    None,
    Listed,
    /// The last list lacked it, but came in pages, between which entries may have moved.
    Missing,
}

/// Reads of the item that have failed. An answer clears it, and a reconnection does not.
pub struct Failures {
    pub count: u32,
    pub last: Arc<Error>,
    /// When a read last broke off with no answer, on this connection.
    pub broke_at: Option<Instant>,
    /// How many connections have ended during a read of it.
    pub crashes: u32,
    /// It is thought to crash the server, and is left alone until then.
    pub rests_until: Option<Instant>,
}

pub struct Entry {
    pub state: State,
    pub read: Read,
    /// What the next read is for.
    pub wanted: Option<Reason>,
    pub known: Known,
    /// When the item last had an event.
    pub reported: Id,
    /// When `known` was last right.
    pub confirmed: Id,
    /// How often it has come up for verification on this connection.
    pub verifications: u8,
    /// In bytes, as last read or listed.
    pub size: Option<u64>,
    /// A digest of its `lastModified` and `size` in the list.
    pub hint: Option<u64>,
    /// Its listed size is over the watch's limit.
    pub is_too_large: bool,
    /// The host has asked for it by name.
    pub is_named: bool,
    pub membership: Membership,
    pub presence: Presence,
    /// The consumer has had events for sub-resources of it.
    pub has_parts: bool,
    pub failures: Option<Box<Failures>>,
}

impl Entry {
    pub fn new(state: State) -> Self {
        Self {
            state,
            read: Read::Idle,
            wanted: None,
            known: Known::Nothing,
            reported: 0,
            confirmed: 0,
            verifications: 0,
            size: None,
            hint: None,
            is_too_large: false,
            is_named: false,
            membership: Membership::None,
            presence: Presence::Unreported,
            has_parts: false,
            failures: None,
        }
    }

    /// Whether the consumer follows it. The other entries are strays, and the list that a collection reads for itself.
    pub fn is_followed(&self) -> bool {
        self.is_named || self.membership != Membership::None
    }

    /// The strongest reason that a read has yet to serve.
    pub fn owed(&self) -> Option<Reason> {
        self.wanted.max(if let Read::InFlight(_, reason) = self.read { Some(reason) } else { None })
    }

    /// Notes an event that carries no contents. The consumer will read them itself.
    #[inline]
    pub fn note_bare_event(&mut self, id: Id) {
        (self.known, self.reported, self.confirmed, self.presence) = (Known::Nothing, id, id, Presence::Present);
    }

    pub fn note_failure(&mut self, error: Arc<Error>) -> &mut Failures {
        let first = || Failures { count: 0, last: Arc::clone(&error), broke_at: None, crashes: 0, rests_until: None };
        let failures = self.failures.get_or_insert_with(|| Box::new(first()));
        failures.last = error;
        failures
    }
}

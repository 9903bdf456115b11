//! What is known to be at the server's URL, and finding out when that has changed.
//!
//! Servers report a session that has ended in many ways: 404, 400, 401, or a plain error such as "initialize first".
//! A server that was rolled back to a legacy release refuses in as many. So any refusal casts doubt on the peer, and a
//! request with no effect then asks. A session is replaced only if a new one does better, since it may hold state.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Duration;

use foldhash::quality::FixedState;
use tokio::time::{Instant, timeout};

use super::handshake::{self, Found};
use super::link::Link;
use crate::protocol::era::Era;
use crate::protocol::request::Request;
use crate::protocol::{Error, Failure, Fate, Result, Status, code};
use crate::transport::Session;

/// A refusal that proved to be about its request casts no doubt for this long. Many resources may be missing at once.
const EXPLAINED_FOR: Duration = Duration::from_secs(10);
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

/// A modern server, or one session of a legacy server.
pub struct Peer {
    session: Option<Rc<Session>>,
    trust: Cell<Trust>,
    /// The signature of the last refusal that proved to be about its request, and when it did.
    explained: Cell<Option<(u64, Instant)>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trust {
    Trusted,
    /// With the signature of the refusal, if that is the cause.
    Doubted(Option<u64>),
    Checking(Option<u64>),
}

impl Peer {
    pub fn modern() -> Rc<Self> {
        Self::new(None)
    }

    fn new(session: Option<Rc<Session>>) -> Rc<Self> {
        Rc::new(Self { session, trust: Cell::new(Trust::Trusted), explained: Cell::new(None) })
    }

    pub fn session(&self) -> Option<&Rc<Session>> {
        self.session.as_ref()
    }

    /// Notes that `request` has failed, and says whether that casts doubt on this peer.
    pub fn doubt(&self, request: &Request, failure: &Failure) -> bool {
        let error = &failure.error;
        let signature = match (failure.fate, &self.session) {
            // The server may be restarting. A session would say so by itself.
            (Fate::NotSent | Fate::Broken, None) if error.status != Status::Unauthorized => None,
            (Fate::Refused { in_session, .. }, _) => {
                let may_be_about_peer = match error.status {
                    Status::Rejected => !matches!(error.http_status, 413 | 429),
                    Status::Unauthorized => in_session,
                    _ => false,
                };
                if !may_be_about_peer {
                    return false;
                }
                Some(signature(request, error))
            }
            _ => return false,
        };
        let is_explained = |(known, at): (u64, Instant)| signature == Some(known) && at.elapsed() < EXPLAINED_FOR;
        if self.explained.get().is_some_and(is_explained) || self.has_ended() {
            return false;
        }
        if self.trust.get() != Trust::Checking(signature) {
            self.trust.set(Trust::Doubted(signature));
        }
        true
    }

    fn has_ended(&self) -> bool {
        self.session.as_ref().is_some_and(|session| !session.is_alive())
    }

    fn begin_check(&self) {
        if let Trust::Doubted(signature) = self.trust.get() {
            self.trust.set(Trust::Checking(signature));
        }
    }

    /// Leaves a doubt that has come up since the check began.
    fn end_check(&self) {
        if let Trust::Checking(signature) = self.trust.get() {
            self.trust.set(Trust::Trusted);
            self.explained.set(signature.map(|signature| (signature, Instant::now())));
        }
    }
}

/// The same for refusals that differ only in the resource or tool that they name.
fn signature(request: &Request, error: &Error) -> u64 {
    let words = request.subject().map_or_else(|| error.message.clone(), |subject| error.message.replace(&subject, ""));
    FixedState::default().hash_one(words)
}

/// Holds the one peer that requests go to.
pub struct Peers {
    link: Rc<Link>,
    current: RefCell<Option<Rc<Peer>>>,
}

impl Peers {
    pub fn new(link: Rc<Link>) -> Self {
        let current = RefCell::new((link.context.settings.pinned == Some(Era::Modern)).then(Peer::modern));
        Self { link, current }
    }

    pub fn current(&self) -> Option<Rc<Peer>> {
        self.current.borrow().clone().filter(|peer| !peer.has_ended())
    }

    pub fn trusted(&self) -> Option<Rc<Peer>> {
        self.current().filter(|peer| peer.trust.get() == Trust::Trusted)
    }

    pub fn replace(&self, peer: Rc<Peer>) -> Rc<Peer> {
        self.current.replace(Some(Rc::clone(&peer)));
        peer
    }

    pub fn forget(&self) {
        self.current.take();
    }

    /// Checks the peer that is in doubt, or makes a handshake. `None` is a server that knows no handshake.
    pub async fn settle(self: Rc<Self>) -> Result<Option<Rc<Peer>>> {
        if let Some(doubted) = self.current() {
            doubted.begin_check();
            match self.successor_of(&doubted).await? {
                Some(new) => {
                    if let Some(session) = doubted.session() {
                        session.end_listens(&Error::lost("the session has ended"));
                    }
                    return Ok(Some(self.replace(new)));
                }
                None if doubted.has_ended() => {}
                None => {
                    doubted.end_check();
                    return Ok(Some(doubted));
                }
            }
        }
        Ok(self.handshake().await?.map(|peer| self.replace(peer)))
    }

    /// `None` if `old` is as good as any.
    async fn successor_of(&self, old: &Peer) -> Result<Option<Rc<Peer>>> {
        if let Some(session) = old.session()
            && (!refuses_probe(session).await? || old.has_ended())
        {
            return Ok(None);
        }
        let new = match self.handshake().await {
            Ok(Some(new)) => new,
            Err(failure) if failure.fate == Fate::NotSent || failure.error.status == Status::Unsupported => {
                return Err(failure.error);
            }
            Ok(None) | Err(_) => return Ok(None),
        };
        let is_better = match (old.session(), new.session()) {
            (Some(_), Some(session)) => !refuses_probe(session).await?,
            (old, new) => old.is_some() != new.is_some(),
        };
        Ok(is_better.then_some(new))
    }

    async fn handshake(&self) -> Result<Option<Rc<Peer>>, Failure> {
        Ok(match handshake::run(&self.link).await? {
            Found::Modern => Some(Peer::modern()),
            Found::Legacy(session) => Some(Peer::new(Some(session))),
            Found::NoHandshake => None,
        })
    }
}

async fn refuses_probe(session: &Session) -> Result<bool> {
    match timeout(PROBE_TIMEOUT, session.exchange(&session.probe(), None)).await {
        Ok(Err(failure)) if failure.fate == Fate::NotSent => Err(failure.error),
        Ok(Err(failure)) => Ok(failure.is_refusal() && failure.error.rpc_code != code::METHOD_NOT_FOUND),
        _ => Ok(false),
    }
}

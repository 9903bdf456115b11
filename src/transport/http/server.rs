//! Sends each request in the manner of the server's era, which a deploy may change at any time.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, pending};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::handshake;
use super::link::{Link, Setup};
use super::modern;
use super::peer::{Peer, Peers};
use crate::protocol::era::Era;
use crate::protocol::request::{IfLegacy, Request};
use crate::protocol::{Error, Failure, Fate, Status};
use crate::sync::OnDrop;
use crate::task::SingleFlight;
use crate::transport::{Attempt, Authorization, Context, HANDSHAKE_SILENCE, Session, Sink, Transport};

pub struct HttpServer {
    pub(super) link: Rc<Link>,
    peers: Rc<Peers>,
    settling: SingleFlight<Option<Rc<Peer>>>,
    /// A listen is doing the work of `server/discover`.
    is_listen_first: Cell<bool>,
    signed_out: Notify,
}

impl HttpServer {
    pub fn new(setup: Setup, context: Rc<Context>) -> Self {
        let link = Rc::new(Link::new(setup, context));
        let peers = Rc::new(Peers::new(Rc::clone(&link)));
        Self {
            link,
            peers,
            settling: SingleFlight::default(),
            is_listen_first: Cell::new(false),
            signed_out: Notify::new(),
        }
    }

    /// Ends every listen, and leaves the session and the cookies, which belong to the user who has signed out.
    pub(super) fn end_streams(&self) {
        self.signed_out.notify_waiters();
        self.link.cookies.clear();
        if let Some(session) = self.session() {
            session.end_listens(&signed_out());
            self.peers.forget();
            self.settling.forget();
        }
    }

    async fn listen(&self, request: &Request, sink: Option<&Sink>) -> Attempt {
        tokio::select! {
            biased;
            () = self.signed_out.notified() => Err(signed_out().with_fate(Fate::Unanswered)),
            ending = self.route(request, sink) => ending,
        }
    }

    async fn route(&self, request: &Request, sink: Option<&Sink>) -> Attempt {
        let known = self.peers.trusted();
        if self.may_go_first(request, known.as_deref()) {
            return Box::pin(self.listen_first(request, sink)).await;
        }
        let peer = match known {
            Some(peer) => Some(peer),
            None => Box::pin(self.settle()).await?,
        };
        self.send(peer, request, sink).await
    }

    /// A modern listen has no effect, and its acknowledgement settles the era. So it need not wait for a handshake, and
    /// it is how the upgrade of a legacy server gets noticed.
    fn may_go_first(&self, request: &Request, known: Option<&Peer>) -> bool {
        let Some((_, if_legacy)) = request.listen else { return false };
        if self.link.context.settings.pinned.is_some() {
            return false;
        }
        match known.map(Peer::session) {
            Some(None) => false,
            Some(Some(_)) if if_legacy == IfLegacy::Refuse => true,
            Some(Some(session)) => !session.has_stream() && !self.is_listen_first.get(),
            None => !self.link.endpoint.prefers_sse && !self.is_listen_first.get(),
        }
    }

    async fn listen_first(&self, request: &Request, sink: Option<&Sink>) -> Attempt {
        self.is_listen_first.set(true);
        let is_acknowledged = Cell::new(false);
        let mut first = Some(OnDrop::new(|| self.is_listen_first.set(false)));
        let on_acknowledged = || {
            is_acknowledged.set(true);
            drop(first.take());
            self.peers.replace(Peer::modern());
        };
        let mut listening = Box::pin(modern::exchange(&self.link, request, sink, on_acknowledged));
        // A legacy server may ignore a method that it does not know.
        let session_despite_silence = async {
            sleep(HANDSHAKE_SILENCE).await;
            let settled = if is_acknowledged.get() { Ok(None) } else { Box::pin(self.settle()).await };
            match settled {
                Ok(Some(peer)) if peer.session().is_some() && !is_acknowledged.get() => peer,
                _ => pending().await,
            }
        };
        let peer = tokio::select! {
            biased;
            result = &mut listening => match &result {
                _ if is_acknowledged.get() => return result,
                Err(failure) if handshake::is_final(failure) => return result,
                _ => match Box::pin(self.legacy_peer(request)).await? {
                    Some(peer) => peer,
                    None => return result,
                },
            },
            peer = session_despite_silence => peer,
        };
        drop(listening);
        Box::pin(self.send(Some(peer), request, sink)).await
    }

    /// After a modern listen has failed: the peer, if it is a legacy one.
    async fn legacy_peer(&self, listen: &Request) -> Attempt<Option<Rc<Peer>>> {
        let known = self.peers.trusted();
        // The host is about to hear that retrying never helps, so an earlier handshake is not enough.
        let is_refused = matches!(listen.listen, Some((_, IfLegacy::Refuse)));
        if is_refused && known.is_some() && handshake::discovers_modern(&self.link).await {
            self.peers.replace(Peer::modern());
            return Ok(None);
        }
        let peer = if known.is_some() { known } else { self.settle().await? };
        Ok(peer.filter(|peer| peer.session().is_some()))
    }

    /// `None` is a server that knows no handshake.
    async fn settle(&self) -> Attempt<Option<Rc<Peer>>> {
        let settling = self.settling.get(|_| false, || Rc::clone(&self.peers).settle());
        let settled = match self.peers.current() {
            // A check that hangs must not hold up the requests that it is for.
            Some(doubted) => timeout(HANDSHAKE_SILENCE, settling).await.unwrap_or(Ok(Some(doubted))),
            None => settling.await,
        };
        settled.map_err(|error| error.with_fate(Fate::NotSent))
    }

    async fn send(&self, peer: Option<Rc<Peer>>, request: &Request, sink: Option<&Sink>) -> Attempt {
        let result = match peer.as_deref().and_then(Peer::session) {
            Some(session) => Box::pin(session.exchange(request, sink)).await,
            None => modern::exchange(&self.link, request, sink, || {}).await,
        };
        match (result, peer) {
            (Ok(result), None) => {
                self.peers.replace(Peer::modern());
                Ok(result)
            }
            (Err(failure), Some(peer)) => Err(Box::pin(self.reconsider(&peer, request, failure)).await),
            (result, _) => result,
        }
    }

    /// Finds out whether `failure` was about the request or about the peer. Only a request that could then be sent
    /// again waits for that. Otherwise the next request does.
    async fn reconsider(&self, peer: &Rc<Peer>, request: &Request, failure: Failure) -> Failure {
        let is_pinned_modern = self.link.context.settings.pinned == Some(Era::Modern);
        if is_pinned_modern || !peer.doubt(request, &failure) || !failure.is_refusal() || !request.is_idempotent() {
            return failure;
        }
        match self.settle().await {
            Ok(Some(new)) if !Rc::ptr_eq(&new, peer) => Failure { fate: Fate::Outdated, ..failure },
            Err(handshake) if handshake.error.status == Status::Unsupported => handshake,
            _ => failure,
        }
    }
}

fn signed_out() -> Error {
    Error { needs_sign_in: true, ..Error::new(Status::Unauthorized, "the user has signed out") }
}

impl Transport for HttpServer {
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt> {
        if request.listen.is_some() {
            Box::pin(self.listen(request, sink))
        } else {
            Box::pin(self.route(request, sink))
        }
    }

    fn authorization(&self) -> Option<&dyn Authorization> {
        Some(self)
    }

    fn session(&self) -> Option<Rc<Session>> {
        self.peers.current()?.session().cloned()
    }

    fn disconnect(&self, cause: &Error) {
        self.link.pools.clear();
        if let Some(session) = self.session() {
            session.end_listens(cause);
        }
    }

    fn mirrors_arguments(&self) -> bool {
        self.session().is_none()
    }

    fn credentials(&self) -> u64 {
        self.link.credentials.changes()
    }

    fn cause_of_silence(&self) -> String {
        if let Some(awaited) = self.link.credentials.awaited() {
            return format!("{awaited} has not replied");
        }
        "a likely cause is a proxy that is buffering the response (in nginx, set proxy_buffering off)".into()
    }
}

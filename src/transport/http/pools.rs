//! Getting a request onto a connection.
//!
//! reqwest takes a full HTTP/2 connection for a ready one, and queues on it in silence. Only another reqwest client
//! gives another connection. So each client here is one pool, and a request that finds its pool full moves to another.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, Response, Url, Version, redirect, retry};
use tokio::time::{Instant, timeout};

use super::endpoint::Endpoint;
use super::failure;
use super::outgoing::Outgoing;
use super::resolver::Resolver;
use super::tracked_body::TrackedBody;
use crate::protocol::{Error, Fate, Result, Status};
use crate::transport::Attempt;

/// A request that has not gone out after this long, on a connection that carries others, is queued behind them.
const STALL: Duration = Duration::from_millis(250);
/// A stall may have another cause, so what it taught is forgotten.
const CAPACITY_MEMORY: Duration = Duration::from_secs(10);
/// How much of one HTTP/2 stream may queue ahead of the others. It also caps a stream at this much per round trip.
#[cfg(feature = "tls")]
const STREAM_WINDOW: u32 = 512 * 1024;
/// A relay may keep our TCP connection alive after its far side has gone. Only a ping finds that.
#[cfg(feature = "tls")]
const PING_AFTER_SILENCE: Duration = Duration::from_secs(25);
#[cfg(feature = "tls")]
const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// As many as a watch has reads in flight, so that a sync does not open a connection for each.
const IDLE_CONNECTIONS: usize = 64;
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
// With these three, a peer that vanishes without a FIN is noticed within 50 s.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(20);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30 / KEEPALIVE_PROBES as u64);
/// hyper-util 0.1 does not set the count on Windows, which then sends 10 (see SIO_KEEPALIVE_VALS).
const KEEPALIVE_PROBES: u32 = if cfg!(windows) { 10 } else { 3 };

struct Pool {
    client: Client,
    /// Requests that wait to go out or are being answered.
    requests: Cell<usize>,
    /// Each request that has gone out holds a clone.
    sent: Arc<()>,
    /// The version of the last response, once there has been one.
    version: Cell<Option<Version>>,
}

impl Pool {
    fn streams(&self) -> usize {
        Arc::strong_count(&self.sent) - 1
    }
}

/// A request's place in its pool, held until its response has been read.
pub struct Slot {
    pool: Rc<Pool>,
    body: TrackedBody,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.body.discard();
        self.pool.requests.update(|requests| requests - 1);
    }
}

#[derive(Default)]
pub struct Pools {
    pools: RefCell<Vec<Rc<Pool>>>,
    /// How many streams a connection was seen to take, and when.
    capacity: Cell<Option<(usize, Instant)>>,
    #[cfg(feature = "tls")]
    tls: crate::task::SingleFlight<Rc<rustls::ClientConfig>>,
}

impl Pools {
    pub async fn send(
        &self,
        endpoint: &Endpoint,
        url: &Url,
        headers: impl Fn() -> HeaderMap,
        outgoing: &Outgoing,
    ) -> Attempt<(Response, Slot)> {
        // Only TLS negotiates HTTP/2.
        let is_secure = url.scheme() == "https";
        loop {
            // With no body, nothing would show that it is queued, so it takes a pool that cannot be full.
            let pool = self.pool_with_room(endpoint, is_secure && outgoing.body.is_empty()).await;
            let pool = pool.map_err(|error| error.with_fate(Fate::NotSent))?;
            let version = pool.version.get();
            let may_stall =
                is_secure && !outgoing.body.is_empty() && version.is_none_or(|known| known == Version::HTTP_2);
            pool.requests.update(|requests| requests + 1);
            let slot = Slot { body: TrackedBody::new(outgoing.body.clone(), &pool.sent, may_stall), pool };
            let request = slot.pool.client.request(outgoing.method.clone(), url.clone()).headers(headers());
            let sending = slot.body.attach_to(request).send();
            let cause = match self.unless_stalled(&slot, may_stall, sending).await {
                None => continue,
                Some(Ok(response)) => {
                    slot.pool.version.set(Some(response.version()));
                    slot.body.mark_sent();
                    return Ok((response, slot));
                }
                Some(Err(cause)) => cause,
            };
            let fate = match slot.body.was_sent() || outgoing.body.is_empty() {
                _ if cause.is_connect() => Fate::NotSent,
                _ if failure::was_turned_away_unread(&cause) => Fate::Unread,
                // A server may close an idle connection just as we take it up.
                false if version.is_some() => Fate::Unread,
                _ => Fate::Broken,
            };
            let error = failure::of_connection(&endpoint.url, endpoint.proxy.as_ref(), cause);
            let is_broken = fate != Fate::Broken || error.status == Status::Lost;
            return Err(error.with_fate(if is_broken { fate } else { Fate::Unanswered }));
        }
    }

    /// Later requests get new connections. Those in flight keep theirs.
    pub fn clear(&self) {
        self.pools.take();
    }

    async fn unless_stalled<T>(&self, slot: &Slot, may_stall: bool, sending: impl Future<Output = T>) -> Option<T> {
        let mut sending = pin!(sending);
        while may_stall && !slot.body.was_sent() {
            if let Ok(outcome) = timeout(STALL, &mut sending).await {
                return Some(outcome);
            }
            let streams = slot.pool.streams();
            // Before any response the version is unknown, and a needless pool costs HTTP/1 nothing.
            let may_be_http2 = slot.pool.version.get().is_none_or(|version| version == Version::HTTP_2);
            if may_be_http2 && streams > 0 && !slot.body.was_sent() {
                self.capacity.set(Some((streams, Instant::now())));
                return None;
            }
        }
        Some(sending.await)
    }

    async fn pool_with_room(&self, endpoint: &Endpoint, alone: bool) -> Result<Rc<Pool>> {
        if let Some(pool) = self.find_room(alone) {
            return Ok(pool);
        }
        let builder = self.secured(builder(endpoint), endpoint).await?;
        // Another request may have added a pool in the meantime.
        if let Some(pool) = self.find_room(alone) {
            return Ok(pool);
        }
        let client = builder.build().map_err(|cause| Error::new(Status::Internal, failure::describe(cause)))?;
        let pool = Rc::new(Pool { client, requests: Cell::new(0), sent: Arc::default(), version: Cell::new(None) });
        self.pools.borrow_mut().push(Rc::clone(&pool));
        Ok(pool)
    }

    fn find_room(&self, alone: bool) -> Option<Rc<Pool>> {
        let known = self.capacity.get().filter(|(_, seen)| seen.elapsed() < CAPACITY_MEMORY);
        let capacity = if alone { 1 } else { known.map_or(usize::MAX, |(capacity, _)| capacity) };
        let mut pools = self.pools.borrow_mut();
        // The least busy, so that a full pool is not tried again while another has room.
        let found = pools.iter().filter(|pool| pool.requests.get() < capacity).min_by_key(|pool| pool.requests.get());
        let found = Rc::clone(found?);
        pools.retain(|pool| pool.requests.get() > 0 || Rc::ptr_eq(pool, &found));
        Some(found)
    }

    #[cfg(feature = "tls")]
    async fn secured(&self, builder: ClientBuilder, endpoint: &Endpoint) -> Result<ClientBuilder> {
        if !endpoint.needs_tls {
            return Ok(builder.tls_certs_only([]));
        }
        let load = || {
            let material = endpoint.tls.clone();
            async move { crate::task::offload(move || material.into_config()).await?.map(Rc::new) }
        };
        Ok(super::tls::configure(builder, Rc::unwrap_or_clone(self.tls.get(|_| true, load).await?)))
    }

    #[cfg(not(feature = "tls"))]
    async fn secured(&self, builder: ClientBuilder, _endpoint: &Endpoint) -> Result<ClientBuilder> {
        Ok(builder)
    }
}

fn builder(endpoint: &Endpoint) -> ClientBuilder {
    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .dns_resolver(Resolver)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_CONNECTIONS)
        .tcp_keepalive(KEEPALIVE_IDLE)
        .tcp_keepalive_interval(KEEPALIVE_INTERVAL)
        .tcp_keepalive_retries(KEEPALIVE_PROBES);
    #[cfg(feature = "tls")]
    let builder = builder
        .http2_initial_stream_window_size(STREAM_WINDOW)
        .http2_keep_alive_interval(PING_AFTER_SILENCE)
        .http2_keep_alive_timeout(PING_TIMEOUT);
    #[cfg(target_os = "linux")]
    let builder = builder.tcp_user_timeout(KEEPALIVE_IDLE + KEEPALIVE_INTERVAL * KEEPALIVE_PROBES);
    match &endpoint.proxy {
        Some(proxy) => builder.proxy(proxy.setting.clone()),
        None => builder.no_proxy(),
    }
}

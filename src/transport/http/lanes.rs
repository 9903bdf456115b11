//! Getting a request onto a connection.
//!
//! reqwest takes a full HTTP/2 connection for a ready one, and queues on it in silence. Only another reqwest client
//! gives another connection. So each client here is a lane, and a request that finds its lane full moves to another.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, ClientBuilder, Response, Url, Version, redirect, retry};
use tokio::time::{Instant, sleep, timeout};

use super::endpoint::Endpoint;
use super::failure;
use super::link::Outgoing;
use super::parcel::Parcel;
use super::resolver::Resolver;
use crate::protocol::{Error, Result, Status};

/// A request that has not gone out after this long, on a connection that carries others, is queued behind them.
const STALL: Duration = Duration::from_millis(250);
/// A stall may have another cause, so what it taught is forgotten.
const CAPACITY_MEMORY: Duration = Duration::from_secs(10);
/// In a burst, a gateway that retires each connection after a few requests turns the same one away many times.
const MOST_RESENDS: u32 = 64;
const RESEND_PAUSE: Duration = Duration::from_millis(1);
/// How much of one HTTP/2 stream may queue ahead of the others. It also caps a stream at this much per round trip.
#[cfg(feature = "tls")]
const STREAM_WINDOW: u32 = 512 * 1024;
const IDLE_CONNECTIONS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
// With these three, a peer that vanishes without a FIN is noticed within 50 s.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(20);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(30 / KEEPALIVE_PROBES as u64);
/// hyper-util 0.1 does not set the count on Windows, which then sends 10 (see SIO_KEEPALIVE_VALS).
const KEEPALIVE_PROBES: u32 = if cfg!(windows) { 10 } else { 3 };

struct Lane {
    client: Client,
    /// Requests that wait to go out or are being answered.
    seated: Cell<usize>,
    /// Each request that has gone out holds a clone.
    sent: Arc<()>,
    /// The version of the last response, once there has been one.
    version: Cell<Option<Version>>,
}

impl Lane {
    fn streams(&self) -> usize {
        Arc::strong_count(&self.sent) - 1
    }
}

/// A request's place in its lane, held until its response has been read.
pub struct Seat {
    lane: Rc<Lane>,
    parcel: Parcel,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.parcel.discard();
        self.lane.seated.update(|seated| seated - 1);
    }
}

#[derive(Default)]
pub struct Lanes {
    lanes: RefCell<Vec<Rc<Lane>>>,
    /// How many streams a connection was seen to take, and when.
    capacity: Cell<Option<(usize, Instant)>>,
    #[cfg(feature = "tls")]
    tls: crate::task::SingleFlight<Rc<rustls::ClientConfig>>,
}

impl Lanes {
    pub async fn send(
        &self,
        endpoint: &Endpoint,
        url: &Url,
        headers: impl Fn() -> HeaderMap,
        outgoing: &Outgoing,
    ) -> Result<(Response, Seat)> {
        // Only TLS negotiates HTTP/2.
        let is_secure = url.scheme() == "https";
        let mut resends = 0;
        loop {
            // With no body, nothing would show that it is queued, so it takes a lane that cannot be full.
            let lane = self.lane_with_room(endpoint, is_secure && outgoing.body.is_empty()).await?;
            let version = lane.version.get();
            let may_stall =
                is_secure && !outgoing.body.is_empty() && version.is_none_or(|known| known == Version::HTTP_2);
            lane.seated.update(|seated| seated + 1);
            let seat = Seat { parcel: Parcel::new(outgoing.body.clone(), &lane.sent, may_stall), lane };
            let request = seat.lane.client.request(outgoing.method.clone(), url.clone()).headers(headers());
            let sending = seat.parcel.attach_to(request).send();
            let cause = match self.unless_stalled(&seat, may_stall, sending).await {
                None => continue,
                Some(Ok(response)) => {
                    seat.lane.version.set(Some(response.version()));
                    seat.parcel.count_as_gone_out();
                    return Ok((response, seat));
                }
                Some(Err(cause)) => cause,
            };
            // A server may close an idle connection just as we take it up.
            let is_stale = version.is_some() && !cause.is_connect() && resends == 0;
            let is_harmless = outgoing.is_repeatable || !seat.parcel.has_gone_out();
            if resends == MOST_RESENDS || !(failure::was_turned_away_unread(&cause) || (is_stale && is_harmless)) {
                return Err(failure::of_connection(endpoint, cause));
            }
            drop(seat);
            sleep(RESEND_PAUSE * resends).await;
            resends += 1;
        }
    }

    async fn unless_stalled<T>(&self, seat: &Seat, may_stall: bool, sending: impl Future<Output = T>) -> Option<T> {
        let mut sending = pin!(sending);
        while may_stall && !seat.parcel.has_gone_out() {
            if let Ok(outcome) = timeout(STALL, &mut sending).await {
                return Some(outcome);
            }
            let streams = seat.lane.streams();
            // Before any response the version is unknown, and a needless lane costs HTTP/1 nothing.
            let may_be_http2 = seat.lane.version.get().is_none_or(|version| version == Version::HTTP_2);
            if may_be_http2 && streams > 0 && !seat.parcel.has_gone_out() {
                self.capacity.set(Some((streams, Instant::now())));
                return None;
            }
        }
        Some(sending.await)
    }

    async fn lane_with_room(&self, endpoint: &Endpoint, alone: bool) -> Result<Rc<Lane>> {
        if let Some(lane) = self.find_room(alone) {
            return Ok(lane);
        }
        let builder = self.secured(builder(endpoint), endpoint).await?;
        // Another request may have added a lane in the meantime.
        if let Some(lane) = self.find_room(alone) {
            return Ok(lane);
        }
        let client = builder.build().map_err(|cause| Error::new(Status::Internal, failure::describe(cause)))?;
        let lane = Rc::new(Lane { client, seated: Cell::new(0), sent: Arc::default(), version: Cell::new(None) });
        self.lanes.borrow_mut().push(Rc::clone(&lane));
        Ok(lane)
    }

    fn find_room(&self, alone: bool) -> Option<Rc<Lane>> {
        let known = self.capacity.get().filter(|(_, seen)| seen.elapsed() < CAPACITY_MEMORY);
        let capacity = if alone { 1 } else { known.map_or(usize::MAX, |(capacity, _)| capacity) };
        let mut lanes = self.lanes.borrow_mut();
        // The least busy, so that a full lane is not tried again while another has room.
        let found = lanes.iter().filter(|lane| lane.seated.get() < capacity).min_by_key(|lane| lane.seated.get());
        let found = Rc::clone(found?);
        lanes.retain(|lane| lane.seated.get() > 0 || Rc::ptr_eq(lane, &found));
        Some(found)
    }

    #[cfg(feature = "tls")]
    async fn secured(&self, builder: ClientBuilder, endpoint: &Endpoint) -> Result<ClientBuilder> {
        let Some(material) = &endpoint.tls else { return Ok(builder.tls_certs_only([])) };
        let load = || {
            let material = material.clone();
            async move { crate::task::offload(move || material.into_config()).await?.map(Rc::new) }
        };
        Ok(builder.tls_backend_preconfigured(Rc::unwrap_or_clone(self.tls.get(|_| true, load).await?)))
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
        // Expiry would need a timer that wakes an idle host.
        .pool_idle_timeout(None)
        .pool_max_idle_per_host(IDLE_CONNECTIONS)
        .tcp_keepalive(KEEPALIVE_IDLE)
        .tcp_keepalive_interval(KEEPALIVE_INTERVAL)
        .tcp_keepalive_retries(KEEPALIVE_PROBES);
    #[cfg(feature = "tls")]
    let builder = builder.http2_initial_stream_window_size(STREAM_WINDOW);
    #[cfg(target_os = "linux")]
    let builder = builder.tcp_user_timeout(KEEPALIVE_IDLE + KEEPALIVE_INTERVAL * KEEPALIVE_PROBES);
    match &endpoint.proxy {
        Some(proxy) => builder.proxy(proxy.setting.clone()),
        None => builder.no_proxy(),
    }
}

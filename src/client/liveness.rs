//! Finds out whether a silent server still lives.
//!
//! A stream may rightly be quiet for hours, so silence alone proves nothing. But a frozen server looks the same, and so
//! does a dead one behind `sh -c 'tee log | server'`, whose pipe stays open. So after a while the server is asked.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};

use super::Client;
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::{Error, Result, Status};
use crate::sync::OnDrop;
use crate::task::{SingleFlight, Task};
use crate::transport::Level;

const SILENCE: Duration = Duration::from_secs(45);
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);
/// Between probes that fail at once.
const PROBE_PAUSE: Duration = Duration::from_secs(10);
/// A probe's success answers for this long, so that many failing reads cause few probes.
const PROBE_HOLDS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Liveness {
    /// The streams and the watches' reads that are open.
    dependents: Cell<usize>,
    /// When the first of them opened.
    since: Cell<Option<Instant>>,
    host_calls: Cell<usize>,
    /// It outlives the last dependent by up to `SILENCE`, so that not every poll starts a task.
    monitor: RefCell<Option<Task>>,
    is_asking: Cell<bool>,
    /// Gives the time of its success.
    probe: SingleFlight<Instant>,
    given_up: Notify,
}

fn silent_server() -> Error {
    Error::lost("the server has gone silent, and gave no answer within 60 s when asked whether it lives")
}

impl Client {
    /// Has the server monitored for as long as the guard lives.
    pub(super) fn depend_on_server(self: &Rc<Self>) -> impl Drop {
        let liveness = &self.liveness;
        if liveness.dependents.replace(liveness.dependents.get() + 1) == 0 {
            liveness.since.set(Some(Instant::now()));
            liveness.monitor.borrow_mut().get_or_insert_with(|| Task::spawn(monitor(Rc::downgrade(self))));
        }
        OnDrop::new(|| {
            liveness.dependents.update(|count| count - 1);
            // While it asks, the monitor holds the client, which would keep a closed client's server running.
            if liveness.dependents.get() == 0 && liveness.is_asking.take() {
                liveness.monitor.take();
            }
        })
    }

    /// The server is not given up while the guard lives, since a busy tool may keep it from answering anything else.
    pub(super) fn host_call(&self) -> impl Drop {
        self.liveness.host_calls.update(|count| count + 1);
        OnDrop::new(|| self.liveness.host_calls.update(|count| count - 1))
    }

    /// Returns once the server has been given up.
    pub(super) async fn until_given_up(&self) -> Error {
        self.liveness.given_up.notified().await;
        silent_server()
    }

    /// Whether the server serves a request that has no effect. That is `ping` on a legacy one.
    pub(super) async fn probe(self: &Rc<Self>) -> Result<()> {
        let is_recent = |at: &Instant| at.elapsed() < PROBE_HOLDS;
        let (transport, context, client) = (&self.transport, &self.context, Rc::downgrade(self));
        let start = || {
            let (transport, context) = (Rc::clone(transport), Rc::clone(context));
            async move {
                let (request, sent) = (Request::probe(DISCOVER), Instant::now());
                let Ok(attempt) = timeout(PROBE_TIMEOUT, transport.exchange(&request, None)).await else {
                    if let Some(client) = client.upgrade() {
                        client.give_up_if_silent_since(sent);
                    }
                    return Err(silent_server());
                };
                match attempt.map_err(|failure| (failure.is_refusal(), failure.error)) {
                    Err((is_refusal, error)) if !(is_refusal && is_sign_of_life(&error)) => {
                        Err(context.hide_secrets(error))
                    }
                    _ => Ok(Instant::now()),
                }
            }
        };
        self.liveness.probe.get(is_recent, start).await.map(drop)
    }

    fn give_up_if_silent_since(&self, since: Instant) {
        if self.context.last_heard.get() <= since && self.liveness.host_calls.get() == 0 {
            self.context.log(Level::Warn, format_args!("{}", silent_server()));
            self.liveness.given_up.notify_waiters();
            self.transport.disconnect(&silent_server());
        }
    }
}

/// Some servers have no such method, and a rate limit shows that the server is there.
fn is_sign_of_life(refusal: &Error) -> bool {
    refusal.http_status == 429 || (refusal.status == Status::Rejected && refusal.rpc_code != 0 && !refusal.retryable)
}

async fn monitor(client: Weak<Client>) {
    // When the server last answered a probe, in whatever way, and since when it has failed to.
    let (mut answered, mut unanswered_since) = (None, None);
    while let Some(client) = client.upgrade() {
        let liveness = &client.liveness;
        if liveness.dependents.get() == 0 {
            return drop(liveness.monitor.take());
        }
        let heard =
            [liveness.since.get(), answered].into_iter().flatten().fold(client.context.last_heard.get(), Ord::max);
        let mut wake = heard + SILENCE;
        if wake > Instant::now() {
            unanswered_since = None;
        } else {
            let since = *unanswered_since.get_or_insert_with(Instant::now);
            liveness.is_asking.set(true);
            let probed = client.probe().await;
            liveness.is_asking.set(false);
            match probed {
                Err(error) if !matches!(error.status, Status::Rejected | Status::Unauthorized) => {
                    if since.elapsed() >= PROBE_TIMEOUT {
                        client.give_up_if_silent_since(since);
                    }
                }
                _ => answered = Some(Instant::now()),
            }
            wake = Instant::now() + PROBE_PAUSE;
        }
        drop(client);
        sleep_until(wake).await;
    }
}

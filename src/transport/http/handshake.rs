//! Finds out which era and which transport a URL serves, with requests that have no effect.
//!
//! There are three ways to greet a server. Each is tried when the one before it has failed or stays silent, and the
//! first success settles it. The spec's page on Streamable HTTP has the order, under "Backward Compatibility".

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use super::channel::HttpChannel;
use super::link::Link;
use super::modern;
use crate::protocol::era::{Era, LEGACY};
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::{Error, Failure, Fate, Status, code};
use crate::transport::exchange::repeating;
use crate::transport::{Attempt, HANDSHAKE_SILENCE, MODERN_GRACE, Session};

/// Callers have their own timeouts. This one frees later callers from a handshake that is never answered.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub enum Found {
    Modern,
    Legacy(Rc<Session>),
    /// Something is there, but it knows neither `server/discover` nor `initialize`.
    NoHandshake,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Discover,
    Initialize,
    /// `initialize` over the HTTP+SSE transport.
    Sse,
}

pub async fn run(link: &Rc<Link>) -> Attempt<Found> {
    let (mut steps, mut offer) = match link.context.settings.pinned {
        Some(Era::Legacy(revision)) => (VecDeque::from([Step::Initialize, Step::Sse]), revision),
        _ => (VecDeque::from([Step::Discover, Step::Initialize, Step::Sse]), LEGACY[0]),
    };
    steps.rotate_right(link.endpoint.prefers_sse.into());
    let mut running = FuturesUnordered::new();
    let mut failures: Vec<(Step, Failure)> = Vec::new();
    let mut silence = Duration::ZERO;
    loop {
        // While a token is awaited, the silence is not the server's.
        if running.is_empty() || link.credentials.awaited().is_none() {
            running.extend(steps.pop_front().map(|step| async move { (step, try_step(link, step, offer).await) }));
            silence += HANDSHAKE_SILENCE;
        }
        let (step, failure) = match timeout(HANDSHAKE_SILENCE, running.next()).await {
            Ok(Some((_, Ok(Found::Legacy(session))))) => {
                let is_modern = match failures.iter().find(|(step, _)| *step == Step::Discover) {
                    Some((_, failure)) => may_have_been_chance(failure) && discovers_modern(link).await,
                    None => matches!(timeout(MODERN_GRACE, running.next()).await, Ok(Some((_, Ok(Found::Modern))))),
                };
                return Ok(if is_modern { Found::Modern } else { Found::Legacy(session) });
            }
            Ok(Some((_, Ok(found)))) => return Ok(found),
            Ok(Some((step, Err(failure)))) => (step, failure),
            Ok(None) => return conclude(failures),
            Err(_) if silence < LONGEST_SILENCE => continue,
            Err(_) => {
                let message = "the server answered neither server/discover nor initialize";
                return Err(Error::new(Status::Timeout, message).with_fate(Fate::Unanswered));
            }
        };
        match Era::shown_by(&failure.error) {
            _ if failure.fate == Fate::NotSent => return Err(failure),
            Some(Ok(Era::Modern)) if link.context.settings.pinned.is_none() => return Ok(Found::Modern),
            Some(Ok(Era::Legacy(revision))) if step == Step::Discover => offer = revision,
            Some(Err(none_shared)) => return Err(none_shared.with_fate(failure.fate)),
            Some(Ok(_)) => return Err(failure.error.recast(Status::Unsupported).with_fate(failure.fate)),
            None if step != Step::Sse && is_final(&failure) => steps.clear(),
            // A server that answers a POST in JSON-RPC does not have the HTTP+SSE transport at that URL.
            None if step == Step::Initialize && failure.is_under_our_id() => steps.clear(),
            None => {}
        }
        failures.push((step, failure));
    }
}

async fn try_step(link: &Rc<Link>, step: Step, offer: &'static str) -> Attempt<Found> {
    let context = &link.context;
    let start = async || match step {
        Step::Sse => Session::start(context, offer, async |inbox| HttpChannel::over_sse(link, inbox).await).await,
        _ => Session::start(context, offer, async |inbox| Ok(HttpChannel::streamable(link, inbox))).await,
    };
    match step {
        Step::Discover => discover(link).await.map(|()| Found::Modern),
        _ => repeating(start).await.map(Found::Legacy),
    }
}

async fn discover(link: &Link) -> Attempt<()> {
    let request = Request::new(DISCOVER);
    let result = repeating(async || modern::exchange(link, &request, None, || {}).await).await?;
    let refused = Fate::Refused { under_our_id: true, in_session: false };
    match result.into_json().and_then(|json| Era::discovered(&json)).map_err(|error| error.with_fate(refused))? {
        Era::Modern => Ok(()),
        Era::Legacy(_) => {
            Err(Error::refusal(code::METHOD_NOT_FOUND, "it lists no modern revision", None).with_fate(refused))
        }
    }
}

pub async fn discovers_modern(link: &Link) -> bool {
    timeout(HANDSHAKE_SILENCE, discover(link)).await == Ok(Ok(()))
}

/// Whether a request of the other era would fail alike. A 401 or 403 with no challenge may only be about the missing
/// session, or come from a gateway that forbids methods it does not know.
pub fn is_final(Failure { error, fate }: &Failure) -> bool {
    *fate == Fate::NotSent
        || error.challenge.is_some()
        || error.retry_after.is_some()
        || matches!(error.http_status, 300..400 | 407 | 429)
        || error.status == Status::Unsupported
}

/// A server of both eras takes `initialize` too, so one failure from a gateway must not mark it as a legacy one.
fn may_have_been_chance(failure: &Failure) -> bool {
    failure.error.rpc_code == 0
}

/// Whether HTTP+SSE has failed only after its stream had named an endpoint.
fn has_found_endpoint(Failure { error, fate }: &Failure) -> bool {
    matches!(fate, Fate::Refused { in_session: true, .. }) || *fate == Fate::Unanswered && error.http_status == 0
}

/// Every step has failed. Gives the failure that explains most, and of equals the first.
fn conclude(failures: Vec<(Step, Failure)>) -> Attempt<Found> {
    let is_unknown = |error: &Error| match error.rpc_code {
        0 => matches!(error.http_status, 400 | 404 | 405),
        other => other == code::METHOD_NOT_FOUND,
    };
    let weight = |(step, failure): &(Step, Failure)| match (step, &failure.error) {
        _ if is_final(failure) => 5,
        (Step::Sse, _) if has_found_endpoint(failure) => 3,
        (Step::Sse, error) if error.status == Status::Unauthorized => 2,
        // A server on Streamable HTTP refuses a GET that names no session.
        (Step::Sse, _) => -1,
        // A legacy server may have refused `server/discover` with a bare status, and then met a passing fault.
        (Step::Initialize, error) if error.rpc_code == 0 && error.retryable && !is_unknown(error) => 2,
        (_, error) if error.rpc_code == 0 => 1,
        (Step::Initialize, error) if !is_unknown(error) => 4,
        // That is what a server of the other era would say.
        _ => 0,
    };
    let may_be_modern = failures.iter().any(|(step, _)| *step == Step::Discover);
    let is_not_there =
        |entry: &(Step, Failure)| if entry.0 == Step::Sse { weight(entry) < 0 } else { is_unknown(&entry.1.error) };
    if may_be_modern && failures.iter().all(is_not_there) {
        return Ok(Found::NoHandshake);
    }
    // Python SDK 1.9, if stateless, answers a modern request with an empty stream, and all others with 500 from then on.
    let was_upset = failures.iter().any(|(step, failure)| *step == Step::Discover && failure.error.http_status == 500);
    let (_, mut failure) = failures.into_iter().rev().max_by_key(weight).expect("there is at least one step");
    if was_upset && failure.error.http_status == 500 {
        failure.error.message +=
            "; if an early server fails on server/discover, restart it and set the `revision` option";
    }
    Err(failure)
}

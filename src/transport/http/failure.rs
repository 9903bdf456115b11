//! What a failed connection or an HTTP error status means to the host.

use std::error::Error as StdError;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};

use super::proxy::Proxy;
use crate::os;
use crate::protocol::{Error, Status};

/// `io::Error` leaves the error that it wraps out of its `source`.
fn causes<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &(dyn StdError + 'static)),
        None => error.source(),
    })
}

/// The deepest causes say the most. The URL is left out, since it may hold secrets.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut words: Vec<String> = causes(&error).map(ToString::to_string).collect();
    words.dedup();
    words[words.len().saturating_sub(2)..].join(": ")
}

pub fn of_connection(url: &Url, proxy: Option<&Proxy>, error: reqwest::Error) -> Error {
    let mut origin = url.origin().ascii_serialization();
    origin.extend(proxy.map(|proxy| format!(" through the proxy {}", proxy.origin)));
    if let Some(ours) = causes(&error).find_map(|cause| cause.downcast_ref::<Error>()) {
        return ours.clone();
    }
    // hyper-util keeps the type of this error to itself.
    if causes(&error).any(|cause| cause.to_string().ends_with("proxy authorization required")) {
        let message = format!("could not connect to {origin}: the proxy wants credentials (HTTP 407)");
        return Error { http_status: 407, ..Error::new(Status::Unauthorized, message) };
    }
    if let Some(cause) = causes(&error).filter_map(|cause| cause.downcast_ref()).find(|cause| os::is_exhaustion(cause))
    {
        return Error::exhausted(&format!("connect to {origin}"), cause);
    }
    #[cfg(feature = "tls")]
    if let Some(why) = causes(&error).find_map(super::tls::explain) {
        return Error {
            retryable: false,
            ..Error::new(Status::Unreachable, format!("could not connect to {origin}: {why}"))
        };
    }
    if error.is_connect() || was_turned_away_unread(&error) {
        Error::new(Status::Unreachable, format!("could not connect to {origin}: {}", describe(error)))
    } else if causes(&error).any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_parse)) {
        Error::protocol(format!("{origin} did not answer in HTTP: {}", describe(error)))
    } else {
        Error::lost(format!("the connection to {origin} dropped before an answer came: {}", describe(error)))
    }
}

/// HTTP/2 promises that a refused stream, or one past a graceful GOAWAY, was not processed (RFC 9113, 8.7).
#[cfg(feature = "tls")]
pub fn was_turned_away_unread(error: &reqwest::Error) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref::<h2::Error>()).any(|cause| {
        let promised = if cause.is_go_away() { h2::Reason::NO_ERROR } else { h2::Reason::REFUSED_STREAM };
        cause.is_remote() && cause.reason() == Some(promised)
    })
}

#[cfg(not(feature = "tls"))]
pub fn was_turned_away_unread(_error: &reqwest::Error) -> bool {
    false
}

/// `refusal` is the JSON-RPC error in the body; `words` is the start of a body that has none.
pub fn of_status(code: StatusCode, headers: &HeaderMap, refusal: Option<Error>, words: &str) -> Error {
    let (status, retryable) = match code.as_u16() {
        401 | 403 | 407 => (Status::Unauthorized, false),
        502..=504 => (Status::Unreachable, true),
        408 | 425 | 429 | 500 => (Status::Rejected, true),
        // A typo, or a deploy that is half done.
        404 if refusal.is_none() => (Status::Rejected, true),
        505.. => (Status::Rejected, true),
        _ => (Status::Rejected, false),
    };
    let said = match refusal {
        Some(refusal) => Error { message: format!("{} with HTTP {code}", refusal.message), ..refusal },
        None if words.is_empty() => Error::new(status, format!("the server answered HTTP {code}")),
        None => Error::new(status, format!("the server answered HTTP {code}: {words}")),
    };
    let challenge = challenge(headers).filter(|_| status == Status::Unauthorized);
    Error { status, retryable, http_status: code.as_u16(), retry_after: retry_after(headers), challenge, ..said }
}

fn challenge(headers: &HeaderMap) -> Option<Box<str>> {
    let values: Vec<_> =
        headers.get_all(WWW_AUTHENTICATE).iter().map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!values.is_empty()).then(|| values.join(", ").into())
}

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

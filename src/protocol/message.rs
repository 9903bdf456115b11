//! The messages that a server sends, and the full parse of one.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::{self, Fault, JsonString, Loose, Scan, Scanner};
use super::logging::LogMessage;
use super::raw_result::RawResult;
use super::result_decoder::Kind;
use super::{Error, Filter, Item, Listing, Result, Text, abridged, memory};

/// An error's data is checked for secrets, which takes many times its size.
const LONGEST_DATA: usize = 256 * 1024;
pub(super) const LONGEST_ID: usize = 1024;

pub(super) const NOTIFICATIONS: &str = "notifications/";
const UPDATED: &str = "notifications/resources/updated";
const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub progress: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// The params of `notifications/tasks`.
#[derive(Clone, Debug, PartialEq)]
pub struct PushedTask {
    pub id: String,
    pub json: String,
}

/// Ids are `None` where the message has none, and 0, which we never send, where it has one that is not ours.
#[derive(Debug, PartialEq)]
pub enum Message<'a> {
    Changed {
        subscription: Option<u64>,
        item: Item<Cow<'a, str>>,
    },
    Acknowledged {
        subscription: Option<u64>,
        honored: Box<Filter>,
    },
    Progress {
        token: u64,
        progress: Progress,
    },
    Task {
        subscription: Option<u64>,
        task: PushedTask,
    },
    Log(LogMessage),
    /// The id is JSON. A modern server names a request of ours, and a legacy one a request of its own.
    Cancelled {
        id: String,
    },
    Response {
        id: Option<u64>,
        outcome: Result<RawResult, Box<Error>>,
    },
    /// From a legacy server. The id and the params are JSON.
    Request {
        id: String,
        method: String,
        params: String,
    },
    /// A frame that could not be decoded.
    Unreadable {
        was: Was,
        error: Box<Error>,
    },
}

/// What a frame that cannot be decoded was meant to be, as far as that shows. It decides who is told.
#[derive(Clone, Debug, PartialEq)]
pub enum Was {
    Response(u64),
    /// Of this subscription, or of any.
    Event(Option<u64>),
    /// From a legacy server. The id is JSON.
    Request(String),
    /// A notification that nobody waits for, such as a log message.
    Aside,
    /// Any message, or several.
    Unknown,
    /// No message at all, such as a line of a log.
    Noise,
}

impl Message<'_> {
    pub fn into_owned(self) -> Message<'static> {
        match self {
            Self::Changed { subscription, item: Item::Resource(uri) } => {
                Message::Changed { subscription, item: Item::Resource(Cow::Owned(uri.into_owned())) }
            }
            Self::Changed { subscription, item: Item::List(listing) } => {
                Message::Changed { subscription, item: Item::List(listing) }
            }
            Self::Acknowledged { subscription, honored } => Message::Acknowledged { subscription, honored },
            Self::Progress { token, progress } => Message::Progress { token, progress },
            Self::Task { subscription, task } => Message::Task { subscription, task },
            Self::Log(log) => Message::Log(log),
            Self::Cancelled { id } => Message::Cancelled { id },
            Self::Response { id, outcome } => Message::Response { id, outcome },
            Self::Request { id, method, params } => Message::Request { id, method, params },
            Self::Unreadable { was, error } => Message::Unreadable { was, error },
        }
    }
}

/// The request that a frame seems to answer, and the kind of result that it expects.
pub type Expectation = Option<(u64, Kind)>;

/// The members of one message, found in one pass. What is not taken apart is JSON.
#[derive(Default)]
pub struct Envelope<'a> {
    has_version: bool,
    id: Option<&'a str>,
    method: Option<JsonString<'a>>,
    pub(super) params: Params<'a>,
    /// With where it starts, and the id of the request that it was decoded for.
    result: Option<(RawResult, Scanner<'a>, Option<u64>)>,
    error: Option<&'a str>,
}

/// With the members that every event has, since events come in bursts.
#[derive(Default)]
pub(super) struct Params<'a> {
    json: Option<&'a str>,
    pub uri: Option<JsonString<'a>>,
    pub subscription: Option<&'a str>,
}

#[derive(Deserialize)]
struct Uri<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct AcknowledgedParams<'a> {
    #[serde(borrow)]
    notifications: Option<Honored<'a>>,
}

// `default` lets serde take PHP's `[]` for it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Honored<'a> {
    tools_list_changed: Option<bool>,
    prompts_list_changed: Option<bool>,
    resources_list_changed: Option<bool>,
    #[serde(borrow)]
    resource_subscriptions: Option<Vec<Uri<'a>>>,
    task_ids: Option<Vec<String>>,
}

impl Honored<'_> {
    fn into_filter(self) -> Filter {
        let flags = [self.tools_list_changed, self.prompts_list_changed, self.resources_list_changed];
        let lists = Listing::WATCHABLE.into_iter().zip(flags).filter(|(_, flag)| *flag == Some(true));
        let uris = self.resource_subscriptions.into_iter().flatten().filter(|uri| !uri.0.contains('\0'));
        let lists = lists.map(|(listing, _)| Item::List(listing));
        let mut filter: Filter = lists.chain(uris.map(|uri| Item::Resource(Text::new(&uri.0)))).collect();
        filter.task_ids = self.task_ids.unwrap_or_default();
        filter
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProgressParams<'a> {
    #[serde(borrow)]
    progress_token: &'a RawValue,
    progress: f64,
    total: Option<f64>,
    message: Option<Loose<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CancelledParams<'a> {
    #[serde(borrow)]
    request_id: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TaskParams {
    task_id: String,
}

#[derive(Deserialize)]
struct RpcError<'a> {
    // Some JSON libraries write every number as a float.
    code: f64,
    #[serde(borrow)]
    message: Option<Loose<'a>>,
    data: Option<&'a RawValue>,
}

/// Our ids are small integers, which may come back as `1.0` or `"1"`.
pub fn our_id(json: &str) -> u64 {
    let digits = json.trim_matches('"');
    let whole = || digits.parse().ok().filter(|number: &f64| number.fract() == 0.0).map(|number| number as u64);
    digits.parse().ok().or_else(whole).unwrap_or(0)
}

pub fn unreadable(fault: Fault) -> Error {
    fault.into_error("a message from the server")
}

impl<'a> Envelope<'a> {
    pub fn scan(scanner: &mut Scanner<'a>, expectation: &dyn Fn() -> Expectation) -> Scan<Self> {
        if scanner.peek() != b'{' {
            return Err(Fault::malformed("it is not a JSON object"));
        }
        let mut this = Self::default();
        scanner.object(|scanner, name| {
            match name {
                "jsonrpc" => this.has_version = scanner.unless_null(Scanner::skip)?.is_some(),
                "id" => this.id = scanner.unless_null(Scanner::value)?,
                "method" => this.method = scanner.unless_null(Scanner::string)?,
                "params" => this.params = Params::scan(scanner)?,
                "error" => this.error = scanner.unless_null(Scanner::value)?,
                "result" => {
                    let (start, (id, kind)) = (scanner.clone(), expectation().unzip());
                    this.result = Some((RawResult::scan(scanner, kind)?, start, id));
                }
                _ => scanner.skip()?,
            }
            Ok(())
        })?;
        Ok(this)
    }

    /// `None` is a well-formed message that we have no use for.
    pub fn take_message(&mut self) -> Scan<Option<Message<'a>>> {
        match (self.method.map(JsonString::text).transpose()?, self.id) {
            (Some(method), _) if method.starts_with(NOTIFICATIONS) => notification(&method, &self.params),
            // Such as a line of a JSON log.
            _ if !self.has_version => Ok(None),
            (Some(method), Some(id)) if id.len() <= LONGEST_ID => {
                let (method, params) = (memory::copy(&method)?, memory::copy(self.params.json())?);
                Ok(Some(Message::Request { id: id.into(), method, params }))
            }
            (Some(_), _) => Ok(None),
            (None, id) => {
                let id = id.map(our_id);
                let outcome = match (self.error, self.result.take()) {
                    (Some(error), _) => Err(Box::new(refusal(error)?)),
                    // The id that it seemed to have was one inside the result.
                    (None, Some((_, mut start, Some(seeming)))) if id != Some(seeming) => {
                        Ok(RawResult::scan(&mut start, None)?)
                    }
                    (None, Some((result, ..))) => Ok(result),
                    (None, None) => return Err(Fault::malformed("it has no method, result or error")),
                };
                Ok(Some(Message::Response { id, outcome }))
            }
        }
    }
}

impl<'a> Params<'a> {
    /// Anything but an object counts as an empty one. PHP writes that as `[]`.
    fn scan(scanner: &mut Scanner<'a>) -> Scan<Self> {
        let mut this = Self::default();
        let ((), json) =
            scanner.with_text(|scanner| scanner.object_if_any(|scanner, name| this.member(scanner, name)))?;
        Ok(Self { json: Some(json).filter(|json| json.starts_with('{')), ..this })
    }

    fn member(&mut self, scanner: &mut Scanner<'a>, name: &str) -> Scan<()> {
        match name {
            "uri" => self.uri = scanner.string_if_any()?,
            "_meta" => scanner.object_if_any(|scanner, name| {
                match name {
                    "io.modelcontextprotocol/subscriptionId" => {
                        self.subscription = scanner.unless_null(Scanner::value)?
                    }
                    _ => scanner.skip()?,
                }
                Ok(())
            })?,
            _ => scanner.skip()?,
        }
        Ok(())
    }

    fn json(&self) -> &'a str {
        self.json.unwrap_or("{}")
    }
}

/// An update's URI, exactly as the server has it.
#[inline]
pub(super) fn exact_uri(uri: JsonString<'_>) -> Scan<Cow<'_, str>> {
    match uri.exact()? {
        None => Err(Fault::malformed("an update's URI is not valid Unicode")),
        // Only an escape can give one.
        Some(Cow::Owned(uri)) if uri.contains('\0') => {
            Err(Fault::malformed("an update's URI holds a NUL, which a C string cannot"))
        }
        Some(uri) => {
            // It is copied a few times on its way to the queue.
            memory::ensure_room(uri.len().saturating_mul(4))?;
            Ok(uri)
        }
    }
}

pub(super) fn refusal(error: &str) -> Scan<Error> {
    let error: RpcError = json::deserialize(error)?;
    let words = error.message.as_ref().map_or("it gave no reason", |message| &message.0);
    Ok(Error::refusal(
        error.code as i32,
        words,
        error.data.map(RawValue::get).filter(|data| data.len() <= LONGEST_DATA).map(String::from),
    ))
}

/// Whether a consumer has to learn of it, if a notification with this method cannot be read.
pub(super) fn is_event(method: &str) -> bool {
    matches!(method, UPDATED | ACKNOWLEDGED) || changed_list(method).is_some()
}

fn changed_list(method: &str) -> Option<Listing> {
    let member = method.strip_prefix(NOTIFICATIONS)?.strip_suffix("/list_changed")?;
    Listing::WATCHABLE.into_iter().find(|listing| listing.member() == member)
}

fn notification<'a>(method: &str, params: &Params<'a>) -> Scan<Option<Message<'a>>> {
    let subscription = params.subscription.map(our_id);
    match method {
        UPDATED => {
            let uri = exact_uri(params.uri.ok_or_else(|| Fault::malformed("an update names no URI"))?)?;
            Ok(Some(Message::Changed { subscription, item: Item::Resource(uri) }))
        }
        ACKNOWLEDGED => {
            let params: AcknowledgedParams = json::deserialize(params.json())?;
            let honored = Box::new(params.notifications.unwrap_or_default().into_filter());
            Ok(Some(Message::Acknowledged { subscription, honored }))
        }
        // A task is polled as well, so nothing is missed with a notification that makes no sense.
        "notifications/tasks" => Ok(json::deserialize::<TaskParams>(params.json()).ok().and_then(|known| {
            let task = PushedTask { id: known.task_id, json: memory::copy(params.json()).ok()? };
            Some(Message::Task { subscription, task })
        })),
        "notifications/message" => Ok(LogMessage::parse(params.json()).map(Message::Log)),
        "notifications/cancelled" => {
            let params = json::deserialize::<CancelledParams>(params.json()).ok();
            let id = params.map(|params| params.request_id.get()).filter(|id| id.len() <= LONGEST_ID);
            Ok(id.map(|id| Message::Cancelled { id: id.into() }))
        }
        "notifications/progress" => Ok(json::deserialize::<ProgressParams>(params.json()).ok().map(|params| {
            let message = params.message.map(|message| abridged(message.0.into_owned()));
            let progress = Progress { progress: params.progress, total: params.total, message };
            Message::Progress { token: our_id(params.progress_token.get()), progress }
        })),
        _ => Ok(changed_list(method).map(|listing| Message::Changed { subscription, item: Item::List(listing) })),
    }
}

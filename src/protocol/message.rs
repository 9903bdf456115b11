//! The messages that a server sends, and the full parse of one.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::entry::Loose;
use super::logging::LogMessage;
use super::server_result::RawResult;
use super::{Error, Filter, Item, Listing, Result, Text, abridged};

/// An error's data is checked for secrets, which takes many times its size.
const LONGEST_DATA: usize = 256 * 1024;
const LONGEST_ID: usize = 1024;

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Was {
    Response(u64),
    /// Of this subscription, or of any.
    #[allow(dead_code)]
    Event(Option<u64>),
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

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<Loose<'a>>,
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[derive(Deserialize)]
pub(super) struct Meta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/subscriptionId")]
    pub subscription: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Uri<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Default, Deserialize)]
struct StreamParams<'a> {
    #[serde(borrow, rename = "_meta")]
    meta: Option<Meta<'a>>,
    uri: Option<Uri<'a>>,
    notifications: Option<Box<Honored<'a>>>,
    #[serde(rename = "taskId")]
    task_id: Option<&'a RawValue>,
}

impl StreamParams<'_> {
    fn subscription(&self) -> Option<u64> {
        self.meta.as_ref()?.subscription.map(|id| our_id(id.get()))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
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

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::protocol(format!("the server sent a message that cannot be read: {cause}"))
}

/// Parses one JSON object. `None` is a well-formed message that we have no use for.
pub fn parse(json: &str) -> Result<Option<Message<'_>>> {
    if !json.trim_ascii_start().starts_with('{') {
        return Err(unreadable("it is not a JSON object"));
    }
    let envelope: Envelope = serde_json::from_str(json).map_err(unreadable)?;
    let params = envelope.params.map_or("{}", RawValue::get);
    match (envelope.method, envelope.id) {
        (Some(Loose(method)), _) if method.starts_with("notifications/") => notification(&method, params),
        // Such as a line of a JSON log.
        _ if envelope.jsonrpc.is_none() => Ok(None),
        (Some(Loose(method)), Some(id)) if id.get().len() <= LONGEST_ID => {
            Ok(Some(Message::Request { id: id.get().into(), method: method.into(), params: params.into() }))
        }
        (Some(_), _) => Ok(None),
        (None, id) => {
            let outcome = match (envelope.error, envelope.result) {
                (Some(error), _) => Err(Box::new(refusal(error)?)),
                (None, Some(result)) => Ok(result.get().to_owned().into()),
                (None, None) => return Err(unreadable("it has no method, result or error")),
            };
            Ok(Some(Message::Response { id: id.map(|id| our_id(id.get())), outcome }))
        }
    }
}

pub(super) fn refusal(error: &RawValue) -> Result<Error> {
    let error: RpcError = serde_json::from_str(error.get()).map_err(unreadable)?;
    let words = error.message.as_ref().map_or("it gave no reason", |message| &message.0);
    Ok(Error::refusal(
        error.code as i32,
        words,
        error.data.map(RawValue::get).filter(|data| data.len() <= LONGEST_DATA).map(String::from),
    ))
}

fn notification<'a>(method: &str, params: &'a str) -> Result<Option<Message<'a>>> {
    let stream_params = || serde_json::from_str::<StreamParams>(params).map_err(unreadable);
    let list_changed = |listing| {
        Ok(Some(Message::Changed { subscription: stream_params()?.subscription(), item: Item::List(listing) }))
    };
    match method {
        "notifications/resources/updated" => {
            let params = stream_params()?;
            let subscription = params.subscription();
            let Uri(uri) = params.uri.ok_or_else(|| unreadable("an update names no URI"))?;
            if uri.contains('\0') {
                return Err(unreadable("an update's URI holds a NUL, which a C string cannot"));
            }
            Ok(Some(Message::Changed { subscription, item: Item::Resource(uri) }))
        }
        "notifications/tools/list_changed" => list_changed(Listing::Tools),
        "notifications/prompts/list_changed" => list_changed(Listing::Prompts),
        "notifications/resources/list_changed" => list_changed(Listing::Resources),
        "notifications/subscriptions/acknowledged" => {
            let params = stream_params()?;
            let subscription = params.subscription();
            let honored = Box::new(params.notifications.unwrap_or_default().into_filter());
            Ok(Some(Message::Acknowledged { subscription, honored }))
        }
        // A task is polled as well, so nothing is missed with a notification that makes no sense.
        "notifications/tasks" => Ok(stream_params().ok().and_then(|known| {
            let task = PushedTask { id: serde_json::from_str(known.task_id?.get()).ok()?, json: params.to_owned() };
            Some(Message::Task { subscription: known.subscription(), task })
        })),
        "notifications/message" => Ok(LogMessage::parse(params).map(Message::Log)),
        "notifications/cancelled" => {
            let params = serde_json::from_str::<CancelledParams>(params).ok();
            let id = params.map(|params| params.request_id.get()).filter(|id| id.len() <= LONGEST_ID);
            Ok(id.map(|id| Message::Cancelled { id: id.into() }))
        }
        "notifications/progress" => Ok(serde_json::from_str::<ProgressParams>(params).ok().map(|params| {
            let message = params.message.map(|message| abridged(message.0.into_owned()));
            let progress = Progress { progress: params.progress, total: params.total, message };
            Message::Progress { token: our_id(params.progress_token.get()), progress }
        })),
        _ => Ok(None),
    }
}

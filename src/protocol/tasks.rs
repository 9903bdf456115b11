//! The tasks extension (SEP-2663): its requests, and a task's state as the server reports it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::json::{self, Fault, Loose};
use super::message::refusal;
use super::raw_result::{InputRequest, input_requests};
use super::request::{IfLegacy, Object, Request};
use super::server_result::malformed;
use super::{Error, Filter, Result, Status, abridged, memory};

pub const EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// The `resultType` of a call that has become a task.
pub const RESULT_TYPE: &str = "task";
pub const GET: &str = "tasks/get";
pub const UPDATE: &str = "tasks/update";
pub const CANCEL: &str = "tasks/cancel";

/// An id travels in a header of every request about its task.
const LONGEST_ID: usize = 16 * 1024;
const USUAL_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Whatever its `pollIntervalMs` says, a server can neither make us spin nor put us to sleep for good.
const SHORTEST_POLL_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_POLL_INTERVAL: Duration = Duration::from_secs(3600);

/// What the host is told of a task.
#[derive(Clone, PartialEq)]
pub struct TaskStatus {
    pub id: Arc<str>,
    pub status: String,
    pub message: Option<String>,
}

pub struct TaskState {
    pub status: TaskStatus,
    pub stage: Stage,
    pub poll_interval: Duration,
    /// How long the server keeps the task, from its creation.
    pub ttl: Option<Duration>,
}

pub enum Stage {
    /// With the requests for input that are outstanding. A status that we do not know counts as this.
    Running(BTreeMap<String, InputRequest>),
    /// With the JSON of the tool's result.
    Ended(Result<String>),
    /// The status calls for a result, an error or requests that are not there, as when a task has just been created.
    Incomplete,
}

impl TaskState {
    /// From the result of a call or of `tasks/get`, or from the params of `notifications/tasks`.
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Members<'a> {
            task_id: String,
            status: String,
            #[serde(borrow)]
            status_message: Option<Loose<'a>>,
            poll_interval_ms: Option<&'a RawValue>,
            ttl_ms: Option<&'a RawValue>,
            input_requests: Option<&'a RawValue>,
            result: Option<&'a RawValue>,
            error: Option<&'a RawValue>,
        }
        let task: Members = json::deserialize(json).map_err(malformed)?;
        if !is_id(&task.task_id) {
            return Err(malformed(Fault::malformed(format!(
                "its taskId is empty, holds a NUL or is over {LONGEST_ID} bytes"
            ))));
        }
        let message = task.status_message.map(|message| abridged(message.0.into_owned()));
        let requests = input_requests(task.input_requests).map_err(malformed)?;
        let ended = |status, what: &str| {
            let words = message.as_ref().map_or(what.to_owned(), |message| format!("{what}: {message}"));
            Stage::Ended(Err(Error::new(status, words)))
        };
        let stage = match (task.status.as_str(), task.result, task.error, requests) {
            ("completed", Some(result), ..) => Stage::Ended(Ok(memory::copy(result.get())?)),
            ("failed", _, Some(error), _) => Stage::Ended(Err(refusal(error.get()).map_err(malformed)?)),
            ("input_required", .., Some(requests)) => Stage::Running(requests),
            ("cancelled", ..) => ended(Status::Cancelled, "the task was cancelled on the server"),
            ("completed" | "failed" | "input_required", ..) => Stage::Incomplete,
            _ => Stage::Running(BTreeMap::new()),
        };
        let poll_interval = duration(task.poll_interval_ms).unwrap_or(USUAL_POLL_INTERVAL);
        Ok(Self {
            status: TaskStatus { id: task.task_id.into(), status: abridged(task.status), message },
            stage,
            poll_interval: poll_interval.clamp(SHORTEST_POLL_INTERVAL, LONGEST_POLL_INTERVAL),
            ttl: duration(task.ttl_ms),
        })
    }

    /// The result of `tasks/get` must be whole, so what it lacks will not come with another poll.
    pub fn taken_as_whole(self) -> Self {
        let stage = match (self.stage, self.status.status.as_str()) {
            (Stage::Incomplete, "completed") => {
                Stage::Ended(Err(malformed(Fault::malformed("the task is completed, but has no result"))))
            }
            (Stage::Incomplete, "failed") => {
                let why = self.status.message.as_deref().unwrap_or("the server gave no reason");
                Stage::Ended(Err(Error::new(Status::Rejected, format!("the task failed: {why}"))))
            }
            (Stage::Incomplete, _) => Stage::Running(BTreeMap::new()),
            (stage, _) => stage,
        };
        Self { stage, ..self }
    }
}

/// A hint that makes no sense counts as absent.
fn duration(millis: Option<&RawValue>) -> Option<Duration> {
    Duration::try_from_secs_f64(millis?.get().parse::<f64>().ok()? / 1000.0).ok()
}

pub fn is_id(text: &str) -> bool {
    (1..=LONGEST_ID).contains(&text.len()) && !text.contains('\0')
}

/// Whether the data of a -32021 error names this extension as one that the client lacks.
pub fn is_required_by(error: &Error) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Data {
        required_capabilities: Capabilities,
    }
    #[derive(Deserialize)]
    struct Capabilities {
        extensions: BTreeMap<String, IgnoredAny>,
    }
    let data = error.data.as_deref().and_then(|data| serde_json::from_str::<Data>(data).ok());
    data.is_some_and(|data| data.required_capabilities.extensions.contains_key(EXTENSION))
}

pub fn get(id: &str) -> Request {
    Request::new(GET).with("taskId", id)
}

pub fn update(id: &str, responses: &Object) -> Request {
    Request::new(UPDATE).with("taskId", id).with("inputResponses", responses)
}

pub fn cancel(id: &str) -> Request {
    Request::new(CANCEL).with("taskId", id)
}

pub fn listen(id: &str) -> Request {
    let mut filter = Filter::default();
    filter.task_ids.push(id.to_owned());
    Request::listen(Arc::new(filter), IfLegacy::Refuse)
}

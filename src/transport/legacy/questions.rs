//! Answers the requests that a legacy server sends to us: `ping` at once, and the others with the host's reply.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::future::pending;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::channel::Channel;
use crate::protocol::code;
use crate::protocol::request::{self, Object, PING, raw};
use crate::sync::OnDrop;
use crate::task::Task;
use crate::transport::context::{Context, Level};

/// A server that asks faster than it takes responses cannot grow the host.
const MOST_OPEN: usize = 256;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

/// The request of ours that a question belongs to.
pub struct Origin {
    pub tag: u64,
    pub may_ask: bool,
    /// The channel closes when that request ends.
    pub has_result: watch::Receiver<bool>,
}

pub struct Questions {
    context: Rc<Context>,
    pub channel: OnceCell<Weak<dyn Channel>>,
    /// By the `key` of the request's id.
    answering: RefCell<HashMap<String, Task>>,
    /// Responses go one at a time, since over HTTP each takes one of the host's descriptors.
    sending: Mutex<()>,
}

impl Questions {
    pub fn new(context: Rc<Context>) -> Rc<Self> {
        Rc::new(Self { context, channel: OnceCell::new(), answering: RefCell::default(), sending: Mutex::default() })
    }

    /// The id and the params are JSON.
    pub fn answer(self: &Rc<Self>, id: String, method: String, params: String, origin: Option<Origin>) {
        let this = Rc::clone(self);
        self.respond(id, async move { this.result_for(method, params, origin).await });
    }

    /// Or the server, and the call that made it ask, would wait in vain.
    pub fn refuse_unreadable(self: &Rc<Self>, id: String) {
        self.respond(id, async {
            Err((code::INTERNAL, "the request is too long for this client, or is not valid JSON"))
        });
    }

    fn respond(
        self: &Rc<Self>,
        id: String,
        result: impl Future<Output = Result<Box<RawValue>, (i32, &'static str)>> + 'static,
    ) {
        if self.answering.borrow().len() >= MOST_OPEN {
            return self.context.log(Level::Warn, format_args!("the server has over {MOST_OPEN} requests open"));
        }
        let (this, key_of_id) = (Rc::clone(self), key(&id));
        let answering = Task::spawn(async move {
            let response = request::response(&id, result.await);
            let _turn = this.sending.lock().await;
            if let Some(channel) = this.channel.get().and_then(Weak::upgrade) {
                let _ = timeout(SEND_TIMEOUT, channel.send(response)).await;
            }
            this.withdraw(&id);
        });
        self.answering.borrow_mut().insert(key_of_id, answering);
    }

    async fn result_for(
        &self,
        method: String,
        params: String,
        origin: Option<Origin>,
    ) -> Result<Box<RawValue>, (i32, &'static str)> {
        let Context { host, open_questions, .. } = &*self.context;
        if method == PING {
            return Ok(raw(&Object::new()));
        }
        if !host.takes_input() {
            return Err((code::METHOD_NOT_FOUND, "this client does not serve the method"));
        }
        if origin.as_ref().is_some_and(|origin| !origin.may_ask) {
            return Err((code::INTERNAL, "nobody is there to answer"));
        }
        open_questions.update(|open| open + 1);
        let _closed = OnDrop::new(|| open_questions.update(|open| open - 1));
        let reply = tokio::select! {
            reply = host.ask_input(method, params, origin.as_ref().map_or(0, |origin| origin.tag)) => reply,
            () = failure_of(origin) => return Err((code::INTERNAL, "the request that this belongs to has ended")),
        };
        reply.ok().and_then(|json| RawValue::from_string(json).ok()).ok_or((code::INTERNAL, "the host gave no answer"))
    }

    pub fn withdraw(&self, id: &str) {
        self.answering.borrow_mut().remove(&key(id));
    }

    /// The tasks hold this struct, so they do not end with it.
    pub fn withdraw_all(&self) {
        self.answering.take();
    }
}

/// Returns once the request has failed or been cancelled. Servers seldom withdraw their question then. After a result
/// they may still want the answer, as a task of 2025-11-25 does.
async fn failure_of(origin: Option<Origin>) {
    if let Some(mut origin) = origin
        && origin.has_result.wait_for(|has_result| *has_result).await.is_err()
    {
        return;
    }
    pending().await
}

/// The same text for `1` and `1.0`, or `"a"` and `"\u0061"`, but not for `1` and `"1"`.
fn key(id: &str) -> String {
    match serde_json::from_str(id) {
        Ok(Value::Number(number)) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Ok(value) => Value::to_string(&value),
        Err(_) => id.to_owned(),
    }
}

//! What the transport asks of the host: a token or input, which are *questions*, and taking a line for the log.
//!
//! A question is put to `on_token` or `on_input` with a handle, through which the host gives its *reply*, at any time
//! and from any thread. It is open for as long as the transport keeps the future that waits for that reply.

use std::sync::{Arc, Mutex};

use futures_util::future::LocalBoxFuture;
use once_cell::sync::Lazy;
use tokio::sync::oneshot;

use super::callback;
use super::dispatch::Dispatcher;
use super::handles::Table;
use super::job::Job;
use super::log::Log;
use super::runtime::Runtime;
use super::scope::Scope;
use crate::protocol::request::object;
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::transport::{Host, Level};

pub static QUESTIONS: Lazy<Table<Question>> =
    Lazy::new(|| Table::new(4, "reply", "has been given, or nobody waits for it"));

/// Takes the challenge, and the question's handle.
pub type OnToken = Arc<dyn Fn(Option<&str>, u64) + Send + Sync>;
/// Takes the method, its params, and the question's handle.
pub type OnInput = Arc<dyn Fn(&str, &str, u64) + Send + Sync>;

#[derive(Clone, Copy)]
enum Subject {
    Token,
    Input,
}

pub struct Question {
    subject: Subject,
    /// `None` once the host has replied.
    reply: Mutex<Option<oneshot::Sender<Result<String>>>>,
    runtime: Arc<Runtime>,
    client: Arc<Scope>,
}

impl Question {
    pub fn reply(&self, text: Option<&str>) -> Result<()> {
        let text = text.unwrap_or_default().trim();
        match self.subject {
            Subject::Token if text.chars().any(char::is_control) => {
                return Err(Error::invalid("the token holds a line break or a control character"));
            }
            Subject::Token => {}
            Subject::Input => drop(object(text, "the reply")?),
        }
        self.send(Ok(text.to_owned()))
    }

    pub fn refuse(&self, reason: Option<&str>) -> Result<()> {
        let (status, what) = match self.subject {
            Subject::Token => (Status::Unauthorized, "token"),
            Subject::Input => (Status::Cancelled, "input"),
        };
        let reason = reason.unwrap_or("it named no reason");
        self.send(Err(Error::new(status, format!("the host gave no {what}: {reason}"))))
    }

    fn send(&self, reply: Result<String>) -> Result<()> {
        let sender = lock(&self.reply).take_if(|_| !self.client.is_closed()).ok_or_else(|| QUESTIONS.closed())?;
        self.runtime.post(move |_| drop(sender.send(reply)));
        Ok(())
    }
}

/// A client's callbacks, as its transport sees them.
pub struct HostCallbacks {
    pub dispatcher: Arc<Dispatcher>,
    /// The client's.
    pub scope: Arc<Scope>,
    pub log: Option<Arc<Log>>,
    pub on_token: Option<OnToken>,
    pub on_input: Option<OnInput>,
}

impl HostCallbacks {
    /// `put` runs on a thread of the library's in every mode, because the request that needs the reply may be blocking
    /// the very thread that pumps.
    fn ask(&self, subject: Subject, put: impl FnOnce(u64) + Send + 'static) -> LocalBoxFuture<'static, Result<String>> {
        let (dispatcher, scope) = (Arc::clone(&self.dispatcher), Arc::clone(&self.scope));
        Box::pin(async move {
            let (runtime, signals) = (&dispatcher.runtime, dispatcher.signals);
            let (sender, replied) = oneshot::channel();
            let (id, reply) = (QUESTIONS.reserve(), Mutex::new(Some(sender)));
            let question = Question { subject, reply, runtime: Arc::clone(runtime), client: Arc::clone(&scope) };
            QUESTIONS.insert(id, Arc::new(question));
            let _close = OnDrop::new(|| drop(QUESTIONS.remove(id)));

            let threads = match subject {
                Subject::Token => &runtime.token_threads,
                Subject::Input => &runtime.input_threads,
            };
            let submitted = threads.try_submit(move || {
                let _unblocked = signals.unblock();
                if let Some(_running) = scope.hold() {
                    callback::run(&scope, || put(id));
                }
                callback::run_deferred();
            });
            let ticket = submitted.map_err(|cause| Error::exhausted("start a thread for callbacks", cause))?;
            // A question that is cancelled while it waits for a thread neither reaches the host nor stays in memory.
            let _withdraw = OnDrop::new(|| threads.withdraw(ticket));
            replied.await.unwrap_or_else(|_| Err(QUESTIONS.closed()))
        })
    }
}

impl Host for HostCallbacks {
    fn logs(&self, level: Level) -> bool {
        self.log.as_ref().is_some_and(|log| level <= log.level)
    }

    fn log(&self, level: Level, line: String) {
        if let Some(log) = self.log.as_ref().filter(|_| !self.scope.is_closed()) {
            log.push(level, line);
            self.dispatcher.schedule(Arc::clone(log) as Arc<dyn Job>);
        }
    }

    fn gives_tokens(&self) -> bool {
        self.on_token.is_some()
    }

    fn ask_token(&self, challenge: Option<String>) -> LocalBoxFuture<'static, Result<String>> {
        let on_token = self.on_token.clone();
        self.ask(Subject::Token, move |id| {
            if let Some(on_token) = on_token {
                on_token(challenge.as_deref(), id);
            }
        })
    }

    fn takes_input(&self) -> bool {
        self.on_input.is_some()
    }

    fn ask_input(&self, method: String, params: String) -> LocalBoxFuture<'static, Result<String>> {
        let on_input = self.on_input.clone();
        self.ask(Subject::Input, move |id| {
            if let Some(on_input) = on_input {
                on_input(&method, &params, id);
            }
        })
    }
}

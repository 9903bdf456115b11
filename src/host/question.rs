//! What the transport asks of the host: a token or input, which are *questions*, and taking a line for the log.
//!
//! A question is put to `on_token` or `on_input` with a handle, through which the host gives its *reply*, at any time
//! and from any thread. It is open for as long as the transport keeps the future that waits for that reply.
//! If that future is dropped first, or the client is closed, the question is *withdrawn*.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use futures_util::future::LocalBoxFuture;
use once_cell::sync::Lazy;
use tokio::sync::oneshot;

use super::callback;
use super::dispatch::Dispatcher;
use super::handles::Table;
use super::job::{Budget, Job};
use super::log::Log;
use super::scope::{Member, Membership, Scope};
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
/// Takes whether the question was withdrawn.
pub type OnEnd = Box<dyn FnOnce(bool) + Send>;

#[derive(Clone, Copy)]
enum Subject {
    Token,
    Input,
}

pub struct Question {
    subject: Subject,
    /// That of the call which it belongs to, or 0.
    pub tag: u64,
    state: Mutex<State>,
    dispatcher: Arc<Dispatcher>,
    client: Arc<Scope>,
    is_scheduled: AtomicBool,
}

struct State {
    stage: Stage,
    /// Dropping it wakes a task, so only the I/O thread may.
    reply: Option<oneshot::Sender<Result<String>>>,
    /// With its membership in the client, which makes a close wait for the call.
    on_end: Option<(OnEnd, Membership)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Open,
    Replied,
    Withdrawn,
}

impl Question {
    pub fn reply(self: &Arc<Self>, text: Option<&str>) -> Result<()> {
        let text = text.unwrap_or_default().trim();
        match self.subject {
            Subject::Token => check_token(text)?,
            Subject::Input => drop(object(text, "the reply")?),
        }
        self.send(Ok(text.to_owned()))
    }

    pub fn refuse(self: &Arc<Self>, reason: Option<&str>) -> Result<()> {
        let (status, what) = match self.subject {
            Subject::Token => (Status::Unauthorized, "token"),
            Subject::Input => (Status::Cancelled, "input"),
        };
        let reason = reason.unwrap_or("it named no reason");
        self.send(Err(Error::new(status, format!("the host gave no {what}: {reason}"))))
    }

    /// If this succeeds, `on_end` is called exactly once.
    pub fn on_end(self: &Arc<Self>, on_end: OnEnd) -> Result<()> {
        self.dispatcher.prepare()?;
        // Held while joining, so that a close cannot withdraw the question before the callback is stored.
        let mut state = lock(&self.state);
        if state.stage != Stage::Open {
            return Err(QUESTIONS.closed());
        }
        if state.on_end.is_some() {
            return Err(Error::invalid("the reply already has a callback"));
        }
        state.on_end = Some((on_end, self.client.join(Arc::downgrade(self)).ok_or_else(|| QUESTIONS.closed())?));
        Ok(())
    }

    fn send(self: &Arc<Self>, reply: Result<String>) -> Result<()> {
        if self.client.is_closed() || !self.end(Stage::Replied) {
            return Err(QUESTIONS.closed());
        }
        let this = Arc::clone(self);
        self.dispatcher.runtime.post(move |_| {
            if let Some(sender) = this.take_sender() {
                let _ = sender.send(reply);
            }
        });
        Ok(())
    }

    fn take_sender(&self) -> Option<oneshot::Sender<Result<String>>> {
        lock(&self.state).reply.take()
    }

    /// `false` if it had ended before.
    fn end(self: &Arc<Self>, stage: Stage) -> bool {
        let mut state = lock(&self.state);
        if state.stage != Stage::Open {
            return false;
        }
        state.stage = stage;
        drop(state);
        if self.due() > 0 {
            self.dispatcher.schedule(Arc::clone(self) as Arc<dyn Job>);
        }
        true
    }
}

impl Member for Question {
    fn cancel(self: Arc<Self>) {
        self.end(Stage::Withdrawn);
    }
}

impl Job for Question {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        let state = lock(&self.state);
        usize::from(state.stage != Stage::Open && state.on_end.is_some())
    }

    fn run(&self, _: Budget) -> usize {
        let mut state = lock(&self.state);
        let Some((on_end, _membership)) = state.on_end.take() else { return 0 };
        let is_withdrawn = state.stage == Stage::Withdrawn;
        drop(state);
        callback::run(&self.client, || on_end(is_withdrawn));
        1
    }
}

pub fn check_token(token: &str) -> Result<()> {
    if token.chars().any(char::is_control) {
        return Err(Error::invalid("the token holds a line break or a control character"));
    }
    Ok(())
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
    fn ask(
        &self,
        subject: Subject,
        tag: u64,
        put: impl FnOnce(u64) + Send + 'static,
    ) -> LocalBoxFuture<'static, Result<String>> {
        let (dispatcher, scope) = (Arc::clone(&self.dispatcher), Arc::clone(&self.scope));
        Box::pin(async move {
            let (runtime, signals) = (&dispatcher.runtime, dispatcher.signals);
            let (sender, replied) = oneshot::channel();
            let question = Arc::new(Question {
                subject,
                tag,
                state: Mutex::new(State { stage: Stage::Open, reply: Some(sender), on_end: None }),
                dispatcher: Arc::clone(&dispatcher),
                client: Arc::clone(&scope),
                is_scheduled: AtomicBool::default(),
            });
            let id = QUESTIONS.reserve();
            QUESTIONS.insert(id, Arc::clone(&question));
            // The callback shares this, so that it finds the tag even if the question is withdrawn at that very moment.
            let handle = Arc::new(OnDrop::new(move || drop(QUESTIONS.remove(id))));
            let callbacks_handle = Arc::clone(&handle);
            let _end = OnDrop::new(|| {
                drop(question.take_sender());
                question.end(Stage::Withdrawn);
            });

            let threads = match subject {
                Subject::Token => &runtime.token_threads,
                Subject::Input => &runtime.input_threads,
            };
            let submitted = threads.try_submit(move || {
                let _unblocked = signals.unblock();
                if let Some(_running) = scope.hold() {
                    callback::run(&scope, || put(id));
                }
                drop(callbacks_handle);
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
        self.ask(Subject::Token, 0, move |id| {
            if let Some(on_token) = on_token {
                on_token(challenge.as_deref(), id);
            }
        })
    }

    fn takes_input(&self) -> bool {
        self.on_input.is_some()
    }

    fn ask_input(&self, method: String, params: String, tag: u64) -> LocalBoxFuture<'static, Result<String>> {
        let on_input = self.on_input.clone();
        self.ask(Subject::Input, tag, move |id| {
            if let Some(on_input) = on_input {
                on_input(&method, &params, id);
            }
        })
    }
}

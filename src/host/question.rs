//! What the transport asks of the host: tokens and input, answered at any time from any thread, and logging.

use std::sync::{Arc, Mutex};

use futures_util::future::LocalBoxFuture;
use tokio::sync::oneshot;

use super::dispatch::{Dispatcher, Job};
use super::log::Log;
use super::runtime::Runtime;
use super::{CLIENTS, QUESTIONS, Scope, callback};
use crate::protocol::request::object;
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::transport::{Host, Level};

/// With the challenge, and the handle of the reply.
pub type OnToken = Arc<dyn Fn(Option<&str>, u64) + Send + Sync>;
/// With the method, its params, and the handle of the reply.
pub type OnInput = Arc<dyn Fn(&str, &str, u64) + Send + Sync>;

#[derive(Clone, Copy)]
enum Subject {
    Token,
    Input,
}

pub struct Question {
    subject: Subject,
    answer: Mutex<Option<oneshot::Sender<Result<String>>>>,
    runtime: Arc<Runtime>,
    client: Arc<Scope>,
}

impl Question {
    pub fn answer(&self, text: Option<&str>) -> Result<()> {
        let text = text.unwrap_or_default().trim();
        match self.subject {
            Subject::Token if text.chars().any(char::is_control) => {
                return Err(Error::invalid("the token holds a line break or a control character"));
            }
            Subject::Token => {}
            Subject::Input => drop(object(text, "the reply")?),
        }
        self.settle(Ok(text.to_owned()))
    }

    pub fn refuse(&self, reason: Option<&str>) -> Result<()> {
        let (status, what) = match self.subject {
            Subject::Token => (Status::Unauthorized, "token"),
            Subject::Input => (Status::Cancelled, "input"),
        };
        self.settle(Err(Error::new(
            status,
            format!("the host gave no {what}: {}", reason.unwrap_or("it named no reason")),
        )))
    }

    fn settle(&self, outcome: Result<String>) -> Result<()> {
        let answer = lock(&self.answer).take_if(|_| !self.client.is_closed()).ok_or_else(|| QUESTIONS.closed())?;
        self.runtime.post(move |_| drop(answer.send(outcome)));
        Ok(())
    }
}

pub struct Hooks {
    pub dispatcher: Arc<Dispatcher>,
    pub scope: Arc<Scope>,
    pub log: Option<Arc<Log>>,
    pub on_token: Option<OnToken>,
    pub on_input: Option<OnInput>,
}

impl Hooks {
    /// A request waits for the answer, perhaps on the very thread that pumps. So `put` always runs on the pool.
    fn ask(&self, subject: Subject, put: impl FnOnce(u64) + Send + 'static) -> LocalBoxFuture<'static, Result<String>> {
        let (runtime, scope) = (Arc::clone(&self.dispatcher.runtime), Arc::clone(&self.scope));
        Box::pin(async move {
            let (answer, answered) = oneshot::channel();
            let id = QUESTIONS.reserve();
            let question = Question {
                subject,
                answer: Mutex::new(Some(answer)),
                runtime: Arc::clone(&runtime),
                client: Arc::clone(&scope),
            };
            QUESTIONS.insert(id, Arc::new(question));
            let _withdraw = OnDrop::new(|| drop(QUESTIONS.remove(id)));
            runtime.run_on_callback_thread(move || {
                if let Some(_running) = scope.hold() {
                    callback::run(&scope, || put(id));
                }
                callback::run_deferred();
            });
            answered.await.unwrap_or_else(|_| Err(CLIENTS.closed()))
        })
    }
}

impl Host for Hooks {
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
        self.ask(Subject::Token, move |reply| on_token.iter().for_each(|ask| ask(challenge.as_deref(), reply)))
    }

    fn takes_input(&self) -> bool {
        self.on_input.is_some()
    }

    fn ask_input(&self, method: String, params: String) -> LocalBoxFuture<'static, Result<String>> {
        let on_input = self.on_input.clone();
        self.ask(Subject::Input, move |reply| on_input.iter().for_each(|ask| ask(&method, &params, reply)))
    }
}

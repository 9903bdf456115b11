//! What all the parts of one client's transport share.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::protocol::era::Era;
pub use crate::protocol::logging::Level;
use crate::protocol::logging::LogMessage;
use crate::protocol::request::Identity;
use crate::protocol::{Error, Result, Secrets};

/// What the library asks of its host.
pub trait Host {
    fn logs(&self, level: Level) -> bool;
    fn log(&self, level: Level, line: String);
    fn gives_tokens(&self) -> bool;
    /// An empty answer means "go on without a token".
    fn ask_token(&self, challenge: Option<String>) -> LocalBoxFuture<'static, Result<String>>;
    fn takes_input(&self) -> bool;
    /// `tag` is that of the call which the request belongs to, or 0. The answer is a JSON object.
    fn ask_input(&self, method: String, params: String, tag: u64) -> LocalBoxFuture<'static, Result<String>>;
}

pub struct Settings {
    pub identity: Identity,
    pub pinned: Option<Era>,
    pub max_message_bytes: usize,
}

pub struct Context {
    pub settings: Settings,
    pub host: Rc<dyn Host>,
    pub secrets: RefCell<Secrets>,
    /// When the last bytes came from the server.
    pub last_heard: Cell<Instant>,
    /// How many requests of a legacy server wait for the host's reply.
    pub open_questions: Cell<usize>,
    /// Cuts short the pause of every watch. The transport fires it when it has a grant again.
    pub retry_now: Rc<Notify>,
    last_id: Cell<u64>,
    /// Keeps the I/O thread running while a task that says goodbye to a server still holds this context.
    _presence: mpsc::Sender<()>,
}

impl Context {
    pub fn new(settings: Settings, host: Rc<dyn Host>, presence: mpsc::Sender<()>) -> Self {
        Self {
            settings,
            host,
            secrets: RefCell::default(),
            last_heard: Cell::new(Instant::now()),
            open_questions: Cell::new(0),
            retry_now: Rc::default(),
            last_id: Cell::new(0),
            _presence: presence,
        }
    }

    pub fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub fn log(&self, level: Level, line: fmt::Arguments<'_>) {
        if self.host.logs(level) {
            self.host.log(level, self.secrets.borrow().hide(&line.to_string()));
        }
    }

    /// Each line has the prefix, so that none can pass for the library's own.
    pub fn log_from_server(&self, message: &LogMessage) {
        for line in message.text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()) {
            self.log(message.level, format_args!("server: {line}"));
        }
    }

    /// Every error passes through here on its way to the host.
    pub fn hide_secrets(&self, error: Error) -> Error {
        self.secrets.borrow().hide_in(error)
    }
}

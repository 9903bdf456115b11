//! A client as the host holds it: opening, the pump, and closing.

use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::dispatch::{Dispatcher, Job, Mode, Turn};
use super::log::{Log, OnLog};
use super::question::{Hooks, OnInput, OnToken};
use super::runtime::{self, Lease};
use super::scope::Membership;
use super::{CLIENTS, Scope, callback};
use crate::client::{self, Limits};
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::transport::{Context, Endpoint, Level, Settings};

pub type OnClose = Box<dyn FnOnce() + Send>;

pub struct Callbacks {
    pub mode: Mode,
    pub log: Option<(Level, OnLog)>,
    pub on_token: Option<OnToken>,
    pub on_input: Option<OnInput>,
    pub on_close: Option<OnClose>,
}

pub struct Config {
    pub endpoint: Endpoint,
    pub settings: Settings,
    pub limits: Limits,
    pub callbacks: Callbacks,
}

pub struct Client {
    pub(super) id: u64,
    pub(super) dispatcher: Arc<Dispatcher>,
    /// Its subscriptions, its calls, and any other callback that is running.
    pub(super) scope: Arc<Scope>,
    /// Drains after `scope` has, and the last callback has run.
    life: Arc<Scope>,
    remains: Mutex<Remains>,
    turn: Turn,
}

/// What is let go of at the very end.
#[derive(Default)]
struct Remains {
    on_close: Option<OnClose>,
    is_due: bool,
    lease: Option<Lease>,
    life: Option<Membership>,
}

impl Client {
    pub fn open(config: Config) -> Result<u64> {
        let Config { endpoint, settings, limits, callbacks } = config;
        let Callbacks { mode, log, on_token, on_input, on_close } = callbacks;
        let lease = Lease::take()?;
        let dispatcher = Dispatcher::new(Arc::clone(&lease.0), mode)?;
        if on_token.is_some() || on_input.is_some() {
            dispatcher.runtime.prepare_for_callbacks()?;
        } else if log.is_some() || on_close.is_some() {
            dispatcher.prepare()?;
        }

        let (id, scope, life) = (CLIENTS.reserve(), Arc::<Scope>::default(), Arc::<Scope>::default());
        let log = log.map(|(level, on_log)| Arc::new(Log::new(level, on_log, Arc::clone(&scope))));
        let hooks = Hooks { dispatcher: Arc::clone(&dispatcher), scope: Arc::clone(&scope), log, on_token, on_input };
        dispatcher.runtime.post(move |local| {
            let context = Rc::new(Context::new(settings, Rc::new(hooks), local.presence.clone()));
            local
                .clients
                .insert(id, client::Client::new(endpoint.into_transport(Rc::clone(&context)), context, limits));
        });
        let remains = Mutex::new(Remains { on_close, is_due: false, lease: Some(lease), life: life.hold() });
        life.close();
        CLIENTS.insert(id, Arc::new(Self { id, dispatcher, scope, life, remains, turn: Turn::default() }));
        Ok(id)
    }

    pub fn retry_now(&self) {
        let id = self.id;
        self.dispatcher
            .runtime
            .post(move |local| local.clients.get(&id).into_iter().for_each(|client| client.retry_now()));
    }

    pub fn descriptor(&self) -> Option<isize> {
        self.dispatcher.pump().filter(|_| !self.scope.is_closed())?.descriptor()
    }

    /// `false` if no callback was due within `timeout`.
    pub fn poll(&self, timeout: Option<Duration>, most: usize) -> Result<bool> {
        if self.scope.is_closed() {
            return Err(CLIENTS.closed());
        }
        let pump = self
            .dispatcher
            .pump()
            .ok_or_else(|| Error::invalid("the client was not opened with MCP_CALLBACKS_PUMP"))?;
        let mut deadline = None;
        while pump.run_due(&self.dispatcher, most) == 0 {
            if timeout == Some(Duration::ZERO) {
                return Ok(false);
            }
            if !pump.wait(&self.scope, *deadline.get_or_insert_with(|| deadline_after(timeout)))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn close(self: Arc<Self>) {
        self.begin_closing();
        if !callback::is_inside() {
            self.settle(None);
            callback::run_deferred();
        } else if self.dispatcher.pump().is_some() {
            // Nobody will poll a closed client, so this thread makes its last calls once it can. The I/O thread never can.
            let runtime = Arc::clone(&self.dispatcher.runtime);
            let settle = move || _ = self.settle(None);
            if callback::is_io_thread() { runtime.run_on_callback_thread(settle) } else { callback::defer(settle) }
        }
    }

    fn begin_closing(self: &Arc<Self>) {
        let client = Arc::clone(self);
        self.scope.close_then(move || {
            let mut remains = lock(&client.remains);
            remains.is_due = true;
            let has_callback = remains.on_close.is_some();
            drop(remains);
            if has_callback {
                client.dispatcher.schedule(Arc::clone(&client) as Arc<dyn Job>)
            } else {
                client.release()
            }
        });
        // The server is stopped at once, however long the last callbacks take.
        let id = self.id;
        self.dispatcher.runtime.post(move |local| drop(local.clients.remove(&id)));
    }

    fn settle(&self, deadline: Option<Instant>) -> bool {
        self.dispatcher.settle(&self.life, |_| true, deadline)
    }

    fn release(&self) {
        let Remains { lease, life, .. } = std::mem::take(&mut *lock(&self.remains));
        self.dispatcher.pump().inspect(|pump| pump.close());
        // In this order, so that whoever finds no client finds no lease, and whoever waits finds neither.
        drop(lease);
        CLIENTS.remove(self.id);
        drop(life);
    }
}

impl Job for Client {
    fn turn(&self) -> &Turn {
        &self.turn
    }

    fn due(&self) -> usize {
        let remains = lock(&self.remains);
        usize::from(remains.is_due && remains.on_close.is_some())
    }

    fn run(&self, _most: usize) -> usize {
        let Some(on_close) = lock(&self.remains).on_close.take() else { return 0 };
        let _release = OnDrop::new(|| self.release());
        callback::run(&self.scope, on_close);
        1
    }
}

pub(super) fn deadline_after(timeout: Option<Duration>) -> Option<Instant> {
    timeout.map(|timeout| Instant::now() + timeout)
}

/// Closes every client, and waits until no thread or child is left.
pub fn shutdown(timeout: Option<Duration>) -> Result<()> {
    if callback::is_inside() {
        return Err(Error::invalid("mcp_shutdown cannot be called inside a callback"));
    }
    let deadline = deadline_after(timeout);
    let timed_out = || Error::new(Status::Timeout, "a callback or a server is still running");
    loop {
        let clients = CLIENTS.all();
        clients.iter().for_each(Client::begin_closing);
        if !clients.iter().all(|client| client.settle(deadline)) {
            return Err(timed_out());
        }
        callback::run_deferred();
        // A last callback may have opened another client.
        if clients.is_empty() {
            return if runtime::join_retired(deadline) { Ok(()) } else { Err(timed_out()) };
        }
    }
}

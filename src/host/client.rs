//! A client as the host holds it: opening, polling and closing.
//!
//! The client that does the work, `client::Client`, lives on the I/O thread under the same handle. A close has three
//! steps: cancel all that is under way, run `on_close` once that has drained, and release the handle and the runtime.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;

use super::callback;
use super::dispatch::{Dispatcher, Mode};
use super::handles::Table;
use super::job::{Budget, Job};
use super::log::{Log, OnLog};
use super::pump::Pump;
use super::question::{HostCallbacks, OnInput, OnToken, check_token};
use super::runtime::{self, Lease};
use super::scope::{Membership, Scope};
use crate::client::{self, Limits};
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::transport::{Context, Endpoint, Level, Settings};

pub static CLIENTS: Lazy<Table<Client>> = Lazy::new(|| Table::new(1, "client", "is closed"));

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
    /// Drains at the very end of a close. Its one member is in `teardown`.
    released: Arc<Scope>,
    teardown: Mutex<Teardown>,
    is_scheduled: AtomicBool,
}

/// What the last steps of a close need.
#[derive(Default)]
struct Teardown {
    on_close: Option<OnClose>,
    /// `scope` has drained, so `on_close` may run.
    is_due: bool,
    lease: Option<Lease>,
    released: Option<Membership>,
}

impl Client {
    /// Gives the handle of the new client.
    pub fn open(config: Config) -> Result<u64> {
        let Config { endpoint, settings, limits, callbacks } = config;
        let Callbacks { mode, log, on_token, on_input, on_close } = callbacks;
        let lease = Lease::take()?;
        let dispatcher = Dispatcher::new(Arc::clone(&lease.0), mode)?;
        if log.is_some() || on_close.is_some() {
            dispatcher.prepare()?;
        }

        let (id, scope, released) = (CLIENTS.reserve(), Arc::<Scope>::default(), Arc::<Scope>::default());
        let log = log.map(|(level, on_log)| Arc::new(Log::new(level, on_log, Arc::clone(&scope))));
        let host =
            HostCallbacks { dispatcher: Arc::clone(&dispatcher), scope: Arc::clone(&scope), log, on_token, on_input };
        dispatcher.runtime.post(move |local| {
            let context = Rc::new(Context::new(settings, Rc::new(host), local.keep_alive.clone()));
            let transport = endpoint.into_transport(Rc::clone(&context));
            local.clients.insert(id, (client::Client::new(transport, Rc::clone(&context), limits), context));
        });
        let teardown = Mutex::new(Teardown { on_close, is_due: false, lease: Some(lease), released: released.hold() });
        released.close();
        CLIENTS.insert(
            id,
            Arc::new(Self { id, dispatcher, scope, released, teardown, is_scheduled: AtomicBool::default() }),
        );
        Ok(id)
    }

    pub fn retry_now(&self) {
        self.on_io_thread(client::Client::retry_now);
    }

    pub fn set_token(&self, token: Option<&str>) -> Result<()> {
        let token = token.map(|token| token.trim().to_owned());
        check_token(token.as_deref().unwrap_or_default())?;
        self.on_io_thread(move |client| client.set_token(token.as_deref()));
        Ok(())
    }

    fn on_io_thread(&self, action: impl FnOnce(&client::Client) + Send + 'static) {
        let id = self.id;
        self.dispatcher.runtime.post(move |local| {
            if let Some((client, _)) = local.clients.get(&id) {
                action(client);
            }
        });
    }

    pub(super) fn cancel_task(&self, task_id: Arc<str>) {
        let id = self.id;
        self.dispatcher.runtime.post(move |local| {
            if let Some((client, _)) = local.clients.get(&id) {
                client.cancel_task(&task_id);
            }
        });
    }

    pub fn descriptor(&self) -> Option<isize> {
        self.dispatcher.pump().filter(|_| !self.scope.is_closed())?.descriptor()
    }

    /// `false` if no callback was due within `timeout`.
    pub fn poll(&self, timeout: Option<Duration>, most: usize) -> Result<bool> {
        let pump = self.pump()?;
        let mut deadline = None;
        while self.dispatcher.run_due(pump, most) == 0 {
            if timeout == Some(Duration::ZERO) {
                return Ok(false);
            }
            if !pump.wait(&self.scope, *deadline.get_or_insert_with(|| deadline_after(timeout)))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `false` if no callback was due.
    pub fn poll_for(&self, time: Duration, most: usize) -> Result<bool> {
        Ok(self.dispatcher.run_for(self.pump()?, time, most) > 0)
    }

    fn pump(&self) -> Result<&Pump> {
        if self.scope.is_closed() {
            return Err(CLIENTS.closed());
        }
        self.dispatcher.pump().ok_or_else(|| Error::invalid("the client was not opened with MCP_CALLBACKS_PUMP"))
    }

    pub fn close(self: Arc<Self>) {
        self.begin_closing();
        if !callback::is_inside() {
            self.wait_until_released(None);
            callback::run_deferred();
        } else if self.dispatcher.pump().is_some() {
            // Nobody polls a closed client, so this thread runs its last calls once it has left the callback. The I/O
            // thread must not wait for them, and hands that on.
            let dispatcher = Arc::clone(&self.dispatcher);
            let finish = move || _ = self.wait_until_released(None);
            if callback::is_io_thread() {
                dispatcher.run_on_callback_thread(move |_| finish())
            } else {
                callback::defer(finish)
            }
        }
    }

    fn begin_closing(self: &Arc<Self>) {
        let client = Arc::clone(self);
        self.scope.close_then(move || {
            let mut teardown = lock(&client.teardown);
            teardown.is_due = true;
            let has_callback = teardown.on_close.is_some();
            drop(teardown);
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

    fn wait_until_released(&self, deadline: Option<Instant>) -> bool {
        self.dispatcher.drain(&self.released, |_| true, deadline)
    }

    fn release(&self) {
        let Teardown { lease, released, .. } = std::mem::take(&mut *lock(&self.teardown));
        if let Some(pump) = self.dispatcher.pump() {
            pump.close();
        }
        // The order matters to `shutdown`: once the handle is gone the runtime must be ending, and a close that has
        // waited must find the handle gone.
        drop(lease);
        CLIENTS.remove(self.id);
        drop(released);
    }
}

impl Job for Client {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        let teardown = lock(&self.teardown);
        usize::from(teardown.is_due && teardown.on_close.is_some())
    }

    fn run(&self, _: Budget) -> usize {
        let Some(on_close) = lock(&self.teardown).on_close.take() else { return 0 };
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
        for client in &clients {
            client.begin_closing();
        }
        if !clients.iter().all(|client| client.wait_until_released(deadline)) {
            return Err(timed_out());
        }
        callback::run_deferred();
        // A last callback may have opened another client.
        if clients.is_empty() {
            return if runtime::join_retired(deadline) { Ok(()) } else { Err(timed_out()) };
        }
    }
}

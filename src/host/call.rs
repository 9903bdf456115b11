//! One request or listen, from a thread of the host's to the I/O thread and back.
//!
//! A blocking call and its `_cb` twin are the same `Call`. They differ only in who takes its progress reports and its
//! outcome: the thread that waits, or the dispatcher.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use once_cell::sync::Lazy;
use tokio::time::timeout;

use super::callback;
use super::client::{CLIENTS, Client};
use super::handles::Table;
use super::job::{Budget, Job};
use super::notifier::Notifier;
use super::operation::{Operation, ProgressSink};
use super::scope::{Member, Membership, Scope};
use crate::client;
use crate::protocol::message::Progress;
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::task::{Task, contained};
use crate::transport::Context;

pub static CANCELS: Lazy<Table<Scope>> = Lazy::new(|| Table::new(3, "cancel token", "has been freed"));

pub type OnProgress = Box<dyn Fn(&Progress) + Send + Sync>;
pub type OnDone<T> = Box<dyn FnOnce(Result<T>) + Send>;

pub struct CallOptions {
    pub timeout: Option<Duration>,
    pub cancel: Option<Arc<Scope>>,
    pub bypass_cache: bool,
    pub on_progress: Option<OnProgress>,
}

/// What a call has for the host.
enum Update<T> {
    Progress(Progress),
    Done(Result<T>),
}

pub struct Call<T> {
    client: Arc<Client>,
    state: Mutex<State<T>>,
    on_progress: Option<OnProgress>,
    /// Wakes the thread that waits. `None` for a twin.
    notifier: Option<Arc<Notifier>>,
    is_scheduled: AtomicBool,
}

struct State<T> {
    /// Stays set after the outcome has been taken.
    is_finished: bool,
    outcome: Option<Result<T>>,
    progress: VecDeque<Progress>,
    task: Option<Task>,
    on_done: Option<OnDone<T>>,
    /// In the client and in the cancel token, until the outcome has been delivered.
    memberships: Vec<Membership>,
}

/// A host that is slower than the server's progress gets the newest reports.
const MOST_PROGRESS: usize = 64;

impl<T: Send + 'static> Call<T> {
    pub fn wait(client: &Arc<Client>, operation: impl Operation<Output = T>, options: CallOptions) -> Result<T> {
        callback::check_may_wait()?;
        if callback::current().is_some_and(|waits| waits.is_closed()) {
            return Err(Error::cancelled("the callback that made this call belongs to a closed handle"));
        }
        let notifier = Arc::<Notifier>::default();
        let call = Self::start(client, operation, options, Some(Arc::clone(&notifier)), None)?;
        let _leave = OnDrop::new(|| {
            call.leave();
            callback::run_deferred();
        });
        loop {
            let update = notifier.wait_for(None, None, || call.take_update()).unwrap_or_else(|cancelled| {
                call.finish(Err(cancelled));
                call.take_update()
            });
            match update {
                Some(Update::Done(outcome)) => return outcome,
                Some(Update::Progress(progress)) => call.report(&progress),
                None => {}
            }
        }
    }

    /// If this succeeds, `on_done` is called exactly once.
    pub fn call_back(
        client: &Arc<Client>,
        operation: impl Operation<Output = T>,
        options: CallOptions,
        on_done: OnDone<T>,
    ) -> Result<()> {
        client.dispatcher.prepare()?;
        Self::start(client, operation, options, None, Some(on_done)).map(drop)
    }

    fn start<Op: Operation<Output = T>>(
        client: &Arc<Client>,
        operation: Op,
        options: CallOptions,
        notifier: Option<Arc<Notifier>>,
        on_done: Option<OnDone<T>>,
    ) -> Result<Arc<Self>> {
        let CallOptions { timeout, cancel, bypass_cache, on_progress } = options;
        let state = State {
            is_finished: false,
            outcome: None,
            progress: VecDeque::new(),
            task: None,
            on_done,
            memberships: Vec::new(),
        };
        let call = Arc::new(Self {
            client: Arc::clone(client),
            state: Mutex::new(state),
            on_progress,
            notifier,
            is_scheduled: AtomicBool::default(),
        });

        // Held while joining, so that a close cannot deliver the outcome before the memberships are stored.
        let mut state = lock(&call.state);
        state.memberships.push(client.scope.join(Arc::downgrade(&call)).ok_or_else(|| CLIENTS.closed())?);
        let in_token = cancel.map(|token| token.join(Arc::downgrade(&call)));
        let is_cancelled = matches!(in_token, Some(None));
        state.memberships.extend(in_token.flatten());
        drop(state);

        if is_cancelled {
            Arc::clone(&call).cancel();
            return Ok(call);
        }
        let posted = Arc::clone(&call);
        client.dispatcher.runtime.post(move |local| {
            let Some((client, context)) = local.clients.get(&posted.client.id).cloned() else {
                return posted.finish(Err(CLIENTS.closed()));
            };
            let mut state = lock(&posted.state);
            if !state.is_finished {
                state.task =
                    Some(Task::spawn(Arc::clone(&posted).perform(client, context, operation, timeout, bypass_cache)));
            }
        });
        Ok(call)
    }

    async fn perform<Op: Operation<Output = T>>(
        self: Arc<Self>,
        client: Rc<client::Client>,
        context: Rc<Context>,
        operation: Op,
        limit: Option<Duration>,
        bypass_cache: bool,
    ) {
        let on_progress = self.on_progress.as_ref().map(|_| -> ProgressSink {
            let call = Arc::clone(&self);
            Box::new(move |progress| call.note_progress(progress))
        });
        let running = contained(operation.run(Rc::clone(&client), bypass_cache, on_progress));
        let outcome = match limit {
            Some(limit) => timeout(limit, running).await.unwrap_or_else(|_| Err(Op::timed_out(&client, limit))),
            None => running.await,
        };
        // The layers below hide the secrets in their own errors, but a panic goes past them.
        let is_panic = |error: &Error| error.status == Status::Internal;
        self.finish(outcome.map_err(|error| if is_panic(&error) { context.hide_secrets(error) } else { error }));
    }

    fn note_progress(self: &Arc<Self>, progress: Progress) {
        let mut state = lock(&self.state);
        if state.is_finished {
            return;
        }
        if state.progress.len() == MOST_PROGRESS {
            state.progress.pop_front();
        }
        state.progress.push_back(progress);
        drop(state);
        self.notify();
    }

    /// Only the first outcome counts. Dropping the task cancels the request on the wire, if it is still there.
    fn finish(self: &Arc<Self>, outcome: Result<T>) {
        let mut state = lock(&self.state);
        if std::mem::replace(&mut state.is_finished, true) {
            return;
        }
        if outcome.as_ref().is_err_and(|error| error.status == Status::Cancelled) {
            state.progress.clear();
        }
        state.outcome = Some(outcome);
        let task = state.task.take();
        drop(state);
        if let Some(task) = task {
            self.client.dispatcher.runtime.drop_on_io_thread(task);
        }
        self.notify();
    }

    fn notify(self: &Arc<Self>) {
        match &self.notifier {
            Some(notifier) => notifier.notify(),
            None => self.client.dispatcher.schedule(Arc::clone(self) as Arc<dyn Job>),
        }
    }

    fn take_update(&self) -> Option<Update<T>> {
        let mut state = lock(&self.state);
        state.progress.pop_front().map(Update::Progress).or_else(|| state.outcome.take().map(Update::Done))
    }

    fn report(&self, progress: &Progress) {
        if let Some(on_progress) = &self.on_progress {
            // A call that was made inside a callback reports inside it too, so the same close cancels its waits.
            let waits = callback::current().unwrap_or_else(|| Arc::clone(&self.client.scope));
            callback::run(&waits, || on_progress(progress));
        }
    }

    /// Lets a close of the client, which waits for this call, go on.
    fn leave(&self) {
        let memberships = std::mem::take(&mut lock(&self.state).memberships);
        drop(memberships);
    }
}

impl<T: Send + 'static> Member for Call<T> {
    fn cancel(self: Arc<Self>) {
        let why =
            if self.client.scope.is_closed() { CLIENTS.closed() } else { Error::cancelled("the call was cancelled") };
        self.finish(Err(why));
    }
}

impl<T: Send + 'static> Job for Call<T> {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        let state = lock(&self.state);
        state.progress.len() + usize::from(state.outcome.is_some())
    }

    fn run(&self, budget: Budget) -> usize {
        let mut ran = 0;
        while budget.allows_more(ran)
            && let Some(update) = self.take_update()
        {
            ran += 1;
            match update {
                Update::Progress(progress) => self.report(&progress),
                Update::Done(outcome) => {
                    let _leave = OnDrop::new(|| self.leave());
                    let Some(on_done) = lock(&self.state).on_done.take() else { break };
                    callback::run(&self.client.scope, || on_done(outcome));
                }
            }
        }
        ran
    }
}

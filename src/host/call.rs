//! One request or listen, from a thread of the host's to the I/O thread and back.
//!
//! A blocking call and its `_cb` twin are the same `Call`. They differ only in who takes its reports and its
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
use super::operation::Operation;
use super::scope::{Member, Membership, Scope};
use crate::client::{self, Caller, TaskSink, progress_sink};
use crate::protocol::message::Progress;
use crate::protocol::tasks::TaskStatus;
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::task::{Task, contained};
use crate::transport::{Context, Prompt};

pub static CANCELS: Lazy<Table<Scope>> = Lazy::new(|| Table::new(3, "cancel token", "has been freed"));

pub type OnProgress = Box<dyn Fn(&Progress) + Send + Sync>;
pub type OnTask = Box<dyn Fn(&TaskStatus) + Send + Sync>;
pub type OnPrompt = Box<dyn Fn(&Prompt) + Send + Sync>;
pub type OnDone<T> = Box<dyn FnOnce(Result<T>) + Send>;

pub struct CallOptions {
    pub timeout: Option<Duration>,
    pub cancel: Option<Arc<Scope>>,
    pub bypass_cache: bool,
    pub on_progress: Option<OnProgress>,
    pub on_task: Option<OnTask>,
    pub on_prompt: Option<OnPrompt>,
    pub tag: u64,
}

/// What a call has for the host.
enum Update<T> {
    Report(Report),
    Done(Result<T>),
}

enum Report {
    Progress(Progress),
    Task(TaskStatus),
    Prompt(Prompt),
}

pub struct Call<T> {
    client: Arc<Client>,
    state: Mutex<State<T>>,
    on_progress: Option<OnProgress>,
    on_task: Option<OnTask>,
    on_prompt: Option<OnPrompt>,
    tag: u64,
    /// Wakes the thread that waits. `None` for a twin.
    notifier: Option<Arc<Notifier>>,
    is_scheduled: AtomicBool,
}

struct State<T> {
    /// Stays set after the outcome has been taken.
    is_finished: bool,
    outcome: Option<Result<T>>,
    reports: VecDeque<Report>,
    /// The server's task, once the host has its id or is sure to get it. From then on only a token cancels that task.
    task_id: Option<Arc<str>>,
    task: Option<Task>,
    on_done: Option<OnDone<T>>,
    /// In the client and in the cancel token, until the outcome has been delivered.
    memberships: Vec<Membership>,
}

/// A host that is slower than the server gets the newest reports.
const MOST_REPORTS: usize = 64;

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
                Some(Update::Report(report)) => call.report(&report),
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
        let CallOptions { timeout, cancel, bypass_cache, on_progress, on_task, on_prompt, tag } = options;
        let state = State {
            is_finished: false,
            outcome: None,
            reports: VecDeque::new(),
            task_id: operation.task_id(),
            task: None,
            on_done,
            memberships: Vec::new(),
        };
        let call = Arc::new(Self {
            client: Arc::clone(client),
            state: Mutex::new(state),
            on_progress,
            on_task,
            on_prompt,
            tag,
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
        let progress = self.on_progress.as_ref().map(|_| {
            let call = Arc::clone(&self);
            progress_sink(move |progress| _ = call.note(Report::Progress(progress)))
        });
        let on_task = self.on_task.as_ref().map(|_| -> TaskSink {
            let call = Arc::clone(&self);
            Box::new(move |status| call.note(Report::Task(status)))
        });
        let on_prompt = self.on_prompt.as_ref().map(|_| -> Box<dyn Fn(Prompt)> {
            let call = Arc::clone(&self);
            Box::new(move |prompt| _ = call.note(Report::Prompt(prompt)))
        });
        let caller = Caller { tag: self.tag, progress, on_task, on_prompt, may_ask: true, timeout: None };
        let running = contained(operation.run(Rc::clone(&client), bypass_cache, &caller));
        let timed_out = |limit: Duration| match lock(&self.state).task_id {
            Some(_) => {
                let waited = limit.as_millis();
                Error::new(
                    Status::Timeout,
                    format!("the task did not end within {waited} ms; mcp_task_wait takes it up"),
                )
            }
            None => Op::timed_out(&client, limit),
        };
        let outcome = match limit {
            Some(limit) => timeout(limit, running).await.unwrap_or_else(|_| Err(timed_out(limit))),
            None => running.await,
        };
        // The layers below hide the secrets in their own errors, but a panic goes past them.
        let is_panic = |error: &Error| error.status == Status::Internal;
        self.finish(outcome.map_err(|error| if is_panic(&error) { context.hide_secrets(error) } else { error }));
    }

    /// `false` if it comes too late for the host to get it.
    fn note(self: &Arc<Self>, report: Report) -> bool {
        let mut state = lock(&self.state);
        if state.is_finished {
            return false;
        }
        if let Report::Task(status) = &report {
            state.task_id = Some(Arc::clone(&status.id));
        }
        if state.reports.len() == MOST_REPORTS {
            state.reports.pop_front();
        }
        state.reports.push_back(report);
        drop(state);
        self.notify();
        true
    }

    /// Only the first outcome counts. Dropping the task cancels the request on the wire, if it is still there.
    fn finish(self: &Arc<Self>, outcome: Result<T>) {
        self.finish_with(outcome, |_| {});
    }

    /// `first` runs if this outcome is the one that counts, before the host can act on it.
    fn finish_with(self: &Arc<Self>, outcome: Result<T>, first: impl FnOnce(&State<T>)) {
        let mut state = lock(&self.state);
        if std::mem::replace(&mut state.is_finished, true) {
            return;
        }
        first(&state);
        if outcome.as_ref().is_err_and(|error| error.status == Status::Cancelled) {
            // A close leaves a task running, so the host must still get its id.
            state.reports.retain(|report| matches!(report, Report::Task(_)));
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
        state.reports.pop_front().map(Update::Report).or_else(|| state.outcome.take().map(Update::Done))
    }

    fn report(&self, report: &Report) {
        // A call that was made inside a callback reports inside it too, so the same close cancels its waits.
        let waits = callback::current().unwrap_or_else(|| Arc::clone(&self.client.scope));
        match (report, &self.on_progress, &self.on_task, &self.on_prompt) {
            (Report::Progress(progress), Some(on_progress), ..) => callback::run(&waits, || on_progress(progress)),
            (Report::Task(status), _, Some(on_task), _) => callback::run(&waits, || on_task(status)),
            (Report::Prompt(prompt), .., Some(on_prompt)) => callback::run(&waits, || on_prompt(prompt)),
            _ => {}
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
        if self.client.scope.is_closed() {
            return self.finish(Err(CLIENTS.closed()));
        }
        self.finish_with(Err(Error::cancelled("the call was cancelled")), |state| {
            if let Some(task_id) = &state.task_id {
                self.client.cancel_task(Arc::clone(task_id));
            }
        });
    }
}

impl<T: Send + 'static> Job for Call<T> {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        let state = lock(&self.state);
        state.reports.len() + usize::from(state.outcome.is_some())
    }

    fn run(&self, budget: Budget) -> usize {
        let mut ran = 0;
        while budget.allows_more(ran)
            && let Some(update) = self.take_update()
        {
            ran += 1;
            match update {
                Update::Report(report) => self.report(&report),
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

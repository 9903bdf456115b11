//! One request or listen, from a host's thread to the I/O thread and back. Blocking and callback forms differ only
//! in who takes the outcome.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;

use super::dispatch::{Job, Turn};
use super::operation::Operation;
use super::scope::{Member, Membership};
use super::signal::Signal;
use super::{CLIENTS, Client, Scope, callback};
use crate::client;
use crate::protocol::message::Progress;
use crate::protocol::{Error, Result, Status};
use crate::sync::{OnDrop, lock};
use crate::task::{Task, contained};

pub type OnProgress = Box<dyn Fn(&Progress) + Send + Sync>;
pub type OnDone<T> = Box<dyn FnOnce(Result<T>) + Send>;

pub struct CallOptions {
    pub timeout: Option<Duration>,
    pub cancel: Option<Arc<Scope>>,
    pub bypass_cache: bool,
    pub on_progress: Option<OnProgress>,
}

enum News<T> {
    Progress(Progress),
    Done(Result<T>),
}

pub struct Call<T> {
    client: Arc<Client>,
    state: Mutex<State<T>>,
    on_progress: Option<OnProgress>,
    /// For the blocking form.
    signal: Option<Arc<Signal>>,
    turn: Turn,
}

struct State<T> {
    is_decided: bool,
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
        let signal = Arc::<Signal>::default();
        let call = Self::start(client, operation, options, Some(Arc::clone(&signal)), None)?;
        let _leave = OnDrop::new(|| {
            call.leave();
            callback::run_deferred();
        });
        loop {
            let news = signal.wait_for(None, None, || call.take_news()).unwrap_or_else(|cancelled| {
                call.finish(Err(cancelled));
                call.take_news()
            });
            match news {
                Some(News::Done(outcome)) => return outcome,
                Some(News::Progress(progress)) => call.report(&progress),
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
        signal: Option<Arc<Signal>>,
        on_done: Option<OnDone<T>>,
    ) -> Result<Arc<Self>> {
        let CallOptions { timeout, cancel, bypass_cache, on_progress } = options;
        let state = State {
            is_decided: false,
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
            signal,
            turn: Turn::default(),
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
            let Some(client) = local.clients.get(&posted.client.id).cloned() else {
                return posted.finish(Err(CLIENTS.closed()));
            };
            let mut state = lock(&posted.state);
            if !state.is_decided {
                state.task = Some(Task::spawn(Arc::clone(&posted).perform(client, operation, timeout, bypass_cache)));
            }
        });
        Ok(call)
    }

    async fn perform<Op: Operation<Output = T>>(
        self: Arc<Self>,
        client: Rc<client::Client>,
        operation: Op,
        limit: Option<Duration>,
        bypass_cache: bool,
    ) {
        let on_progress = self.on_progress.as_ref().map(|_| -> Box<dyn Fn(Progress)> {
            let call = Arc::clone(&self);
            Box::new(move |progress| call.note_progress(progress))
        });
        let running = contained(operation.run(Rc::clone(&client), bypass_cache, on_progress));
        let outcome = match limit {
            Some(limit) => timeout(limit, running).await.unwrap_or_else(|_| Err(Op::timed_out(&client, limit))),
            None => running.await,
        };
        self.finish(outcome);
    }

    fn note_progress(self: &Arc<Self>, progress: Progress) {
        let mut state = lock(&self.state);
        if state.is_decided {
            return;
        }
        if state.progress.len() == MOST_PROGRESS {
            state.progress.pop_front();
        }
        state.progress.push_back(progress);
        drop(state);
        self.stir();
    }

    /// The first outcome stands, and stops the work on the wire.
    fn finish(self: &Arc<Self>, outcome: Result<T>) {
        let mut state = lock(&self.state);
        if std::mem::replace(&mut state.is_decided, true) {
            return;
        }
        if outcome.as_ref().is_err_and(|error| error.status == Status::Cancelled) {
            state.progress.clear();
        }
        state.outcome = Some(outcome);
        let task = state.task.take();
        drop(state);
        task.into_iter().for_each(|task| self.client.dispatcher.runtime.discard(task));
        self.stir();
    }

    fn stir(self: &Arc<Self>) {
        match &self.signal {
            Some(signal) => signal.raise(),
            None => self.client.dispatcher.schedule(Arc::clone(self) as Arc<dyn Job>),
        }
    }

    fn take_news(&self) -> Option<News<T>> {
        let mut state = lock(&self.state);
        state.progress.pop_front().map(News::Progress).or_else(|| state.outcome.take().map(News::Done))
    }

    fn report(&self, progress: &Progress) {
        if let Some(on_progress) = &self.on_progress {
            callback::run(&callback::current().unwrap_or_else(|| Arc::clone(&self.client.scope)), || {
                on_progress(progress)
            });
        }
    }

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
    fn turn(&self) -> &Turn {
        &self.turn
    }

    fn due(&self) -> usize {
        let state = lock(&self.state);
        state.progress.len() + usize::from(state.outcome.is_some())
    }

    fn run(&self, most: usize) -> usize {
        let mut ran = 0;
        while ran < most
            && let Some(news) = self.take_news()
        {
            ran += 1;
            match news {
                News::Progress(progress) => self.report(&progress),
                News::Done(outcome) => {
                    let _leave = OnDrop::new(|| self.leave());
                    let Some(on_done) = lock(&self.state).on_done.take() else { break };
                    callback::run(&self.client.scope, || on_done(outcome));
                }
            }
        }
        ran
    }
}

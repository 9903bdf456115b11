//! Follows a task (SEP-2663) to its result.
//!
//! Polling is the main path, since few servers push. `stream` listens for pushes beside it, and `input` keeps track of
//! the task's requests for input. At most one `tasks/get` or `tasks/update` is in flight for a task.

mod input;
mod stream;

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{FutureExt, LocalBoxFuture, pending};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use self::input::Input;
use self::stream::{News, Stream};
use super::{Caller, Client};
use crate::protocol::backoff::Backoff;
use crate::protocol::raw_result::RawResult;
use crate::protocol::request::Request;
use crate::protocol::tasks::{self, Stage, TaskState, TaskStatus};
use crate::protocol::{Error, Result, Status, code};
use crate::sync::OnDrop;
use crate::task::by_size;
use crate::transport::Level;

pub(super) use self::stream::MOST_STREAMS;

const BACKOFF: Backoff = Backoff { min: Duration::from_millis(250), max: Duration::from_secs(30) };
/// It doubles with each failure in a row, so that a large result gets through a slow link in the end.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// While the server pushes, polls only check that it does. They slow down to this, unless its own pace is slower.
const SLOWEST_CHECK: Duration = Duration::from_secs(30);
const CANCEL_ATTEMPTS: u32 = 6;
/// How long a cancellation may keep a closed client's connection or command.
const CANCEL_GRACE: Duration = Duration::from_secs(2);

impl Client {
    /// Follows the task that a call has become, and gives the JSON of the tool's result.
    pub(super) async fn follow_new_task(&self, created: TaskState, caller: Option<&Caller>) -> Result<String> {
        let id = Arc::clone(&created.status.id);
        let is_host_told = Cell::new(false);
        let has_ended = Cell::new(false);
        // Nobody could ever take the result of a task whose id the host does not have.
        let _cancel = OnDrop::new(|| {
            if !is_host_told.get() && !has_ended.get() {
                self.cancel_task(&id);
            }
        });
        let report = |status| {
            let on_task = caller.and_then(|caller| caller.on_task.as_ref());
            if on_task.is_some_and(|on_task| on_task(status)) {
                is_host_told.set(true);
            }
        };
        let ending = Follower::new(self, &id, caller, &report).run(Some(created)).await?;
        has_ended.set(true);
        ending
    }

    /// The same for a task that the host names.
    pub(super) async fn follow_task(&self, id: &str, caller: Option<&Caller>) -> Result<String> {
        let report = |status| {
            if let Some(on_task) = caller.and_then(|caller| caller.on_task.as_ref()) {
                on_task(status);
            }
        };
        Follower::new(self, id, caller, &report).run(None).await?
    }

    /// Sends `tasks/cancel` in the background. Nobody waits for it, as the server need not obey.
    pub fn cancel_task(&self, id: &str) {
        let (transport, context) = (Rc::clone(&self.transport), Rc::clone(&self.context));
        let (request, mut client) = (tasks::cancel(id), self.lifetime.subscribe());
        spawn_local(async move {
            let sending = async {
                for failures in 0..CANCEL_ATTEMPTS {
                    let Ok(Err(failure)) = timeout(REQUEST_TIMEOUT, transport.exchange(&request, None)).await else {
                        return;
                    };
                    context.log(Level::Debug, format_args!("a task could not be cancelled: {}", failure.error));
                    if !failure.error.retryable {
                        return;
                    }
                    sleep(BACKOFF.pause(failures, failure.error.retry_after, jitter())).await;
                }
            };
            tokio::select! {
                () = sending => {}
                () = client.changed().then(|_| sleep(CANCEL_GRACE)) => {}
            }
        });
    }
}

/// How a request about the task has turned out.
enum Response {
    Polled(Result<TaskState>),
    Updated(Result<()>),
}

/// How the task has ended. The `Result` around it says whether it could be followed that far.
type Ending = Result<String>;

struct Follower<'a> {
    client: &'a Client,
    id: &'a str,
    report: &'a dyn Fn(TaskStatus),
    stream: Rc<Stream>,
    input: Input<'a>,
    /// `None` until the server has shown that it knows the task.
    status: Option<TaskStatus>,
    poll_interval: Duration,
    next_poll: Instant,
    /// A poll is due at once, whatever the one in flight brings.
    is_poll_owed: bool,
    /// A state has been pushed since the poll in flight was sent, so that poll's may be the older one.
    is_poll_overtaken: bool,
    /// Polls in a row that have found nothing that the stream had not brought.
    needless_polls: u32,
    failures: u32,
    /// When the server may have forgotten the task, at the latest.
    expiry: Option<Instant>,
    first_seen: Instant,
}

impl<'a> Follower<'a> {
    fn new(client: &'a Client, id: &'a str, caller: Option<&Caller>, report: &'a dyn Fn(TaskStatus)) -> Self {
        Self {
            client,
            id,
            report,
            stream: Rc::default(),
            input: Input::new(client, caller.map_or(0, |caller| caller.tag)),
            status: None,
            poll_interval: Duration::ZERO,
            next_poll: Instant::now(),
            is_poll_owed: false,
            is_poll_overtaken: false,
            needless_polls: 0,
            failures: 0,
            expiry: None,
            first_seen: Instant::now(),
        }
    }

    async fn run(mut self, created: Option<TaskState>) -> Result<Ending> {
        let stream = Rc::clone(&self.stream);
        let mut listening = pin!(stream.listen(self.client, self.id));
        let mut in_flight: Option<LocalBoxFuture<Response>> = None;
        let mut ending = created.and_then(|state| self.take_unasked(state));
        loop {
            if let Some(ending) = ending {
                return Ok(ending);
            }
            if in_flight.is_none()
                && let Some(responses) = self.input.responses_to_send()
            {
                let request = tasks::update(self.id, responses);
                let sending = self.send(request);
                in_flight = Some(sending.map(|sent| Response::Updated(sent.map(drop))).boxed_local());
            }
            let is_idle = in_flight.is_none();
            ending = tokio::select! {
                biased;
                response = or_pending(in_flight.as_mut()) => {
                    in_flight = None;
                    self.take_response(response)?
                }
                () = sleep_until(self.next_poll), if is_idle => {
                    in_flight = Some(self.poll());
                    None
                }
                answered = self.input.next_answer() => answered.map(|()| None)?,
                news = stream.news() => self.take_news(news).await,
                never = &mut listening, if self.status.is_some() => match never {},
            };
        }
    }

    fn send(&self, mut request: Request) -> impl Future<Output = Result<RawResult>> + use<'a> {
        let (client, limit) = (self.client, REQUEST_TIMEOUT * (1 << self.failures.min(8)));
        async move {
            let timed_out = |_| Err(Error::new(Status::Timeout, "a request about the task got no answer"));
            timeout(limit, client.send(&mut request, None, || false)).await.unwrap_or_else(timed_out)
        }
    }

    fn poll(&mut self) -> LocalBoxFuture<'a, Response> {
        (self.is_poll_owed, self.is_poll_overtaken) = (false, false);
        let (client, sending) = (self.client, self.send(tasks::get(self.id)));
        let polling = async move {
            match sending.await {
                Err(error) if error.retryable => Err(error),
                _ if client.transport.session().is_some() => {
                    let message = "an older server has no tasks extension; its experimental tasks take mcp_request";
                    Err(Error::new(Status::Unsupported, message))
                }
                Ok(result) => async { parse(result.into_json()?).await }.await.map(TaskState::taken_as_whole),
                // SEP-2663 has this code for a task that is unknown or has expired.
                Err(error) if error.rpc_code == code::INVALID_PARAMS => Err(error.recast(Status::NotFound)),
                Err(error) => Err(error),
            }
        };
        polling.map(Response::Polled).boxed_local()
    }

    fn take_response(&mut self, response: Response) -> Result<Option<Ending>> {
        match response {
            Response::Polled(Ok(state)) => return self.take_polled(state),
            Response::Polled(Err(error)) => self.back_off(error)?,
            Response::Updated(outcome) => {
                self.input.note_update(outcome);
                self.resume_pace();
            }
        }
        Ok(None)
    }

    fn take_polled(&mut self, state: TaskState) -> Result<Option<Ending>> {
        self.failures = 0;
        let TaskState { status, stage, poll_interval, ttl } = state;
        if matches!(stage, Stage::Ended(_)) || !self.is_poll_overtaken {
            let is_needless = !self.note(status, poll_interval, ttl) && self.stream.is_honored();
            self.needless_polls = if is_needless { self.needless_polls.saturating_add(1) } else { 0 };
            match stage {
                Stage::Ended(ending) => return Ok(Some(ending)),
                Stage::Running(requests) => self.input.set_outstanding(requests)?,
                Stage::Incomplete => {}
            }
        } else {
            self.is_poll_owed |= self.input.needs_poll();
        }
        self.schedule_poll();
        Ok(None)
    }

    /// A state that came with the call's result, or was pushed. It may be older than the last poll's, so where it lacks
    /// something a poll decides.
    fn take_unasked(&mut self, state: TaskState) -> Option<Ending> {
        let TaskState { status, stage, poll_interval, ttl } = state;
        self.note(status, poll_interval, ttl);
        let is_whole = match stage {
            Stage::Ended(ending) => return Some(ending),
            Stage::Running(requests) => self.input.add_outstanding(requests),
            Stage::Incomplete => false,
        };
        self.is_poll_owed |= !is_whole || self.input.needs_poll();
        self.schedule_poll();
        None
    }

    async fn take_news(&mut self, news: News) -> Option<Ending> {
        match news {
            // Nothing promises that what happened before the acknowledgement is replayed.
            News::Opened => {
                self.is_poll_owed = true;
                self.schedule_poll();
            }
            News::Closed => self.resume_pace(),
            News::Pushed(json) => match parse(json).await {
                Ok(state) => {
                    self.is_poll_overtaken = true;
                    return self.take_unasked(state);
                }
                Err(_) => self.resume_pace(),
            },
        }
        None
    }

    /// Tells the host of a change, and says whether there was one.
    fn note(&mut self, status: TaskStatus, poll_interval: Duration, ttl: Option<Duration>) -> bool {
        self.poll_interval = poll_interval;
        self.expiry = ttl.and_then(|ttl| self.first_seen.checked_add(ttl));
        let has_changed = self.status.as_ref() != Some(&status);
        if has_changed {
            (self.report)(status.clone());
            self.status = Some(status);
        }
        has_changed
    }

    /// A pause after a failed poll stands.
    fn schedule_poll(&mut self) {
        let slowed = (self.poll_interval * (1 << self.needless_polls.min(10))).min(SLOWEST_CHECK);
        let pause = if self.is_poll_owed { Duration::ZERO } else { slowed.max(self.poll_interval) };
        if self.failures == 0 {
            self.next_poll = Instant::now() + pause;
        }
    }

    fn resume_pace(&mut self) {
        self.needless_polls = 0;
        if self.failures == 0 {
            self.next_poll = self.next_poll.min(Instant::now() + self.poll_interval);
        }
    }

    /// The task outlives a connection, so a poll that may succeed later is repeated for as long as the task may last.
    fn back_off(&mut self, error: Error) -> Result<()> {
        let was_never_reached = self.status.is_none() && error.status == Status::Unreachable;
        if !error.retryable || was_never_reached || self.expiry.is_some_and(|expiry| Instant::now() > expiry) {
            return Err(error);
        }
        self.client.context.log(Level::Debug, format_args!("a task will be polled again: {error}"));
        let pause = BACKOFF.pause(self.failures, error.retry_after, jitter());
        self.next_poll = Instant::now() + pause.max(self.poll_interval);
        self.failures = self.failures.saturating_add(1);
        Ok(())
    }
}

async fn or_pending<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

pub(super) async fn parse(json: String) -> Result<TaskState> {
    by_size(json.len(), move || TaskState::parse(&json)).await?
}

fn jitter() -> f64 {
    fastrand::Rng::with_seed(RandomState::new().hash_one(())).f64()
}

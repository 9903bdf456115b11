//! Starting a server and finding out its age.

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use super::pipe::OlderPipe;
use super::process::Process;
use crate::os::Command;
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::revision::{Age, OLDER};
use crate::protocol::{Error, Result, Status, code};
use crate::transport::legacy::Session;
use crate::transport::{Context, insisting};

/// Silence for this long may be an older server, or `npx` downloading a current one.
const SILENCE: Duration = Duration::from_secs(3);
/// How long an answer to `server/discover` may trail that to `initialize`.
const OVERTAKEN: Duration = Duration::from_millis(500);
/// A process that says nothing for this long is given up, so that the next call starts another.
const LONGEST_START: Duration = Duration::from_secs(300);

pub struct Connection {
    /// With an older server.
    pub session: Option<Rc<Session>>,
    pub process: Process,
}

pub struct Launcher {
    pub command: Command,
    pub context: Rc<Context>,
}

enum Probed {
    Ready(Option<Rc<Session>>),
    /// The probe has spoiled this process.
    Restart(Age),
}

impl Launcher {
    pub async fn connect(self: Rc<Self>) -> Result<Rc<Connection>> {
        let silent = || Error::new(Status::Timeout, format!("`{}` started but never answered", self.command.program));
        timeout(LONGEST_START, self.launch()).await.map_err(|_| silent())?.map(Rc::new)
    }

    async fn launch(&self) -> Result<Connection> {
        let age = match self.context.settings.pinned {
            Some(age) => age,
            None => {
                let process = self.start().await?;
                match self.probe(&process).await? {
                    Probed::Ready(session) => return Ok(Connection { session, process }),
                    Probed::Restart(age) => age,
                }
            }
        };
        let process = self.start().await?;
        Ok(Connection { session: self.greet(&process, age).await?, process })
    }

    async fn start(&self) -> Result<Process> {
        Process::start(&self.command, &self.context).await
    }

    async fn greet(&self, process: &Process, age: Age) -> Result<Option<Rc<Session>>> {
        let Age::Older(revision) = age else { return Ok(None) };
        match Session::start(Rc::clone(&self.context), revision, |inbox| OlderPipe::over(&process.pipe, inbox)).await {
            Ok(session) => Ok(Some(session)),
            Err(error) if error.rpc_code == code::UNSUPPORTED_VERSION => match Age::offered_in(&error)? {
                Age::Current if self.context.settings.pinned.is_none() => {
                    process.pipe.forget_session();
                    Ok(None)
                }
                _ => Err(error.recast(Status::Unsupported)),
            },
            Err(error) => Err(error),
        }
    }

    async fn probe(&self, process: &Process) -> Result<Probed> {
        let request = Request::new(DISCOVER);
        let mut discover = pin!(insisting(|| process.pipe.exchange(&request, None)).map(Age::discovered));
        let has_exited = || !process.pipe.is_open();
        match timeout(SILENCE, &mut discover).await {
            Ok(Ok(age)) => match self.greet(process, age).await {
                Err(_) if has_exited() => Ok(Probed::Restart(age)),
                greeted => greeted.map(Probed::Ready),
            },
            // Some older servers exit on any other first request, and say what they expected.
            Ok(Err(_)) if has_exited() && process.pipe.stderr.mentions("initialize") => Ok(Probed::Restart(Age::OLDER)),
            Ok(Err(error)) => Err(error),
            Err(_) => self.probe_both_ways(process, discover).await,
        }
    }

    /// Sends `initialize` while `server/discover` is still pending.
    async fn probe_both_ways(
        &self,
        process: &Process,
        mut discover: impl Future<Output = Result<Age>> + Unpin,
    ) -> Result<Probed> {
        let channel = |inbox| OlderPipe::over(&process.pipe, inbox);
        let mut initialize = pin!(Session::start(Rc::clone(&self.context), OLDER[0], channel));
        let (age, session) = tokio::select! {
            biased;
            age = &mut discover => match age {
                Ok(Age::Current) => (Some(age), timeout(SILENCE, initialize).await.ok()),
                _ => (Some(age), Some(initialize.await)),
            },
            session = &mut initialize => {
                let patience = if session.is_ok() { OVERTAKEN } else { SILENCE };
                (timeout(patience, discover).await.ok(), Some(session))
            }
        };
        match (age, session) {
            (Some(Ok(Age::Current)), Some(Err(_))) if process.pipe.is_open() => {
                process.pipe.forget_session();
                Ok(Probed::Ready(None))
            }
            (Some(Ok(Age::Current)), _) | (_, None) => Ok(Probed::Restart(Age::Current)),
            _ if !process.pipe.is_open() => Ok(Probed::Restart(Age::OLDER)),
            (_, Some(session)) => session.map(|session| Probed::Ready(Some(session))),
        }
    }
}

//! Starts a server's process and settles its era, as the spec's page on stdio says under "Backward Compatibility".
//!
//! `server/discover` goes first. Some legacy servers do not survive it, so a process may be started a second time.

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::timeout;

use super::process::Process;
use crate::os::Command;
use crate::protocol::era::{Era, LEGACY};
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::{Error, Result, Status};
use crate::transport::context::Context;
use crate::transport::exchange::repeating;
use crate::transport::legacy::Session;
use crate::transport::{HANDSHAKE_SILENCE, MODERN_GRACE};

/// A process that says nothing for this long is given up, so that the next call starts another.
const LONGEST_START: Duration = Duration::from_secs(300);

pub struct Connection {
    /// With a legacy server.
    pub session: Option<Rc<Session>>,
    pub process: Process,
}

pub struct Launcher {
    pub command: Command,
    pub context: Rc<Context>,
}

enum Probed {
    Ready(Option<Rc<Session>>),
    /// Finding out the era has killed this process, or has left it in the wrong one.
    Restart(Era),
}

impl Launcher {
    pub async fn connect(self: Rc<Self>) -> Result<Rc<Connection>> {
        let silent = || Error::new(Status::Timeout, format!("`{}` started but never answered", self.command.program));
        timeout(LONGEST_START, self.launch()).await.map_err(|_| silent())?.map(Rc::new)
    }

    async fn launch(&self) -> Result<Connection> {
        let era = match self.context.settings.pinned {
            Some(era) => era,
            None => {
                let process = self.start().await?;
                match self.probe(&process).await? {
                    Probed::Ready(session) => return Ok(Connection { session, process }),
                    Probed::Restart(era) => era,
                }
            }
        };
        let process = self.start().await?;
        Ok(Connection { session: self.initialize(&process, era).await?, process })
    }

    async fn start(&self) -> Result<Process> {
        Process::start(&self.command, &self.context).await
    }

    /// Gives no session if the server is a modern one, which the refusal of `initialize` may show too.
    async fn initialize(&self, process: &Process, era: Era) -> Result<Option<Rc<Session>>> {
        let Era::Legacy(revision) = era else { return Ok(None) };
        let refusal = match Session::start(&self.context, revision, async |inbox| Ok(process.pipe.attach(inbox))).await
        {
            Ok(session) => return Ok(Some(session)),
            Err(failure) => failure.error,
        };
        match Era::shown_by(&refusal) {
            Some(Ok(Era::Modern)) if self.context.settings.pinned.is_none() => {
                process.pipe.detach();
                Ok(None)
            }
            Some(_) => Err(refusal.recast(Status::Unsupported)),
            None => Err(refusal),
        }
    }

    async fn probe(&self, process: &Process) -> Result<Probed> {
        let mut discovery = pin!(discover(process));
        let Ok(era) = timeout(HANDSHAKE_SILENCE, &mut discovery).await else {
            return self.probe_both_ways(process, discovery).await;
        };
        let era = era?;
        match self.initialize(process, era).await {
            Err(_) if !process.pipe.is_open() => Ok(Probed::Restart(era)),
            session => session.map(Probed::Ready),
        }
    }

    /// Sends `initialize` while `server/discover` is still pending: `npx` may be downloading the server.
    async fn probe_both_ways(
        &self,
        process: &Process,
        mut discovery: impl Future<Output = Result<Era>> + Unpin,
    ) -> Result<Probed> {
        let mut initializing = pin!(self.initialize(process, Era::Legacy(LEGACY[0])));
        let (era, session) = tokio::select! {
            biased;
            era = &mut discovery => match era {
                Ok(Era::Modern) => (Some(era), timeout(HANDSHAKE_SILENCE, initializing).await.ok()),
                _ => (Some(era), Some(initializing.await)),
            },
            session = &mut initializing => {
                let patience = if session.is_ok() { MODERN_GRACE } else { HANDSHAKE_SILENCE };
                (timeout(patience, discovery).await.ok(), Some(session))
            }
        };
        match (era, session) {
            (Some(Ok(Era::Modern)), Some(Err(_) | Ok(None))) if process.pipe.is_open() => {
                process.pipe.detach();
                Ok(Probed::Ready(None))
            }
            // It has accepted `initialize`, or still may, and then serves only legacy requests.
            (Some(Ok(Era::Modern)), _) | (_, None) => Ok(Probed::Restart(Era::Modern)),
            // Python SDK 1.9 is silent after `server/discover`, and exits on the next line.
            _ if !process.pipe.is_open() => Ok(Probed::Restart(Era::NEWEST_LEGACY)),
            (_, Some(session)) => session.map(Probed::Ready),
        }
    }
}

/// Any failure that is not plainly modern or a limit of ours, even the death of the process, may be a legacy server's.
async fn discover(process: &Process) -> Result<Era> {
    let request = Request::new(DISCOVER);
    match repeating(async || process.pipe.exchange(&request, None).await).await {
        Ok(result) => Era::discovered(&result.into_json()?),
        Err(failure) if failure.error.status == Status::Limit => Err(failure.error),
        Err(failure) => Era::shown_by(&failure.error).unwrap_or(Ok(Era::NEWEST_LEGACY)),
    }
}

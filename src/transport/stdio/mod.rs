//! The stdio transport: a server that is a child process, started by the first request and again after it has died.

mod handshake;
mod outbox;
mod pipe;
mod process;
mod stderr;

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use self::handshake::{Connection, Launcher};
use super::{Attempt, Context, Session, Sink, Transport};
use crate::os::{Command, INHERITED_ENV};
use crate::protocol::request::Request;
use crate::protocol::{Error, Fate, Result, excerpt};
use crate::task::SingleFlight;

/// Checks a command, and fixes its environment as the host's is now.
pub fn command(
    argv: Vec<String>,
    variables: Vec<(String, String)>,
    inherit_all: bool,
    cwd: Option<PathBuf>,
) -> Result<Command> {
    let mut argv = argv.into_iter();
    let program = argv.next().filter(|program| !program.is_empty());
    let program = program.ok_or_else(|| Error::invalid("argv names no command"))?;
    if let Some((name, _)) = variables.iter().find(|(name, _)| name.is_empty() || name.contains('=')) {
        let name = excerpt(name.split('=').next().unwrap_or_default());
        return Err(Error::invalid(format!("the name of the environment variable `{name}` is empty or holds a `=`")));
    }
    let mut env: Vec<(OsString, OsString)> = if inherit_all {
        std::env::vars_os().collect()
    } else {
        INHERITED_ENV.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
    };
    env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    Ok(Command { program, args: argv.collect(), env, cwd })
}

pub struct StdioServer {
    launcher: Rc<Launcher>,
    connection: SingleFlight<Rc<Connection>>,
}

impl StdioServer {
    pub fn new(command: Command, context: Rc<Context>) -> Self {
        for (name, value) in &command.env {
            context.secrets.borrow_mut().add_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Self { launcher: Rc::new(Launcher { command, context }), connection: SingleFlight::default() }
    }
}

impl Transport for StdioServer {
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt> {
        Box::pin(async move {
            let is_alive = |connection: &Rc<Connection>| connection.process.pipe.is_open();
            let connection = self.connection.get(is_alive, || Rc::clone(&self.launcher).connect()).await;
            let connection = connection.map_err(|error| error.with_fate(Fate::NotSent))?;
            match &connection.session {
                Some(session) => Box::pin(session.exchange(request, sink)).await,
                None => connection.process.pipe.exchange(request, sink).await,
            }
        })
    }

    fn session(&self) -> Option<Rc<Session>> {
        self.connection.peek()?.session.clone()
    }

    fn disconnect(&self, cause: &Error) {
        if let Some(connection) = self.connection.peek() {
            connection.process.pipe.die(cause.clone());
            self.connection.forget();
        }
    }

    fn cause_of_silence(&self) -> String {
        let program = &self.launcher.command.program;
        match self.connection.peek() {
            Some(_) => format!("`{program}` is running but did not answer"),
            None => format!("`{program}` has not answered since it was started, and may still be starting"),
        }
    }
}

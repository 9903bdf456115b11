//! The life of a server's process, from its start until all of its tree is gone.

use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join, join3, maybe_done};
use tokio::io::AsyncRead;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::pipe::Pipe;
use crate::os::{self, Child, Command, Exit};
use crate::protocol::{Error, Result, Status};
use crate::task::{Task, contained, offload};
use crate::transport::{Context, Level};

/// How long the last output of a dying server may take. A grandchild can hold its pipes open for ever.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// The time to exit after stdin is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// No OS tells when the last grandchild is gone.
const TREE_CHECK: Duration = Duration::from_millis(10);

/// Dropping it stops the server in the background.
pub struct Process {
    pub pipe: Rc<Pipe>,
    _stop: oneshot::Sender<()>,
}

impl Process {
    pub async fn start(command: &Command, context: &Rc<Context>) -> Result<Self> {
        let (program, command) = (command.program.clone(), command.clone());
        let spawned = offload(move || os::spawn(&command)).await?.and_then(os::Spawned::attach);
        let (child, stdin, stdout, stderr) = spawned.map_err(|cause| failure_to_start(&program, &cause))?;
        context.log(Level::Debug, format_args!("started `{program}`"));

        let pipe = Rc::new(Pipe::new(Rc::clone(context)));
        let (stop, stopped) = oneshot::channel();
        let supervisor = Supervisor { program, pipe: Rc::clone(&pipe), child };
        spawn_local(supervisor.run(stdin, stdout, stderr, stopped));
        Ok(Self { pipe, _stop: stop })
    }
}

fn failure_to_start(program: &str, cause: &io::Error) -> Error {
    if os::is_exhaustion(cause) {
        return Error::exhausted(&format!("start `{program}`"), cause);
    }
    // A missing command or directory does not appear by itself.
    Error { retryable: false, ..Error::new(Status::Unreachable, format!("could not start `{program}`: {cause}")) }
}

struct Supervisor {
    program: String,
    pipe: Rc<Pipe>,
    child: Child,
}

impl Supervisor {
    async fn run(self, stdin: os::Stdin, stdout: os::Output, stderr: os::Output, stop: oneshot::Receiver<()>) {
        let (_draining, drained) = self.drain(stderr);
        let mut reading = pin!(maybe_done(contained(self.pipe.read_from(stdout))));
        let mut writing = Box::pin(maybe_done(self.pipe.outbox.write_to(stdin)));

        let asked_to_stop = tokio::select! {
            biased;
            () = &mut reading => false,
            () = &mut writing => false,
            _ = self.child.exited() => false,
            _ = stop => true,
        };
        self.pipe.retire();
        if !asked_to_stop {
            if !matches!(reading.as_mut().output_mut(), Some(Err(_))) {
                let _ = timeout(LAST_WORDS, join3(&mut reading, self.child.exited(), drained)).await;
            }
            let unreadable = reading.as_mut().output_mut().and_then(|read| read.clone().err());
            let cause = unreadable.unwrap_or_else(|| self.obituary(self.child.exited().now_or_never()));
            self.pipe.context.log(Level::Warn, format_args!("{}", cause.message));
            self.pipe.die(cause);
        }

        self.pipe.outbox.close();
        // Reading goes on, or a server that writes as it exits would block.
        let stopping = async {
            let _ = timeout(GRACE, join(&mut writing, self.child.exited())).await;
            drop(writing);
            self.stop_tree().await;
        };
        tokio::select! {
            () = stopping => {}
            _ = join(reading, std::future::pending::<()>()) => {}
        }
        self.pipe.die(Error::lost(format!("`{}` was stopped", self.program)));
    }

    /// A task of its own, so that a flood on stderr costs the reader of stdout nothing.
    fn drain(&self, stderr: impl AsyncRead + Unpin + 'static) -> (Task, oneshot::Receiver<()>) {
        let (pipe, (done, drained)) = (Rc::clone(&self.pipe), oneshot::channel());
        let draining = Task::spawn(async move {
            pipe.stderr.drain(stderr, &pipe.context).await;
            let _ = done.send(());
        });
        (draining, drained)
    }

    fn obituary(&self, exit: Option<Exit>) -> Error {
        let fate = exit.map_or_else(|| "closed its stdin or stdout".to_owned(), |exit| exit.to_string());
        let message = match self.pipe.stderr.text() {
            tail if tail.is_empty() => format!("the server `{}` {fate}", self.program),
            tail => format!("the server `{}` {fate}; its stderr ends with: {tail}", self.program),
        };
        Error::new(self.pipe.status_of_death(), message)
    }

    async fn stop_tree(&self) {
        self.child.terminate();
        if timeout(GRACE, self.tree_gone()).await.is_err() {
            self.child.kill();
            let _ = timeout(GRACE, self.tree_gone()).await;
        }
    }

    async fn tree_gone(&self) {
        self.child.exited().await;
        while self.child.tree_is_alive() {
            sleep(TREE_CHECK).await;
        }
    }
}

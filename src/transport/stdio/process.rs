//! The life of a server's process, from its start until all of its tree is gone.
//!
//! A task supervises each process. It moves the bytes of the three pipes, says why the server died if it does, and stops
//! it as the spec's lifecycle page asks: close stdin, then SIGTERM, then SIGKILL.

use std::io;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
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
use crate::task::{Task, contained, offload, offload_drop};
use crate::transport::{Context, Level};

/// How long the last output of a dying server may take. A grandchild can hold its pipes open for ever.
const FINAL_OUTPUT: Duration = Duration::from_millis(500);
/// The time to exit after stdin is closed, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);
/// How often to look whether the last grandchild is gone, since no OS gives notice of that.
const TREE_CHECK: Duration = Duration::from_millis(10);

/// Dropping it stops the server in the background.
pub struct Process {
    pub pipe: Rc<Pipe>,
    _stop: oneshot::Sender<()>,
}

impl Process {
    pub async fn start(command: &Command, context: &Rc<Context>) -> Result<Self> {
        let (program, command) = (command.program.clone(), command.clone());
        let failed = |cause| failure_to_start(&program, &cause);
        let (child, pipes) = offload(move || os::spawn(&command)).await?.map_err(failed)?.attach();
        let tree = Tree(Some(Arc::new(child)));
        let (stdin, stdout, stderr) = pipes.map_err(failed)?;
        context.log(Level::Debug, format_args!("started `{program}`"));

        let pipe = Rc::new(Pipe::new(Rc::clone(context)));
        let (stop, stopped) = oneshot::channel();
        let supervisor = Supervisor { program, pipe: Rc::clone(&pipe), tree };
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
    tree: Tree,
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
            _ = self.tree.exited() => false,
            _ = stop => true,
        };
        self.pipe.retire();
        if !asked_to_stop {
            if !matches!(reading.as_mut().output_mut(), Some(Err(_))) {
                let _ = timeout(FINAL_OUTPUT, join3(&mut reading, self.tree.exited(), drained)).await;
            }
            let unreadable = reading.as_mut().output_mut().and_then(|read| read.clone().err());
            let cause = unreadable.unwrap_or_else(|| self.exit_error(self.tree.exited().now_or_never()));
            self.pipe.context.log(Level::Warn, format_args!("{}", cause.message));
            self.pipe.die(cause);
        }

        self.pipe.outbox.close();
        // Reading goes on, or a server that writes as it exits would block.
        let stopping = async {
            let _ = timeout(GRACE, join(&mut writing, self.tree.exited())).await;
            drop(writing);
            self.tree.stop().await;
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

    fn exit_error(&self, exit: Option<Exit>) -> Error {
        let fate = exit.map_or_else(|| "closed its stdin or stdout".to_owned(), |exit| exit.to_string());
        let message = match self.pipe.stderr.text() {
            tail if tail.is_empty() => format!("the server `{}` {fate}", self.program),
            tail => format!("the server `{}` {fate}; its stderr ends with: {tail}", self.program),
        };
        Error::new(self.pipe.status_of_death(), message)
    }
}

/// A server and its descendants. Finding them scans /proc and reaping may sleep, so both are kept off the I/O thread.
struct Tree(Option<Arc<Child>>);

impl Tree {
    fn child(&self) -> &Arc<Child> {
        self.0.as_ref().expect("only `drop` takes it")
    }

    async fn exited(&self) -> Exit {
        self.child().exited().await
    }

    async fn stop(&self) {
        for signal in [Child::terminate, Child::kill] {
            self.off_thread(signal).await;
            if timeout(GRACE, self.gone()).await.is_ok() {
                return;
            }
        }
    }

    async fn gone(&self) {
        self.exited().await;
        while self.off_thread(Child::tree_is_alive).await {
            sleep(TREE_CHECK).await;
        }
    }

    async fn off_thread<T: Send + 'static>(&self, step: fn(&Child) -> T) -> T {
        let child = Arc::clone(self.child());
        // If no thread can be started, a short stall is better than a server that is left running.
        offload(move || step(&child)).await.unwrap_or_else(|_| step(self.child()))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        offload_drop(self.0.take());
    }
}

//! A running server and its descendants, held together by a job object.

use std::os::windows::io::{AsRawHandle, IntoRawHandle, OwnedHandle};
use std::{io, ptr};

pub use tokio::net::windows::named_pipe::{NamedPipeServer as Output, NamedPipeServer as Stdin};
use tokio::sync::watch;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{GetExitCodeProcess, INFINITE, WaitForSingleObject};

use super::{Thread, adopt, check};
use crate::os::Exit;

const STATUS_WHEN_KILLED: u32 = 1;

/// A process that has started but is not yet known to a runtime. Dropping it kills.
pub struct Spawned {
    pub(super) child: Child,
    pub(super) stdin: OwnedHandle,
    pub(super) stdout: OwnedHandle,
    pub(super) stderr: OwnedHandle,
}

impl Spawned {
    /// Registers with the current runtime. Gives the child with its stdin, stdout and stderr. The child comes back even
    /// if that fails, because dropping it blocks.
    pub fn attach(self) -> (Child, io::Result<(Stdin, Output, Output)>) {
        // SAFETY: each is the overlapped end of a connected named pipe, and its ownership moves.
        let register = |pipe: OwnedHandle| unsafe { Output::from_raw_handle(pipe.into_raw_handle()) };
        let pipes = || Ok((register(self.stdin)?, register(self.stdout)?, register(self.stderr)?));
        (self.child, pipes())
    }
}

/// Dropping it kills the tree, and waits for the process.
pub struct Child {
    job: Job,
    exit: watch::Receiver<Option<Exit>>,
    /// A thread of our own, since one of the system's pool could still be in our code when a plugin unloads.
    waiter: Option<Thread>,
}

impl Child {
    pub(super) fn watch(process: OwnedHandle, job: Job) -> io::Result<Self> {
        let (announce, exit) = watch::channel(None);
        let waiter = Thread::spawn(c"mcp-child", move || {
            announce.send_replace(Some(wait_for_exit(&process)));
        })?;
        Ok(Self { job, exit, waiter: Some(waiter) })
    }

    /// Waits for the process itself, whoever still holds its pipes. Cancel-safe, and may be awaited again.
    pub async fn exited(&self) -> Exit {
        self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| *exit).unwrap_or(Exit::Unknown)
    }

    /// Windows has no gentler way to stop a process that has no window and shares no console with us.
    pub fn terminate(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.job.handle(), STATUS_WHEN_KILLED) };
    }

    pub fn tree_is_alive(&self) -> bool {
        let mut totals = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&totals) as u32);
        // SAFETY: the structure is the one for this class.
        unsafe { QueryInformationJobObject(self.job.handle(), class, (&raw mut totals).cast(), size, ptr::null_mut()) };
        totals.ActiveProcesses > 0
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
        if let Some(waiter) = self.waiter.take() {
            waiter.join();
        }
    }
}

fn wait_for_exit(process: &OwnedHandle) -> Exit {
    let mut status = 0;
    // SAFETY: the handle is open.
    let known = unsafe {
        WaitForSingleObject(process.as_raw_handle(), INFINITE);
        GetExitCodeProcess(process.as_raw_handle(), &mut status)
    };
    check(known).map_or(Exit::Unknown, |()| Exit::Status(status as i32))
}

/// Closing it kills all that is in it, so no server outlives even a host that crashes.
pub struct Job(OwnedHandle);

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both arguments are optional, and the handle is new.
        let job = Self(unsafe { adopt(CreateJobObjectW(ptr::null(), ptr::null())) }?);
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure is the one for this class.
        check(unsafe { SetInformationJobObject(job.handle(), class, (&raw const limits).cast(), size) })?;
        Ok(job)
    }

    pub fn handle(&self) -> HANDLE {
        self.0.as_raw_handle()
    }
}

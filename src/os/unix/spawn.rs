//! Starting a process with `posix_spawn`, which neither copies the host nor runs its fork handlers.

use std::ffi::{CString, OsStr, c_char};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};
use std::{io, mem, ptr};

use super::child::{Process, Spawned};
use super::file_actions::FileActions;
use super::signals::{catchable_signals, signal_set};
use super::{check, pipe, system};
use crate::os::Command;

pub fn spawn(executable: &Path, command: &Command) -> io::Result<Spawned> {
    let (their_stdin, stdin) = pipe()?;
    let (stdout, their_stdout) = pipe()?;
    let (stderr, their_stderr) = pipe()?;
    system::tune_pipes(&stdin, &stdout);
    let pid = start(executable, command, [their_stdin, their_stdout, their_stderr])?;
    Ok(Spawned { process: Process::watch(pid)?, stdin, stdout, stderr })
}

fn start(executable: &Path, command: &Command, stdio: [OwnedFd; 3]) -> io::Result<libc::pid_t> {
    let mut actions = FileActions::new()?;
    for (target, end) in (0..).zip(&stdio) {
        actions.duplicate(end, target)?;
    }
    system::close_other_descriptors(&mut actions)?;

    let executable = c_string(executable)?;
    let argv = [&command.program].into_iter().chain(&command.args).map(c_string).collect::<io::Result<Vec<_>>>()?;
    let environment = command.assignments().map(c_string).collect::<io::Result<Vec<_>>>()?;
    let cwd = command.cwd.as_ref().map(|cwd| c_string(path::absolute(cwd)?)).transpose()?;
    let cwd_to_inherit = match cwd {
        Some(cwd) if !actions.change_directory(&cwd)? => Some(cwd),
        _ => None,
    };

    let launch = move || {
        let attributes = Attributes::of_a_fresh_session()?;
        let mut pid = 0;
        let (argv_list, environment_list) = (null_terminated(&argv), null_terminated(&environment));
        // SAFETY: both lists end with NULL, and all that they point to outlives the call.
        check(unsafe {
            let (argv, environment) = (argv_list.as_ptr(), environment_list.as_ptr());
            libc::posix_spawn(&mut pid, executable.as_ptr(), actions.as_raw(), &attributes.0, argv, environment)
        })?;
        Ok(pid)
    };
    let Some(cwd) = cwd_to_inherit else { return launch() };
    // This libc cannot change the child's directory, so the child inherits that of a thread with one of its own.
    let launching =
        std::thread::Builder::new().spawn(move || system::move_this_thread_to(&cwd).and_then(|()| launch()));
    launching?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn null_terminated(strings: &[CString]) -> Vec<*mut c_char> {
    strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
}

struct Attributes(libc::posix_spawnattr_t);

impl Attributes {
    /// The child has no signal blocked or ignored. A session of its own takes it off the host's terminal, so it gets no
    /// Ctrl-C and cannot prompt there. Before glibc 2.26 it gets only a process group, which still holds its tree.
    fn of_a_fresh_session() -> io::Result<Self> {
        let flags = (libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF) as i16 | system::SPAWN_FLAGS;
        // SAFETY: the type is plain data that holds no pointer to itself, and it is initialised before use.
        unsafe {
            let mut raw = mem::zeroed();
            check(libc::posix_spawnattr_init(&mut raw))?;
            let mut attributes = Self(raw);
            let raw = &raw mut attributes.0;
            check(libc::posix_spawnattr_setsigmask(raw, &signal_set([])))?;
            check(libc::posix_spawnattr_setsigdefault(raw, &signal_set(catchable_signals())))?;
            check(libc::posix_spawnattr_setflags(raw, flags | system::SPAWN_SETSID))
                .or_else(|_| check(libc::posix_spawnattr_setflags(raw, flags | libc::POSIX_SPAWN_SETPGROUP as i16)))?;
            Ok(attributes)
        }
    }
}

impl Drop for Attributes {
    fn drop(&mut self) {
        // SAFETY: initialised, and destroyed only here.
        unsafe { libc::posix_spawnattr_destroy(&mut self.0) };
    }
}

//! A server's command: what to run, where its program is found, and how it ended.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::{fmt, io};

/// Searched when the command's environment has no PATH.
const DEFAULT_PATH: &str = if cfg!(windows) { "" } else { "/usr/bin:/bin" };

#[derive(Clone)]
pub struct Command {
    pub program: String,
    pub args: Vec<String>,
    /// The whole environment. A later duplicate wins.
    pub env: Vec<(OsString, OsString)>,
    pub cwd: Option<PathBuf>,
}

impl Command {
    /// The program's absolute path. A relative one starts from the command's working directory, as in a shell.
    pub(super) fn locate(&self) -> io::Result<PathBuf> {
        let program = &self.program;
        let not_found = |message: String| io::Error::new(io::ErrorKind::NotFound, message);
        let cwd = self.cwd.as_deref().unwrap_or(Path::new("."));
        if self.cwd.is_some() && !cwd.is_dir() {
            return Err(not_found(format!("the working directory `{}` of `{program}` does not exist", cwd.display())));
        }

        let search = self.env.iter().rfind(|(name, _)| comparable(name) == "PATH");
        let search = search.map_or(OsStr::new(DEFAULT_PATH), |(_, value)| value);
        match which::which_in(program, Some(search), cwd) {
            Ok(found) => path::absolute(found),
            Err(_) if program.contains(path::is_separator) => {
                Err(not_found(format!("the command `{program}` was not found, or is not executable")))
            }
            Err(_) => Err(not_found(format!("the command `{program}` was not found in PATH ({})", search.display()))),
        }
    }

    /// `NAME=value` for each variable, once, and sorted as Windows requires.
    pub(super) fn assignments(&self) -> impl Iterator<Item = OsString> {
        let mut by_name = BTreeMap::new();
        for (name, value) in &self.env {
            by_name.insert(comparable(name), [name.as_os_str(), value].join(OsStr::new("=")));
        }
        by_name.into_values()
    }
}

fn comparable(variable: &OsStr) -> OsString {
    if cfg!(windows) { variable.to_ascii_uppercase() } else { variable.to_owned() }
}

/// How a process ended. Reads as the end of a sentence that begins "the server".
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Status(i32),
    #[cfg(unix)]
    Signal(i32),
    /// Someone else took the status: the host reaps all children, or ignores SIGCHLD.
    Unknown,
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // Windows reports a crash as an NTSTATUS, which people look up in hexadecimal.
            Self::Status(status @ ..0) => write!(out, "exited with status {status:#X}"),
            Self::Status(status) => write!(out, "exited with status {status}"),
            #[cfg(unix)]
            Self::Signal(signal) => write!(out, "was killed by signal {signal}"),
            Self::Unknown => out.write_str("exited"),
        }
    }
}

//! What `${…}`, `~` and a relative path stand for.

use std::cell::Cell;
use std::env::{self, VarError};
use std::ffi::OsStr;
use std::path::{self, MAIN_SEPARATOR_STR, Path, PathBuf};

use super::document::MAX_BYTES;

/// VS Code's variables that only a running editor can fill in. Unlisted, they would pass for unset variables.
const EDITOR_VARIABLES: [&str; 15] = [
    "columnNumber",
    "cwd",
    "defaultBuildTask",
    "execPath",
    "file",
    "fileBasename",
    "fileBasenameNoExtension",
    "fileDirname",
    "fileDirnameBasename",
    "fileExtname",
    "fileWorkspaceFolder",
    "lineNumber",
    "relativeFile",
    "relativeFileDirname",
    "selectedText",
];

pub struct Variables {
    /// The project's folder, or for a file that belongs to no project the folder that it is in.
    base: PathBuf,
    in_project: bool,
    /// How many more bytes variables may add, since a small file can name a long variable many times.
    allowance: Cell<usize>,
}

impl Variables {
    pub fn for_file(file: &Path) -> Result<Self, String> {
        let mut base = path::absolute(file).map_err(|error| format!("cannot locate {}: {error}", file.display()))?;
        let at_project_root = base.ends_with(".mcp.json");
        base.pop();
        let in_editor_folder = base.ends_with(".vscode") || base.ends_with(".cursor");
        if in_editor_folder {
            base.pop();
        }
        // ~/.cursor/mcp.json applies to every project, and a file server must not be handed the home folder.
        let is_home = env::home_dir().is_some_and(|home| home.canonicalize().ok() == base.canonicalize().ok());
        Ok(Self {
            base,
            in_project: (at_project_root || in_editor_folder) && !is_home,
            allowance: Cell::new(MAX_BYTES),
        })
    }

    pub fn workspace(&self) -> Option<&Path> {
        self.in_project.then_some(&self.base)
    }

    pub fn resolve_path(&self, path: String) -> PathBuf {
        self.base.join(Self::expand_tilde(path))
    }

    /// Replaces a leading `~/` with the home folder, as VS Code does.
    pub fn expand_tilde(text: String) -> String {
        let rest = text.strip_prefix('~').filter(|rest| rest.starts_with(path::is_separator));
        rest.and_then(|rest| Some(home().ok()? + rest)).unwrap_or(text)
    }

    /// Fills in each `${…}`, once: a variable's value is never expanded in turn.
    pub fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, opened)) = text.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            let value = self.value(reference)?;
            let left = self.allowance.get().checked_sub(value.len());
            self.allowance.set(left.ok_or("the variables expand to more than the limit on a file's size")?);
            expanded.extend([before, &value]);
            text = after;
        }
        Ok(expanded + text)
    }

    fn value(&self, reference: &str) -> Result<String, String> {
        if reference.contains("${") {
            return Err("a variable inside another is not supported".to_owned());
        }
        let project = || {
            let files = ".mcp.json, .vscode/ or .cursor/";
            self.workspace().ok_or_else(|| format!("${{{reference}}} needs a project's file, in {files}"))
        };
        match reference {
            "workspaceFolder" | "workspaceRoot" => utf8(project()?.as_os_str()),
            "workspaceFolderBasename" => utf8(project()?.file_name().unwrap_or_default()),
            "userHome" => home(),
            "pathSeparator" | "/" => Ok(MAIN_SEPARATOR_STR.to_owned()),
            _ if EDITOR_VARIABLES.contains(&reference) => Err(format!("${{{reference}}} is known only to an editor")),
            _ => from_environment(reference.strip_prefix("env:").unwrap_or(reference)),
        }
    }
}

/// `reference` is `NAME` or `NAME:-default`. As in Claude Code, a variable that is set but empty counts as set.
fn from_environment(reference: &str) -> Result<String, String> {
    let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, text)| (name, Some(text)));
    if !is_name(name) {
        return Err(unsupported(name));
    }
    match (env::var(name), default) {
        (Ok(value), _) => Ok(value),
        (Err(VarError::NotPresent), Some(default)) => Ok(default.to_owned()),
        (Err(VarError::NotPresent), None) => Err(format!("the environment variable {name} is not set")),
        (Err(VarError::NotUnicode(_)), _) => Err(format!("the environment variable {name} is not UTF-8")),
    }
}

/// Quotes no more than is plainly a name: the rest may be part of a password.
fn unsupported(reference: &str) -> String {
    match reference.split_once(':') {
        Some(("input", id)) => {
            format!("${{input:{}}} needs an editor to ask for it; use ${{env:NAME}} instead", id.escape_debug())
        }
        Some((kind, name)) if is_name(kind) => {
            format!("${{{kind}:{}}} is not supported", if is_name(name) { name } else { "…" })
        }
        _ => "a ${…} holds no variable's name".to_owned(),
    }
}

/// Wider than a shell's names: Windows has `ProgramFiles(x86)`.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|each| each.is_alphanumeric() || "_-.()".contains(each))
}

fn home() -> Result<String, String> {
    utf8(env::home_dir().ok_or("the home folder for ${userHome} is not known")?.as_os_str())
}

fn utf8(path: &OsStr) -> Result<String, String> {
    path.to_str().map(str::to_owned).ok_or_else(|| format!("the path {} is not UTF-8", path.display()))
}

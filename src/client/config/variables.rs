//! Fills in the variables in an entry's values, in each syntax that its dialect has.

use std::cell::Cell;
use std::collections::HashMap;
use std::env::{self, VarError};
use std::ffi::OsStr;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use jsonc_parser::ast::Value;

use super::dialect::{Dialect, Folder, Syntax};
use super::document::{Document, MAX_BYTES, text_at};
use super::folders::{Folders, expand_tilde};
use super::sections::Found;

/// VS Code's variables that only a running editor can fill in. Unlisted, they would pass for unset variables.
const EDITOR_VARIABLES: [&str; 17] = [
    "columnNumber",
    "cwd",
    "defaultBuildTask",
    "execInstallFolder",
    "execPath",
    "file",
    "fileBasename",
    "fileBasenameNoExtension",
    "fileDirname",
    "fileDirnameBasename",
    "fileExtname",
    "fileWorkspaceFolder",
    "fileWorkspaceFolderBasename",
    "lineNumber",
    "relativeFile",
    "relativeFileDirname",
    "selectedText",
];

/// One use of a variable, without its delimiters.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// `${…}`
    Braced(&'a str),
    /// `$NAME`
    Bare(&'a str),
    /// `{env:NAME}`
    Env(&'a str),
    /// `{file:path}` or `${file:path}`
    File(&'a str),
}

pub struct Variables<'a> {
    dialect: &'static Dialect,
    folders: Folders,
    /// The host's values for `${input:id}`, and the file's declarations of those inputs.
    inputs: &'a HashMap<String, String>,
    declarations: HashMap<&'a str, &'a Value<'a>>,
    /// How many more bytes variables may add, since a small file can name a long variable many times.
    allowance: Cell<usize>,
}

impl<'a> Variables<'a> {
    pub fn new(found: &Found<'a>, mut folders: Folders, inputs: &'a HashMap<String, String>) -> Self {
        folders.workspace = folders.workspace.or(found.project.map(PathBuf::from));
        let declarations = found.inputs.iter().filter_map(|input| Some((text_at(input, &["id"])?, input))).collect();
        Self { dialect: found.dialect, folders, inputs, declarations, allowance: Cell::new(MAX_BYTES) }
    }

    pub fn workspace(&self) -> Option<&Path> {
        self.folders.workspace.as_deref()
    }

    pub fn resolve_path(&self, path: String) -> PathBuf {
        let file_folder = self.dialect.relative_to_file.then(|| self.folders.of_file());
        self.workspace().or(file_folder).unwrap_or(Path::new("")).join(expand_tilde(path))
    }

    /// The value of one of the dialect's own variables, if that folder is known.
    pub fn folder(&self, folder: &Folder) -> Option<&Path> {
        match folder {
            Folder::Workspace => self.workspace(),
            Folder::Plugin(manifest) => Some(self.folders.of_file()).filter(|own| own.join(manifest).exists()),
        }
    }

    /// Fills in each variable, except those that `is_left` wants to stay as they are written. It does so once: a
    /// variable's value is never expanded in turn.
    pub fn expand(&self, text: &str, is_left: &mut dyn FnMut(Reference) -> bool) -> Result<String, String> {
        // Without this, a text of many unclosed `${` would be searched to its end for each.
        let last_brace = text.rfind('}');
        let (mut expanded, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(['$', '{']) {
            if start >= done
                && let Some((reference, rest)) = self.reference(&text[start..], Some(start) < last_brace)
                && !is_left(reference)
            {
                let value = self.value(reference)?;
                self.spend(value.len())?;
                expanded.extend([&text[done..start], &value]);
                done = text.len() - rest.len();
            }
        }
        Ok(expanded + &text[done..])
    }

    /// The reference that `text` starts with, and what follows it.
    fn reference<'t>(&self, text: &'t str, has_closing_brace: bool) -> Option<(Reference<'t>, &'t str)> {
        let between = |syntax, opening, reference: fn(&'t str) -> Reference<'t>| {
            let opened = text.strip_prefix(opening).filter(|_| has_closing_brace && self.has(syntax))?;
            opened.split_once('}').map(|(inside, rest)| (reference(inside), rest))
        };
        let bare = || {
            let opened = text.strip_prefix('$').filter(|_| self.has(Syntax::Dollar))?;
            let rest = opened.trim_start_matches(|each: char| each.is_ascii_alphanumeric() || each == '_');
            let name = &opened[..opened.len() - rest.len()];
            // An unset variable is a mistake to report only if it looks like one. "pa$word" and "$1" are text.
            let looks_like_variable = name.starts_with(char::is_alphabetic) && !name.contains(char::is_lowercase);
            (looks_like_variable || is_set(name)).then_some((Reference::Bare(name), rest))
        };
        between(Syntax::DollarFile, "${file:", Reference::File)
            .or_else(|| between(Syntax::DollarBraces, "${", Reference::Braced))
            .or_else(|| between(Syntax::Braces, "{env:", Reference::Env))
            .or_else(|| between(Syntax::Braces, "{file:", Reference::File))
            .or_else(bare)
    }

    fn has(&self, syntax: Syntax) -> bool {
        self.dialect.syntax.contains(&syntax)
    }

    /// Counts bytes that variables add against the limit.
    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        let left = self.allowance.get().checked_sub(bytes);
        self.allowance.set(left.ok_or("the variables expand to more than the limit on a file's size")?);
        Ok(())
    }

    fn value(&self, reference: Reference) -> Result<String, String> {
        match reference {
            Reference::Braced(inside) if inside.contains("${") => {
                Err("a variable inside another is not supported".to_owned())
            }
            Reference::Braced(inside) => self.braced(inside),
            Reference::Bare(name) | Reference::Env(name) => required_variable(name),
            Reference::File(path) => self.file(path),
        }
    }

    fn braced(&self, inside: &str) -> Result<String, String> {
        let workspace = |name: Option<&str>| match name {
            Some(name) => self.folders.named(name).ok_or_else(|| format!("the workspace has no folder {name:?}")),
            None => self.workspace().ok_or_else(|| {
                format!(
                    "${{{inside}}} is not known: the file is no single project's, and no workspace folder was given"
                )
            }),
        };
        let split = inside.split_once(':').filter(|(_, argument)| !argument.starts_with('-'));
        match split.map_or((inside, None), |(kind, argument)| (kind, Some(argument))) {
            ("workspaceFolder" | "workspaceRoot", name) => utf8(workspace(name)?.as_os_str()),
            ("workspaceFolderBasename", name) => utf8(workspace(name)?.file_name().unwrap_or_default()),
            ("userHome", None) => utf8(env::home_dir().ok_or("the home folder is not known")?.as_os_str()),
            ("pathSeparator" | "/", None) => Ok(MAIN_SEPARATOR_STR.to_owned()),
            ("input", Some(id)) => self.input(id),
            (name, None) if EDITOR_VARIABLES.contains(&name) => Err(format!("${{{name}}} is known only to an editor")),
            _ => self.with_default(inside.strip_prefix("env:").unwrap_or(inside)),
        }
    }

    /// `inside` is `NAME` or `NAME:-default`. As in Claude Code, a variable that is set but empty counts as set.
    fn with_default(&self, inside: &str) -> Result<String, String> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, text)| (name, Some(text)));
        let own = self.dialect.folder_variables.iter().find(|(own, _)| *own == name);
        match (own.and_then(|(_, folder)| self.folder(folder)), default) {
            (Some(folder), _) => utf8(folder.as_os_str()),
            (None, Some(default)) => Ok(variable(name)?.unwrap_or_else(|| default.to_owned())),
            (None, None) => required_variable(name),
        }
    }

    fn input(&self, id: &str) -> Result<String, String> {
        if let Some(value) = self.inputs.get(id) {
            return Ok(value.clone());
        }
        let default = self.declarations.get(id).and_then(|declaration| text_at(declaration, &["default"]));
        let default = default.ok_or_else(|| {
            format!("no value was given for ${{input:{}}}, and the file has no default", id.escape_debug())
        })?;
        // A default may hold variables, as in VS Code. Another input is refused, since it could lead back to this one.
        if default.contains("${input:") {
            return Err(format!("the default of ${{input:{}}} holds another input", id.escape_debug()));
        }
        self.spend(default.len())?;
        self.expand(default, &mut |_| false)
    }

    /// As in opencode, a relative path starts from the config file, and the text is trimmed.
    fn file(&self, path: &str) -> Result<String, String> {
        let text = Document::read(&self.folders.of_file().join(expand_tilde(path.to_owned())))?.text;
        let value = text.trim_start_matches('\u{feff}').trim();
        self.spend(text.len() - value.len())?;
        Ok(value.to_owned())
    }
}

pub fn is_set(name: &str) -> bool {
    is_name(name) && env::var_os(name).is_some()
}

/// A variable of the host's environment.
pub fn variable(name: &str) -> Result<Option<String>, String> {
    if !is_name(name) {
        return Err(unsupported(name));
    }
    match env::var(name) {
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("the environment variable {name} is not UTF-8")),
    }
}

/// Most programs put "" in place of an unset variable, which turns `${DIR}/` into the root folder. We refuse.
fn required_variable(name: &str) -> Result<String, String> {
    variable(name)?.ok_or_else(|| format!("the environment variable {name} is not set"))
}

/// Quotes no more than is plainly a name: the rest may be part of a password.
fn unsupported(reference: &str) -> String {
    match reference.split_once(':') {
        Some((kind, name)) if is_name(kind) => {
            format!("${{{kind}:{}}} is not supported", if is_name(name) { name } else { "…" })
        }
        _ => "there is no variable's name where one was expected".to_owned(),
    }
}

/// Wider than a shell's names: Windows has `ProgramFiles(x86)`.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|each| each.is_alphanumeric() || "_-.()".contains(each))
}

fn utf8(path: &OsStr) -> Result<String, String> {
    path.to_str().map(str::to_owned).ok_or_else(|| format!("the path {} is not UTF-8", path.display()))
}

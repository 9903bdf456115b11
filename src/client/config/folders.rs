//! The folders that an entry can refer to: the config file's own, the workspace, and the home folder.

use std::collections::HashMap;
use std::env;
use std::path::{self, Component, Path, PathBuf};

use jsonc_parser::ast::Value;

use super::dialect::{DIALECTS, File};
use super::document::{elements_at, text_at};

#[derive(Clone)]
pub struct Folders {
    /// The absolute path of the config file.
    pub file: PathBuf,
    /// The folder that the host names, or else the project that the file belongs to.
    pub workspace: Option<PathBuf>,
    /// The folders of a `.code-workspace` file, by name.
    named: HashMap<String, PathBuf>,
}

impl Folders {
    pub fn new(file: &Path, root: &Value, workspace: Option<&Path>) -> Result<Self, String> {
        let parent = file.parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = absolute(parent.unwrap_or(Path::new(".")))?;
        let file = folder.join(file.file_name().unwrap_or_default());
        let mut named = HashMap::new();
        let own_workspace = if file.extension().is_some_and(|extension| extension == "code-workspace") {
            let listed = elements_at(root, &["folders"]);
            for entry in listed {
                let Some(path) = text_at(entry, &["path"]) else { continue };
                let path = absolute(&folder.join(path))?;
                if let Some(name) = text_at(entry, &["name"]).or(path.file_name().and_then(|name| name.to_str())) {
                    named.insert(name.to_owned(), path);
                }
            }
            // VS Code does not choose among several folders either.
            named.values().next().filter(|_| listed.len() == 1).cloned()
        } else {
            project_of(&file).map(Path::to_owned)
        };
        Ok(Self { file, workspace: workspace.map(absolute).transpose()?.or(own_workspace), named })
    }

    pub fn of_file(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// The folder of `${workspaceFolder:name}`. Outside a `.code-workspace` file, the workspace has its folder's name.
    pub fn named(&self, name: &str) -> Option<&Path> {
        let workspace = || self.workspace.as_ref().filter(|path| path.file_name().is_some_and(|own| own == name));
        self.named.get(name).or_else(workspace).map(PathBuf::as_path)
    }
}

/// The root of the project that `file` is a part of, as far as its path tells.
fn project_of(file: &Path) -> Option<&Path> {
    let patterns = DIALECTS.iter().flat_map(|dialect| dialect.files).filter(|pattern| pattern.matches(file));
    let levels = patterns.filter_map(|pattern| match pattern {
        File::InFolder(_) => Some(2),
        File::AtRoot(_) => Some(1),
        File::Elsewhere(_) => None,
    });
    file.ancestors().nth(levels.max()?).filter(|folder| !holds_user_settings(folder))
}

/// A user's files, such as ~/.cursor/mcp.json, have the same names as a project's, but apply to every project. Taking
/// their folder for the workspace would hand a file server the whole home folder.
fn holds_user_settings(folder: &Path) -> bool {
    let opencode = env::var_os("XDG_CONFIG_HOME").map(|settings| Path::new(&settings).join("opencode"));
    let is_same = |other: PathBuf| other.canonicalize().ok() == folder.canonicalize().ok();
    folder.ends_with(".config/opencode") || env::home_dir().into_iter().chain(opencode).any(is_same)
}

/// Without `.`, `..` or a trailing separator, so that the last component is the folder's name.
fn absolute(folder: &Path) -> Result<PathBuf, String> {
    let path = path::absolute(folder).map_err(|error| format!("cannot locate {}: {error}", folder.display()))?;
    // What `..` leads to depends on symbolic links. Otherwise they are kept, as the user wrote them.
    if path.components().any(|component| component == Component::ParentDir) {
        return Ok(path.canonicalize().unwrap_or(path));
    }
    Ok(path.components().collect())
}

/// Replaces a leading `~/` with the home folder, as VS Code does.
pub fn expand_tilde(text: String) -> String {
    let rest = text.strip_prefix('~').filter(|rest| rest.starts_with(path::is_separator));
    rest.and_then(|rest| Some(format!("{}{rest}", env::home_dir()?.to_str()?))).unwrap_or(text)
}

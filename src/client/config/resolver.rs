//! Turns an entry into a `Server`: fills in its variables, and builds the command's environment or the HTTP headers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::document::{literal, text_at, value_at};
use super::entry::{Entry, Fault, Field, Transport};
use super::folders::expand_tilde;
use super::variables::{Reference, Variables, is_set, variable};
use super::{Server, env_file, oauth};

const PATH_DELIMITER: char = if cfg!(windows) { ';' } else { ':' };

type Env = BTreeMap<String, String>;

pub struct Resolver<'a> {
    pub entry: &'a Entry<'a>,
    pub variables: Variables<'a>,
}

impl Resolver<'_> {
    pub fn server(&self) -> Result<Server, Fault> {
        self.entry.check_supported()?;
        match self.entry.transport()? {
            Transport::Stdio(words) => {
                let mut env = self.env()?;
                let mut argv = vec![self.required(words[0])?];
                argv.extend(self.arguments(&words, &mut env)?);
                self.export_folders(&mut env);
                Ok(Server::Command {
                    argv: argv.into_iter().map(expand_tilde).collect(),
                    env: env.into_iter().collect(),
                    cwd: self.path("cwd")?.or_else(|| self.variables.workspace().map(PathBuf::from)),
                })
            }
            Transport::Http { url, prefers_sse } => Ok(Server::Url {
                url: self.required(url)?,
                headers: self.headers()?,
                prefers_sse,
                oauth: oauth::read(self).map(Box::new).map_err(|fault| self.entry.message(fault)),
            }),
        }
    }

    /// Every word after the program. Some variables are left for the command to fill in from its own environment.
    fn arguments(&self, words: &[Field], env: &mut Env) -> Result<Vec<String>, Fault> {
        let is_mcp_remote =
            words.iter().any(|word| literal(word.value).is_some_and(|text| text.contains("mcp-remote")));
        let mut arguments = Vec::new();
        for (previous, &word) in words.iter().zip(&words[1..]) {
            let is_header = is_mcp_remote && literal(previous.value) == Some("--header");
            let mut is_left = |reference: Reference| match reference {
                // mcp-remote fills in its headers' `${NAME}` itself (see "Custom Headers" in its README). That keeps
                // the secret off the command line, which other users of the machine can read.
                Reference::Braced(name) if is_header => {
                    if !env.contains_key(name)
                        && let Ok(Some(value)) = variable(name)
                    {
                        env.insert(name.to_owned(), value);
                    }
                    env.contains_key(name)
                }
                // Claude Code and Gemini CLI leave an unset variable in an argument as it is, and a shell may read it.
                Reference::Braced(name) => env.contains_key(name) && !is_set(name),
                Reference::Bare(name) => !is_set(name),
                Reference::Env(_) | Reference::File(_) => false,
            };
            arguments.push(self.expand(word, &mut is_left)?);
        }
        Ok(arguments)
    }

    fn env(&self) -> Result<Env, Fault> {
        let dialect = self.entry.found.dialect;
        let mut env = Env::new();
        if let Some(path) = self.path("envFile")? {
            let fault = |why| Fault::new(self.entry.value(), format!(r#""envFile": {why}"#));
            env.extend(env_file::read(&path).map_err(fault)?);
        }
        if let Some(names) = self.entry.field("env_vars").filter(|_| dialect.has_variable_keys) {
            for element in names.elements()? {
                // An element is a name, or a table with `name` and `source`.
                if text_at(element.value, &["source"]).is_some_and(|source| source != "local") {
                    return Err(element.fault(r#"a "source" other than "local" is not supported"#));
                }
                let name = Field { value: value_at(element.value, &["name"]).unwrap_or(element.value), ..element };
                if let Some(value) = self.variable_named_by(name)? {
                    env.insert(name.text()?.to_owned(), value);
                }
            }
        }
        for (name, field) in self.entry.table(dialect.env_key)? {
            let Some(field) = field else {
                env.remove(name);
                continue;
            };
            let mut value = self.text(field)?;
            if dialect.appends_path && name.eq_ignore_ascii_case("PATH") {
                let inherited = variable(name).map_err(|why| field.fault(why))?;
                if let Some(first) = env.remove(name).or(inherited).filter(|first| !first.is_empty()) {
                    value = format!("{first}{PATH_DELIMITER}{value}");
                }
            }
            env.insert(name.to_owned(), value);
        }
        Ok(env)
    }

    fn export_folders(&self, env: &mut Env) {
        let dialect = self.entry.found.dialect;
        for (name, folder) in dialect.folder_variables.iter().filter(|_| dialect.exports_folder_variables) {
            // A folder whose name is not UTF-8 cannot be passed on, which matters only to a server that wants it.
            if let Some(folder) = self.variables.folder(folder).and_then(Path::to_str) {
                env.entry((*name).to_owned()).or_insert_with(|| folder.to_owned());
            }
        }
    }

    fn headers(&self) -> Result<Vec<(String, String)>, Fault> {
        let dialect = self.entry.found.dialect;
        // By the name in lower case, since a later source replaces an earlier one's header.
        let mut headers = BTreeMap::new();
        let mut set = |name: &str, value| headers.insert(name.to_ascii_lowercase(), (name.to_owned(), value));
        for (name, field) in self.entry.table(dialect.headers_key)? {
            if let Some(field) = field {
                set(name, self.text(field)?);
            }
        }
        if dialect.has_variable_keys {
            for (name, field) in self.entry.table("env_http_headers")? {
                // Codex leaves out a header whose variable is unset or blank.
                let value = field.map(|field| self.variable_named_by(field)).transpose()?.flatten();
                if let Some(value) = value.filter(|value| !value.trim().is_empty()) {
                    set(name, value);
                }
            }
            if let Some(field) = self.entry.filled("bearer_token_env_var") {
                // People paste the token itself here by mistake, so only what looks like a variable is quoted.
                let name =
                    Some(field.text()?).filter(|name| !name.contains(char::is_lowercase)).unwrap_or("named here");
                let unset = || field.fault(format!("the environment variable {name} is not set, or is empty"));
                let token = self.variable_named_by(field)?.filter(|token| !token.is_empty()).ok_or_else(unset)?;
                set("Authorization", format!("Bearer {token}"));
            }
        }
        Ok(headers.into_values().collect())
    }

    fn variable_named_by(&self, field: Field) -> Result<Option<String>, Fault> {
        let value =
            variable(field.text()?).map_err(|_| field.fault("a variable's name was expected, with a UTF-8 value"))?;
        self.variables.spend(value.as_ref().map_or(0, String::len)).map_err(|why| field.fault(why))?;
        Ok(value)
    }

    fn required(&self, field: Field) -> Result<String, Fault> {
        let missing = || Fault::new(field.value, format!("{:?} is missing or empty", field.key));
        Some(self.text(field)?).filter(|text| !text.is_empty()).ok_or_else(missing)
    }

    fn path(&self, key: &'static str) -> Result<Option<PathBuf>, Fault> {
        Ok(self.optional(&[key])?.map(|path| self.variables.resolve_path(path)))
    }

    /// The text under the first of `keys` that the entry has, unless it comes to nothing.
    pub fn optional(&self, keys: &[&'static str]) -> Result<Option<String>, Fault> {
        let text = keys.iter().find_map(|key| self.entry.filled(key)).map(|field| self.text(field)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub fn text(&self, field: Field) -> Result<String, Fault> {
        self.expand(field, &mut |_| false)
    }

    fn expand(&self, field: Field, is_left: &mut dyn FnMut(Reference) -> bool) -> Result<String, Fault> {
        let text = self.variables.expand(field.text()?, is_left).map_err(|why| field.fault(why))?;
        if text.contains('\0') {
            return Err(field.fault("there is a NUL character"));
        }
        Ok(text)
    }
}

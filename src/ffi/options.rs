//! A client's options.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::{self, User, array, number, optional_text, or_default, text};
use super::exported::text_or_null;
use super::oauth_options::{mcp_oauth_options, oauth_options};
use super::reply::mcp_reply;
use crate::client::Limits;
use crate::client::config::{Context, Server};
use crate::host::{Callbacks, Config, Mode};
use crate::protocol::era::Era;
use crate::protocol::request::{Identity, object};
use crate::protocol::{Error, Result, c_prose};
use crate::transport::{Endpoint, Level, Network, Settings, stdio};

const MOST_PAIRS: usize = 10_000;

/// An HTTP header. It never grows.
#[repr(C)]
pub struct mcp_header {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// A variable in a command's environment, or an input of a config file. It never grows.
#[repr(C)]
pub struct mcp_env_var {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// Where a client's callbacks run. Those that a request waits for (token, input) always run on library threads.
#[repr(i32)]
pub enum mcp_callbacks {
    /// On threads of the library's. They may block: others then get more threads, up to 512.
    MCP_CALLBACKS_THREADS = 0,
    /// On the host's thread: inside mcp_client_poll, and last calls inside a close.
    MCP_CALLBACKS_PUMP = 1,
    /// On the I/O thread, for bindings that only pass things on. A call that would wait gives MCP_INVALID there.
    MCP_CALLBACKS_INLINE = 2,
}

/// Each level includes those before it.
#[repr(i32)]
pub enum mcp_log_level {
    /// As MCP_LOG_INFO.
    MCP_LOG_DEFAULT = 0,
    MCP_LOG_ERROR = 1,
    MCP_LOG_WARN = 2,
    /// Includes the server's stderr, line by line, as "stderr: TEXT".
    MCP_LOG_INFO = 3,
    MCP_LOG_DEBUG = 4,
}

/// Gets one borrowed line at a time, where `callbacks` says. At most 1024 lines wait; in place of any more comes the
/// warning "N log lines were dropped". Lines that still wait when the client is closed are dropped.
pub type mcp_log_fn = Option<unsafe extern "C" fn(user: *mut c_void, level: mcp_log_level, line: *const c_char)>;

/// Asks for a bearer token: before the first request with `challenge` NULL, and after a 401 with the WWW-Authenticate
/// value ("" if there was none). Requests wait until `reply` is given, and the one that got the 401 is then sent once
/// more. The host is asked once, however many requests are waiting. `challenge` is borrowed.
pub type mcp_token_fn = Option<unsafe extern "C" fn(user: *mut c_void, challenge: *const c_char, reply: mcp_reply)>;

/// Passes on a server's request for input, such as "elicitation/create". The texts are borrowed. mcp_reply_tag
/// tells which call it belongs to, and mcp_reply_on_end when it is withdrawn.
pub type mcp_input_fn = Option<
    unsafe extern "C" fn(user: *mut c_void, method: *const c_char, params_json: *const c_char, reply: mcp_reply),
>;

/// A client's very last callback, where `callbacks` says. `user` may be freed in it. Any call that would
/// wait gives MCP_CANCELLED there.
pub type mcp_close_fn = Option<unsafe extern "C" fn(user: *mut c_void)>;

/// Options that do not apply to the client's transport are ignored.
#[repr(C)]
pub struct mcp_client_options {
    /// sizeof(mcp_client_options)
    pub size: usize,
    pub callbacks: MaybeUninit<mcp_callbacks>,
    /// HTTP: sent with every request, and never to another origin. The protocol's own headers take precedence.
    pub headers: *const mcp_header,
    pub header_count: usize,
    /// How far a subscription's consumer may fall behind. Default 1024.
    pub max_pending_events: usize,
    /// The longest message from the server, and the longest list. Default 256 MiB.
    pub max_message_bytes: usize,
    /// Reads and lists are cached for the `ttlMs` that the server gives them, within this size. Default 32 MiB.
    pub max_cache_bytes: usize,
    pub no_cache: bool,
    /// stdio: pass on the host's whole environment, and not only a few variables such as PATH and HOME.
    pub inherit_env: bool,
    pub log_level: MaybeUninit<mcp_log_level>,
    /// The host's name, as told to the server. Default "mcp-listen".
    pub name: *const c_char,
    /// The host's version, as told to the server.
    pub version: *const c_char,
    /// Pins the protocol revision, such as "2025-03-26". By default the library finds it out.
    pub revision: *const c_char,
    /// stdio: added to the command's environment.
    pub env: *const mcp_env_var,
    pub env_count: usize,
    /// stdio: the command's working directory. Default: the host's.
    pub cwd: *const c_char,
    /// HTTPS: PEM certificates to trust beside the OS's store. This file and the next two are read on opening.
    pub ca_file: *const c_char,
    /// HTTPS: a PEM client certificate, with its chain.
    pub cert_file: *const c_char,
    /// HTTPS: its PEM key. Default: the key is in cert_file.
    pub key_file: *const c_char,
    /// HTTP: a proxy's URL, or "" for none. Default: the environment's, except for a server on loopback.
    pub proxy: *const c_char,
    /// The client's capabilities and extensions. Default {"elicitation":{}} with on_input, and otherwise none.
    pub capabilities_json: *const c_char,
    /// Without it the library is silent. With it the server is asked for its log messages at `log_level`, which come as
    /// "server: TEXT".
    pub on_log: mcp_log_fn,
    /// HTTP only.
    pub on_token: mcp_token_fn,
    pub on_input: mcp_input_fn,
    /// Called once, if the client was opened.
    pub on_close: mcp_close_fn,
    /// For the four callbacks above.
    pub user: *mut c_void,
    /// Config files: the project that the user works in. It is ${workspaceFolder}, and where a command runs. Default:
    /// the project that the file is in. A user's own file, such as ~/.cursor/mcp.json, is in none.
    pub workspace_folder: *const c_char,
    /// Config files: the values of ${input:NAME}. They take precedence over the file's defaults.
    pub config_inputs: *const mcp_env_var,
    pub config_input_count: usize,
    /// HTTP: how to sign in. `on_token` and an Authorization header take precedence over signing in.
    pub oauth: *const mcp_oauth_options,
}

/// Joins the host's options with where the server is. The options' headers, variables and directory win.
pub unsafe fn config(server: Server, options: *const mcp_client_options) -> Result<Config> {
    // SAFETY: the header's contract, which covers the pointers in the struct.
    unsafe {
        let options = arguments::options(options)?;
        let limits = Limits {
            max_pending_events: or_default(options.max_pending_events, 1024),
            max_cache_bytes: if options.no_cache { 0 } else { or_default(options.max_cache_bytes, 32 << 20) },
        };
        let callbacks = options.callbacks()?;
        let settings = options.settings(callbacks.log.as_ref().map(|(level, _)| *level))?;
        Ok(Config { endpoint: options.endpoint(server)?, settings, limits, callbacks })
    }
}

/// What the options tell the reader of a config file.
pub unsafe fn config_context<'a>(options: *const mcp_client_options) -> Result<Context<'a>> {
    // SAFETY: the header's contract, which covers the pointers in the struct.
    unsafe {
        let options = arguments::options(options)?;
        let inputs = array(options.config_inputs, options.config_input_count, MOST_PAIRS, "config_inputs")?.iter();
        let inputs = inputs.map(|input| pair(input.name, input.value, "a config input")).collect::<Result<_>>()?;
        Ok(Context { workspace: workspace_folder(options.workspace_folder)?, inputs })
    }
}

/// An empty text is no folder, as for a host with no project open.
pub unsafe fn workspace_folder<'a>(folder: *const c_char) -> Result<Option<&'a Path>> {
    // SAFETY: the caller's promise.
    Ok(unsafe { optional_text(folder, "workspace_folder") }?.filter(|folder| !folder.is_empty()).map(Path::new))
}

unsafe fn pair(name: *const c_char, value: *const c_char, noun: &str) -> Result<(String, String)> {
    // SAFETY: the caller's promise.
    unsafe { Ok((text(name, &format!("{noun}'s name"))?.into(), text(value, &format!("{noun}'s value"))?.into())) }
}

impl mcp_client_options {
    unsafe fn endpoint(&self, server: Server) -> Result<Endpoint> {
        // SAFETY: the caller's promise.
        unsafe {
            let path = |path, name| optional_text(path, name).map(|path| path.map(PathBuf::from));
            let our_headers = array(self.headers, self.header_count, MOST_PAIRS, "headers")?.iter();
            let our_headers = our_headers.map(|header| pair(header.name, header.value, "a header"));
            let our_env = array(self.env, self.env_count, MOST_PAIRS, "env")?.iter();
            let our_env = our_env.map(|variable| pair(variable.name, variable.value, "an env variable"));
            match server {
                Server::Url { url, mut headers, prefers_sse, oauth } => {
                    let ours: Vec<(String, String)> = our_headers.collect::<Result<_>>()?;
                    headers.retain(|(name, _)| !ours.iter().any(|(our, _)| our.eq_ignore_ascii_case(name)));
                    headers.extend(ours);
                    let network = Network {
                        proxy: optional_text(self.proxy, "proxy")?.map(String::from),
                        prefers_sse,
                        ca_file: path(self.ca_file, "ca_file")?,
                        cert_file: path(self.cert_file, "cert_file")?,
                        key_file: path(self.key_file, "key_file")?,
                    };
                    Endpoint::http(&url, &headers, &network, oauth_options(self.oauth, self.name, oauth)?)
                }
                Server::Command { argv, mut env, cwd } => {
                    env.extend(our_env.collect::<Result<Vec<_>>>()?);
                    stdio::command(argv, env, self.inherit_env, path(self.cwd, "cwd")?.or(cwd)).map(Endpoint::Stdio)
                }
            }
        }
    }

    unsafe fn settings(&self, log_level: Option<Level>) -> Result<Settings> {
        // SAFETY: the caller's promise.
        let [name, version, revision, capabilities] = unsafe {
            [
                optional_text(self.name, "name")?,
                optional_text(self.version, "version")?,
                optional_text(self.revision, "revision")?,
                optional_text(self.capabilities_json, "capabilities_json")?,
            ]
        };
        let capabilities = capabilities.unwrap_or(if self.on_input.is_some() { r#"{"elicitation":{}}"# } else { "{}" });
        let (name, version) = (name.unwrap_or("mcp-listen"), version.unwrap_or(env!("CARGO_PKG_VERSION")));
        Ok(Settings {
            identity: Identity::new(name, version, &object(capabilities, "capabilities_json")?)
                .with_log_level(log_level),
            pinned: revision.map(Era::pinned).transpose()?,
            max_message_bytes: or_default(self.max_message_bytes, 256 << 20),
        })
    }

    unsafe fn callbacks(&self) -> Result<Callbacks> {
        use mcp_callbacks::*;
        // SAFETY: the caller's promise that these options came from C.
        let (mode, level) = unsafe { (number(&self.callbacks), number(&self.log_level)) };
        let mode = match mode {
            mode if mode == MCP_CALLBACKS_THREADS as i32 => Mode::Threads,
            mode if mode == MCP_CALLBACKS_PUMP as i32 => Mode::Pump,
            mode if mode == MCP_CALLBACKS_INLINE as i32 => Mode::Inline,
            other => return Err(Error::invalid(format!("callbacks is {other}, which is no mcp_callbacks"))),
        };
        let level = match level {
            level if level == mcp_log_level::MCP_LOG_DEFAULT as i32 => Level::Info,
            level => [Level::Error, Level::Warn, Level::Info, Level::Debug]
                .into_iter()
                .find(|known| mcp_log_level::from(*known) as i32 == level)
                .ok_or_else(|| Error::invalid(format!("log_level is {level}, which is no mcp_log_level")))?,
        };
        let user = User::new(self.user);
        let mut callbacks = Callbacks { mode, log: None, on_token: None, on_input: None, on_close: None };
        // SAFETY: these are the host's functions, called as the header says, with texts that outlive each call.
        unsafe {
            if let Some(on_log) = self.on_log {
                let on_log = move |level: Level, line: &str| on_log(user.get(), level.into(), c_prose(line).as_ptr());
                callbacks.log = Some((level, Box::new(on_log)));
            }
            if let Some(on_token) = self.on_token {
                callbacks.on_token = Some(Arc::new(move |challenge, id| {
                    on_token(user.get(), text_or_null(&challenge.map(c_prose)), mcp_reply { id });
                }));
            }
            if let Some(on_input) = self.on_input {
                callbacks.on_input = Some(Arc::new(move |method, params, id| {
                    on_input(user.get(), c_prose(method).as_ptr(), c_prose(params).as_ptr(), mcp_reply { id });
                }));
            }
            if let Some(on_close) = self.on_close {
                callbacks.on_close = Some(Box::new(move || on_close(user.get())));
            }
        }
        Ok(callbacks)
    }
}

impl From<Level> for mcp_log_level {
    fn from(level: Level) -> Self {
        match level {
            Level::Error => Self::MCP_LOG_ERROR,
            Level::Warn => Self::MCP_LOG_WARN,
            Level::Info => Self::MCP_LOG_INFO,
            Level::Debug => Self::MCP_LOG_DEBUG,
        }
    }
}

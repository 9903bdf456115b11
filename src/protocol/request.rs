//! The messages that we send.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use super::era::MODERN;
use super::logging::Level;
use super::{Error, Filter, Item, Listing, Result, tasks};

pub const LISTEN: &str = "subscriptions/listen";
pub const DISCOVER: &str = "server/discover";
pub const INITIALIZE: &str = "initialize";
pub const PING: &str = "ping";
pub const SUBSCRIBE: &str = "resources/subscribe";
pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
pub const SET_LOG_LEVEL: &str = "logging/setLevel";
pub const READ: &str = "resources/read";
pub const CALL_TOOL: &str = "tools/call";
pub const GET_PROMPT: &str = "prompts/get";
pub const COMPLETE: &str = "completion/complete";

/// A JSON object whose values stay as they were written, so that no number is rounded on the way.
pub type Object = BTreeMap<Cow<'static, str>, Box<RawValue>>;

type Members<'a> = BTreeMap<&'a str, &'a RawValue>;

/// Reads JSON that the host gave us.
pub fn object(json: &str, what: &str) -> Result<Object> {
    serde_json::from_str(checked_object(json, what)?.get()).map_err(|cause| not_json(what, &cause))
}

/// The same for an object that is only passed on, which takes one pass over it.
fn checked_object<'a>(json: &'a str, what: &str) -> Result<&'a RawValue> {
    let value: &RawValue = serde_json::from_str(json).map_err(|cause| not_json(what, &cause))?;
    // The parser's own words would quote the value, which may be a secret.
    if value.get().starts_with('{') { Ok(value) } else { Err(Error::invalid(format!("{what} must be a JSON object"))) }
}

fn not_json(what: &str, cause: &serde_json::Error) -> Error {
    Error::invalid(format!("{what} is not valid JSON: {cause}"))
}

pub fn raw(value: &(impl Serialize + ?Sized)) -> Box<RawValue> {
    to_raw_value(value).expect("our values have string keys")
}

/// Who we are, what we can do, and which log messages we want.
#[derive(Clone)]
pub struct Identity {
    info: Box<RawValue>,
    capabilities: Box<RawValue>,
    capabilities_with_tasks: Box<RawValue>,
    log_level: Option<Level>,
    /// The `_meta` of a request that adds nothing to it.
    meta: Box<RawValue>,
}

impl Identity {
    pub fn new(name: &str, version: &str, capabilities: &Object) -> Self {
        let extensions = capabilities.get("extensions").and_then(|declared| object(declared.get(), "").ok());
        let mut extensions = extensions.unwrap_or_default();
        extensions.entry(tasks::EXTENSION.into()).or_insert_with(|| raw(&Object::new()));
        let mut with_tasks = capabilities.clone();
        with_tasks.insert("extensions".into(), raw(&extensions));
        let identity = Self {
            info: raw(&json!({ "name": name, "version": version })),
            capabilities: raw(capabilities),
            capabilities_with_tasks: raw(&with_tasks),
            log_level: None,
            meta: Box::default(),
        };
        identity.with_log_level(None)
    }

    /// A modern server sends no log messages for a request that names no level.
    pub fn with_log_level(mut self, log_level: Option<Level>) -> Self {
        self.log_level = log_level;
        self.meta = self.meta_with(Members::new(), false);
        self
    }

    pub fn log_level(&self) -> Option<Level> {
        self.log_level
    }

    fn meta_with(&self, others: Members<'_>, declares_tasks: bool) -> Box<RawValue> {
        let (revision, log_level) = (raw(MODERN), self.log_level.map(|level| raw(level.name())));
        let capabilities = if declares_tasks { &self.capabilities_with_tasks } else { &self.capabilities };
        let mut meta: Members<'_> = others;
        meta.insert("io.modelcontextprotocol/protocolVersion", &revision);
        meta.insert("io.modelcontextprotocol/clientInfo", &self.info);
        meta.insert("io.modelcontextprotocol/clientCapabilities", capabilities);
        if let Some(log_level) = &log_level {
            meta.entry("io.modelcontextprotocol/logLevel").or_insert(log_level);
        }
        raw(&meta)
    }
}

/// What a listen does on finding a legacy server.
#[derive(Clone, Copy, PartialEq)]
pub enum IfLegacy {
    Refuse,
    Adapt,
}

/// What has the argument that is to be completed.
pub enum Reference<'a> {
    Prompt(&'a str),
    Template(&'a str),
}

#[derive(Clone)]
pub struct Request {
    pub method: Cow<'static, str>,
    pub params: Object,
    /// The host's own members of `_meta`.
    meta: Object,
    pub listen: Option<(Arc<Filter>, IfLegacy)>,
    /// `Mcp-Param-*` names and values.
    pub headers: Vec<(String, String)>,
    pub wants_progress: bool,
    /// Its client capabilities name the tasks extension, whether or not the host's do.
    pub declares_tasks: bool,
    /// The host's name for the call that it is a part of, or 0.
    pub tag: u64,
    /// It only asks how the server is. So it waits for no other request, and a 401 is its result.
    pub is_probe: bool,
    /// Whether the server's requests for input go to the host.
    pub may_ask: bool,
}

impl Request {
    pub fn new(method: impl Into<Cow<'static, str>>) -> Self {
        let method = method.into();
        Self {
            declares_tasks: matches!(&*method, tasks::GET | tasks::UPDATE | tasks::CANCEL),
            tag: 0,
            method,
            params: Object::new(),
            meta: Object::new(),
            listen: None,
            headers: Vec::new(),
            wants_progress: false,
            is_probe: false,
            may_ask: true,
        }
    }

    pub fn probe(method: &'static str) -> Self {
        Self { is_probe: true, ..Self::new(method) }
    }

    pub fn with(mut self, name: &'static str, value: &(impl Serialize + ?Sized)) -> Self {
        self.params.insert(name.into(), raw(value));
        self
    }

    pub fn listen(filter: Arc<Filter>, if_legacy: IfLegacy) -> Self {
        Self { declares_tasks: !filter.task_ids.is_empty(), listen: Some((filter, if_legacy)), ..Self::new(LISTEN) }
    }

    pub fn initialize(identity: &Identity, revision: &str) -> Self {
        Self::new(INITIALIZE)
            .with("protocolVersion", revision)
            .with("clientInfo", &identity.info)
            .with("capabilities", &identity.capabilities)
    }

    pub fn of_item(item: Item<&str>) -> Self {
        match item {
            Item::List(listing) => Self::new(listing.method()),
            Item::Resource(uri) => Self::new(READ).with("uri", uri),
        }
    }

    /// A tool call or a prompt request.
    pub fn named(method: &'static str, name: &str, arguments_json: Option<&str>) -> Result<Self> {
        let arguments = checked_object(arguments_json.unwrap_or("{}"), "arguments_json")?;
        Ok(Self::new(method).with("name", name).with("arguments", arguments))
    }

    /// `arguments_json` has the arguments that are settled already.
    pub fn complete(of: Reference<'_>, argument: &str, value: &str, arguments_json: Option<&str>) -> Result<Self> {
        let reference = match of {
            Reference::Prompt(name) => json!({ "type": "ref/prompt", "name": name }),
            Reference::Template(uri) => json!({ "type": "ref/resource", "uri": uri }),
        };
        let request =
            Self::new(COMPLETE).with("ref", &reference).with("argument", &json!({ "name": argument, "value": value }));
        let Some(arguments) = arguments_json else { return Ok(request) };
        Ok(request.with("context", &BTreeMap::from([("arguments", object(arguments, "arguments_json")?)])))
    }

    /// Any request of the host's making.
    pub fn custom(method: &str, params_json: Option<&str>) -> Result<Self> {
        if method.is_empty() || !method.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::invalid("method must be printable ASCII with no spaces, and not empty"));
        }
        if method == LISTEN {
            return Err(Error::invalid("use mcp_listen or mcp_watch for subscriptions/listen"));
        }
        if method == INITIALIZE || method.starts_with("notifications/") {
            return Err(Error::invalid(format!("{method} is not a request that a host sends")));
        }
        let mut params = object(params_json.unwrap_or("{}"), "params_json")?;
        let meta = params.remove("_meta").map(|meta| object(meta.get(), "_meta in params_json")).transpose()?;
        Ok(Self { params, meta: meta.unwrap_or_default(), ..Self::new(method.to_owned()) })
    }

    /// The tool, prompt, resource or task that the request is about.
    pub fn subject(&self) -> Option<String> {
        let member = match &*self.method {
            READ => "uri",
            CALL_TOOL | GET_PROMPT => "name",
            tasks::GET | tasks::UPDATE | tasks::CANCEL => "taskId",
            _ => return None,
        };
        serde_json::from_str(self.params.get(member)?.get()).ok()
    }

    /// Whether sending it a second time can have no effect.
    pub fn is_idempotent(&self) -> bool {
        matches!(&*self.method, LISTEN | DISCOVER | INITIALIZE | PING | SUBSCRIBE | UNSUBSCRIBE | READ | COMPLETE)
            || matches!(&*self.method, SET_LOG_LEVEL | tasks::GET)
            || Listing::of_method(&self.method).is_some()
    }

    pub fn is_handshake(&self) -> bool {
        matches!(&*self.method, DISCOVER | INITIALIZE)
    }

    /// One line of JSON. A legacy server gets no `identity`: it had ours with `initialize`.
    pub fn encode(&self, id: u64, identity: Option<&Identity>) -> Vec<u8> {
        #[derive(Serialize)]
        struct Envelope<'a> {
            jsonrpc: &'a str,
            id: u64,
            method: &'a str,
            params: Members<'a>,
        }
        fn members(object: &Object) -> Members<'_> {
            object.iter().map(|(name, value)| (&**name, &**value)).collect()
        }

        let token = self.wants_progress.then(|| raw(&id));
        let mut meta = members(&self.meta);
        meta.extend(token.as_deref().map(|token| ("progressToken", token)));
        let own_meta = match identity {
            Some(identity) if self.declares_tasks => Some(identity.meta_with(meta, true)),
            _ if meta.is_empty() => None,
            Some(identity) => Some(identity.meta_with(meta, false)),
            None => Some(raw(&meta)),
        };
        let meta = own_meta.as_deref().or(identity.map(|identity| &*identity.meta));
        let notifications = self.listen.as_ref().map(|(filter, _)| notifications(filter));

        let mut params = members(&self.params);
        params.extend(meta.map(|meta| ("_meta", meta)));
        params.extend(notifications.as_deref().map(|filter| ("notifications", filter)));
        line(&Envelope { jsonrpc: "2.0", id, method: &self.method, params })
    }
}

fn notifications(filter: &Filter) -> Box<RawValue> {
    let mut members: Object =
        filter.lists().map(|listing| (format!("{}ListChanged", listing.member()).into(), raw(&true))).collect();
    if filter.has_uris() {
        let uris: Vec<&str> = filter.uris().map(|uri| &**uri).collect();
        members.insert("resourceSubscriptions".into(), raw(&uris));
    }
    if !filter.task_ids.is_empty() {
        members.insert("taskIds".into(), raw(&filter.task_ids));
    }
    raw(&members)
}

pub fn cancellation(id: u64) -> Vec<u8> {
    line(&json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }))
}

pub fn initialized() -> Vec<u8> {
    line(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
}

/// Our response to a legacy server's request, whose `id` is JSON.
pub fn response(id: &str, outcome: Result<Box<RawValue>, (i32, &str)>) -> Vec<u8> {
    let id = RawValue::from_string(id.to_owned()).unwrap_or_default();
    let outcome = match outcome {
        Ok(result) => ("result", result),
        Err((code, message)) => ("error", raw(&json!({ "code": code, "message": message }))),
    };
    line(&BTreeMap::from([("jsonrpc", raw("2.0")), ("id", id), outcome]))
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::with_capacity(384);
    serde_json::to_writer(&mut line, message).expect("our values have string keys");
    // The host's JSON may be pretty-printed. Inside a string these bytes are escaped, so here they are only space.
    for byte in &mut line {
        *byte = if matches!(*byte, b'\n' | b'\r') { b' ' } else { *byte };
    }
    line.push(b'\n');
    line
}

//! The MCP methods that the benchmark needs.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::link::Link;
use crate::script::Script;

/// Text is made of lines like this, so that a client has escapes to undo, as in a real file.
const LINE: &str = "    let message = format!(\"{count} resources changed since {time}\");\n";

#[derive(Default)]
pub struct Server(Mutex<State>);

#[derive(Default)]
struct State {
    newest: Option<Subscription>,
    read_results: HashMap<String, String>,
    report: Report,
}

struct Subscription {
    id: Value,
    link: Link,
}

/// The server's side of the story, against which a client's is checked.
#[derive(Default, Serialize)]
struct Report {
    subscriptions: usize,
    reads: usize,
    sent_ns: Vec<u64>,
}

#[derive(Deserialize)]
struct Request {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

impl Server {
    pub fn handle(&self, message: &[u8], link: &Link) -> Result<()> {
        let Request { id, method, params } = serde_json::from_slice(message)?;
        let Some(id) = id else { return Ok(link.write(link.notification_accepted())?) };
        let answer = |result: &str| Ok(link.write(&link.answer(&response(&id, result)))?);
        let mut state = self.0.lock().expect("no request has panicked");
        match (method.as_str(), params["name"].as_str()) {
            ("server/discover", _) => answer(&uncached(json!({
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"resources": {"subscribe": true}, "tools": {}},
            }))),
            ("tools/list", _) => {
                let tools = ["play", "report"].map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
                answer(&uncached(json!({"tools": tools})))
            }
            ("subscriptions/listen", _) => state.listen(Subscription { id, link: link.clone() }, &params),
            ("resources/read", _) => answer(state.read(params["uri"].as_str().context("a read has no URI")?)?),
            ("tools/call", Some("play")) => {
                state.play(&Script::deserialize(&params["arguments"])?, || answer(&tool_result("")))
            }
            ("tools/call", Some("report")) => answer(&tool_result(&serde_json::to_string(&state.report)?)),
            _ => bail!("{method} with {params} is not served"),
        }
    }
}

impl State {
    fn listen(&mut self, subscription: Subscription, params: &Value) -> Result<()> {
        let acknowledgement = json!({
            "jsonrpc": "2.0",
            "method": "notifications/subscriptions/acknowledged",
            "params": {"_meta": subscription.meta(), "notifications": params["notifications"]},
        });
        subscription.link.write(&subscription.link.first_frame(&acknowledgement.to_string()))?;
        self.report.subscriptions += 1;
        self.newest = Some(subscription);
        Ok(())
    }

    fn read(&mut self, uri: &str) -> Result<&str> {
        let size = uri.strip_prefix("bench://text/").context("no such resource")?.parse()?;
        self.report.reads += 1;
        Ok(self.read_results.entry(uri.to_owned()).or_insert_with(|| {
            let text: String = LINE.chars().cycle().take(size).collect();
            uncached(json!({"contents": [{"uri": uri, "mimeType": "text/plain", "text": text}]}))
        }))
    }

    /// Answers the call first, so that the client is free to consume. Ends the subscription gracefully.
    fn play(&mut self, script: &Script, answer: impl FnOnce() -> Result<()>) -> Result<()> {
        let subscription = self.newest.take().context("there is no subscription to play to")?;
        let (link, meta) = (&subscription.link, subscription.meta());
        let rendered = script.render(link, &meta.to_string());
        answer()?;
        self.report.sent_ns = rendered.play(link)?;
        let ending = json!({"resultType": "complete", "_meta": meta});
        Ok(link.write(&link.last_frame(&response(&subscription.id, &ending.to_string())))?)
    }
}

impl Subscription {
    fn meta(&self) -> Value {
        json!({"io.modelcontextprotocol/subscriptionId": self.id})
    }
}

fn response(id: &Value, result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

fn uncached(mut result: Value) -> String {
    result["resultType"] = "complete".into();
    result["ttlMs"] = 0.into();
    result["cacheScope"] = "private".into();
    result.to_string()
}

fn tool_result(text: &str) -> String {
    json!({"resultType": "complete", "content": [{"type": "text", "text": text}]}).to_string()
}

//! The MCP methods that the benchmark needs, of revision 2026-07-28 and of 2025-11-25.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::link::Link;
use crate::resources::{Resources, cacheable};
use crate::script::Script;
use crate::subscription::Subscription;
use crate::tools;

#[derive(Default)]
pub struct Server(Mutex<State>);

#[derive(Default)]
struct State {
    /// Those that have not been played to yet.
    subscriptions: Vec<Subscription>,
    player: Option<JoinHandle<io::Result<Vec<u64>>>>,
    resources: Resources,
    stock: Stock,
    /// The list of tools, and the last result of `produce`.
    rendered: [Option<Arc<String>>; 2],
    report: Report,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Stock {
    resources: usize,
    tools: usize,
    /// Before each answer, as if the server were far away. Over stdio that would hold up the other requests too.
    delay_ms: u64,
}

/// The server's side of the story, against which a client's is checked.
#[derive(Default, Serialize)]
struct Report {
    subscriptions: usize,
    older_subscriptions: usize,
    reads: usize,
    /// Lists of the tools, and calls of `produce`.
    tool_requests: usize,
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
        let Some(id) = id else { return Ok(link.write(link.accepted())?) };
        let delay = Duration::from_millis(self.state().stock.delay_ms);
        if !delay.is_zero() {
            thread::sleep(delay);
        }
        let opening = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#);
        let answer_with = |headers: &str, result: &str| Ok(link.answer(headers, &[&opening, result, "}"])?);
        let answer = |result: &str| answer_with("", result);
        match (method.as_str(), params["name"].as_str()) {
            ("server/discover", _) => {
                answer(&cacheable(json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities()}), 0))
            }
            ("initialize", _) => {
                if *link == Link::Stdio {
                    self.open_session_stream(link)?;
                }
                let info = json!({"name": "bench", "version": "0"});
                let result =
                    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities(), "serverInfo": info});
                answer_with("mcp-session-id: bench\r\n", &result.to_string())
            }
            ("subscriptions/listen", _) => self.state().listen(id, link, &params["notifications"]),
            ("resources/subscribe", _) => self.state().subscribe(uri(&params)?).and_then(|()| answer("{}")),
            ("resources/unsubscribe" | "ping", _) => answer("{}"),
            ("resources/read", _) => {
                // The lock is not held while a large answer is written.
                let result = self.state().read(uri(&params)?)?;
                answer(&result)
            }
            ("resources/list", _) => answer(&self.state().resources.page(params["cursor"].as_str())?),
            ("tools/list", _) => {
                let list = self.state().render_once(0, |stock| Ok(tools::list(stock.tools)))?;
                answer(&list)
            }
            ("tools/call", Some("produce")) => {
                let (kind, size) = (&params["arguments"]["kind"], &params["arguments"]["size"]);
                let produce = |_: &Stock| tools::produce(<&str>::deserialize(kind)?, usize::deserialize(size)?);
                let result = self.state().render_once(1, produce)?;
                answer(&result)
            }
            ("tools/call", Some("play")) => {
                self.state().play(&Script::deserialize(&params["arguments"])?, || answer(&tool_result("")))
            }
            ("tools/call", Some("stock")) => {
                self.state().stock(Stock::deserialize(&params["arguments"])?);
                answer(&tool_result(""))
            }
            ("tools/call", Some("report")) => answer(&tool_result(&self.state().report()?)),
            _ => bail!("{method} with {params} is not served"),
        }
    }

    pub fn open_session_stream(&self, link: &Link) -> Result<()> {
        self.state().subscriptions.push(Subscription::of_session(link));
        Ok(link.write(link.stream_head())?)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no request has panicked")
    }
}

impl State {
    fn listen(&mut self, id: Value, link: &Link, filter: &Value) -> Result<()> {
        self.subscriptions.push(Subscription::acknowledge(id, link, filter)?);
        self.report.subscriptions += 1;
        Ok(())
    }

    fn subscribe(&mut self, uri: &str) -> Result<()> {
        self.subscriptions.last_mut().context("the session has no stream")?.uris.push(uri.to_owned());
        self.report.older_subscriptions += 1;
        Ok(())
    }

    fn stock(&mut self, stock: Stock) {
        (self.resources.listed, self.rendered) = (stock.resources, Default::default());
        self.stock = stock;
    }

    /// A run asks for the same each time.
    fn render_once(&mut self, slot: usize, render: impl FnOnce(&Stock) -> Result<String>) -> Result<Arc<String>> {
        self.report.tool_requests += 1;
        let rendered = self.rendered[slot].take().map_or_else(|| render(&self.stock).map(Arc::new), Ok)?;
        Ok(self.rendered[slot].insert(rendered).clone())
    }

    fn read(&mut self, uri: &str) -> Result<Arc<String>> {
        self.report.reads += 1;
        self.resources.read(uri)
    }

    /// Answers the call first, so that the client is free to consume, and goes on serving while it plays.
    fn play(&mut self, script: &Script, answer: impl FnOnce() -> Result<()>) -> Result<()> {
        let rendered = script.render(mem::take(&mut self.subscriptions))?;
        answer()?;
        self.player = Some(thread::spawn(|| rendered.play()));
        Ok(())
    }

    fn report(&mut self) -> Result<String> {
        if let Some(player) = self.player.take() {
            self.report.sent_ns = player.join().expect("the player has not panicked")?;
        }
        Ok(serde_json::to_string(&self.report)?)
    }
}

fn capabilities() -> Value {
    json!({
        "resources": {"subscribe": true, "listChanged": true},
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
    })
}

fn uri(params: &Value) -> Result<&str> {
    params["uri"].as_str().context("the request has no URI")
}

fn tool_result(text: &str) -> String {
    json!({"resultType": "complete", "content": [{"type": "text", "text": text}]}).to_string()
}

//! The least that any client has to do for a request: send it, receive the answer, look at each byte once, and write
//! an output of that size. It parses nothing, and runs on one thread with blocking calls.

use std::env;
use std::hint::black_box;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use mcp_listen_bench::cpu_ns;
use serde_json::{Value, json};

struct Connection {
    is_http: bool,
    writer: Box<dyn Write>,
    reader: BufReader<Box<dyn Read>>,
    answer: Vec<u8>,
}

impl Connection {
    fn open(target: &str) -> Result<Self> {
        let address = target.strip_prefix("http://").and_then(|rest| rest.strip_suffix("/mcp"));
        let (writer, reader): (Box<dyn Write>, Box<dyn Read>) = if let Some(address) = address {
            let socket = TcpStream::connect(address)?;
            socket.set_nodelay(true)?;
            (Box::new(socket.try_clone()?), Box::new(socket))
        } else {
            let server = Command::new(target).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            let (input, output) = server.stdin.zip(server.stdout).context("the server has no pipes")?;
            (Box::new(input), Box::new(output))
        };
        Ok(Self {
            is_http: address.is_some(),
            writer,
            reader: BufReader::with_capacity(64 << 10, reader),
            answer: Vec::new(),
        })
    }

    fn encode(&self, method: &str, params: Value) -> String {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        if self.is_http {
            format!("POST /mcp HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        } else {
            body + "\n"
        }
    }

    fn exchange(&mut self, request: &str) -> Result<Vec<u8>> {
        self.writer.write_all(request.as_bytes())?;
        self.answer.clear();
        if self.is_http {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && self.reader.read_line(&mut head)? > 0 {}
            let length = head.trim_end().rsplit(' ').next().unwrap_or_default().parse()?;
            self.reader.by_ref().take(length).read_to_end(&mut self.answer)?;
        } else {
            self.reader.read_until(b'\n', &mut self.answer)?;
        }
        Ok(black_box(self.answer.clone()))
    }
}

fn main() -> Result<()> {
    let Ok([_, target, workload, count, argument]) = <[String; 5]>::try_from(Vec::from_iter(env::args())) else {
        bail!("usage: bench-floor TARGET WORKLOAD COUNT ARGUMENT");
    };
    let mut server = Connection::open(&target)?;
    let call = |server: &Connection, tool: &str, arguments: &str| -> Result<String> {
        Ok(server.encode("tools/call", json!({"name": tool, "arguments": serde_json::from_str::<Value>(arguments)?})))
    };
    let request = match workload.as_str() {
        "read" => server.encode("resources/read", json!({"uri": argument})),
        "call" => call(&server, "produce", &argument)?,
        "tools" => {
            server.exchange(&call(&server, "stock", &argument)?)?;
            server.encode("tools/list", json!({}))
        }
        _ => bail!("there is no workload named {workload}"),
    };
    server.exchange(&request)?;
    let (start, mut bytes) = (cpu_ns(), 0);
    for _ in 0..count.parse()? {
        bytes += server.exchange(&request)?.len();
    }
    println!("{}", json!({"cpu_ns": cpu_ns() - start, "wire_bytes": bytes}));

    io::stdin().read_to_end(&mut Vec::new())?;
    let report: Value = serde_json::from_slice(&server.exchange(&call(&server, "report", "{}")?)?)?;
    println!("{}", report["result"]["content"][0]["text"].as_str().context("the report has no text")?);
    Ok(())
}

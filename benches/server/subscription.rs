//! A stream of notifications, and the messages on it.

use std::io;

use serde_json::{Value, json};

use crate::link::{Link, Sdk};

pub struct Subscription {
    /// `None` for the one stream of a pre-2026 session.
    id: Option<Value>,
    /// The `_meta` member of each notification.
    stamp: Option<String>,
    pub link: Link,
    pub uris: Vec<String>,
}

impl Subscription {
    pub fn acknowledge(id: Value, link: &Link, filter: &Value) -> anyhow::Result<Self> {
        let uris = serde_json::from_value(filter["resourceSubscriptions"].clone())?;
        let acknowledgement = json!({
            "jsonrpc": "2.0",
            "method": "notifications/subscriptions/acknowledged",
            "params": {"_meta": meta(&id), "notifications": filter},
        });
        link.write(&link.first_frame(&acknowledgement.to_string()))?;
        Ok(Self { stamp: Some(format!(r#""_meta":{}"#, meta(&id))), id: Some(id), link: link.clone(), uris })
    }

    pub fn of_session(link: &Link) -> Self {
        Self { id: None, stamp: None, link: link.clone(), uris: Vec::new() }
    }

    /// `uri` is a JSON string.
    pub fn notification(&self, sdk: Sdk, method: &str, uri: Option<&str>) -> String {
        let uri = uri.map(|uri| format!(r#""uri":{uri}"#));
        let members = if sdk == Sdk::TypeScript { [&uri, &self.stamp] } else { [&self.stamp, &uri] };
        let params = Vec::from_iter(members.into_iter().filter_map(Option::as_deref)).join(",");
        self.link.frame(sdk, &format!(r#"{{"jsonrpc":"2.0","method":"notifications/{method}","params":{{{params}}}}}"#))
    }

    pub fn end_gracefully(&self) -> io::Result<()> {
        let Some(id) = &self.id else { return Ok(()) };
        let ending = json!({"jsonrpc": "2.0", "id": id, "result": {"resultType": "complete", "_meta": meta(id)}});
        self.link.write(&self.link.last_frame(&ending.to_string()))
    }
}

fn meta(id: &Value) -> Value {
    json!({"io.modelcontextprotocol/subscriptionId": id})
}

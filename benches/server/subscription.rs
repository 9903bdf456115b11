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
        let uris = serde_json::from_value::<Option<_>>(filter["resourceSubscriptions"].clone())?.unwrap_or_default();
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

    /// `uri` is a JSON string. With a `trace`, `_meta` has a `traceparent` that is made from it.
    pub fn notification(&self, sdk: Sdk, method: &str, uri: Option<&str>, trace: Option<usize>) -> String {
        let traced = trace.zip(self.stamp.as_ref()).map(|(trace, stamp)| {
            let id = (trace as u128 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
            format!(r#"{},"traceparent":"00-{id:032x}-{:016x}-01"}}"#, &stamp[..stamp.len() - 1], (id >> 32) as u64)
        });
        let stamp = traced.or_else(|| self.stamp.clone());
        let uri = uri.map(|uri| format!(r#""uri":{uri}"#));
        let members = if sdk == Sdk::TypeScript { [&uri, &stamp] } else { [&stamp, &uri] };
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

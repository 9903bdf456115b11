//! Tools to list, and results to call for, of the shapes that real servers have.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::resources::{base64_of, cacheable, text_of};

const OWN: [&str; 4] = ["play", "stock", "report", "produce"];

/// The server's own tools, and others up to `count`, each of about 900 bytes.
pub fn list(count: usize) -> String {
    let own = OWN.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}));
    cacheable(json!({"tools": Vec::from_iter(own.into_iter().chain((OWN.len()..count).map(described)))}), 0)
}

fn described(number: usize) -> Value {
    let property =
        |what: &str| json!({"type": "string", "description": format!("The {what} of the record, as \"get\" gave it")});
    json!({
        "name": format!("update_record_{number}"),
        "title": format!("Update a record of table {number}"),
        "description": "Changes the given fields of one record and leaves the others.\nIt fails if the record is locked.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "id": property("id"),
                "owner": property("owner"),
                "revision": property("revision"),
                "state": {"type": "string", "enum": ["open", "blocked", "done"], "default": "open"},
                "labels": {"type": "array", "items": property("label"), "maxItems": 20},
                "limit": {"type": "integer", "minimum": 1, "maximum": 1000},
            },
            "required": ["id", "revision"],
            "additionalProperties": false,
        },
        "annotations": {"readOnlyHint": false, "destructiveHint": false, "idempotentHint": true},
    })
}

/// A result whose first block has `size` bytes. A `structured` one has about as many again in `structuredContent`.
pub fn produce(kind: &str, size: usize) -> Result<String> {
    let text = || json!({"type": "text", "text": text_of(size)});
    let row = |id| json!({"id": id, "title": format!("Record {id}"), "done": id % 3 == 0, "tags": ["a", "b"]});
    let mut result = match kind {
        "text" => json!({"content": [text()]}),
        "structured" => {
            json!({"content": [text()], "structuredContent": {"rows": Vec::from_iter((0..size / 62).map(row))}})
        }
        "image" => json!({"content": [{"type": "image", "mimeType": "image/png", "data": base64_of(size)}]}),
        _ => bail!("there is no result of the kind {kind}"),
    };
    result["resultType"] = "complete".into();
    Ok(result.to_string())
}

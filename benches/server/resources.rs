//! What there is to read and to list.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use mcp_listen_bench::watched_uri;
use serde_json::{Value, json};

/// Text is made of lines like this, so that a client has escapes to undo, as in a real file.
const LINE: &str = "    let message = format!(\"{count} resources changed since {time}\");\n";
const NON_ASCII_LINE: &str = "Привет, 世界! Données à jour: «ok» 🎮\n";
const WATCHED_SIZE: usize = 1024;
const PAGE_SIZE: usize = 1000;
const HOUR_MS: u32 = 3_600_000;

#[derive(Default)]
pub struct Resources {
    pub listed: usize,
    results: HashMap<String, Arc<String>>,
}

impl Resources {
    /// `bench://KIND/N` is N bytes of `text`, of `cached` or `non-ascii` text, or of a `blob`.
    /// Any other URI is 1 KiB of text.
    pub fn read(&mut self, uri: &str) -> Result<Arc<String>> {
        if !self.results.contains_key(uri) {
            self.results.insert(uri.to_owned(), Arc::new(render(uri)?));
        }
        Ok(self.results[uri].clone())
    }

    pub fn page(&self, cursor: Option<&str>) -> Result<String> {
        let first = cursor.map_or(Ok(0), str::parse)?;
        let end = self.listed.min(first + PAGE_SIZE);
        let entry =
            |index| json!({"uri": watched_uri(index), "name": format!("Asset {index}"), "mimeType": "image/png"});
        let mut page = json!({"resources": Vec::from_iter((first..end).map(entry))});
        if end < self.listed {
            page["nextCursor"] = end.to_string().into();
        }
        Ok(cacheable(page, 0))
    }
}

fn render(uri: &str) -> Result<String> {
    let (kind, size) = match uri.strip_prefix("bench://").and_then(|path| path.split_once('/')) {
        Some((kind, size)) => (kind, size.parse()?),
        None => ("text", WATCHED_SIZE),
    };
    let contents = match kind {
        "text" | "cached" => {
            json!({"uri": uri, "mimeType": "text/plain", "text": text_of(size)})
        }
        "non-ascii" => {
            let lines = NON_ASCII_LINE.repeat(size / NON_ASCII_LINE.len());
            json!({"uri": uri, "mimeType": "text/plain", "text": " ".repeat(size - lines.len()) + &lines})
        }
        "blob" => json!({"uri": uri, "mimeType": "image/png", "blob": base64_of(size)}),
        _ => bail!("there is no resource {uri}"),
    };
    Ok(cacheable(json!({"contents": [contents]}), if kind == "cached" { HOUR_MS } else { 0 }))
}

pub fn text_of(size: usize) -> String {
    LINE.chars().cycle().take(size).collect()
}

/// Of bytes that look random, as those of a compressed image do.
pub fn base64_of(size: usize) -> String {
    let byte = |index: usize| ((index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8;
    BASE64_STANDARD.encode(Vec::from_iter((0..size).map(byte)))
}

pub fn cacheable(mut result: Value, ttl_ms: u32) -> String {
    result["resultType"] = "complete".into();
    result["ttlMs"] = ttl_ms.into();
    result["cacheScope"] = "private".into();
    result.to_string()
}

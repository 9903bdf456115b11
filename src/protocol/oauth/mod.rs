//! What the messages of OAuth mean, as the spec's authorization pages profile it. `transport::http::oauth` sends them.
//!
//! No error here quotes a document, any part of which may be a secret.

mod authorization;
mod challenge;
mod metadata;
mod responses;
mod scope;

pub use authorization::{AuthorizationRequest, Outcome, request_target};
pub use challenge::Challenge;
pub use metadata::{
    AuthMethod, ResourceMetadata, ServerMetadata, canonical_resource, is_same_issuer, resource_metadata_urls,
    server_metadata_urls,
};
pub use responses::{DeviceAuthorization, Refusal, Registered, Tokens};
pub use scope::{OFFLINE_ACCESS, Scope};
use serde_json::{Map, Value};

/// A JSON object whose members are read leniently: servers write `null` or `""` for what they lack, and numbers as text.
struct Document(Map<String, Value>);

impl Document {
    fn of_json(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body)).ok().map(Self)
    }

    /// GitHub's token endpoint has been seen to answer with a form.
    fn of_json_or_form(body: &[u8]) -> Self {
        let form = || url::form_urlencoded::parse(body).map(|(name, value)| (name.into(), value.into())).collect();
        Self::of_json(body).unwrap_or_else(|| Self(form()))
    }

    fn text(&self, name: &str) -> Option<String> {
        self.0.get(name)?.as_str().filter(|text| !text.is_empty()).map(String::from)
    }

    fn texts(&self, name: &str) -> Option<Vec<String>> {
        Some(self.0.get(name)?.as_array()?.iter().filter_map(Value::as_str).map(String::from).collect())
    }

    fn flag(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true))
    }

    /// At least 1. Some servers write 0 for "never".
    fn seconds(&self, name: &str) -> Option<u32> {
        let value = self.0.get(name)?;
        let seconds = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
        (seconds >= 1.0).then_some(seconds as u32)
    }
}

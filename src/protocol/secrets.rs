//! Keeping credentials out of errors and logs, even when a server echoes them.

use std::cmp::Reverse;
use std::collections::VecDeque;

use serde_json::Value;

use super::Error;

/// A shorter value is no credential, and hiding every "1" or "true" would garble messages.
const SHORTEST: usize = 6;
/// A request made with an earlier token may still be in flight, and one refresh involves up to six secrets.
const TOKENS_KEPT: usize = 24;

#[derive(Clone, Default)]
pub struct Secrets {
    configured: Vec<String>,
    tokens: VecDeque<String>,
    cookies: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, value: &str) {
        // A server echoes "Bearer abc" as "abc" too.
        let credential = value.rsplit(' ').next().unwrap_or_default();
        self.configured.extend([value, credential].into_iter().filter(|text| text.len() >= SHORTEST).map(String::from));
    }

    /// Most variables are plain settings, which a server's complaint should be free to show.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        if ["KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL", "AUTH"].iter().any(|hint| name.contains(hint)) {
            self.add(value);
        }
    }

    pub fn add_token(&mut self, token: &str) {
        if token.len() >= SHORTEST {
            self.tokens.retain(|kept| kept != token);
            self.tokens.truncate(TOKENS_KEPT - 1);
            self.tokens.push_front(token.to_owned());
        }
    }

    pub fn set_cookies<'a>(&mut self, values: impl Iterator<Item = &'a str>) {
        self.cookies = values.filter(|value| value.len() >= SHORTEST).map(String::from).collect();
    }

    pub fn hide(&self, text: &str) -> String {
        let all = self.configured.iter().chain(&self.tokens).chain(&self.cookies);
        let mut found: Vec<&String> = all.filter(|secret| text.contains(*secret)).collect();
        // One secret may be a part of another.
        found.sort_by_key(|secret| Reverse(secret.len()));
        found.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    pub fn hide_in(&self, error: Error) -> Error {
        let data = error.data.and_then(|data| self.hide_in_json(data));
        let challenge = error.challenge.map(|challenge| self.hide(&challenge).into());
        Error { message: self.hide(&error.message), data, challenge, ..error }
    }

    /// `None` if it cannot be shown: it is too deep to check, or hiding a number has left no JSON.
    fn hide_in_json(&self, json: String) -> Option<String> {
        // Written anew, so that no escape disguises a secret.
        let plain = serde_json::from_str::<Value>(&json).ok()?.to_string();
        let hidden = self.hide(&plain);
        if hidden == plain { Some(json) } else { serde_json::from_str::<Value>(&hidden).is_ok().then_some(hidden) }
    }
}

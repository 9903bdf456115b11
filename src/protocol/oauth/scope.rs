//! A set of scopes, which travels as words with spaces between them (RFC 6749, section 3.3).

use std::fmt;

use serde::{Deserialize, Serialize};

/// Asks for a refresh token (OpenID Connect Core, section 11).
pub const OFFLINE_ACCESS: &str = "offline_access";
/// A server adds to the set with each challenge, so it needs a bound.
const MOST_SCOPES: usize = 256;
const LONGEST_SCOPE: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Scope(Vec<String>);

impl Scope {
    pub fn parse(words: &str) -> Self {
        let mut scope = Self::default();
        scope.add(words);
        scope
    }

    pub fn add(&mut self, words: &str) {
        for word in words.split_ascii_whitespace() {
            if self.0.len() < MOST_SCOPES && word.len() <= LONGEST_SCOPE && !self.has(word) {
                self.0.push(word.to_owned());
            }
        }
    }

    pub fn union(mut self, other: &Self) -> Self {
        for word in &other.0 {
            self.add(word);
        }
        self
    }

    pub fn without(mut self, word: &str) -> Self {
        self.0.retain(|ours| ours != word);
        self
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|ours| ours == word)
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|word| self.has(word))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of a `scope` parameter, which is left out if there is none.
    pub fn parameter(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.to_string())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join(" "))
    }
}

impl From<String> for Scope {
    fn from(words: String) -> Self {
        Self::parse(&words)
    }
}

impl From<Scope> for String {
    fn from(scope: Scope) -> Self {
        scope.to_string()
    }
}

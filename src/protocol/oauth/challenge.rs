//! The Bearer challenge in a `WWW-Authenticate` header (RFC 9110, section 11.6.1, and RFC 6750, section 3).

use super::Scope;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scope: Scope,
    pub error: Option<String>,
}

impl Challenge {
    /// `None` if the header offers only other schemes. A server of 2025-03-26 may send no header at all.
    pub fn parse(header: &str) -> Option<Self> {
        let mut bearer = header.trim().is_empty().then(Self::default);
        let mut is_in_bearer = false;
        let mut rest = header;
        // Commas part both challenges and their parameters. A word that no `=` follows is a scheme.
        while let Some((word, after)) = next_word(rest) {
            if let Some(after) = after.trim_start().strip_prefix('=') {
                let value;
                (value, rest) = next_value(after.trim_start());
                if let Some(bearer) = bearer.as_mut().filter(|_| is_in_bearer) {
                    bearer.set(word, value);
                }
            } else {
                is_in_bearer = word.eq_ignore_ascii_case("bearer");
                if is_in_bearer {
                    bearer.get_or_insert_default();
                }
                rest = after;
            }
        }
        bearer
    }

    pub fn is_about_scope(&self) -> bool {
        self.error.as_deref() == Some("insufficient_scope")
    }

    fn set(&mut self, name: &str, value: String) {
        match name.to_ascii_lowercase().as_str() {
            _ if value.is_empty() => {}
            "resource_metadata" => _ = self.resource_metadata.get_or_insert(value),
            "error" => _ = self.error.get_or_insert(value),
            "scope" => self.scope.add(&value),
            _ => {}
        }
    }
}

fn is_separator(character: char) -> bool {
    character == ',' || character.is_whitespace()
}

/// The next word, and what follows it.
fn next_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(|character| is_separator(character) || character == '=');
    let end = text.find(|character| is_separator(character) || character == '=').unwrap_or(text.len());
    (end > 0).then(|| text.split_at(end))
}

/// A quoted string or a bare value, and what follows it. Some servers leave even a URL bare.
fn next_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
        return (value.to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parameters_of_bearer_count() {
        for (header, scope) in [
            (r#"Bearer scope="a b""#, Some("a b")),
            (r#"bearer realm="x, scope=\"no\"" , SCOPE = a"#, Some("a")),
            (r#"Basic scope="no", Bearer scope="a", DPoP scope="no""#, Some("a")),
            (r#"Negotiate abc==, Bearer error="invalid_token" scope="a""#, Some("a")),
            (r#"Basic realm="Bearer scope=no""#, None),
            ("Bearer", Some("")),
            ("", Some("")),
        ] {
            assert_eq!(Challenge::parse(header).map(|found| found.scope.to_string()).as_deref(), scope, "{header}");
        }
    }
}

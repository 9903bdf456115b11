//! The two messages that pass through the browser: the authorization request, and the redirect that answers it.

use url::Url;

use super::{OFFLINE_ACCESS, Refusal, Scope};

/// One visit to the authorization endpoint, with all that its response is checked against.
#[derive(Clone)]
pub struct AuthorizationRequest {
    pub issuer: String,
    /// The issuer has promised to name itself in the response (RFC 9207).
    pub expects_iss: bool,
    pub client_id: String,
    pub redirect_uri: String,
    pub state: String,
    pub code_challenge: String,
    pub scope: Scope,
    pub resource: Option<String>,
}

/// What a redirect with the right `state` says.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Code(String),
    Refused(Refusal),
    /// With the reason. It may be a mix-up attack, so nothing in it is used or shown.
    Untrusted(&'static str),
}

impl AuthorizationRequest {
    /// The URL for the browser. The host's `extra` parameters replace ours of the same name.
    pub fn url(&self, mut endpoint: Url, extra: &[(String, String)]) -> Url {
        // Google has no `offline_access`, and gives a refresh token only for these two parameters.
        let is_google = endpoint.host_str() == Some("accounts.google.com");
        let scope = self.scope.parameter();
        let ours = [
            ("response_type", Some("code")),
            ("client_id", Some(&self.client_id)),
            ("redirect_uri", Some(&self.redirect_uri)),
            ("state", Some(&self.state)),
            ("code_challenge", Some(&self.code_challenge)),
            ("code_challenge_method", Some("S256")),
            ("scope", scope.as_deref()),
            ("resource", self.resource.as_deref()),
            ("access_type", is_google.then_some("offline")),
            // OpenID Connect Core, section 11, ignores `offline_access` without it.
            ("prompt", (is_google || self.scope.has(OFFLINE_ACCESS)).then_some("consent")),
        ];
        let mut pairs: Vec<(String, String)> = endpoint.query_pairs().into_owned().collect();
        let ours = ours.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        for later in [ours.collect(), extra.to_vec()] {
            pairs.retain(|(name, _)| !later.iter().any(|(replaced, _)| replaced == name));
            pairs.extend(later);
        }
        endpoint.set_fragment(None);
        endpoint.query_pairs_mut().clear().extend_pairs(pairs);
        endpoint
    }

    /// Reads a whole URL, or the target of the browser's request. `None` if it is no response to this request.
    pub fn outcome(&self, redirected: &str) -> Option<Outcome> {
        let expected = Url::parse(&self.redirect_uri).ok()?;
        let redirected = expected.join(redirected).ok()?;
        let value = |name| redirected.query_pairs().find(|(found, _)| found == name).map(|(_, value)| value.into());
        if value("state").as_ref() != Some(&self.state) {
            return None;
        }
        // The table in the spec's "Authorization Response Validation", and RFC 9700, section 4.4.2.2.
        Some(match (value("iss"), value("error"), value("code")) {
            (Some(iss), ..) if iss != self.issuer => Outcome::Untrusted("its `iss` names another issuer"),
            (None, ..) if self.expects_iss => Outcome::Untrusted("it lacks the `iss` that the metadata promises"),
            _ if redirected.path() != expected.path() => Outcome::Untrusted("it came to another redirect URI"),
            (_, Some(code), _) => Outcome::Refused(Refusal { code, description: value("error_description") }),
            (_, None, Some(code)) if !code.is_empty() => Outcome::Code(code),
            _ => Outcome::Untrusted("it has neither a code nor an error"),
        })
    }
}

/// The target of the browser's request, from its first line. `None` unless it is a GET.
pub fn request_target(line: &[u8]) -> Option<&str> {
    let (target, _version) = str::from_utf8(line).ok()?.strip_prefix("GET ")?.split_once(" HTTP/1.")?;
    target.starts_with('/').then_some(target)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn google_is_asked_for_a_refresh_token_in_its_own_way() {
        let request = AuthorizationRequest {
            issuer: "https://accounts.google.com".into(),
            expects_iss: false,
            client_id: "id".into(),
            redirect_uri: "http://127.0.0.1:1/callback".into(),
            state: "state".into(),
            code_challenge: "challenge".into(),
            scope: Scope::parse("email"),
            resource: None,
        };
        let url = |endpoint| request.url(Url::parse(endpoint).unwrap(), &[]).to_string();
        assert!(url("https://accounts.google.com/o/oauth2/v2/auth").ends_with("&access_type=offline&prompt=consent"));
        assert!(url("https://auth.test/authorize").ends_with("&scope=email"));
    }
}

//! What a server or a browser sends during a sign-in is read without a panic, and gives nothing that is unsafe to use.
//!
//! The input is a series of texts, one to a line. Each goes to every parser.

use url::Url;

use crate::protocol::oauth::{
    AuthorizationRequest, Challenge, DeviceAuthorization, Outcome, Refusal, Registered, ResourceMetadata, Scope,
    ServerMetadata, Tokens, is_same_issuer, request_target, resource_metadata_urls, server_metadata_urls,
};

const SERVER: &str = "https://board.test/team/mcp";
const ISSUER: &str = "https://auth.test";

pub fn check(input: &[u8]) {
    for line in input.split(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        check_challenge(&text);
        check_metadata(line);
        check_responses(line);
        check_redirect(request_target(line).unwrap_or(&text));
        check_authorization_url(&text);
    }
}

fn check_challenge(text: &str) {
    if let Some(challenge) = Challenge::parse(text) {
        assert!(text.trim().is_empty() || text.to_ascii_lowercase().contains("bearer"));
        assert_eq!(Scope::parse(&challenge.scope.to_string()), challenge.scope);
    }
    // Whatever is quoted stays one value, and another scheme's parameters are not ours.
    let quoted = format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
    let header = format!("Basic realm={quoted}, Bearer error={quoted}, scope=a, DPoP resource_metadata={quoted}");
    let error = Some(text.to_owned()).filter(|text| !text.is_empty());
    assert_eq!(Challenge::parse(&header), Some(Challenge { resource_metadata: None, scope: Scope::parse("a"), error }));
}

fn check_metadata(body: &[u8]) {
    let server = Url::parse(SERVER).unwrap();
    if let Some(metadata) = ResourceMetadata::parse(body).filter(|metadata| metadata.describes(&server)) {
        let resource = Url::parse(&metadata.resource).unwrap();
        assert_eq!(resource.origin(), server.origin());
        assert!(["", "/team", "/team/mcp"].contains(&resource.path().trim_end_matches('/')));
    }
    let Some(metadata) = ServerMetadata::parse(body) else { return };
    metadata.method_for_secret();
    assert_eq!(is_same_issuer(&metadata.issuer, ISSUER), [ISSUER, "https://auth.test/"].contains(&&*metadata.issuer));
    if let Some(url) = Url::parse(&metadata.issuer).ok().filter(|url| url.scheme() == "https") {
        for well_known in server_metadata_urls(&url).into_iter().chain(resource_metadata_urls(&url)) {
            assert_eq!(Url::parse(&well_known).unwrap().origin(), url.origin());
        }
    }
}

fn check_responses(body: &[u8]) {
    let is_printable = |text: &str| !text.is_empty() && !text.chars().any(char::is_control);
    if let Ok(tokens) = Tokens::parse(body) {
        assert!(is_printable(&tokens.access_token) && tokens.access_token.is_ascii());
        assert!(tokens.expires_in != Some(0) && tokens.refresh_token.as_deref() != Some(""));
    }
    if let Ok(device) = DeviceAuthorization::parse(body) {
        assert!(is_printable(&device.user_code) && device.interval > 0);
    }
    assert!(Registered::parse(body).ok().is_none_or(|registered| !registered.client_id.is_empty()));
    assert!(Refusal::parse(body).is_none_or(|refusal| !refusal.code.is_empty()));
}

fn request() -> AuthorizationRequest {
    AuthorizationRequest {
        issuer: ISSUER.into(),
        expects_iss: true,
        client_id: "client".into(),
        redirect_uri: "http://127.0.0.1:1/callback".into(),
        state: "s7ate".into(),
        code_challenge: "challenge".into(),
        scope: Scope::default(),
        resource: None,
    }
}

fn values(url: &Url, name: &str) -> Vec<String> {
    url.query_pairs().filter(|(found, _)| found == name).map(|(_, value)| value.into()).collect()
}

fn check_redirect(redirected: &str) {
    let request = request();
    if let Some(Outcome::Code(_) | Outcome::Refused(_)) = request.outcome(redirected) {
        let url = Url::parse(&request.redirect_uri).unwrap().join(redirected).unwrap();
        assert_eq!((&*values(&url, "state")[0], &*values(&url, "iss")[0], url.path()), ("s7ate", ISSUER, "/callback"));
    }
}

/// Neither the endpoint's own query nor a client id of the server's choosing changes the other parameters.
fn check_authorization_url(text: &str) {
    let mut endpoint = Url::parse(ISSUER).unwrap();
    endpoint.set_query(Some(text));
    let url = AuthorizationRequest { client_id: text.into(), ..request() }.url(endpoint, &[]);
    assert!(url.as_str().bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"'));
    for (name, value) in [("client_id", text), ("state", "s7ate"), ("code_challenge_method", "S256")] {
        assert_eq!(values(&url, name), [value]);
    }
}

//! What an entry says about signing in. The programs spell the same few settings differently, and no spelling has two
//! meanings, so all are accepted in every dialect.
//!
//! | Program | Keys |
//! |---|---|
//! | Claude Code, Gemini CLI, VS Code, opencode | `oauth`, in camel case |
//! | Codex, Zed, version 2 of opencode's format | `oauth`, in snake case. Codex also has keys beside it |
//! | Cursor | `auth` |
//! | Cline | `oauthClient`. Its `oauth` holds Cline's own tokens, which are not read |

use super::document::value_at;
use super::entry::{Fault, Field};
use super::resolver::Resolver;

/// With every variable filled in. It has no `Debug`, which could print the secret.
#[derive(Default, PartialEq)]
pub struct OAuth {
    /// The entry forbids signing in, as it does for a server that takes an API key.
    pub disabled: bool,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    /// It takes precedence over `callback_port`.
    pub redirect_uri: Option<String>,
    pub callback_port: Option<u16>,
    pub issuer: Option<String>,
    /// Where the authorization server's metadata is, in place of discovering it.
    pub metadata_url: Option<String>,
    /// Gemini CLI's entries may name these three endpoints instead.
    pub authorization_url: Option<String>,
    pub token_url: Option<String>,
    pub registration_url: Option<String>,
    /// The `resource` parameter of RFC 8707, in place of the server's own.
    pub resource: Option<String>,
    /// Further parameters of the authorization and token requests, such as `audience`.
    pub parameters: Vec<(String, String)>,
}

pub fn read(resolver: &Resolver) -> Result<OAuth, Fault> {
    let entry = resolver.entry;
    if entry.written("oauth") == Some("false") || entry.written("oauth.enabled") == Some("false") {
        return Ok(OAuth { disabled: true, ..OAuth::default() });
    }
    // Codex has defaults for the callback at the top level of its file.
    let callback = |keys: &[&'static str], key| {
        let default = || Some(Field { key, value: value_at(entry.root, &[key])? });
        keys.iter().find_map(|key| entry.filled(key)).or_else(default)
    };
    let uri = callback(&["oauth.redirectUri", "oauth.redirect_uri", "oauth.callback_url"], "mcp_oauth_callback_url");
    let port = callback(&["oauth.callbackPort", "oauth.callback_port"], "mcp_oauth_callback_port");
    let port_number = |field| resolver.text(field)?.parse().map_err(|_| field.fault("a port number was expected"));
    // Gemini CLI joins its audiences into one parameter.
    let audience = Some(words(resolver, &["oauth.audiences"])?.join(" ")).filter(|joined| !joined.is_empty());
    Ok(OAuth {
        disabled: false,
        client_id: resolver.optional(&[
            "oauth.clientId",
            "oauth.client_id",
            "auth.CLIENT_ID",
            "oauthClient.clientId",
        ])?,
        client_secret: resolver.optional(&[
            "oauth.clientSecret",
            "oauth.client_secret",
            "auth.CLIENT_SECRET",
            "oauthClient.clientSecret",
        ])?,
        scopes: words(resolver, &["oauth.scopes", "oauth.scope", "auth.scopes", "scopes"])?,
        redirect_uri: uri.map(|field| resolver.text(field)).transpose()?,
        callback_port: port.map(port_number).transpose()?,
        issuer: resolver.optional(&["oauth.issuer", "oauth.authorization_server_issuer"])?,
        metadata_url: resolver.optional(&["oauth.authServerMetadataUrl"])?,
        authorization_url: resolver.optional(&["oauth.authorizationUrl"])?,
        token_url: resolver.optional(&["oauth.tokenUrl"])?,
        registration_url: resolver.optional(&["oauth.registrationUrl"])?,
        resource: resolver.optional(&["oauth_resource"])?,
        parameters: audience.map(|audience| ("audience".to_owned(), audience)).into_iter().collect(),
    })
}

/// An array of words, or one string with spaces between them, as in section 3.3 of RFC 6749.
fn words(resolver: &Resolver, keys: &[&'static str]) -> Result<Vec<String>, Fault> {
    let Some(field) = keys.iter().find_map(|key| resolver.entry.field(key)) else { return Ok(Vec::new()) };
    let mut words = Vec::new();
    for part in field.elements().unwrap_or_else(|_| vec![field]) {
        words.extend(resolver.text(part)?.split_whitespace().map(str::to_owned));
    }
    Ok(words)
}

//! Where the metadata of a protected resource (RFC 9728) and of an authorization server (RFC 8414) are, and what they say.

use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::{Document, Scope};

/// What an MCP server says about signing in to it.
pub struct ResourceMetadata {
    /// As published. Entra refuses it once a URL parser has added a slash.
    pub resource: String,
    pub issuers: Vec<String>,
    pub scopes: Scope,
}

impl ResourceMetadata {
    /// `None` if it is something else, such as the page that a web app serves for every path.
    pub fn parse(body: &[u8]) -> Option<Self> {
        let document = Document::of_json(body)?;
        Some(Self {
            resource: document.text("resource")?,
            issuers: document.texts("authorization_servers").unwrap_or_default(),
            scopes: scopes_in(&document),
        })
    }

    /// Whether `resource` is the server, or a path above it. Otherwise the server is asking for another's tokens.
    pub fn describes(&self, server: &Url) -> bool {
        let Ok(resource) = Url::parse(&self.resource) else { return false };
        let below = server.path().strip_prefix(resource.path().trim_end_matches('/'));
        resource.origin() == server.origin()
            && below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
            && resource.query_pairs().all(|pair| server.query_pairs().any(|ours| ours == pair))
    }
}

/// How a client proves itself to the token endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuthMethod {
    None,
    ClientSecretBasic,
    ClientSecretPost,
    PrivateKeyJwt,
}

impl AuthMethod {
    pub(super) fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

/// What an authorization server says about itself.
#[derive(Default)]
pub struct ServerMetadata {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub device_authorization_endpoint: Option<String>,
    pub scopes: Scope,
    pub auth_methods: Option<Vec<AuthMethod>>,
    pub has_s256: bool,
    pub sends_iss: bool,
    pub takes_metadata_documents: bool,
}

impl ServerMetadata {
    /// `None` if it is something else.
    pub fn parse(body: &[u8]) -> Option<Self> {
        let document = Document::of_json(body)?;
        let methods = document.texts("token_endpoint_auth_methods_supported");
        let challenge_methods = document.texts("code_challenge_methods_supported").unwrap_or_default();
        Some(Self {
            issuer: document.text("issuer")?,
            authorization_endpoint: document.text("authorization_endpoint"),
            token_endpoint: document.text("token_endpoint")?,
            registration_endpoint: document.text("registration_endpoint"),
            revocation_endpoint: document.text("revocation_endpoint"),
            device_authorization_endpoint: document.text("device_authorization_endpoint"),
            scopes: scopes_in(&document),
            auth_methods: methods.map(|names| names.iter().filter_map(|name| AuthMethod::named(name)).collect()),
            has_s256: challenge_methods.iter().any(|method| method == "S256"),
            sends_iss: document.flag("authorization_response_iss_parameter_supported"),
            takes_metadata_documents: document.flag("client_id_metadata_document_supported"),
        })
    }

    /// What revision 2025-03-26 has in place of metadata, under "Fallbacks for Servers without Metadata Discovery".
    pub fn of_bare_origin(origin: &str) -> Self {
        Self {
            issuer: origin.to_owned(),
            authorization_endpoint: Some(format!("{origin}/authorize")),
            token_endpoint: format!("{origin}/token"),
            registration_endpoint: Some(format!("{origin}/register")),
            has_s256: true,
            ..Self::default()
        }
    }

    /// The method for a client that has a secret. Without a list, RFC 8414 says that it is Basic.
    pub fn method_for_secret(&self) -> AuthMethod {
        let listed = self.auth_methods.as_deref().unwrap_or_default();
        let by_preference = [AuthMethod::ClientSecretBasic, AuthMethod::ClientSecretPost, AuthMethod::None];
        by_preference.into_iter().find(|method| listed.contains(method)).unwrap_or(AuthMethod::ClientSecretBasic)
    }
}

fn scopes_in(document: &Document) -> Scope {
    Scope::parse(&document.texts("scopes_supported").unwrap_or_default().join(" "))
}

/// Issuers are compared as strings, with one exception: Google lists its own with a final slash and publishes it
/// without. Where there is no path, both spellings lead to the same metadata.
pub fn is_same_issuer(one: &str, other: &str) -> bool {
    let adds_slash = |short: &str, long: &str| long.strip_suffix('/') == Some(short) && short.matches('/').count() == 2;
    one == other || adds_slash(one, other) || adds_slash(other, one)
}

/// The `resource` of a server that publishes none. Its query is left out, since that may hold a secret.
pub fn canonical_resource(server: &Url) -> String {
    let path = &server[Position::BeforePath..Position::AfterPath];
    format!("{}{}", server.origin().ascii_serialization(), if path == "/" { "" } else { path })
}

/// Where to look, in order, if no challenge names the place.
pub fn resource_metadata_urls(server: &Url) -> Vec<String> {
    let root = format!("{}/.well-known/oauth-protected-resource", server.origin().ascii_serialization());
    let path = server.path();
    let mut urls = vec![format!("{root}{}", path.trim_end_matches('/')), root.clone()];
    // RFC 9728 keeps the final slash of a path, and the official SDKs differ on that.
    if path.len() > 1 && path.ends_with('/') {
        urls.insert(0, format!("{root}{path}"));
    }
    urls.dedup();
    urls
}

/// Where to look, in the order of the spec's "Authorization Server Metadata Discovery".
pub fn server_metadata_urls(issuer: &Url) -> Vec<String> {
    let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
    let mut urls = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    urls.dedup();
    urls
}

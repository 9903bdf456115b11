//! A client's options for signing in.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use super::arguments::{self, array, number, optional_text, text};
use crate::client::config;
use crate::protocol::{Error, Result};
use crate::transport::{GrantType, NamedUrls, OAuthOptions};

const MOST_PARAMS: usize = 100;
const LONGEST_STORE_KEY: usize = 4096;

/// How a client gets its grant.
#[repr(i32)]
pub enum mcp_oauth_grant {
    /// mcp_sign_in gives a URL for the user's browser, and catches the redirect.
    MCP_GRANT_CODE = 0,
    /// mcp_sign_in gives a URL and a code, which the user enters on any machine.
    MCP_GRANT_DEVICE = 1,
    /// For a service, with client_secret or private_key_pem. Requests get a token by themselves, and nothing is stored.
    MCP_GRANT_CLIENT_CREDENTIALS = 2,
}

/// A further parameter of OAuth's requests. It never grows.
#[repr(C)]
pub struct mcp_oauth_param {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// How a client signs in. Every field may be zero, and so may the pointer to it. They win over a config file's.
#[repr(C)]
pub struct mcp_oauth_options {
    /// sizeof(mcp_oauth_options)
    pub size: usize,
    /// Where grants are kept, one file for each server. Default: the user's folder for such state, apart for each host
    /// `name`, and without a name for each executable.
    pub store_dir: *const c_char,
    /// At least 16 random bytes that encrypt the store, such as the host keeps in the system's keychain.
    pub store_key: *const u8,
    pub store_key_size: usize,
    /// A client that was registered beforehand. Default: client_metadata_url, or else dynamic registration.
    pub client_id: *const c_char,
    pub client_secret: *const c_char,
    /// In place of a secret: the text of a P-256, P-384, Ed25519 or RSA key, which signs a JWT (`private_key_jwt`).
    pub private_key_pem: *const c_char,
    /// That JWT's `kid`.
    pub private_key_id: *const c_char,
    /// The https URL of the program's client metadata document. It is used where the authorization server takes those.
    pub client_metadata_url: *const c_char,
    /// The only authorization server to use. Set it with a secret or a key. Default: the one that the server names.
    pub issuer: *const c_char,
    /// The issuer that the metadata of `issuer` gives, if that is another, as with Entra for many tenants.
    pub metadata_issuer: *const c_char,
    /// Default "http://127.0.0.1/callback". On loopback, a free port is added if it has none. An https URI is not
    /// listened on: the host passes the redirect to mcp_sign_in_redirect.
    pub redirect_uri: *const c_char,
    /// With spaces between them. Default: what the server asks for.
    pub scopes: *const c_char,
    /// The `resource` parameter, or "" to send none. Default: what the server publishes.
    pub resource: *const c_char,
    /// Added to the authorization and token requests, such as Auth0's `audience`.
    pub params: *const mcp_oauth_param,
    pub param_count: usize,
    pub grant: MaybeUninit<mcp_oauth_grant>,
    /// Keep the grant in this client's memory only.
    pub no_store: bool,
    /// Use PKCE with S256 although the authorization server does not advertise it. Entra needs this.
    pub assume_pkce: bool,
    /// Let the server's metadata lead to private and loopback addresses that the server itself is not on.
    pub allow_private_addresses: bool,
}

/// Joins the host's options with what a config file says. `name` is the host's.
pub unsafe fn oauth_options(
    options: *const mcp_oauth_options,
    name: *const c_char,
    from_file: Result<Box<config::OAuth>, String>,
) -> Result<OAuthOptions> {
    // SAFETY: the header's contract, which covers the pointers in the struct.
    let ours = unsafe {
        let options = arguments::options(options)?;
        let owned = |value, name| optional_text(value, name).map(|value| value.map(String::from));
        // An empty text is what a settings dialog or an unset variable gives for none.
        let filled = |value, name| owned(value, name).map(|value| value.filter(|value| !value.is_empty()));
        let key = array(options.store_key, options.store_key_size, LONGEST_STORE_KEY, "store_key")?;
        let params = array(options.params, options.param_count, MOST_PARAMS, "params")?.iter();
        let params = params.map(|param| {
            Ok((text(param.name, "a param's name")?.to_owned(), text(param.value, "a param's value")?.to_owned()))
        });
        OAuthOptions {
            obstacle: None,
            grant_type: grant_type(number(&options.grant))?,
            client_name: filled(name, "name")?,
            store_dir: filled(options.store_dir, "store_dir")?.map(PathBuf::from),
            store_key: (!options.store_key.is_null()).then(|| key.to_vec()),
            no_store: options.no_store,
            client_id: filled(options.client_id, "client_id")?,
            client_secret: filled(options.client_secret, "client_secret")?,
            private_key_pem: filled(options.private_key_pem, "private_key_pem")?,
            private_key_id: filled(options.private_key_id, "private_key_id")?,
            client_metadata_url: filled(options.client_metadata_url, "client_metadata_url")?,
            issuer: filled(options.issuer, "issuer")?,
            metadata_issuer: filled(options.metadata_issuer, "metadata_issuer")?,
            redirect_uri: filled(options.redirect_uri, "redirect_uri")?,
            scope: filled(options.scopes, "scopes")?,
            resource: owned(options.resource, "resource")?,
            parameters: params.collect::<Result<_>>()?,
            assume_pkce: options.assume_pkce,
            allow_private_addresses: options.allow_private_addresses,
            named_urls: NamedUrls::default(),
        }
    };
    let alone = ours.check();
    let (options, obstacle) = match from_file {
        Ok(file) if file.disabled => (ours, Some("the config file turns signing in off for this server".into())),
        Ok(file) => (joined(ours, *file), None),
        Err(mistake) => (ours, Some(mistake)),
    };
    // A mistake of the file's does not fail the opening, since the server may need no sign-in.
    match options.check() {
        Err(mistake) if alone.is_err() => Err(mistake),
        checked => Ok(OAuthOptions { obstacle: obstacle.or(checked.err().map(|mistake| mistake.message)), ..options }),
    }
}

fn grant_type(number: i32) -> Result<GrantType> {
    use mcp_oauth_grant::*;
    match number {
        _ if number == MCP_GRANT_CODE as i32 => Ok(GrantType::AuthorizationCode),
        _ if number == MCP_GRANT_DEVICE as i32 => Ok(GrantType::Device),
        _ if number == MCP_GRANT_CLIENT_CREDENTIALS as i32 => Ok(GrantType::ClientCredentials),
        other => Err(Error::invalid(format!("grant is {other}, which is no mcp_oauth_grant"))),
    }
}

fn joined(mut ours: OAuthOptions, file: config::OAuth) -> OAuthOptions {
    // A client and its authorization server go together, so that a file cannot direct the host's secret elsewhere.
    let has_credentials = ours.client_secret.is_some() || ours.private_key_pem.is_some();
    if ours.client_id.is_none() && !has_credentials {
        (ours.client_id, ours.client_secret) = (file.client_id, file.client_secret);
    }
    if ours.issuer.is_none() && !has_credentials {
        ours.issuer = file.issuer;
        ours.named_urls = NamedUrls {
            metadata: file.metadata_url,
            authorization: file.authorization_url,
            token: file.token_url,
            registration: file.registration_url,
        };
    }
    // This is the URI that Claude Code makes of a port, so it is the one that was registered.
    let with_port = file.callback_port.map(|port| format!("http://localhost:{port}/callback"));
    ours.redirect_uri = ours.redirect_uri.or(file.redirect_uri).or(with_port);
    ours.scope = ours.scope.or((!file.scopes.is_empty()).then(|| file.scopes.join(" ")));
    ours.resource = ours.resource.or(file.resource);
    for (name, value) in file.parameters {
        if !ours.parameters.iter().any(|(our, _)| *our == name) {
            ours.parameters.push((name, value));
        }
    }
    ours
}

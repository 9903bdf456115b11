//! The responses of the token, registration and device authorization endpoints.

use super::{AuthMethod, Document, Scope};
use crate::protocol::{Error, Result};

/// RFC 6749, section 5.1.
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub expires_in: Option<u32>,
    pub scope: Option<Scope>,
}

impl Tokens {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let document = Document::of_json_or_form(body);
        let refuse = |why| Error::protocol(format!("the token endpoint's response {why}"));
        let access_token = document.text("access_token").ok_or_else(|| refuse("has no access_token"))?;
        if !access_token.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            return Err(refuse("has an access_token that no header can hold"));
        }
        // Other names are taken for Bearer, as Slack's `user` is.
        if document.text("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("dpop")) {
            return Err(refuse("has a DPoP token, and only Bearer tokens are supported"));
        }
        Ok(Self {
            access_token,
            refresh_token: document.text("refresh_token"),
            expires_in: document.seconds("expires_in"),
            scope: document.text("scope").map(Scope::from),
        })
    }
}

/// An OAuth error, from an endpoint (RFC 6749, section 5.2) or in a redirect.
#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub code: String,
    pub description: Option<String>,
}

impl Refusal {
    pub fn parse(body: &[u8]) -> Option<Self> {
        let document = Document::of_json_or_form(body);
        Some(Self { code: document.text("error")?, description: document.text("error_description") })
    }
}

/// RFC 7591, section 3.2.1.
pub struct Registered {
    pub client_id: String,
    pub client_secret: Option<String>,
    pub auth_method: Option<AuthMethod>,
}

impl Registered {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let no_id = || Error::protocol("the registration endpoint's response has no client_id");
        let document = Document::of_json(body).ok_or_else(no_id)?;
        Ok(Self {
            client_id: document.text("client_id").ok_or_else(no_id)?,
            client_secret: document.text("client_secret"),
            auth_method: document.text("token_endpoint_auth_method").and_then(|name| AuthMethod::named(&name)),
        })
    }
}

/// RFC 8628, section 3.2.
pub struct DeviceAuthorization {
    pub device_code: String,
    pub user_code: String,
    /// With the user code in it, if the server offers that.
    pub url: String,
    pub interval: u32,
    pub expires_in: Option<u32>,
}

impl DeviceAuthorization {
    pub fn parse(body: &[u8]) -> Result<Self> {
        let document = Document::of_json_or_form(body);
        let lacks =
            |name| Error::protocol(format!("the device authorization endpoint's response has no usable {name}"));
        // The host will print it.
        let is_printable = |code: &String| code.len() <= 256 && !code.chars().any(char::is_control);
        // The last is Google's spelling.
        let url_names = ["verification_uri_complete", "verification_uri", "verification_url"];
        Ok(Self {
            device_code: document.text("device_code").ok_or_else(|| lacks("device_code"))?,
            user_code: document.text("user_code").filter(is_printable).ok_or_else(|| lacks("user_code"))?,
            url: url_names.iter().find_map(|name| document.text(name)).ok_or_else(|| lacks("verification_uri"))?,
            interval: document.seconds("interval").unwrap_or(5),
            expires_in: document.seconds("expires_in"),
        })
    }
}

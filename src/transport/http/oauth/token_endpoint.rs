//! The requests in which the client proves who it is: for tokens, for a device code, and to revoke.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::OAuth;
use super::crypto::random_text;
use super::fetch::{Failed, Post};
use super::record::{Authority, Client, Grant, now_ms};
use crate::protocol::oauth::{AuthMethod, Scope, Tokens};
use crate::protocol::{Error, Result};
use crate::task::offload;
use crate::transport::http::endpoint::sensitive;

pub const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const ASSERTION_LIFE_S: u64 = 300;
const SECRET_PARAMETERS: [&str; 6] =
    ["client_assertion", "code", "code_verifier", "device_code", "refresh_token", "token"];

/// The parameters of a request. One with an empty value is left out, as RFC 6749, section 3.1, would read it anyway.
type Form<'a> = [(&'a str, &'a str)];

impl OAuth {
    pub(super) async fn request_tokens(&self, authority: &Authority, form: &Form<'_>) -> Result<Tokens, Failed> {
        let body = self.post_for_resource(authority, &authority.token_endpoint, "the token endpoint", form).await?;
        let tokens = Tokens::parse(&body)?;
        for token in [&tokens.access_token].into_iter().chain(&tokens.refresh_token) {
            self.context.secrets.borrow_mut().add_token(token);
        }
        Ok(tokens)
    }

    pub(super) async fn request_grant(
        &self,
        authority: &Authority,
        scope: &Scope,
        form: &Form<'_>,
    ) -> Result<Grant, Failed> {
        let asked_at_ms = now_ms();
        Ok(Grant::new(authority.clone(), scope.clone(), self.request_tokens(authority, form).await?, asked_at_ms))
    }

    pub(super) async fn refresh(&self, grant: &Grant, refresh_token: &str) -> Result<Grant, Failed> {
        let refresh = async |scope: &str| {
            let form = [("grant_type", "refresh_token"), ("refresh_token", refresh_token), ("scope", scope)];
            let asked_at_ms = now_ms();
            Ok::<_, Failed>(grant.clone().refreshed(self.request_tokens(&grant.authority, &form).await?, asked_at_ms))
        };
        // The scope is optional, but Entra refuses a refresh without it. Others refuse one that they granted.
        match refresh(&grant.granted_scope.to_string()).await {
            Err(failed) if failed.is(&["invalid_scope"]) && !grant.granted_scope.is_empty() => refresh("").await,
            refreshed => refreshed,
        }
    }

    /// RFC 7009. Revoking a refresh token ends its access tokens too, where the server is able to end those.
    pub(super) async fn revoke(&self, grant: &Grant) -> Result<()> {
        let Some(endpoint) = &grant.authority.revocation_endpoint else { return Ok(()) };
        let form = match &grant.refresh_token {
            Some(token) => [("token", token.as_str()), ("token_type_hint", "refresh_token")],
            None => [("token", grant.access_token.as_str()), ("token_type_hint", "access_token")],
        };
        match self.post_as(&grant.authority.client, endpoint, "the revocation endpoint", &form).await {
            Err(failed) if !failed.is(&["unsupported_token_type", "invalid_client"]) => Err(failed.error),
            _ => Ok(()),
        }
    }

    /// Adds the `resource` and the host's parameters.
    pub(super) async fn post_for_resource(
        &self,
        authority: &Authority,
        url: &str,
        what: &str,
        form: &Form<'_>,
    ) -> Result<Vec<u8>, Failed> {
        let mut form = form.to_vec();
        form.push(("resource", authority.resource.as_deref().unwrap_or_default()));
        form.extend(self.options.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        self.post_as(&authority.client, url, what, &form).await
    }

    async fn post_as(&self, client: &Client, url: &str, what: &str, form: &Form<'_>) -> Result<Vec<u8>, Failed> {
        let is_the_hosts = !client.is_dynamic && self.options.client_id.as_ref() == Some(&client.id);
        let secret = if is_the_hosts { &self.options.client_secret } else { &client.secret };
        let secret = secret.as_deref().unwrap_or_default();
        self.context.secrets.borrow_mut().add_token(secret);

        let (mut form, mut authorization, assertion) = (form.to_vec(), None, self.assertion(client).await?);
        match client.auth_method {
            AuthMethod::None => form.push(("client_id", &client.id)),
            AuthMethod::ClientSecretPost => form.extend([("client_id", client.id.as_str()), ("client_secret", secret)]),
            AuthMethod::ClientSecretBasic => {
                // RFC 6749, section 2.3.1, has both parts form-encoded first.
                let encoded = |part: &str| byte_serialize(part.as_bytes()).collect::<String>();
                let pair = BASE64_STANDARD.encode(format!("{}:{}", encoded(&client.id), encoded(secret)));
                self.context.secrets.borrow_mut().add_token(&pair);
                authorization = sensitive(&format!("Basic {pair}"));
                // The Python SDK's token endpoint looks the client up by this, whatever the method.
                form.push(("client_id", &client.id));
            }
            AuthMethod::PrivateKeyJwt => form.extend([
                ("client_id", client.id.as_str()),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", &assertion),
            ]),
        }
        form.retain(|(_, value)| !value.is_empty());
        for (_, value) in form.iter().filter(|(name, _)| SECRET_PARAMETERS.contains(name)) {
            self.context.secrets.borrow_mut().add_token(value);
        }
        let body = Serializer::new(String::new()).extend_pairs(form).finish();
        self.fetcher
            .post(url, what, Post { content_type: "application/x-www-form-urlencoded", body, authorization })
            .await
    }

    /// The JWT of `private_key_jwt` (RFC 7523, section 2.2), or nothing for another method. Its audience is the issuer,
    /// so no other server can pass it on.
    async fn assertion(&self, client: &Client) -> Result<String> {
        if client.auth_method != AuthMethod::PrivateKeyJwt {
            return Ok(String::new());
        }
        let no_key = || Error::invalid("the grant was made with a private key, and private_key_pem is not set");
        let (key, key_id) = (self.signing_key.clone().ok_or_else(no_key)?, self.options.private_key_id.clone());
        let (id, issuer, now) = (client.id.clone(), client.issuer.clone(), now_ms() / 1000);
        offload(move || {
            let (end, unique) = (now + ASSERTION_LIFE_S, random_text()?);
            let claims = json!({ "iss": id, "sub": id, "aud": issuer, "iat": now, "exp": end, "jti": unique });
            key.sign(key_id.as_deref(), &claims)
        })
        .await?
    }
}

//! Gets a client id, in the order of the spec's "Client Registration": the host's own, its metadata document, or a
//! dynamic registration (RFC 7591).

use serde_json::json;

use super::OAuth;
use super::discovery::Discovered;
use super::fetch::Post;
use super::record::{Authority, Client, Record, Registration};
use super::token_endpoint::DEVICE_GRANT;
use crate::protocol::oauth::{AuthMethod, OFFLINE_ACCESS, Registered, Scope, ServerMetadata, is_same_issuer};
use crate::protocol::{Error, Result, Status, excerpt};
use crate::transport::Level;

impl Discovered {
    pub fn authority(&self, client: Client) -> Authority {
        Authority {
            client,
            token_endpoint: self.metadata.token_endpoint.clone(),
            revocation_endpoint: self.metadata.revocation_endpoint.clone(),
            resource: self.resource.clone(),
        }
    }
}

impl OAuth {
    /// The id that the host has for this authorization server, if any.
    pub(super) fn hosts_client_id(&self, metadata: &ServerMetadata) -> Option<&String> {
        let document = self.options.client_metadata_url.as_ref().filter(|_| metadata.takes_metadata_documents);
        self.options.client_id.as_ref().or(document)
    }

    /// A client for this redirect URI and scope. What it gives has been saved.
    pub(super) async fn client(
        &self,
        discovered: &Discovered,
        record: &Record,
        redirect_uri: Option<&str>,
        scope: &Scope,
    ) -> Result<Client> {
        let (metadata, earlier) = (&discovered.metadata, record.registration.as_ref());
        let client = match (self.hosts_client_id(metadata), earlier) {
            (Some(id), _) => self.hosts_client(id, metadata, earlier)?,
            (None, Some(earlier)) if self.is_reusable(earlier, discovered, redirect_uri, scope).await => {
                return Ok(earlier.client.clone());
            }
            (None, _) => self.register(metadata, redirect_uri, scope).await?,
        };
        let (redirect_uri, scope) = (redirect_uri.map(String::from), scope.clone());
        let registration = Some(Registration { client: client.clone(), redirect_uri, scope });
        let locked = self.store.lock().await?;
        locked.save(Record { registration, ..self.store.load().await? }).await?;
        Ok(client)
    }

    /// Without the `issuer` option, a pre-registered client is bound to the issuer that it was first used with
    /// ("Authorization Server Binding").
    fn hosts_client(&self, id: &str, metadata: &ServerMetadata, earlier: Option<&Registration>) -> Result<Client> {
        if let Some(Registration { client: earlier, .. }) = earlier
            && self.options.client_id.as_ref() == Some(&earlier.id)
            && self.options.issuer.is_none()
            && !is_same_issuer(&earlier.issuer, &metadata.issuer)
        {
            let (old, new) = (excerpt(&earlier.issuer), excerpt(&metadata.issuer));
            let message = format!(
                "client_id belongs to {old:?}, and the server now names {new:?}; if it is valid there too, set `issuer`"
            );
            return Err(Error::new(Status::Unauthorized, message));
        }
        let auth_method = match (&self.signing_key, &self.options.client_secret) {
            (Some(_), _) => AuthMethod::PrivateKeyJwt,
            (None, Some(_)) => metadata.method_for_secret(),
            (None, None) => AuthMethod::None,
        };
        Ok(Client { issuer: metadata.issuer.clone(), id: id.to_owned(), secret: None, auth_method, is_dynamic: false })
    }

    async fn is_reusable(
        &self,
        earlier: &Registration,
        discovered: &Discovered,
        redirect_uri: Option<&str>,
        scope: &Scope,
    ) -> bool {
        let fits = earlier.client.is_dynamic
            && earlier.client.issuer == discovered.metadata.issuer
            && earlier.redirect_uri.as_deref() == redirect_uri
            // FastMCP and oidc-provider refuse a scope that the client has not registered.
            && earlier.scope.covers(scope);
        fits && self.is_still_registered(&discovered.authority(earlier.client.clone())).await
    }

    /// A client that has been deleted would fail inside the browser, where we never hear of it. The token endpoint
    /// checks the client before the grant, so a made-up refresh token shows whether it still knows us.
    async fn is_still_registered(&self, authority: &Authority) -> bool {
        let form = [("grant_type", "refresh_token"), ("refresh_token", "is-this-client-still-registered")];
        match self.request_tokens(authority, &form).await {
            Err(failed) if !failed.is(&["invalid_grant"]) => {
                !failed.is(&["invalid_client", "unauthorized_client"]) && failed.error.http_status != 401
            }
            _ => true,
        }
    }

    async fn register(&self, metadata: &ServerMetadata, redirect_uri: Option<&str>, scope: &Scope) -> Result<Client> {
        let issuer = excerpt(&metadata.issuer);
        let advice = format!("register this program with {issuer:?}, and set client_id");
        let Some(endpoint) = &metadata.registration_endpoint else {
            let message = format!("the authorization server has no dynamic registration: {advice}");
            return Err(Error::new(Status::Unauthorized, message));
        };
        let register = async |method: AuthMethod, scope: &Scope| {
            let mut request = json!({
                "client_name": self.options.client_name.as_deref().unwrap_or("mcp-listen"),
                "application_type": "native",
                "grant_types": [if redirect_uri.is_some() { "authorization_code" } else { DEVICE_GRANT }, "refresh_token"],
                "response_types": redirect_uri.map(|_| "code").as_slice(),
                "redirect_uris": redirect_uri.as_slice(),
                "token_endpoint_auth_method": method,
            });
            if let Some(scope) = scope.parameter() {
                request["scope"] = scope.into();
            }
            let post = Post { content_type: "application/json", body: request.to_string(), authorization: None };
            self.fetcher.post(endpoint, "the registration endpoint", post).await
        };

        // A program on the user's machine cannot keep a secret, and Keycloak takes `none` without listing it. Other
        // servers insist on a secret, and a policy may forbid naming a scope.
        let lists_none = metadata.auth_methods.as_ref().is_some_and(|listed| listed.contains(&AuthMethod::None));
        let mut methods = vec![AuthMethod::None];
        methods.extend((!lists_none).then(|| metadata.method_for_secret()));
        let mut scopes = vec![scope.clone(), scope.clone().without(OFFLINE_ACCESS), Scope::default()];
        scopes.dedup();
        let mut first_refusal = None;
        for (method, scope) in scopes.iter().flat_map(|scope| methods.iter().map(move |method| (*method, scope))) {
            match register(method, scope).await {
                Ok(body) => {
                    self.context.log(Level::Info, format_args!("registered with the authorization server {issuer:?}"));
                    return Ok(dynamic_client(Registered::parse(&body)?, metadata));
                }
                Err(failed) if failed.error.status == Status::Unauthorized => {
                    _ = first_refusal.get_or_insert(failed.error)
                }
                Err(failed) => return Err(failed.error),
            }
        }
        let refusal = first_refusal.expect("there is at least one attempt");
        Err(Error { message: format!("{}; {advice}", refusal.message), ..refusal })
    }
}

fn dynamic_client(registered: Registered, metadata: &ServerMetadata) -> Client {
    let auth_method = match (&registered.client_secret, registered.auth_method) {
        (None, _) => AuthMethod::None,
        // The host's key is not for a client that the server has made up.
        (Some(_), None | Some(AuthMethod::PrivateKeyJwt)) => metadata.method_for_secret(),
        (Some(_), Some(method)) => method,
    };
    let (id, secret) = (registered.client_id, registered.client_secret);
    Client { issuer: metadata.issuer.clone(), id, secret, auth_method, is_dynamic: true }
}

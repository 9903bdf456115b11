//! The authorization code flow with PKCE: the user visits a URL, and the browser or the host brings back the response.

use std::future::pending;
use std::rc::Rc;

use tokio::sync::oneshot;
use url::Url;

use super::OAuth;
use super::crypto::{base64url, fingerprint, random_text, sha256};
use super::discovery::Discovered;
use super::fetch::Failed;
use super::loopback::Listener;
use super::record::{Grant, Record};
use crate::protocol::oauth::{AuthorizationRequest, Outcome, Scope, ServerMetadata};
use crate::protocol::{Error, Result, Status};
use crate::sync::OnDrop;
use crate::task::offload;
use crate::transport::sign_in::{Prompt, loopback_addresses, no_sign_in_waits};

const DEFAULT_REDIRECT_URI: &str = "http://127.0.0.1/callback";

/// An authorization request whose response the host may pass in.
pub struct Pending {
    request: Rc<AuthorizationRequest>,
    pasted: oneshot::Sender<Outcome>,
}

impl OAuth {
    pub(super) async fn code_flow(
        &self,
        discovered: &Discovered,
        record: &Record,
        scope: &Scope,
        prompt: &dyn Fn(Prompt),
    ) -> Result<Grant, Failed> {
        let metadata = &discovered.metadata;
        let endpoint = self.authorization_endpoint(metadata).await?;
        let (redirect_uri, listener) = self.redirect(metadata, record)?;
        let client = self.client(discovered, record, Some(&redirect_uri), scope).await?;
        let (state, verifier) = offload(|| Ok::<_, Error>((random_text()?, random_text()?))).await??;
        let request = Rc::new(AuthorizationRequest {
            issuer: metadata.issuer.clone(),
            expects_iss: metadata.sends_iss,
            client_id: client.id.clone(),
            redirect_uri,
            state,
            code_challenge: base64url(sha256(&verifier)),
            scope: scope.clone(),
            resource: discovered.resource.clone(),
        });
        let url = request.url(endpoint, &self.options.parameters).into();
        let code = match self.visit(&request, listener, || prompt(Prompt { url, user_code: None })).await {
            Outcome::Code(code) => code,
            Outcome::Refused(refusal) => {
                let message = format!("the sign-in was refused: {}", self.fetcher.describe(&refusal));
                return Err(Failed { code: Some(refusal.code), error: Error::new(Status::Unauthorized, message) });
            }
            Outcome::Untrusted(why) => {
                return Err(Error::protocol(format!("the authorization response was not used: {why}")).into());
            }
        };
        let form = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &verifier),
            ("redirect_uri", &request.redirect_uri),
        ];
        self.request_grant(&discovered.authority(client), scope, &form).await
    }

    /// Takes the URL at which a browser on another machine has ended up. A wrong one leaves the sign-in waiting.
    pub fn take_redirect(&self, url: &str) -> Result<()> {
        let mut pending = self.pending.borrow_mut();
        let request = &pending.as_ref().ok_or_else(no_sign_in_waits)?.request;
        let outcome = request.outcome(url.trim()).ok_or_else(|| {
            Error::invalid("that URL does not answer this sign-in: it must be the whole address, with its `state`")
        })?;
        if let Some(pending) = pending.take() {
            let _ = pending.pasted.send(outcome);
        }
        Ok(())
    }

    async fn visit(
        &self,
        request: &Rc<AuthorizationRequest>,
        listener: Option<Listener>,
        prompt: impl FnOnce(),
    ) -> Outcome {
        let (pasted, from_host) = oneshot::channel();
        self.pending.replace(Some(Pending { request: Rc::clone(request), pasted }));
        let _over = OnDrop::new(|| drop(self.pending.take()));
        prompt();
        let from_browser = async {
            match &listener {
                Some(listener) => listener.outcome(request).await,
                None => pending().await,
            }
        };
        tokio::select! {
            biased;
            Ok(outcome) = from_host => outcome,
            outcome = from_browser => outcome,
        }
    }

    async fn authorization_endpoint(&self, metadata: &ServerMetadata) -> Result<Url> {
        let Some(endpoint) = &metadata.authorization_endpoint else {
            return Err(Error::protocol("the authorization server's metadata has no authorization_endpoint"));
        };
        // The spec's "Authorization Code Protection". Entra has PKCE, but does not say so.
        if !metadata.has_s256 && !self.options.assume_pkce {
            return Err(Error::protocol(
                "the authorization server does not advertise PKCE with S256; if it has it all the same, set assume_pkce",
            ));
        }
        self.fetcher.policy().await?.secure_url(endpoint, "the authorization endpoint")
    }

    /// The redirect URI, and what listens there if it is on loopback.
    fn redirect(&self, metadata: &ServerMetadata, record: &Record) -> Result<(String, Option<Listener>)> {
        let is_dynamic = self.hosts_client_id(metadata).is_none();
        let uri = match &self.options.redirect_uri {
            Some(uri) => uri.clone(),
            // Without `iss`, only a path of its own tells this issuer's response from another's (RFC 9700, 4.4.2.2).
            None if is_dynamic && !metadata.sends_iss => {
                format!("{DEFAULT_REDIRECT_URI}/{}", fingerprint(&metadata.issuer))
            }
            None => DEFAULT_REDIRECT_URI.to_owned(),
        };
        let mut url = Url::parse(&uri).map_err(|_| Error::invalid("the redirect URI is not a URL"))?;
        let Some(addresses) = loopback_addresses(&url) else { return Ok((uri, None)) };
        let bind = |port| {
            Listener::bind(&addresses, port)
                .map_err(|cause| Error::exhausted(&format!("listen for the redirect to {uri}"), cause))
        };
        if let Some(port) = url.port().filter(|port| *port != 0) {
            let listener = bind(port)?;
            return Ok((uri, Some(listener)));
        }
        // FastMCP takes only the very port that was registered. If that is in use, we register again.
        let registered = record.registration.as_ref().filter(|_| is_dynamic);
        let registered = registered.and_then(|earlier| Url::parse(earlier.redirect_uri.as_ref()?).ok()?.port());
        let listener = registered.and_then(|port| bind(port).ok()).map_or_else(|| bind(0), Ok)?;
        let _ = url.set_port(Some(listener.port));
        Ok((url.into(), Some(listener)))
    }
}

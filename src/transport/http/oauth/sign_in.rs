//! Signing in and out, and the grant of a service, which needs no person.

use super::OAuth;
use super::discovery::Discovered;
use super::fetch::Failed;
use super::record::{Grant, Record};
use crate::protocol::oauth::{OFFLINE_ACCESS, Scope};
use crate::protocol::{Error, Result, Status};
use crate::transport::{GrantType, Level, Prompt};

impl OAuth {
    /// Asks the user, unless there is a grant with which the server is content. A request has just shown whether it is.
    pub async fn sign_in(&self, prompt: &dyn Fn(Prompt)) -> Result<()> {
        // Of several calls at once only the first opens a browser, and the others find its grant.
        let _turn = self.signing_in.lock().await;
        if self.is_signed_in() {
            return Ok(());
        }
        let record = self.store.load().await?;
        // Another process may have signed in since that request.
        if self.adopt_if_new(record.grant.as_ref())? && self.is_signed_in() {
            return Ok(());
        }
        let Some(discovered) = self.discover(known_issuer(&record)).await? else { return Ok(()) };
        let earlier = record.grant.as_ref().filter(|grant| grant.authority.client.issuer == discovered.metadata.issuer);
        let needed = self.scope_to_ask(&discovered, earlier);
        let grant = self.ask_user(&discovered, &needed, prompt).await?;

        let was_in_vain =
            self.is_short_of_scope.get() && earlier.is_some_and(|old| old.requested_scope.covers(&needed));
        let locked = self.store.lock().await?;
        let saved = locked.save(Record { grant: Some(grant.clone()), ..self.store.load().await? }).await;
        self.hold(Some(grant), false)?;
        self.has_repeated_step_up.set(was_in_vain);
        self.context.log(Level::Info, format_args!("signed in"));
        self.context.retry_now.notify_waiters();
        saved
    }

    /// Forgets the grant, and then tells its issuer. `on_forgotten` runs between the two.
    pub async fn sign_out(&self, on_forgotten: impl FnOnce()) -> Result<()> {
        let record = self.store.take().await?;
        // The file may have been damaged since this grant was read from it.
        let grant = record.grant.or_else(|| self.held.borrow().grant.clone());
        self.hold(None, false)?;
        self.wider_scope.take();
        self.has_repeated_step_up.set(false);
        on_forgotten();
        let Some(grant) = grant else { return Ok(()) };
        self.revoke(&grant).await.map_err(|error| Error {
            message: format!("the grant has been deleted here, but could not be revoked: {}", error.message),
            ..error
        })
    }

    /// The client credentials grant (RFC 6749, section 4.4).
    pub(super) async fn grant_for_service(&self) -> Result<Grant> {
        let record = self.store.load().await?;
        let discovered = self.discover(known_issuer(&record)).await?;
        let discovered =
            discovered.ok_or_else(|| Error::new(Status::Unauthorized, "no authorization server was found"))?;
        let scope = self.scope_to_ask(&discovered, record.grant.as_ref());
        let authority = discovered.authority(self.client(&discovered, &record, None, &scope).await?);
        let form = [("grant_type", "client_credentials"), ("scope", &scope.to_string())];
        let grant = self.unless_scope_is_refused(self.request_grant(&authority, &scope, &form).await)?;
        let locked = self.store.lock().await?;
        locked.save(Record { grant: Some(grant.clone()), ..self.store.load().await? }).await?;
        Ok(grant)
    }

    async fn ask_user(&self, discovered: &Discovered, needed: &Scope, prompt: &dyn Fn(Prompt)) -> Result<Grant> {
        let flow = async |scope: &Scope| {
            let record = self.store.load().await?;
            match self.options.grant_type {
                GrantType::Device => Box::pin(self.device_flow(discovered, &record, scope, prompt)).await,
                _ => Box::pin(self.code_flow(discovered, &record, scope, prompt)).await,
            }
        };
        // On its own it would take the place of the server's default scopes.
        if !needed.is_empty() && !needed.has(OFFLINE_ACCESS) && discovered.metadata.scopes.has(OFFLINE_ACCESS) {
            match flow(&needed.clone().union(&Scope::parse(OFFLINE_ACCESS))).await {
                // Keycloak lists it for the realm, and refuses it to a client with the first or a user with the second.
                Err(failed) if failed.is(&["invalid_scope", "not_allowed"]) => {
                    self.context.log(Level::Info, format_args!("{}; asking without {OFFLINE_ACCESS}", failed.error));
                }
                outcome => return Ok(outcome?),
            }
        }
        self.unless_scope_is_refused(flow(needed).await)
    }

    /// A scope that the MCP server has asked for and its authorization server refuses must not spoil every later grant.
    fn unless_scope_is_refused(&self, outcome: Result<Grant, Failed>) -> Result<Grant> {
        if outcome.as_ref().is_err_and(|failed| failed.is(&["invalid_scope"])) {
            self.wider_scope.take();
        }
        Ok(outcome?)
    }

    /// The spec's "Scope Selection Strategy" and "Step-Up Authorization Flow".
    fn scope_to_ask(&self, discovered: &Discovered, earlier: Option<&Grant>) -> Scope {
        let earlier = earlier.map(|grant| grant.requested_scope.clone().without(OFFLINE_ACCESS));
        let challenged = self.challenge.borrow().as_ref().map(|challenge| challenge.scope.clone());
        let basic = (self.options.scope.as_deref().map(Scope::parse))
            .or(challenged.filter(|scope| !scope.is_empty()))
            .or(earlier.clone())
            .unwrap_or_else(|| discovered.scopes.clone());
        earlier.unwrap_or_default().union(&basic).union(&self.wider_scope.borrow())
    }
}

fn known_issuer(record: &Record) -> Option<&str> {
    record.registration.as_ref().map(|registration| registration.client.issuer.as_str())
}

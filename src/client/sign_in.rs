//! Signing in and out, and the host's own token. The transport does the work.

use super::Client;
use crate::protocol::Result;
use crate::transport::{Prompt, no_sign_in_waits};

impl Client {
    pub async fn sign_in(&self, prompt: &dyn Fn(Prompt)) -> Result<()> {
        let Some(authorization) = self.transport.authorization() else { return Ok(()) };
        authorization.sign_in(prompt).await.map_err(|error| self.context.hide_secrets(error))
    }

    pub async fn sign_out(&self) -> Result<()> {
        let Some(authorization) = self.transport.authorization() else { return Ok(()) };
        authorization.sign_out().await.map_err(|error| self.context.hide_secrets(error))
    }

    pub fn take_redirect(&self, url: &str) -> Result<()> {
        let authorization = self.transport.authorization();
        authorization.map_or_else(|| Err(no_sign_in_waits()), |found| found.take_redirect(url))
    }

    pub fn set_token(&self, token: Option<&str>) {
        if let Some(authorization) = self.transport.authorization() {
            authorization.set_token(token);
            self.retry_now();
        }
    }
}

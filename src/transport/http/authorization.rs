//! What signing in and out means for the server's connections and session.

use futures_util::future::LocalBoxFuture;

use super::server::HttpServer;
use crate::protocol::request::{DISCOVER, PING, Request};
use crate::protocol::{Error, Result, Status, code};
use crate::transport::{Authorization, Prompt, Transport};

impl Authorization for HttpServer {
    fn sign_in<'a>(&'a self, prompt: &'a dyn Fn(Prompt)) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            // A request with no effect shows whether the grant still serves, and brings the challenge if it does not.
            // A legacy session would answer `server/discover` by itself.
            let method = if self.session().is_some() { PING } else { DISCOVER };
            let refusal = self.exchange(&Request::new(method), None).await.err().map(Error::from);
            let refusal = refusal.filter(|error| error.rpc_code != code::METHOD_NOT_FOUND);
            let credentials = &self.link.credentials;
            let is_ours_to_do = !credentials.are_the_hosts() && credentials.oauth.is_interactive();
            match refusal {
                None if is_ours_to_do => credentials.oauth.sign_in(prompt).await,
                None => Ok(()),
                Some(error) if error.status != Status::Unauthorized => Err(error),
                Some(error) if is_ours_to_do => {
                    // A gateway may answer 403 for a missing token. If nothing comes of signing in, that stands.
                    let before = credentials.changes();
                    credentials.oauth.sign_in(prompt).await?;
                    if error.needs_sign_in || credentials.changes() != before { Ok(()) } else { Err(error) }
                }
                Some(error) if credentials.are_the_hosts() => {
                    let why = "the host's own token or Authorization header takes precedence over signing in";
                    Err(Error { message: format!("{}; {why}", error.message), ..error })
                }
                Some(error) => Err(error),
            }
        })
    }

    fn take_redirect(&self, url: &str) -> Result<()> {
        self.link.credentials.oauth.take_redirect(url)
    }

    fn sign_out(&self) -> LocalBoxFuture<'_, Result<()>> {
        // A server checks a token when a stream opens, so a stream would outlive the grant.
        let end_streams = || {
            if !self.link.credentials.are_the_hosts() {
                self.end_streams();
            }
        };
        Box::pin(self.link.credentials.oauth.sign_out(end_streams))
    }

    fn set_token(&self, token: Option<&str>) {
        self.link.credentials.host.set(token);
    }
}

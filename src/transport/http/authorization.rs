//! What signing in and out means for the server's connections and session.

use futures_util::future::LocalBoxFuture;

use super::server::HttpServer;
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::{Error, Result, Status};
use crate::transport::{Authorization, Prompt, Transport};

impl Authorization for HttpServer {
    fn sign_in<'a>(&'a self, prompt: &'a dyn Fn(Prompt)) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            // A request with no effect shows whether the grant still serves, and brings the challenge if it does not.
            let probed = self.exchange(&Request::new(DISCOVER), None).await.map(drop).map_err(Error::from);
            let credentials = &self.link.credentials;
            match probed {
                Err(error) if error.status == Status::Unreachable => Err(error),
                _ if !credentials.are_the_hosts() && credentials.oauth.is_interactive() => {
                    credentials.oauth.sign_in(prompt).await
                }
                Err(error) if error.status == Status::Unauthorized && credentials.are_the_hosts() => {
                    let why = "the host's own token or Authorization header takes precedence over signing in";
                    Err(Error { message: format!("{}; {why}", error.message), ..error })
                }
                probed => probed,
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

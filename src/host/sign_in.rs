//! The calls that sign in and out, as they run on the I/O thread.

use std::rc::Rc;
use std::time::Duration;

use super::operation::Operation;
use crate::client::{Caller, Client};
use crate::protocol::{Error, Result, Status};

pub enum Account {
    SignIn,
    /// With the URL at which the browser has ended up.
    Redirect(String),
    SignOut,
}

impl Operation for Account {
    type Output = ();

    async fn run(self, client: Rc<Client>, _: bool, caller: &Caller) -> Result<()> {
        let prompt = |prompt| {
            if let Some(on_prompt) = &caller.on_prompt {
                on_prompt(prompt);
            }
        };
        match self {
            Self::SignIn => client.sign_in(&prompt).await,
            Self::Redirect(url) => client.take_redirect(&url),
            Self::SignOut => client.sign_out().await,
        }
    }

    fn timed_out(_: &Client, waited: Duration) -> Error {
        Error::new(Status::Timeout, format!("signing in or out was not finished within {} ms", waited.as_millis()))
    }
}

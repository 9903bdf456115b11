//! A task's requests for input: each is put to the host once, and the answers go to the server together.

use std::collections::{BTreeMap, HashSet};

use futures_util::future::{FutureExt, LocalBoxFuture, pending};
use serde_json::value::RawValue;

use crate::client::Client;
use crate::protocol::raw_result::InputRequest;
use crate::protocol::request::Object;
use crate::protocol::server_result::digest_of;
use crate::protocol::{Error, Result, Status};

const MOST_ANSWERS: usize = 10_000;

pub struct Input<'a> {
    client: &'a Client,
    tag: u64,
    /// The requests that the host has yet to see.
    unasked: BTreeMap<String, InputRequest>,
    /// The one that it is looking at. Dropping the future withdraws the question.
    asking: Option<(String, LocalBoxFuture<'a, Result<Box<RawValue>>>)>,
    /// Its answers that the server has yet to acknowledge.
    responses: Object,
    update: Update,
    /// The digests of all keys that the host has answered. A server may go on listing them for a while.
    answered: HashSet<u64>,
}

/// The state of `tasks/update`.
enum Update {
    Idle,
    /// With the keys that it carries.
    InFlight(Vec<String>),
    /// The next poll shows whether the server still waits for those answers.
    Failed(Error),
}

impl<'a> Input<'a> {
    pub fn new(client: &'a Client, tag: u64) -> Self {
        let (unasked, responses, answered) = Default::default();
        Self { client, tag, unasked, asking: None, responses, update: Update::Idle, answered }
    }

    /// Takes all that the server now waits for, and withdraws any other question.
    pub fn set_outstanding(&mut self, requests: BTreeMap<String, InputRequest>) -> Result<()> {
        self.asking.take_if(|(key, _)| !requests.contains_key(key));
        self.responses.retain(|key, _| requests.contains_key(&**key));
        self.add_outstanding(requests);
        match std::mem::replace(&mut self.update, Update::Idle) {
            Update::Failed(error) if !error.retryable && !self.responses.is_empty() => Err(error),
            _ => Ok(()),
        }
    }

    /// Withdraws nothing. `false` if the question that the host is looking at is not among `requests`.
    pub fn add_outstanding(&mut self, mut requests: BTreeMap<String, InputRequest>) -> bool {
        let has_open_question = self.asking.as_ref().is_none_or(|(key, _)| requests.remove(key).is_some());
        requests.retain(|key, _| !self.answered.contains(&digest_of(key)));
        self.unasked = requests;
        has_open_question
    }

    /// Waits for the host's next answer. The question stays open if this future is dropped.
    pub async fn next_answer(&mut self) -> Result<()> {
        if self.asking.is_none()
            && let Some((key, request)) = self.unasked.pop_first()
        {
            if self.answered.len() == MOST_ANSWERS {
                return Err(Error::new(Status::Limit, format!("the task has asked for input {MOST_ANSWERS} times")));
            }
            self.asking = Some((key, self.client.ask_host(request, self.tag).boxed_local()));
        }
        let Some((key, asking)) = &mut self.asking else { return pending().await };
        let response = asking.await?;
        self.answered.insert(digest_of(&*key));
        self.responses.insert(std::mem::take(key).into(), response);
        self.asking = None;
        Ok(())
    }

    /// The answers go once the host has given them all, since a server need not accept a part (SEP-2663).
    pub fn responses_to_send(&mut self) -> Option<&Object> {
        let has_all = self.asking.is_none() && self.unasked.is_empty() && !self.responses.is_empty();
        if !has_all || !matches!(self.update, Update::Idle) {
            return None;
        }
        self.update = Update::InFlight(self.responses.keys().map(ToString::to_string).collect());
        Some(&self.responses)
    }

    /// Only a poll shows whether the answers have to be sent again.
    pub fn needs_poll(&self) -> bool {
        matches!(self.update, Update::Failed(_))
    }

    pub fn note_update(&mut self, outcome: Result<()>) {
        match (std::mem::replace(&mut self.update, Update::Idle), outcome) {
            (_, Err(error)) => self.update = Update::Failed(error),
            (Update::InFlight(keys), Ok(())) => {
                for key in keys {
                    self.responses.remove(key.as_str());
                }
            }
            _ => {}
        }
    }
}

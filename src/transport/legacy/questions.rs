//! The requests that an older server sends to us.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::Session;
use crate::protocol::code;
use crate::protocol::request::{self, Object, raw};
use crate::task::Task;
use crate::transport::Level;

/// A server that asks faster than it takes answers cannot grow the host.
const MOST_OPEN: usize = 256;
const SEND_TIMEOUT: Duration = Duration::from_secs(10);

/// The tasks that are answering, by the JSON of the request's id.
#[derive(Default)]
pub struct Questions {
    answering: RefCell<HashMap<String, Task>>,
    /// Answers go one at a time, since over HTTP each takes one of the host's descriptors.
    sending: Rc<Mutex<()>>,
}

impl Questions {
    pub fn answer(&self, session: &Rc<Session>, id: String, method: String, params: String) {
        if self.answering.borrow().len() >= MOST_OPEN {
            return session.context.log(Level::Warn, format_args!("the server has over {MOST_OPEN} requests open"));
        }
        let is_ping = method == "ping";
        let host = &session.context.host;
        let asked = (!is_ping && host.takes_input()).then(|| host.ask_input(method, params));
        let (key, channel, session) = (id.clone(), Rc::clone(&session.channel), Rc::downgrade(session));
        let sending = Rc::clone(&self.sending);
        let answering = Task::spawn(async move {
            let outcome = match asked {
                None if is_ping => Ok(raw(&Object::new())),
                None => Err((code::METHOD_NOT_FOUND, "this client does not serve the method")),
                Some(asked) => {
                    let answer = asked.await.ok().and_then(|json| RawValue::from_string(json).ok());
                    answer.ok_or((code::INTERNAL, "the host gave no answer"))
                }
            };
            let _turn = sending.lock().await;
            let _ = timeout(SEND_TIMEOUT, channel.send(request::response(&id, outcome))).await;
            if let Some(session) = session.upgrade() {
                session.questions.answering.borrow_mut().remove(&id);
            }
        });
        self.answering.borrow_mut().insert(key, answering);
    }

    pub fn withdraw(&self, id: u64) {
        self.answering.borrow_mut().remove(&id.to_string());
    }
}

//! Where a channel brings the messages that belong to the whole session: changes, and the server's own requests.

use std::rc::Rc;

use super::questions::{Origin, Questions};
use super::subscribers::Subscribers;
use crate::protocol::Error;
use crate::protocol::message::{Message, Was};
use crate::transport::context::Context;

pub struct Inbox {
    pub(super) subscribers: Subscribers,
    pub(super) questions: Rc<Questions>,
}

impl Inbox {
    pub(super) fn new(context: Rc<Context>) -> Rc<Self> {
        Rc::new(Self { subscribers: Subscribers::default(), questions: Questions::new(context) })
    }

    /// Gives the message back if it concerns a request of ours. `origin_of` takes the method of a request of the server's.
    pub fn offer<'a>(
        &self,
        message: Message<'a>,
        origin_of: impl FnOnce(&str) -> Option<Origin>,
    ) -> Option<Message<'a>> {
        match message {
            Message::Changed { item, .. } => self.subscribers.notify(item.borrowed()),
            Message::Request { id, method, params } => {
                let origin = origin_of(&method);
                self.questions.answer(id, method, params, origin);
            }
            Message::Cancelled { id } => self.questions.withdraw(&id),
            Message::Unreadable { was: Was::Request(id), .. } => self.questions.refuse_unreadable(id),
            Message::Unreadable { was: Was::Event(_), .. } => self.report_gap(),
            Message::Unreadable { was: Was::Unknown, .. } => {
                self.report_gap();
                return Some(message);
            }
            _ => return Some(message),
        }
        None
    }

    /// A notification may have been missed, but more will come.
    pub fn report_gap(&self) {
        self.subscribers.notify_of_gap();
    }

    /// No more notifications will come, so every listen ends.
    pub fn report_loss(&self, cause: &Error) {
        self.subscribers.end_all(cause);
    }

    /// The session has ended, so the server takes no more answers either.
    pub fn report_end(&self, cause: &Error) {
        self.report_loss(cause);
        self.questions.withdraw_all();
    }
}

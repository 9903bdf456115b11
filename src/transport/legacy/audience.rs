//! The listeners that share an older server's one stream of notifications.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::protocol::{Error, Filter, Item, parents};
use crate::transport::{Notice, Sink};

struct Listener {
    filter: Arc<Filter>,
    sink: Sink,
    dismiss: oneshot::Sender<Error>,
}

#[derive(Default)]
pub struct Audience(RefCell<BTreeMap<u64, Listener>>);

impl Audience {
    pub fn admit(&self, id: u64, filter: Arc<Filter>, sink: Sink) -> oneshot::Receiver<Error> {
        let (dismiss, dismissed) = oneshot::channel();
        self.0.borrow_mut().insert(id, Listener { filter, sink, dismiss });
        dismissed
    }

    pub fn has(&self, id: u64) -> bool {
        self.0.borrow().contains_key(&id)
    }

    pub fn leave(&self, id: u64) {
        self.0.borrow_mut().remove(&id);
    }

    pub fn dismiss_all(&self, cause: &Error) {
        for listener in self.0.take().into_values() {
            let _ = listener.dismiss.send(cause.clone());
        }
    }

    pub fn wants(&self, uri: &str) -> bool {
        self.0.borrow().values().any(|listener| listener.filter.contains(Item::Resource(uri)))
    }

    /// A notification names no subscription, so it goes to those who asked for the item or for a parent of it.
    /// A URI that nobody asked for may be a part of anything.
    pub fn tell(&self, item: Item<&str>) {
        let is_claimed = matches!(item, Item::Resource(uri) if self.wants(uri));
        let concerns = |filter: &Filter| match item {
            Item::Resource(uri) if is_claimed => {
                filter.contains(item) || parents(uri).any(|parent| filter.contains(Item::Resource(parent)))
            }
            _ => filter.admits(item),
        };
        for listener in self.0.borrow().values().filter(|listener| concerns(&listener.filter)) {
            (listener.sink)(Notice::Changed(item));
        }
    }
}

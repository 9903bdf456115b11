//! The listeners that share an older server's one stream of notifications.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tokio::sync::oneshot;

use crate::protocol::{Error, Filter, Item, Text, parents};
use crate::transport::{Notice, Sink};

struct Listener {
    filter: Arc<Filter>,
    sink: Sink,
    dismiss: oneshot::Sender<Error>,
}

#[derive(Default)]
pub struct Audience {
    listeners: RefCell<BTreeMap<u64, Listener>>,
    /// URIs of listeners that have left, until the server has agreed to stop sending them.
    pub leftovers: RefCell<HashSet<Text>>,
}

impl Audience {
    pub fn admit(&self, id: u64, filter: Arc<Filter>, sink: Sink) -> oneshot::Receiver<Error> {
        let (dismiss, dismissed) = oneshot::channel();
        self.listeners.borrow_mut().insert(id, Listener { filter, sink, dismiss });
        dismissed
    }

    pub fn has(&self, id: u64) -> bool {
        self.listeners.borrow().contains_key(&id)
    }

    pub fn leave(&self, id: u64, filter: &Filter) {
        self.listeners.borrow_mut().remove(&id);
        self.leftovers.borrow_mut().extend(filter.uris().cloned());
    }

    pub fn dismiss_all(&self, cause: &Error) {
        for listener in self.listeners.take().into_values() {
            let _ = listener.dismiss.send(cause.clone());
        }
    }

    pub fn tell_of_gap(&self) {
        self.listeners.borrow().values().for_each(|listener| (listener.sink)(Notice::Gap));
    }

    pub fn wants(&self, uri: &str) -> bool {
        self.listeners.borrow().values().any(|listener| listener.filter.contains(Item::Resource(uri)))
    }

    /// A notification names no subscription, so it goes to those who asked for the item or for a parent of it.
    /// A URI that nobody asked for may be a part of anything.
    pub fn tell(&self, item: Item<&str>) {
        let is_claimed =
            matches!(item, Item::Resource(uri) if self.wants(uri) || self.leftovers.borrow().contains(uri));
        let concerns = |filter: &Filter| match item {
            Item::Resource(uri) if is_claimed => {
                filter.contains(item) || parents(uri).any(|parent| filter.contains(Item::Resource(parent)))
            }
            _ => filter.admits(item),
        };
        for listener in self.listeners.borrow().values().filter(|listener| concerns(&listener.filter)) {
            (listener.sink)(Notice::Changed(item));
        }
    }
}

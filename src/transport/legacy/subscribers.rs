//! The listens that share a legacy server's one stream of notifications, and which of them each notification is for.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use tokio::sync::{Mutex, oneshot};
use url::Url;

use crate::protocol::{Error, Filter, Item, Listing, Text, parents};
use crate::transport::exchange::{Notice, Sink};

#[derive(Default)]
pub struct Subscribers {
    listens: RefCell<BTreeMap<u64, Listen>>,
    /// By `normalized` URI. One stays until the server has agreed to stop sending it.
    topics: RefCell<HashMap<Text, Rc<Topic>>>,
    /// Counts the times that the stream was lost. The server may have forgotten what it agreed to before.
    pub losses: Cell<u64>,
}

struct Listen {
    lists: Vec<Listing>,
    uris: HashSet<Text>,
    sink: Sink,
    end: oneshot::Sender<Error>,
}

/// All the spellings of one URI, which some servers take for one subscription and others for several.
pub struct Topic {
    key: Text,
    /// The listens that want it, and how each spells it.
    wanted: RefCell<BTreeMap<u64, Vec<Text>>>,
    /// The spellings that the server has been asked for, each with `losses` as it was when the server agreed.
    /// Held during a request, so that no unsubscribe overtakes a subscribe.
    pub requested: Mutex<Vec<(Text, Option<u64>)>>,
}

impl Topic {
    pub fn is_wanted(&self) -> bool {
        !self.wanted.borrow().is_empty()
    }
}

/// Python SDK 1.x passes URIs through pydantic, whose parser is this one. So `my notes.txt` becomes `my%20notes.txt`.
fn normalized(uri: &str) -> Cow<'_, str> {
    Url::parse(uri).map_or(Cow::Borrowed(uri), |url| Cow::Owned(url.into()))
}

impl Subscribers {
    /// The receiver learns why the listen has ended.
    pub fn add(&self, id: u64, filter: &Filter, sink: Sink) -> oneshot::Receiver<Error> {
        let mut topics = self.topics.borrow_mut();
        for uri in filter.uris() {
            let key = normalized(uri);
            let key = if *key == **uri { uri.clone() } else { Text::new(&key) };
            let new_topic = |key: &Text| {
                Rc::new(Topic { key: key.clone(), wanted: RefCell::default(), requested: Mutex::default() })
            };
            topics
                .entry(key)
                .or_insert_with_key(new_topic)
                .wanted
                .borrow_mut()
                .entry(id)
                .or_default()
                .push(uri.clone());
        }
        let (end, ending) = oneshot::channel();
        let listen = Listen { lists: filter.lists().collect(), uris: filter.uris().cloned().collect(), sink, end };
        self.listens.borrow_mut().insert(id, listen);
        ending
    }

    pub fn has(&self, id: u64) -> bool {
        self.listens.borrow().contains_key(&id)
    }

    pub fn remove(&self, id: u64) {
        let listen = self.listens.borrow_mut().remove(&id);
        drop(listen);
    }

    pub fn topic(&self, uri: &str) -> Option<Rc<Topic>> {
        let topics = self.topics.borrow();
        topics.get(uri).or_else(|| topics.get(&*normalized(uri))).cloned()
    }

    /// The listen wants `uri` no more. Gives its topic if that leaves it unwanted.
    pub fn release(&self, id: u64, uri: &str) -> Option<Rc<Topic>> {
        if let Some(listen) = self.listens.borrow_mut().get_mut(&id) {
            listen.uris.remove(uri);
        }
        let topic = self.topic(uri)?;
        let mut wanted = topic.wanted.borrow_mut();
        let spellings = wanted.get_mut(&id)?;
        spellings.retain(|spelling| **spelling != *uri);
        if spellings.is_empty() {
            wanted.remove(&id);
        }
        wanted.is_empty().then(|| Rc::clone(&topic))
    }

    /// The server has agreed to send nothing more about `topic`.
    pub fn forget(&self, topic: &Rc<Topic>) {
        let mut topics = self.topics.borrow_mut();
        if !topic.is_wanted() && topics.get(&topic.key).is_some_and(|known| Rc::ptr_eq(known, topic)) {
            topics.remove(&topic.key);
        }
    }

    pub fn end_all(&self, cause: &Error) {
        self.losses.update(|losses| losses + 1);
        for listen in self.listens.take().into_values() {
            let _ = listen.end.send(cause.clone());
        }
    }

    pub fn notify_of_gap(&self) {
        for sink in self.sinks_where(|_| true) {
            sink(Notice::Gap);
        }
    }

    /// A notification names no subscription. So it goes to the listens that asked for the item, under their own
    /// spelling, and to those that asked for a parent of it. A URI that concerns none of them may be a part of anything.
    pub fn notify(&self, item: Item<&str>) {
        let sinks = match item {
            Item::List(listing) => self.sinks_where(|listen| listen.lists.contains(&listing)),
            Item::Resource(uri) if self.notify_by_topic(uri) => return,
            Item::Resource(_) => self.sinks_where(|listen| !listen.uris.is_empty()),
        };
        for sink in sinks {
            sink(Notice::Changed(item));
        }
    }

    /// `false` if no topic is `uri` or a parent of it.
    fn notify_by_topic(&self, uri: &str) -> bool {
        let own = self.topic(uri);
        let mut recipients = own.as_ref().map(|topic| topic.wanted.borrow().clone()).unwrap_or_default();
        for parent in parents(uri).filter_map(|parent| self.topics.borrow().get(parent).cloned()) {
            for id in parent.wanted.borrow().keys() {
                recipients.entry(*id).or_insert_with(|| vec![Text::new(uri)]);
            }
        }
        for (id, spellings) in &recipients {
            let Some(sink) = self.listens.borrow().get(id).map(|listen| Rc::clone(&listen.sink)) else { continue };
            for spelling in spellings {
                sink(Notice::Changed(Item::Resource(spelling)));
            }
        }
        own.is_some() || !recipients.is_empty()
    }

    /// Collected first, since a sink may release URIs.
    fn sinks_where(&self, concerns: impl Fn(&Listen) -> bool) -> Vec<Sink> {
        self.listens.borrow().values().filter(|listen| concerns(listen)).map(|listen| Rc::clone(&listen.sink)).collect()
    }
}

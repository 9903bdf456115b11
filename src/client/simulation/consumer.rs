//! A host that follows the header's advice, and remembers its last word on each item.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::ITEMS;
use super::server::{MEMBERS, Server, item, member, resource};
use crate::client::queue::{Cue, Event, Next};
use crate::client::watch::{Edit, Options, Shared};
use crate::client::{Client, Limits, Query};
use crate::protocol::request::{Identity, Object};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Item, Listing, Result, Status};
use crate::transport::{Context, Host, Level, Settings, Transport};

/// Counts the times that the watch goes offline.
#[derive(Default)]
struct Outages(Cell<u32>);

impl Host for Outages {
    fn logs(&self, level: Level) -> bool {
        level == Level::Warn
    }

    fn log(&self, _: Level, line: String) {
        self.0.update(|count| count + u32::from(line.contains("offline")));
    }

    fn gives_tokens(&self) -> bool {
        false
    }

    fn ask_token(&self, _: Option<String>) -> LocalBoxFuture<'static, Result<String>> {
        unreachable!()
    }

    fn takes_input(&self) -> bool {
        false
    }

    fn ask_input(&self, _: String, _: String, _: u64) -> LocalBoxFuture<'static, Result<String>> {
        unreachable!()
    }
}

/// `None` for a failure that says nothing of the item.
fn value_of(outcome: Result<&ServerResult, &Error>) -> Option<u8> {
    match outcome {
        Ok(answer) => answer.entries[0].name.as_ref()?.to_str().ok()?.parse().ok(),
        Err(error) => (error.status == Status::NotFound).then_some(0),
    }
}

pub struct Consumer {
    server: Rc<Server>,
    client: Rc<Client>,
    pub shared: Arc<Shared>,
    edits: mpsc::UnboundedSender<Edit>,
    outages: Rc<Outages>,
    fetches: bool,
    has_collection: bool,
    watched: Filter,
    /// `None` for an error.
    pub last_word: HashMap<Item, Option<u8>>,
    pub cues: Vec<Cue>,
}

fn is_member(item: &Item) -> bool {
    matches!(item, Item::Resource(uri) if uri.starts_with(MEMBERS))
}

impl Consumer {
    pub fn new(server: &Rc<Server>, watched: Filter, options: Options, max_pending_events: usize) -> Self {
        let identity = Identity::new("simulation", "1", &Object::new());
        let settings = Settings { identity, pinned: None, max_message_bytes: 1 << 26 };
        let outages = Rc::<Outages>::default();
        let context = Rc::new(Context::new(settings, Rc::clone(&outages) as Rc<dyn Host>, mpsc::channel(1).0));
        let limits = Limits { max_pending_events, max_cache_bytes: 1 << 20 };
        let client = Client::new(Rc::clone(server) as Rc<dyn Transport>, context, limits);
        let (shared, (edits, edited)) = (Shared::new(&watched), mpsc::unbounded_channel());
        let (fetches, has_collection) = (options.fetch, !options.prefixes.is_empty());
        client.watch(&watched, options, Arc::clone(&shared), edited);
        let (server, last_word) = (Rc::clone(server), HashMap::new());
        Self { server, client, shared, edits, outages, fetches, has_collection, watched, last_word, cues: Vec::new() }
    }

    pub fn add(&mut self, item: Item) {
        self.watched.insert(item.clone());
        self.edits.send(Edit::Add(Filter::from_iter([item]))).unwrap();
    }

    pub fn remove(&mut self, item: &Item) {
        self.watched.remove(item.borrowed());
        self.last_word.remove(item);
        self.edits.send(self.shared.removal(Filter::from_iter([item.clone()]))).unwrap();
    }

    pub async fn take(&mut self, most: usize) {
        for _ in 0..most {
            match self.shared.queue.take() {
                Next::Event(event, producer) => {
                    if let Some(producer) = producer {
                        producer.wake();
                    }
                    self.handle(event).await;
                }
                Next::Nothing => return,
                Next::Ended(ending) => panic!("the watch ended: {ending:?}"),
            }
        }
    }

    async fn handle(&mut self, Event { cue, detail }: Event) {
        self.cues.push(cue.clone());
        let changed = match cue {
            // That the list of a collection could not be read.
            Cue::Changed(Item::List(Listing::Resources)) => return assert!(matches!(detail.outcome, Some(Err(_)))),
            Cue::Changed(changed) => changed,
            Cue::Removed(uri) => {
                return assert!(self.last_word.remove(&resource(&uri)).is_some(), "{uri:?} went twice");
            }
            Cue::Synced | Cue::Offline => return,
        };
        let is_part = !is_member(&changed) && !(0..ITEMS).any(|number| item(number) == changed);
        assert!(is_part || self.follows(&changed), "an event for {changed:?}, which was removed");
        assert_eq!(detail.outcome.is_some(), self.fetches);
        match (detail.outcome, &changed) {
            (Some(_), _) if is_part => {}
            (Some(outcome), _) => {
                self.last_word.insert(changed, value_of(outcome.as_deref().map_err(|error| &**error)));
            }
            (None, Item::Resource(uri)) if is_part => {
                let whole = uri.strip_prefix("sim://").map_or(ITEMS - 1, |path| path[..1].parse().unwrap());
                self.refetch(item(whole)).await;
            }
            (None, _) => self.refetch(changed).await,
        }
    }

    fn follows(&self, item: &Item) -> bool {
        self.watched.contains(item.borrowed()) || (self.has_collection && is_member(item))
    }

    async fn refetch(&mut self, item: Item) {
        if self.follows(&item) {
            let value = if self.server.traits.sick.contains_key(&item) { None } else { Some(self.read(&item).await) };
            self.last_word.insert(item, value);
        }
    }

    /// Through the cache, and until there is an answer.
    async fn read(&self, item: &Item) -> u8 {
        loop {
            let outcome = self.client.ask(Query::Item(item.clone()), false, None).await;
            match value_of(outcome.as_deref()) {
                Some(value) => return value,
                None => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    pub async fn catch_up(&mut self, time: Duration) {
        let until = Instant::now() + time;
        while Instant::now() < until {
            sleep(time / 24).await;
            self.take(usize::MAX).await;
        }
    }

    /// Takes events once a millisecond until `is_done`, and says how long that took.
    pub async fn time_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Duration {
        let start = Instant::now();
        loop {
            self.take(usize::MAX).await;
            if is_done(self) {
                return start.elapsed();
            }
            assert!(start.elapsed().as_secs() < 3600, "it never happened");
            sleep(Duration::from_millis(1).max(start.elapsed() / 100)).await;
        }
    }

    pub fn outages(&self) -> u32 {
        self.outages.0.get()
    }

    pub fn is_synced(&self) -> bool {
        self.cues.iter().rfind(|cue| matches!(cue, Cue::Synced | Cue::Offline)) == Some(&Cue::Synced)
    }

    pub fn check_bounds(&self) {
        // A member may have both of its events waiting.
        let most = 3 * ITEMS + self.client.limits.max_pending_events + ["list", "synced", "offline"].len();
        assert!(self.shared.queue.load().events <= most, "the queue has outgrown the filter and the limit");
    }

    /// Of the first `ITEMS` members too, if it follows them.
    pub fn items(&self) -> impl Iterator<Item = Item> {
        self.watched.items().chain((0..ITEMS).map(member).filter(|_| self.has_collection))
    }

    /// An item whose last word is not the truth.
    pub fn stale_item(&self) -> Option<Item> {
        self.items().find(|item| {
            let truth = match self.server.value(item) {
                0 if is_member(item) => None,
                _ if self.server.traits.sick.contains_key(item) => Some(None),
                value => Some(Some(value)),
            };
            self.last_word.get(item).copied() != truth
        })
    }

    /// The cache must not contradict an event.
    pub async fn check_cache(&self) {
        for item in self.watched.items().filter(|item| !self.server.traits.sick.contains_key(item)) {
            if !self.server.traits.silent.contains(item.borrowed()) {
                assert_eq!(self.read(&item).await, self.server.value(&item), "the cache's word on {item:?}");
            }
        }
    }
}

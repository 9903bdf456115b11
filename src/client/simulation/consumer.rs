//! A host that follows the header's advice, and remembers its last word on each item.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::ITEMS;
use super::server::{Server, item};
use crate::client::queue::{Cue, Event, Next};
use crate::client::watch::{Edit, Options, Shared};
use crate::client::{Client, Limits, Query};
use crate::protocol::request::{Identity, Object};
use crate::protocol::server_result::ServerResult;
use crate::protocol::{Error, Filter, Item, Result, Status};
use crate::transport::{Context, Host, Level, Settings, Transport};

struct Silent;

impl Host for Silent {
    fn logs(&self, _: Level) -> bool {
        false
    }

    fn log(&self, _: Level, _: String) {}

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
    shared: Arc<Shared>,
    edits: mpsc::UnboundedSender<Edit>,
    fetches: bool,
    watched: Filter,
    last_word: HashMap<Item, Option<u8>>,
    pub cues: Vec<Cue>,
}

impl Consumer {
    pub fn new(server: &Rc<Server>, watched: Filter, options: Options, max_pending_events: usize) -> Self {
        let identity = Identity::new("simulation", "1", &Object::new());
        let settings = Settings { identity, pinned: None, max_message_bytes: 1 << 20 };
        let context = Rc::new(Context::new(settings, Rc::new(Silent), mpsc::channel(1).0));
        let limits = Limits { max_pending_events, max_cache_bytes: 1 << 20 };
        let client = Client::new(Rc::clone(server) as Rc<dyn Transport>, context, limits);
        let (shared, (edits, edited)) = (Arc::<Shared>::default(), mpsc::unbounded_channel());
        client.watch(&watched, options, Arc::clone(&shared), edited);
        let (server, last_word) = (Rc::clone(server), HashMap::new());
        Self { server, client, shared, edits, fetches: options.fetch, watched, last_word, cues: Vec::new() }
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
                    producer.into_iter().for_each(std::task::Waker::wake);
                    self.handle(event).await;
                }
                Next::Nothing => return,
                Next::Ended(ending) => panic!("the watch ended: {ending:?}"),
            }
        }
    }

    async fn handle(&mut self, Event { cue, detail }: Event) {
        self.cues.push(cue.clone());
        let Cue::Changed(changed) = cue else { return };
        let is_part = !(0..ITEMS).any(|number| item(number) == changed);
        assert!(is_part || self.watched.contains(changed.borrowed()), "an event for {changed:?}, which was removed");
        assert_eq!(detail.outcome.is_some(), self.fetches);
        match (detail.outcome, &changed) {
            (Some(_), _) if is_part => {}
            (Some(outcome), _) => {
                self.last_word
                    .insert(changed, value_of(outcome.as_ref().map(|answer| &**answer).map_err(|error| &**error)));
            }
            (None, Item::Resource(uri)) if is_part => {
                let whole = uri.strip_prefix("sim://").map_or(ITEMS - 1, |path| path[..1].parse().unwrap());
                self.refetch(item(whole)).await;
            }
            (None, _) => self.refetch(changed).await,
        }
    }

    async fn refetch(&mut self, item: Item) {
        if self.watched.contains(item.borrowed()) {
            let value = self.read(&item).await;
            self.last_word.insert(item, Some(value));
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

    pub fn check_bounds(&self, seed: u64) {
        let most = ITEMS + self.client.limits.max_pending_events + [Cue::<&str>::Synced, Cue::Offline].len();
        assert!(
            self.shared.queue.load().events <= most,
            "seed {seed}: the queue has outgrown the filter and the limit"
        );
    }

    pub async fn check_current(&self, seed: u64) {
        let state = self.cues.iter().rfind(|cue| !matches!(cue, Cue::Changed(_)));
        assert_eq!(state, Some(&Cue::Synced), "seed {seed}");
        for item in self.watched.items() {
            let truth = self.server.value(&item);
            assert_eq!(self.last_word.get(&item), Some(&Some(truth)), "seed {seed}: the last word on {item:?}");
            assert_eq!(self.read(&item).await, truth, "seed {seed}: the cache's word on {item:?}");
        }
    }
}

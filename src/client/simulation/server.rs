//! A server at the transport's seam: slow, silent, refusing, restarting, and honoring what it likes.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::LocalBoxFuture;
use tokio::sync::{Mutex, Notify, mpsc, oneshot};
use tokio::time::{Instant, sleep};

use super::{ITEMS, pause};
use crate::protocol::raw_result::RawResult;
use crate::protocol::request::{DISCOVER, Request};
use crate::protocol::{Error, Failure, Fate, Filter, Item, Listing, Result, Status, code};
use crate::transport::{Attempt, Notice, Session, Sink, Transport};

pub const MEMBERS: &str = "set://";
pub const LIST: Item = Item::List(Listing::Resources);

/// The first is a list. The last has parts whose URIs do not start with its own.
pub fn item(number: usize) -> Item {
    if number == 0 { Item::List(Listing::Tools) } else { resource(&format!("sim://{number}")) }
}

/// A resource that is listed while it exists.
pub fn member(number: usize) -> Item {
    resource(&format!("{MEMBERS}{number:05}"))
}

pub fn resource(uri: &str) -> Item {
    Item::Resource(uri).owned()
}

/// What every read of an item does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sickness {
    Hangs,
    Fails,
    Kills,
}

/// What a server is like for all of its life.
#[derive(Default)]
pub struct Traits {
    /// It acknowledges these, and never announces them.
    pub silent: Filter,
    /// It refuses any filter that names one of these.
    pub unlistenable: Filter,
    pub largest_filter: Option<usize>,
    pub sick: HashMap<Item, Sickness>,
    pub page_size: Option<usize>,
    pub round_trip: Duration,
    /// It works on one read at a time, for this long.
    pub blocks_for: Duration,
    /// Bytes that it adds to an item's contents.
    pub padding: HashMap<Item, usize>,
}

struct Stream {
    honored: Filter,
    changes: mpsc::UnboundedSender<Item>,
    cut: oneshot::Sender<Result<RawResult>>,
}

pub struct Server {
    pub traits: Traits,
    random: RefCell<Rng>,
    /// Only a few values, so that contents often change back. 0 is a resource that does not exist.
    values: RefCell<HashMap<Item, u8>>,
    /// The members that exist, with their values.
    listed: RefCell<BTreeMap<String, u8>>,
    streams: RefCell<Vec<Stream>>,
    /// Never honored by this process, so polled.
    unpushed: RefCell<Filter>,
    down_until: Cell<Instant>,
    restarted: Notify,
    worker: Mutex<()>,
    misbehaves: Cell<bool>,
    pub is_frozen: Cell<bool>,
    /// Something on the way swallows what the open streams carry.
    pub has_dead_streams: Cell<bool>,
    pub listens: Cell<u64>,
    pub restarts: Cell<u32>,
    /// Every read and list, as it arrived.
    pub reads: RefCell<Vec<Item>>,
    pub bytes_sent: Cell<usize>,
    pub in_flight: Cell<usize>,
    pub most_in_flight: Cell<usize>,
}

impl Server {
    pub fn new(random: Rng, traits: Traits) -> Rc<Self> {
        Rc::new(Self {
            traits,
            random: RefCell::new(random),
            values: RefCell::default(),
            listed: RefCell::default(),
            streams: RefCell::default(),
            unpushed: RefCell::default(),
            down_until: Cell::new(Instant::now()),
            restarted: Notify::new(),
            worker: Mutex::default(),
            misbehaves: Cell::default(),
            is_frozen: Cell::default(),
            has_dead_streams: Cell::default(),
            listens: Cell::default(),
            restarts: Cell::default(),
            reads: RefCell::default(),
            bytes_sent: Cell::default(),
            in_flight: Cell::default(),
            most_in_flight: Cell::default(),
        })
    }

    pub fn misbehave(&self, misbehaves: bool) {
        self.misbehaves.set(misbehaves);
        if misbehaves {
            self.choose_unpushed();
        }
    }

    pub fn value(&self, item: &Item) -> u8 {
        match item {
            Item::Resource(uri) if uri.starts_with(MEMBERS) => self.listed.borrow().get(&**uri).copied().unwrap_or(0),
            _ => self.values.borrow().get(item).copied().unwrap_or(1),
        }
    }

    pub fn open_streams(&self) -> usize {
        self.streams.borrow().iter().filter(|stream| !stream.changes.is_closed()).count()
    }

    pub fn change(&self, item: &Item) {
        let value = self.any_value(item);
        self.set(item, value);
    }

    pub fn set(&self, item: &Item, value: u8) {
        let existed = self.value(item) != 0;
        self.store(item, value);
        self.announce(item, item);
        if matches!(item, Item::Resource(uri) if uri.starts_with(MEMBERS)) && existed != (value != 0) {
            self.announce(&LIST, &LIST);
        }
    }

    /// Changes `item`, but announces only a sub-resource.
    pub fn change_part_of(&self, item: &Item) {
        let Item::Resource(uri) = item else { return };
        let parent = if *item == self::item(ITEMS - 1) { "opaque" } else { uri };
        let part = format!("{parent}/{}", self.random.borrow_mut().u8(..6));
        self.store(item, self.any_value(item));
        self.announce(item, &resource(&part));
    }

    fn any_value(&self, item: &Item) -> u8 {
        self.random.borrow_mut().u8(u8::from(matches!(item, Item::List(_)))..3)
    }

    fn store(&self, item: &Item, value: u8) {
        match item {
            Item::Resource(uri) if uri.starts_with(MEMBERS) && value == 0 => self.listed.borrow_mut().remove(&**uri),
            Item::Resource(uri) if uri.starts_with(MEMBERS) => self.listed.borrow_mut().insert(uri.to_string(), value),
            _ => self.values.borrow_mut().insert(item.clone(), value),
        };
    }

    fn announce(&self, item: &Item, named: &Item) {
        if self.traits.silent.contains(item.borrowed()) || self.has_dead_streams.get() {
            return;
        }
        for stream in self.streams.borrow().iter().filter(|stream| stream.honored.contains(item.borrowed())) {
            let _ = stream.changes.send(named.clone());
        }
    }

    /// Gracefully or not. What is in flight on it is lost.
    pub fn end_a_stream(&self) {
        let (mut streams, mut random) = (self.streams.borrow_mut(), self.random.borrow_mut());
        streams.retain(|stream| !stream.changes.is_closed());
        if let Some(chosen) = random.choice(0..streams.len()) {
            let ending = if random.bool() { Ok("{}".to_owned().into()) } else { Err(Error::lost("cut")) };
            let _ = streams.remove(chosen).cut.send(ending);
        }
    }

    pub fn restart(&self, downtime: Duration) {
        self.streams.take();
        self.restarted.notify_waiters();
        self.restarts.update(|restarts| restarts + 1);
        self.down_until.set(Instant::now() + downtime);
        if self.misbehaves.get() {
            self.choose_unpushed();
        }
    }

    pub async fn until_streaming(&self) {
        while self.streams.borrow().is_empty() {
            sleep(Duration::from_millis(5)).await;
        }
    }

    fn choose_unpushed(&self) {
        let mut random = self.random.borrow_mut();
        let share = random.choice([0, 0, 3, 10]).unwrap();
        let items = (0..ITEMS).flat_map(|number| [item(number), member(number)]).chain([LIST]);
        self.unpushed.replace(items.filter(|_| random.u8(..10) < share).collect());
    }

    fn happens(&self, percent: u8) -> bool {
        self.misbehaves.get() && self.random.borrow_mut().u8(..100) < percent
    }

    /// One way.
    async fn travel(&self) {
        let delay = if self.happens(60) { pause(&mut self.random.borrow_mut()) } else { self.traits.round_trip / 2 };
        if !delay.is_zero() {
            sleep(delay).await;
        }
    }

    async fn serve(&self, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        self.travel().await;
        if self.is_frozen.get() {
            return pending().await;
        }
        if Instant::now() < self.down_until.get() {
            return Err(Error::new(Status::Unreachable, "down"));
        }
        for (percent, code) in [(8, code::INTERNAL), (2, -32600), (2, code::METHOD_NOT_FOUND)] {
            if self.happens(percent) {
                return Err(Error::refusal(code, "not now", None));
            }
        }
        if let (Some((filter, _)), Some(sink)) = (&request.listen, sink) {
            return self.listen(filter, sink).await;
        }
        let outcome = match (request.subject(), Listing::of_method(&request.method)) {
            _ if request.method == DISCOVER => Ok("{}".to_owned()),
            (_, Some(listing)) => self.read(Item::List(listing), request).await,
            (uri, None) => self.read(resource(&uri.unwrap()), request).await,
        };
        self.travel().await;
        if self.happens(4) { Err(Error::lost("dropped")) } else { outcome.map(RawResult::from) }
    }

    async fn read(&self, item: Item, request: &Request) -> Result<String> {
        self.reads.borrow_mut().push(item.clone());
        self.in_flight.update(|count| count + 1);
        self.most_in_flight.update(|most| most.max(self.in_flight.get()));
        let _done = crate::sync::OnDrop::new(|| self.in_flight.update(|count| count - 1));
        match self.traits.sick.get(&item) {
            Some(Sickness::Hangs) => return pending().await,
            Some(Sickness::Fails) => return Err(Error { http_status: 502, ..Error::new(Status::Unreachable, "502") }),
            Some(Sickness::Kills) => {
                self.restart(Duration::from_millis(100));
                return Err(Error::lost("killed"));
            }
            None => {}
        }
        if !self.traits.blocks_for.is_zero() {
            let _turn = self.worker.lock().await;
            sleep(self.traits.blocks_for).await;
        }
        let (value, padding) = (self.value(&item), "x".repeat(self.traits.padding.get(&item).copied().unwrap_or(0)));
        let json = match item {
            LIST => self.page(request),
            _ if value == 0 => return Err(Error::refusal(code::INVALID_PARAMS, "no such resource", None)),
            Item::List(_) => format!(r#"{{"ttlMs":20000,"tools":[{{"name":"{value}"}}]}}"#),
            Item::Resource(_) => format!(r#"{{"ttlMs":20000,"contents":[{{"name":"{value}","text":"{padding}"}}]}}"#),
        };
        self.bytes_sent.update(|bytes| bytes + json.len());
        Ok(json)
    }

    /// Its cursor is an offset, so a change between two pages makes the list skip or repeat an entry.
    fn page(&self, request: &Request) -> String {
        let listed = self.listed.borrow();
        let start = request.params.get("cursor").map_or(0, |cursor| cursor.get().trim_matches('"').parse().unwrap());
        let size = self.traits.page_size.unwrap_or(usize::MAX / 2);
        let entry = |(uri, value)| format!(r#"{{"uri":"{uri}","annotations":{{"lastModified":"{value}"}}}}"#);
        let entries: Vec<String> = listed.iter().skip(start).take(size).map(entry).collect();
        let cursor =
            if start + size < listed.len() { format!(r#","nextCursor":"{}""#, start + size) } else { String::new() };
        format!(r#"{{"resources":[{}]{cursor}}}"#, entries.join(","))
    }

    async fn listen(&self, filter: &Filter, sink: &Sink) -> Result<RawResult> {
        self.listens.update(|listens| listens + 1);
        if self.traits.largest_filter.is_some_and(|largest| filter.len() > largest) {
            return Err(Error::refusal(code::INVALID_PARAMS, "too many", None));
        }
        if self.traits.unlistenable.items().any(|item| filter.contains(item.borrowed())) {
            return Err(Error::refusal(code::INTERNAL, "cannot subscribe", None));
        }
        self.has_dead_streams.set(false);
        let honored: Filter = filter.items().filter(|item| !self.unpushed.borrow().contains(item.borrowed())).collect();
        let ((changes, mut changed), (cut, ending)) = (mpsc::unbounded_channel(), oneshot::channel());
        self.streams.borrow_mut().retain(|stream| !stream.changes.is_closed());
        self.streams.borrow_mut().push(Stream { honored: honored.clone(), changes, cut });
        let streaming = async {
            self.travel().await;
            sink(Notice::Acknowledged { id: self.listens.get(), honored });
            while let Some(item) = changed.recv().await {
                self.travel().await;
                sink(Notice::Changed(item.borrowed()));
            }
        };
        tokio::select! {
            biased;
            ending = ending => ending.unwrap_or_else(|_| Err(Error::lost("restarted"))),
            () = streaming => Err(Error::lost("restarted")),
        }
    }
}

impl Transport for Server {
    fn exchange<'a>(&'a self, request: &'a Request, sink: Option<&'a Sink>) -> LocalBoxFuture<'a, Attempt> {
        Box::pin(async move {
            let outcome = tokio::select! {
                biased;
                () = self.restarted.notified() => Err(Error::lost("restarted")),
                outcome = self.serve(request, sink) => outcome,
            };
            let refused = Fate::Refused { under_our_id: true, in_session: false };
            outcome
                .map_err(|error| Failure { fate: if error.rpc_code == 0 { Fate::Unanswered } else { refused }, error })
        })
    }

    fn session(&self) -> Option<Rc<Session>> {
        None
    }

    /// As a command is replaced.
    fn disconnect(&self, _cause: &Error) {
        self.is_frozen.set(false);
        self.restart(Duration::ZERO);
    }

    fn cause_of_silence(&self) -> String {
        "simulated".into()
    }
}

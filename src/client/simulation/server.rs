//! A server at the transport's seam: slow, refusing, restarting, and honoring what it likes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::LocalBoxFuture;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use super::{ITEMS, pause};
use crate::protocol::request::Request;
use crate::protocol::server_result::RawResult;
use crate::protocol::{Error, Failure, Fate, Filter, Item, Listing, Result, Status, Text, code};
use crate::transport::{Attempt, Notice, Session, Sink, Transport};

/// The first is a list. The last has parts whose URIs do not start with its own.
pub fn item(number: usize) -> Item {
    if number == 0 { Item::List(Listing::Tools) } else { Item::Resource(Text::new(&format!("sim://{number}"))) }
}

struct Stream {
    honored: Filter,
    changes: mpsc::UnboundedSender<Item>,
    cut: oneshot::Sender<Result<RawResult>>,
}

pub struct Server {
    random: RefCell<Rng>,
    /// Only a few values, so that contents often change back. 0 is a resource that does not exist.
    values: RefCell<HashMap<Item, u8>>,
    streams: RefCell<Vec<Stream>>,
    /// Never honored by this process, so polled.
    unpushed: RefCell<Filter>,
    down_until: Cell<Instant>,
    misbehaves: Cell<bool>,
    listens: Cell<u64>,
}

impl Server {
    pub fn new(random: Rng) -> Rc<Self> {
        Rc::new(Self {
            random: RefCell::new(random),
            values: RefCell::default(),
            streams: RefCell::default(),
            unpushed: RefCell::default(),
            down_until: Cell::new(Instant::now()),
            misbehaves: Cell::new(false),
            listens: Cell::new(0),
        })
    }

    pub fn misbehave(&self, misbehaves: bool) {
        self.misbehaves.set(misbehaves);
        if misbehaves {
            self.choose_unpushed();
        }
    }

    pub fn value(&self, item: &Item) -> u8 {
        self.values.borrow().get(item).copied().unwrap_or(1)
    }

    pub fn listens(&self) -> u64 {
        self.listens.get()
    }

    pub fn change(&self, item: &Item) {
        self.change_and_name(item, item);
    }

    /// Changes `item`, but announces only a sub-resource.
    pub fn change_part_of(&self, item: &Item) {
        let Item::Resource(uri) = item else { return };
        let parent = if *item == self::item(ITEMS - 1) { "opaque" } else { uri };
        let part = format!("{parent}/{}", self.random.borrow_mut().u8(..6));
        self.change_and_name(item, &Item::Resource(Text::new(&part)));
    }

    fn change_and_name(&self, item: &Item, named: &Item) {
        let lowest = u8::from(matches!(item, Item::List(_)));
        let value = self.random.borrow_mut().u8(lowest..3);
        self.values.borrow_mut().insert(item.clone(), value);
        for stream in self.streams.borrow().iter().filter(|stream| stream.honored.contains(item.borrowed())) {
            let _ = stream.changes.send(named.clone());
        }
    }

    /// Gracefully or not. What is in flight on it is lost.
    pub fn end_a_stream(&self) {
        let (mut streams, mut random) = (self.streams.borrow_mut(), self.random.borrow_mut());
        streams.retain(|stream| !stream.changes.is_closed());
        if let Some(chosen) = random.choice(0..streams.len()) {
            let _ = streams.remove(chosen).cut.send(if random.bool() {
                Ok("{}".to_owned().into())
            } else {
                Err(Error::lost("cut"))
            });
        }
    }

    pub fn restart(&self, downtime: Duration) {
        self.streams.take();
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
        self.unpushed.replace((0..ITEMS).filter(|_| random.u8(..10) < share).map(item).collect());
    }

    fn happens(&self, percent: u8) -> bool {
        self.misbehaves.get() && self.random.borrow_mut().u8(..100) < percent
    }

    async fn travel(&self) {
        if self.happens(60) {
            let delay = pause(&mut self.random.borrow_mut());
            sleep(delay).await;
        }
    }

    async fn serve(&self, request: &Request, sink: Option<&Sink>) -> Result<RawResult> {
        self.travel().await;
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
        let item = request.subject().map_or(item(0), |uri| Item::Resource(Text::new(&uri)));
        let value = self.value(&item);
        self.travel().await;
        match (value, item) {
            _ if self.happens(4) => Err(Error::lost("dropped")),
            (0, _) => Err(Error::refusal(code::INVALID_PARAMS, "no such resource", None)),
            (_, Item::List(_)) => Ok(format!(r#"{{"ttlMs":3600000,"tools":[{{"name":"{value}"}}]}}"#).into()),
            (_, Item::Resource(_)) => Ok(format!(r#"{{"ttlMs":3600000,"contents":[{{"name":"{value}"}}]}}"#).into()),
        }
    }

    async fn listen(&self, filter: &Filter, sink: &Sink) -> Result<RawResult> {
        self.listens.update(|listens| listens + 1);
        let honored: Filter = filter.items().filter(|item| !self.unpushed.borrow().contains(item.borrowed())).collect();
        let ((changes, mut changed), (cut, ending)) = (mpsc::unbounded_channel(), oneshot::channel());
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
        let refused = Fate::Refused { under_our_id: true, in_session: false };
        let fate = move |error: &Error| if error.rpc_code == 0 { Fate::Unanswered } else { refused };
        Box::pin(async move { self.serve(request, sink).await.map_err(|error| Failure { fate: fate(&error), error }) })
    }

    fn session(&self) -> Option<Rc<Session>> {
        None
    }

    fn disconnect(&self, _cause: &Error) {}

    fn cause_of_silence(&self) -> String {
        "simulated".into()
    }
}

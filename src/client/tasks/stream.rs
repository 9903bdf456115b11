//! Listens for `notifications/tasks` about one task, if the server honors `taskIds`.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;

use futures_util::future::pending;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::{BACKOFF, jitter};
use crate::client::Client;
use crate::protocol::tasks;
use crate::transport::{Notice, Sink};

/// For each client. Over HTTP/1.1 a stream is a descriptor of the host's. Any further task is only polled.
pub const MOST_STREAMS: usize = 64;

pub enum News {
    Opened,
    Closed,
    /// The task's whole state, as JSON.
    Pushed(String),
}

#[derive(Default)]
pub struct Stream {
    is_honored: Cell<bool>,
    /// Whether the stream has opened or closed since the follower last looked.
    has_changed: Cell<bool>,
    /// Only the newest state waits, since each is whole.
    pushed: RefCell<Option<String>>,
    has_news: Notify,
    declined: Notify,
}

impl Stream {
    pub fn is_honored(&self) -> bool {
        self.is_honored.get()
    }

    pub async fn news(&self) -> News {
        loop {
            if self.has_changed.take() {
                return if self.is_honored() { News::Opened } else { News::Closed };
            }
            if let Some(json) = self.pushed.take() {
                return News::Pushed(json);
            }
            self.has_news.notified().await;
        }
    }

    /// Keeps a stream open until this future is dropped, or the server declines.
    pub async fn listen(self: &Rc<Self>, client: &Client, id: &str) -> Infallible {
        if let Ok(_permit) = client.task_streams.try_acquire() {
            tokio::select! {
                biased;
                // FastMCP 4.2 leaves the stream open after it has acknowledged nothing.
                () = self.declined.notified() => {}
                () = self.keep_open(client, id) => {}
            }
        }
        pending().await
    }

    async fn keep_open(self: &Rc<Self>, client: &Client, id: &str) {
        let sink: Sink = Rc::new({
            let (this, id) = (Rc::clone(self), id.to_owned());
            move |notice| match notice {
                Notice::Acknowledged { honored, .. } if honored.task_ids.contains(&id) => this.set_honored(true),
                Notice::Acknowledged { .. } => this.declined.notify_one(),
                Notice::Task(pushed) if pushed.id == id => {
                    this.pushed.replace(Some(pushed.json));
                    this.has_news.notify_one();
                }
                _ => {}
            }
        });
        for endings in 0.. {
            let error = client.send(&mut tasks::listen(id), Some(&sink), || self.is_honored()).await.err();
            if !self.is_honored() && !error.as_ref().is_some_and(|error| error.retryable) {
                return;
            }
            self.set_honored(false);
            sleep(BACKOFF.pause(endings, error.and_then(|error| error.retry_after), jitter())).await;
        }
    }

    fn set_honored(&self, is_honored: bool) {
        if self.is_honored.replace(is_honored) != is_honored {
            self.has_changed.set(true);
            self.has_news.notify_one();
        }
    }
}

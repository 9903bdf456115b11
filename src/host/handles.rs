//! Handles are numbers that are never reused, so a stale one is an error and not a crash.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use once_cell::sync::Lazy;

use super::question::Question;
use super::{Client, Scope, Sub};
use crate::protocol::{Error, Result};
use crate::sync::lock;

pub static CLIENTS: Lazy<Table<Client>> = Lazy::new(|| Table::new(1, "client", "is closed"));
pub static SUBS: Lazy<Table<Sub>> = Lazy::new(|| Table::new(2, "subscription", "is closed"));
pub static CANCELS: Lazy<Table<Scope>> = Lazy::new(|| Table::new(3, "cancel token", "has been freed"));
pub static QUESTIONS: Lazy<Table<Question>> =
    Lazy::new(|| Table::new(4, "reply", "has been given, or nobody waits for it"));

/// Each kind counts up from a start of its own, so that a small number or another kind's handle is known as made up.
/// All stay below 2^53, which a scripting language's numbers can hold.
const KIND_SHIFT: u32 = 50;

pub struct Table<T> {
    entries: Mutex<Entries<T>>,
    first: u64,
    noun: &'static str,
    gone: &'static str,
}

struct Entries<T> {
    live: HashMap<u64, Arc<T>>,
    next: u64,
}

impl<T> Table<T> {
    fn new(kind: u64, noun: &'static str, gone: &'static str) -> Self {
        let first = (kind << KIND_SHIFT) + 1;
        Self { entries: Mutex::new(Entries { live: HashMap::default(), next: first }), first, noun, gone }
    }

    pub fn reserve(&self) -> u64 {
        let mut entries = lock(&self.entries);
        entries.next += 1;
        entries.next - 1
    }

    pub fn insert(&self, id: u64, value: Arc<T>) {
        lock(&self.entries).live.insert(id, value);
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Arc<T>> {
        let entries = lock(&self.entries);
        match entries.live.get(&id) {
            Some(value) => Ok(Arc::clone(value)),
            None if (self.first..entries.next).contains(&id) => Err(self.closed()),
            None if id == 0 => Err(Error::invalid(format!("the {} handle is zero", self.noun))),
            None => Err(Error::invalid(format!("the {} handle was never given out by this library", self.noun))),
        }
    }

    pub fn closed(&self) -> Error {
        Error::cancelled(format!("the {} {}", self.noun, self.gone))
    }

    pub fn remove(&self, id: u64) -> Option<Arc<T>> {
        let mut entries = lock(&self.entries);
        let removed = entries.live.remove(&id);
        // An empty table holds no memory, which a plugin that is unloaded would leak.
        if entries.live.is_empty() {
            entries.live.shrink_to_fit();
        }
        removed
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        lock(&self.entries).live.values().cloned().collect()
    }
}

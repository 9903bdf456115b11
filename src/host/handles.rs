//! The table that turns a handle, which the host holds, into the object that it names.
//!
//! A handle is a number that is never given out twice. So a call that uses a stale one, or races with a close, gets an
//! error and not a crash.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::protocol::{Error, Result};
use crate::sync::lock;

/// Each table counts up from a start of its own, so that a small number or another table's handle is known to be wrong.
/// All stay below 2^53, which a scripting language's floating-point numbers can hold.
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
    /// `kind` differs for each table, and is from 1 to 7. `noun` and `gone` make up the error for a closed handle.
    pub fn new(kind: u64, noun: &'static str, gone: &'static str) -> Self {
        let first = (kind << KIND_SHIFT) + 1;
        Self { entries: Mutex::new(Entries { live: HashMap::default(), next: first }), first, noun, gone }
    }

    /// A new handle, for an object that needs to know it before it is inserted.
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

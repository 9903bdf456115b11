//! A client's log lines on their way to `on_log`. The queue is bounded, since a server can write to stderr faster than
//! the host takes the lines.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::callback;
use super::job::{Budget, Job};
use super::scope::Scope;
use crate::sync::lock;
use crate::transport::Level;

const MOST_LINES: usize = 1024;
const LONGEST_LINE: usize = 32 * 1024;

pub type OnLog = Box<dyn Fn(Level, &str) + Send + Sync>;

pub struct Log {
    pub level: Level,
    on_log: OnLog,
    /// The client's. Once it is closed, no further line is passed on.
    scope: Arc<Scope>,
    /// Each with the number of lines that were dropped after it.
    lines: Mutex<VecDeque<(Level, String, usize)>>,
    is_scheduled: AtomicBool,
}

impl Log {
    pub fn new(level: Level, on_log: OnLog, scope: Arc<Scope>) -> Self {
        Self { level, on_log, scope, lines: Mutex::default(), is_scheduled: AtomicBool::default() }
    }

    pub fn push(&self, level: Level, mut line: String) {
        let mut lines = lock(&self.lines);
        let is_full = lines.len() >= MOST_LINES;
        match lines.back_mut() {
            Some((_, _, dropped)) if is_full => *dropped += 1,
            _ => {
                if let Some(end) = (LONGEST_LINE..line.len()).find(|end| line.is_char_boundary(*end)) {
                    line = format!("{}…", &line[..end]);
                }
                lines.push_back((level, line, 0));
            }
        }
    }

    fn take(&self) -> Option<(Level, String)> {
        let mut lines = lock(&self.lines);
        let (level, line, dropped) = lines.pop_front()?;
        if dropped > 0 {
            lines.push_front((Level::Warn, format!("{dropped} log lines were dropped"), 0));
        }
        Some((level, line))
    }
}

impl Job for Log {
    fn is_scheduled(&self) -> &AtomicBool {
        &self.is_scheduled
    }

    fn due(&self) -> usize {
        if self.scope.is_closed() {
            0
        } else {
            lock(&self.lines).iter().map(|(.., dropped)| if *dropped > 0 { 2 } else { 1 }).sum()
        }
    }

    fn run(&self, budget: Budget) -> usize {
        let mut ran = 0;
        while budget.allows_more(ran)
            && let Some(_running) = self.scope.hold()
            && let Some((level, line)) = self.take()
        {
            callback::run(&self.scope, || (self.on_log)(level, &line));
            ran += 1;
        }
        ran
    }
}

//! Turning a panic into an error and a log line, so that a bug in the library neither ends the host nor goes unseen.
//!
//! Only the panic hook learns where a panic happened, and only the code that catches it knows who is waiting. So the
//! hook leaves a description on the panicking thread, and the catcher picks it up.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use crate::protocol::{Error, Result};

thread_local! {
    /// The message and place of this thread's last panic. A destructor would keep a plugin from unloading.
    static DESCRIPTION: Cell<ManuallyDrop<Option<String>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

static LOG: OnceLock<fn(&Error)> = OnceLock::new();

/// Replaces the standard hook, which prints to stderr. The hook belongs to this library's own copy of the standard
/// library, so a Rust host keeps its own.
///
/// `log` is called on any thread, once the panic has been caught.
pub fn install_hook(log: fn(&Error)) {
    let _ = LOG.set(log);
    std::panic::set_hook(Box::new(|panic| drop(replace_description(Some(panic.to_string().replace('\n', " "))))));
}

/// Runs `work`. A panic is logged, and becomes the error.
#[inline]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| caught())
}

/// Like [`catch`], but it is left to the caller to [`log`] the error.
pub fn catch_unlogged<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| take().unwrap_or_else(Error::panicked))
}

/// Logs the panic that has just unwound on this thread, and gives its error.
#[cold]
pub fn caught() -> Error {
    let error = take().unwrap_or_else(Error::panicked);
    log(&error);
    error
}

/// Logs a panic on this thread that other code has caught, as tokio does with that of a task.
pub fn log_unclaimed() {
    if let Some(error) = take() {
        log(&error);
    }
}

pub fn log(error: &Error) {
    if let Some(log) = LOG.get() {
        log(error);
    }
}

fn take() -> Option<Error> {
    let description = replace_description(None)?;
    let plain = Error::panicked();
    Some(Error::new(plain.status, format!("{plain}: version {} {description}", env!("CARGO_PKG_VERSION"))))
}

fn replace_description(description: Option<String>) -> Option<String> {
    ManuallyDrop::into_inner(DESCRIPTION.replace(ManuallyDrop::new(description)))
}

//! What the current thread may do, given the callback that it is in.
//!
//! The host may call the library from inside a callback. Such a call must not wait for that callback to end, must not
//! block the I/O thread, and must be woken when the callback's owner is closed. These thread-locals let it know.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::scope::Scope;
use crate::protocol::{Error, Result};
use crate::sync::OnDrop;

type Deferred = Vec<Box<dyn FnOnce()>>;

// None of these has a destructor, which would keep a plugin from unloading. Nothing leaks, since they hold no memory
// outside a call into the library.
thread_local! {
    /// Inside a callback, the scope that its blocking calls join. Otherwise `None`.
    static WAITS: RefCell<ManuallyDrop<Option<Arc<Scope>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static DEFERRED: RefCell<ManuallyDrop<Deferred>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static IS_IO_THREAD: Cell<bool> = const { Cell::new(false) };
    static IS_WAKING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a callback of the host's. Closing `waits` cancels the blocking calls that it makes.
pub fn run<T>(waits: &Arc<Scope>, callback: impl FnOnce() -> T) -> T {
    let outer = WAITS.with_borrow_mut(|current| current.replace(Arc::clone(waits)));
    let _restore = OnDrop::new(|| drop(WAITS.with_borrow_mut(|current| std::mem::replace(&mut **current, outer))));
    callback()
}

/// Runs a wake function, which may not wait.
pub fn run_wake(waits: &Arc<Scope>, wake: impl FnOnce()) {
    let outer = IS_WAKING.replace(true);
    let _restore = OnDrop::new(|| IS_WAKING.set(outer));
    run(waits, wake);
}

/// The `waits` of the innermost callback that this thread is in.
pub fn current() -> Option<Arc<Scope>> {
    WAITS.with_borrow(|current| (**current).clone())
}

pub fn is_inside() -> bool {
    WAITS.with_borrow(|current| current.is_some())
}

pub fn is_waking() -> bool {
    IS_WAKING.get()
}

pub fn mark_io_thread() {
    IS_IO_THREAD.set(true);
}

pub fn is_io_thread() -> bool {
    IS_IO_THREAD.get()
}

pub fn check_may_wait() -> Result<()> {
    if is_io_thread() || is_waking() {
        return Err(Error::invalid("this call would wait, which an inline callback or a wake function must not"));
    }
    Ok(())
}

/// Leaves `action` for when this thread is outside every callback.
pub fn defer(action: impl FnOnce() + 'static) {
    DEFERRED.with_borrow_mut(|deferred| deferred.push(Box::new(action)));
}

/// Whoever has run callbacks calls this afterwards, once it holds no membership that a close might wait for.
pub fn run_deferred() {
    if !is_inside() {
        for action in DEFERRED.with_borrow_mut(|deferred| std::mem::take(&mut **deferred)) {
            action();
        }
    }
}

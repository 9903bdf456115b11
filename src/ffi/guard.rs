//! What every exported function wraps its body in.
//!
//! No panic gets out into C, a `pthread_cancel` waits until the call has returned, and nothing is done in the child of a
//! fork. The guard also turns the body's `Result` into a status and the `out` and `err` arguments.

use std::ptr::null_mut;
use std::sync::Arc;

use super::status::{mcp_error, mcp_status};
use crate::host;
use crate::os::defer_cancellation;
use crate::panic;
use crate::protocol::{Error, Result};

/// How an export fails.
pub enum Failure {
    Error(Arc<Error>),
    /// A wait found nothing. That is MCP_TIMEOUT with no error, so that an empty poll allocates nothing.
    Nothing,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(Arc::new(error))
    }
}

#[inline]
fn guarded<T>(body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let _deferred = defer_cancellation();
    let entered = || {
        host::enter()?;
        body()
    };
    panic::catch(entered)?
}

/// An export that gives a status. `err` is NULL or writable.
#[inline]
pub unsafe fn export(err: *mut *mut mcp_error, body: impl FnOnce() -> Result<(), Failure>) -> mcp_status {
    let (status, error) = match guarded(body) {
        Ok(()) => (mcp_status::MCP_OK, None),
        Err(Failure::Nothing) => (mcp_status::MCP_TIMEOUT, None),
        Err(Failure::Error(error)) => (error.status.into(), Some(error)),
    };
    if !err.is_null() {
        // SAFETY: the caller's promise.
        unsafe { err.write(error.map_or(null_mut(), |error| mcp_error::exported(&error).into_raw())) };
    }
    status
}

/// An export that also gives a value, or `empty` if it fails. `out` and `err` are NULL or writable.
#[inline]
pub unsafe fn export_to<T>(
    out: *mut T,
    empty: T,
    err: *mut *mut mcp_error,
    body: impl FnOnce() -> Result<T, Failure>,
) -> mcp_status {
    // SAFETY: the caller's promise.
    unsafe {
        if out.is_null() {
            return export(err, || Err(Error::invalid("out is NULL").into()));
        }
        out.write(empty);
        export(err, || body().map(|value| out.write(value)))
    }
}

/// An export with no way to report a failure.
pub fn quietly<T>(body: impl FnOnce() -> Result<T>) -> Option<T> {
    guarded(|| Ok(body()?)).ok()
}

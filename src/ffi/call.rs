//! Cancel tokens, and the options of a call.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::time::Duration;

use super::arguments::{self, User, timeout};
use super::exported::text_or_null;
use super::guard::quietly;
use crate::host::{CANCELS, CallOptions, OnProgress, OnTask};
use crate::protocol::{Result, c_prose};

/// Cancels calls. The zero handle is no token.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct mcp_cancel {
    pub id: u64,
}

/// Reports on a long call, never after its result. `total` is 0 and the borrowed `message` NULL if the server gave
/// none. A blocking call runs it on the calling thread, and a twin where `callbacks` says. At most the newest 64 wait.
pub type mcp_progress_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, progress: f64, total: f64, message: *const c_char)>;

/// A call has become a task, or its task's status or message has changed. `status` is "working", "input_required",
/// "completed", "failed" or "cancelled". The texts are borrowed, and `message` may be NULL. It runs where
/// mcp_progress_fn does, never after the result. The id may give access to the result, so keep it like a secret.
pub type mcp_task_fn = Option<
    unsafe extern "C" fn(user: *mut c_void, task_id: *const c_char, status: *const c_char, message: *const c_char),
>;

/// The options of one request, or of one wait for an acknowledgement.
#[repr(C)]
pub struct mcp_call_options {
    /// sizeof(mcp_call_options)
    pub size: usize,
    /// For the whole call, with its pages, its rounds of input and its task. Default 60 s; or MCP_FOREVER.
    pub timeout_ms: i32,
    /// Ask the server even if the answer is cached.
    pub bypass_cache: bool,
    pub on_progress: mcp_progress_fn,
    pub progress_user: *mut c_void,
    pub cancel: mcp_cancel,
    /// For mcp_call_tool and mcp_task_wait. It lets the server make a task of a call that it could also answer directly.
    /// Once it has been called, only `cancel` cancels the task, and mcp_task_wait can take it up again.
    pub on_task: mcp_task_fn,
    pub task_user: *mut c_void,
    /// Any number by which the host knows this call. mcp_reply_tag gives it for the call's requests for input.
    pub tag: u64,
}

pub unsafe fn call_options(options: *const mcp_call_options) -> Result<CallOptions> {
    // SAFETY: the caller's promise.
    unsafe { call_options_within(options, Duration::from_secs(60)) }
}

/// For a call with a default timeout of its own.
pub unsafe fn call_options_within(options: *const mcp_call_options, default_timeout: Duration) -> Result<CallOptions> {
    // SAFETY: the header's contract.
    let options = unsafe { arguments::options(options) }?;
    let user = User::new(options.progress_user);
    let on_progress = options.on_progress.map(|on_progress| -> OnProgress {
        Box::new(move |report| {
            let message = report.message.as_deref().map(c_prose);
            // SAFETY: the host's function, called as the header says.
            unsafe { on_progress(user.get(), report.progress, report.total.unwrap_or(0.0), text_or_null(&message)) }
        })
    });
    let user = User::new(options.task_user);
    let on_task = options.on_task.map(|on_task| -> OnTask {
        Box::new(move |task| {
            let (id, status, message) =
                (c_prose(&task.id), c_prose(&task.status), task.message.as_deref().map(c_prose));
            // SAFETY: the host's function, called as the header says.
            unsafe { on_task(user.get(), id.as_ptr(), status.as_ptr(), text_or_null(&message)) }
        })
    });
    Ok(CallOptions {
        timeout: if options.timeout_ms == 0 { Some(default_timeout) } else { timeout(options.timeout_ms)? },
        cancel: (options.cancel.id != 0).then(|| CANCELS.get(options.cancel.id)).transpose()?,
        bypass_cache: options.bypass_cache,
        on_progress,
        on_task,
        on_prompt: None,
        tag: options.tag,
    })
}

/// ---- Cancelling ----
///
/// Makes a token, which the caller frees. It is made before the call, so cancelling cannot race with the call's start.
/// One token may serve many calls, on any clients. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_cancel_new() -> mcp_cancel {
    let id = quietly(|| {
        let id = CANCELS.reserve();
        CANCELS.insert(id, Arc::default());
        Ok(id)
    });
    mcp_cancel { id: id.unwrap_or(0) }
}

/// Ends every call that has the token, now or later, with MCP_CANCELLED, and cancels it on the wire, with its task if
/// it has one. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_cancel_fire(cancel: mcp_cancel) {
    quietly(|| CANCELS.get(cancel.id).map(|token| token.close()));
}

/// Frees a token without firing it. Calls that have it go on. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn mcp_cancel_free(cancel: mcp_cancel) {
    quietly(|| Ok(CANCELS.remove(cancel.id)));
}

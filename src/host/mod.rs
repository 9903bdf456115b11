//! Living in another program's process, between the C surface (`ffi`) and the async code (`client`).
//!
//! The host calls from any of its threads, with numbers for handles, and expects to block or to be called back. The
//! layers below run on one I/O thread and know nothing of that. This layer joins the two:
//!
//! - `runtime` starts and stops the I/O thread, and carries commands to it.
//! - `client`, `sub` and `question` are what the handles name, and `call` is one request on its way.
//! - `dispatch` runs callbacks where the host asked for them.
//! - `scope` lets a close cancel all that is under way, and wait for it.
//!
//! No lock is held while the host's code runs.

mod call;
mod callback;
mod client;
mod dispatch;
mod handles;
mod job;
mod log;
mod notifier;
mod operation;
mod process;
mod pump;
mod question;
mod runtime;
mod scope;
mod sign_in;
mod sub;
mod sub_callbacks;

pub use call::{CANCELS, Call, CallOptions, OnProgress, OnTask};
pub use client::{CLIENTS, Callbacks, Client, Config, shutdown};
pub use dispatch::Mode;
pub use process::enter;
pub use question::QUESTIONS;
pub use sign_in::Account;
pub use sub::{SUBS, Sub};
pub use sub_callbacks::Delivery;

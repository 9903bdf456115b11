//! Living in another's process: the runtime's life, waiting, and running callbacks.

mod call;
mod callback;
mod client;
mod dispatch;
mod handles;
mod log;
mod operation;
mod process;
mod pump;
mod question;
mod runtime;
mod scope;
mod signal;
mod sub;
mod sub_callbacks;

pub use call::{Call, CallOptions, OnProgress};
pub use client::{Callbacks, Client, Config, shutdown};
pub use dispatch::Mode;
pub use handles::{CANCELS, CLIENTS, QUESTIONS, SUBS};
pub use process::enter;
pub use scope::Scope;
pub use sub::{Delivery, Sub};

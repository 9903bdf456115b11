//! Makes a legacy server (revisions 2024-11-05 to 2025-11-25) look like a modern one.
//!
//! Its `initialize` stands in for `server/discover`, and `resources/subscribe` with its one stream of notifications
//! stands in for `subscriptions/listen`. A `Session` does that over any `Channel`: stdio or one of two HTTP transports.

mod channel;
mod inbox;
mod questions;
mod session;
mod subscribers;

pub use self::channel::Channel;
pub use self::inbox::Inbox;
pub use self::questions::Origin;
pub use self::session::Session;

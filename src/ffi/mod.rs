//! The C surface. The `///` comments here are the header's text, and the modules stand in the header's order.

#![allow(non_camel_case_types)]
// The header states each function's contract in C's terms.
#![allow(clippy::missing_safety_doc)]

mod status;

mod oauth_options;

mod options;

mod client;

mod config;

mod reply;

mod result;

mod call;

mod request;

mod tasks;

mod completion;

mod sign_in;

mod filter;

mod event;

mod sub;

mod pump;

mod watch;

mod arguments;
mod exported;
mod guard;

//! The system's name lookup, run off the I/O thread.
//!
//! reqwest's own resolver would use tokio's pool of threads, which panics when none can be started.

use std::net::ToSocketAddrs;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::task::offload;

pub struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = offload(move || (name.as_str(), 0).to_socket_addrs()).await;
            let addresses = found??;
            Ok(Box::new(addresses) as Addrs)
        })
    }
}

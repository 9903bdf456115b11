//! The system's name lookup, run off the I/O thread.
//!
//! reqwest's own resolver would use tokio's pool of threads, which panics when none can be started.

use std::error::Error;
use std::net::{SocketAddr, ToSocketAddrs};
use std::vec;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use crate::task::offload;

pub struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(look_up(name.as_str().to_owned()).await?) as Addrs) })
    }
}

pub async fn look_up(name: String) -> Result<vec::IntoIter<SocketAddr>, Box<dyn Error + Send + Sync>> {
    Ok(offload(move || (name, 0).to_socket_addrs()).await??)
}

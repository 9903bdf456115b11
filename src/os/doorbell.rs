//! Wakes the I/O thread from any other. On unix it is a descriptor, because a tokio waker touches a thread-local.

use std::io;
use std::sync::Arc;

#[cfg(unix)]
pub struct Doorbell(super::Beacon);

#[cfg(unix)]
pub struct Door(tokio::io::unix::AsyncFd<Arc<Doorbell>>);

#[cfg(unix)]
impl std::os::fd::AsRawFd for Doorbell {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.0.descriptor() as std::os::fd::RawFd
    }
}

#[cfg(unix)]
impl Doorbell {
    /// On the I/O thread.
    pub fn new() -> io::Result<(Arc<Self>, Door)> {
        let doorbell = Arc::new(Self(super::Beacon::new()?));
        // SAFETY: the beacon owns its descriptor, which stays open and the same for as long as the door holds it.
        let door = unsafe {
            tokio::io::unix::AsyncFd::register_with_interest(Arc::clone(&doorbell), tokio::io::Interest::READABLE)
        }?;
        Ok((doorbell, Door(door)))
    }

    pub fn ring(&self) {
        self.0.raise();
    }
}

#[cfg(unix)]
impl Door {
    pub async fn rung(&self) {
        if let Ok(mut readiness) = self.0.readable().await {
            readiness.clear_ready();
            // Edge-triggered epoll reports every write to an eventfd, whose counter never fills. A pipe would.
            if !cfg!(target_os = "linux") {
                self.0.get_ref().0.lower();
            }
        }
    }
}

#[cfg(windows)]
pub struct Doorbell(tokio::sync::Notify);

#[cfg(windows)]
pub struct Door(Arc<Doorbell>);

#[cfg(windows)]
impl Doorbell {
    pub fn new() -> io::Result<(Arc<Self>, Door)> {
        let doorbell = Arc::new(Self(tokio::sync::Notify::new()));
        Ok((Arc::clone(&doorbell), Door(doorbell)))
    }

    pub fn ring(&self) {
        self.0.notify_one();
    }
}

#[cfg(windows)]
impl Door {
    pub async fn rung(&self) {
        self.0.0.notified().await;
    }
}

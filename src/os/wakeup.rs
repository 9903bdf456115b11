//! How any thread wakes the I/O thread.
//!
//! On unix it writes to a descriptor that the runtime watches. A tokio waker would be simpler, but it registers a
//! thread-local destructor on the calling thread, and glibc does not unload a plugin that has left one behind.

pub use implementation::Wakeup;

#[cfg(unix)]
mod implementation {
    use std::io;
    use std::os::fd::{AsRawFd, RawFd};
    use std::sync::Arc;

    use tokio::io::Interest;
    use tokio::io::unix::AsyncFd;

    use crate::os::EventDescriptor;

    pub struct Wakeup(EventDescriptor);

    pub struct Receiver(AsyncFd<Arc<Wakeup>>);

    impl AsRawFd for Wakeup {
        fn as_raw_fd(&self) -> RawFd {
            self.0.raw() as RawFd
        }
    }

    impl Wakeup {
        /// Must be called inside the runtime that is to be woken.
        pub fn new() -> io::Result<(Arc<Self>, Receiver)> {
            let wakeup = Arc::new(Self(EventDescriptor::new()?));
            // SAFETY: `Wakeup` owns its descriptor, which stays open and the same for as long as the receiver holds it.
            let registered = unsafe { AsyncFd::register_with_interest(Arc::clone(&wakeup), Interest::READABLE) }?;
            Ok((wakeup, Receiver(registered)))
        }

        pub fn wake(&self) {
            self.0.set();
        }
    }

    impl Receiver {
        pub async fn woken(&self) {
            if let Ok(mut readiness) = self.0.readable().await {
                readiness.clear_ready();
                // Linux needs no read: edge-triggered epoll reports every write to an eventfd, whose counter never
                // fills. The pipe that is used elsewhere would.
                if !cfg!(target_os = "linux") {
                    self.0.get_ref().0.clear();
                }
            }
        }
    }
}

#[cfg(windows)]
mod implementation {
    use std::io;
    use std::sync::Arc;

    use tokio::sync::Notify;

    pub struct Wakeup(Notify);

    pub struct Receiver(Arc<Wakeup>);

    impl Wakeup {
        pub fn new() -> io::Result<(Arc<Self>, Receiver)> {
            let wakeup = Arc::new(Self(Notify::new()));
            Ok((Arc::clone(&wakeup), Receiver(wakeup)))
        }

        pub fn wake(&self) {
            self.0.notify_one();
        }
    }

    impl Receiver {
        pub async fn woken(&self) {
            self.0.0.notified().await;
        }
    }
}

//! A descriptor whose readability is a flag, for waking the host's loop. It is a socket, because on Windows `select`,
//! libuv and Qt wait on nothing else.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::windows::io::AsRawSocket;

use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, SOCKET, WSAPOLLFD, WSAPoll};

/// Loopback may deliver a moment after `send` returns. A datagram that `clear` missed would make the host spin.
const DELIVERY_PATIENCE_MS: i32 = 100;

/// Readable from `set` until `clear`. It is connected to itself, so no other socket can send to it.
pub struct EventDescriptor(UdpSocket);

impl EventDescriptor {
    pub fn new() -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(socket.local_addr()?)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    pub fn set(&self) {
        let _ = self.0.send(&[1]);
    }

    pub fn clear(&self) {
        let mut readable = WSAPOLLFD { fd: self.0.as_raw_socket() as SOCKET, events: POLLRDNORM, revents: 0 };
        // SAFETY: there is one entry, and its socket is open.
        unsafe { WSAPoll(&mut readable, 1, DELIVERY_PATIENCE_MS) };
        while self.0.recv(&mut [0]).is_ok() {}
    }

    pub fn raw(&self) -> isize {
        self.0.as_raw_socket() as isize
    }
}

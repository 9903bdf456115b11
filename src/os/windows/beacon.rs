//! The socket that wakes a host's own loop: `select`, libuv and Qt wait on nothing else here.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::windows::io::AsRawSocket;

use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, SOCKET, WSAPOLLFD, WSAPoll};

/// Loopback may deliver a moment after `send` returns. A datagram that `lower` missed would make the host spin.
const DELIVERY_PATIENCE_MS: i32 = 100;

/// Readable from `raise` until `lower`. It is connected to itself, so it hears nobody else.
pub struct Beacon(UdpSocket);

impl Beacon {
    pub fn new() -> io::Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(socket.local_addr()?)?;
        socket.set_nonblocking(true)?;
        Ok(Self(socket))
    }

    pub fn raise(&self) {
        let _ = self.0.send(&[1]);
    }

    pub fn lower(&self) {
        let mut readable = WSAPOLLFD { fd: self.0.as_raw_socket() as SOCKET, events: POLLRDNORM, revents: 0 };
        // SAFETY: there is one entry, and its socket is open.
        unsafe { WSAPoll(&mut readable, 1, DELIVERY_PATIENCE_MS) };
        while self.0.recv(&mut [0]).is_ok() {}
    }

    pub fn descriptor(&self) -> isize {
        self.0.as_raw_socket() as isize
    }
}

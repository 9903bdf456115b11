//! The implementation for Windows 10 and later.

mod child;
mod command_line;
mod event_descriptor;
mod spawn;

use std::ffi::{CStr, OsString};
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::PathBuf;
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::{
    ERROR_COMMITMENT_LIMIT, ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_MEMORY, ERROR_OUTOFMEMORY,
    ERROR_TOO_MANY_OPEN_FILES, HANDLE, INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Networking::WinSock::{WSAEMFILE, WSAENOBUFS};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
};
use windows_sys::core::BOOL;

pub use child::{Child, Output, Spawned, Stdin};
pub use event_descriptor::EventDescriptor;
pub use spawn::spawn;

use crate::os::{STACK_BYTES, is_our_shared_library};

/// What a server gets of the host's environment: the official SDKs' set, and what batch files and installers expect.
pub const INHERITED_ENV: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "WINDIR",
];

pub const EXHAUSTION_CODES: &[i32] = &[
    ERROR_COMMITMENT_LIMIT as i32,
    ERROR_NO_SYSTEM_RESOURCES as i32,
    ERROR_NOT_ENOUGH_MEMORY as i32,
    ERROR_OUTOFMEMORY as i32,
    ERROR_TOO_MANY_OPEN_FILES as i32,
    WSAEMFILE,
    WSAENOBUFS,
];

/// Dropping it detaches the thread.
pub struct Thread(thread::JoinHandle<()>);

impl Thread {
    pub fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        thread::Builder::new().name(name.to_string_lossy().into()).stack_size(STACK_BYTES).spawn(body).map(Self)
    }

    /// Waits until the thread is gone, thread-local destructors included. A thread that joins itself is detached.
    pub fn join(self) {
        if self.0.thread().id() != thread::current().id() {
            let _ = self.0.join();
        }
    }
}

/// Windows has no signal mask.
#[derive(Clone, Copy)]
pub struct CallbackSignals;

impl CallbackSignals {
    pub fn of_this_thread() -> Self {
        Self
    }

    pub fn unblock(&self) -> impl Sized {}
}

/// Only glibc's keys need to be given back.
#[cfg(feature = "tls")]
pub fn note_tls_key(_first_use: impl FnOnce()) {}

/// Windows has no `pthread_cancel`.
pub fn defer_cancellation() -> impl Sized {}

/// Windows has no fork.
pub fn on_fork_in_child(_handler: extern "C" fn()) {}

/// Keeps the DLL mapped for good, since our threads may outlive a plugin's FreeLibrary.
pub fn pin_library() {
    let this_module = |flags| {
        let (address, mut module) = (pin_library as *const u16, ptr::null_mut());
        // SAFETY: with FROM_ADDRESS, the address is only compared.
        unsafe { GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &mut module) };
        module
    };
    let module = this_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    // SAFETY: the buffer has the capacity that is passed with it.
    let file = path_from(|buffer, capacity| unsafe { GetModuleFileNameW(module, buffer, capacity) });
    if is_our_shared_library(&file) {
        this_module(GET_MODULE_HANDLE_EX_FLAG_PIN);
    }
}

/// For the calls that write a path to a buffer and return its length.
fn path_from(fill: impl FnOnce(*mut u16, u32) -> u32) -> PathBuf {
    const LONGEST_PATH: u32 = 32_768;
    let mut buffer = vec![0; LONGEST_PATH as usize];
    let length = fill(buffer.as_mut_ptr(), LONGEST_PATH);
    buffer.truncate(length as usize);
    OsString::from_wide(&buffer).into()
}

fn check(succeeded: BOOL) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Takes the result of a call that opens a handle.
///
/// # Safety
/// `result` tells of a failure, or is an open handle that has no other owner.
unsafe fn adopt(result: HANDLE) -> io::Result<OwnedHandle> {
    if result.is_null() || result == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(result) })
}

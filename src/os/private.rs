//! What signing in needs from the system: files, a folder and a port that only this user or this process can get at.

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

#[cfg(unix)]
mod unix {
    use std::fs::{self, DirBuilder, File, OpenOptions};
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
    use std::path::{Path, PathBuf};
    use std::{env, io};

    use tokio::net::TcpSocket;

    /// Where programs keep a user's state, by the XDG Base Directory Specification or Apple's conventions.
    pub fn state_folder() -> Option<PathBuf> {
        let home = || env::home_dir().filter(|home| home.is_absolute());
        if cfg!(target_os = "macos") {
            return Some(home()?.join("Library/Application Support"));
        }
        let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        chosen.or_else(|| Some(home()?.join(".local/state")))
    }

    pub fn create_folder(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub fn open_options() -> OpenOptions {
        let mut options = OpenOptions::new();
        options.mode(0o600);
        options
    }

    /// Puts `new` in the place of `old` in one step.
    pub fn replace(new: &Path, old: &Path) -> io::Result<()> {
        fs::rename(new, old)?;
        // This makes the rename survive a power cut. Some file systems cannot do it, and the file is in place anyway.
        let _ = old.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }

    /// `None`, since only the file's mode protects it here.
    pub fn protect(_data: &[u8]) -> io::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    pub fn unprotect(_data: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// A port that listens is ours already. This lets us have it again while its last connections are in TIME_WAIT.
    pub fn keep_port_to_ourselves(socket: &TcpSocket) -> io::Result<()> {
        socket.set_reuseaddr(true)
    }
}

#[cfg(windows)]
mod windows {
    use std::fs::{self, OpenOptions};
    use std::os::windows::io::AsRawSocket;
    use std::path::{Path, PathBuf};
    use std::ptr::{null, null_mut};
    use std::time::Duration;
    use std::{env, io, slice, thread};

    use tokio::net::TcpSocket;
    use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, LocalFree};
    use windows_sys::Win32::Networking::WinSock::{SO_EXCLUSIVEADDRUSE, SOCKET, SOL_SOCKET, setsockopt};
    use windows_sys::Win32::Security::Cryptography::{
        CRYPT_INTEGER_BLOB, CRYPTPROTECT_UI_FORBIDDEN, CryptProtectData, CryptUnprotectData,
    };
    use windows_sys::core::BOOL;

    /// Not the roaming folder: two machines with a copy of one refresh token would kill the grant.
    pub fn state_folder() -> Option<PathBuf> {
        env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute())
    }

    /// It inherits its parent's access rights, which in a user's profile are that user's.
    pub fn create_folder(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    pub fn open_options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Puts `new` in the place of `old` in one step. That fails while a virus scanner or an indexer has either open.
    pub fn replace(new: &Path, old: &Path) -> io::Result<()> {
        let is_in_use = |code: i32| [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].contains(&(code as u32));
        for _ in 0..40 {
            match fs::rename(new, old) {
                Err(cause) if cause.raw_os_error().is_some_and(is_in_use) => thread::sleep(Duration::from_millis(25)),
                outcome => return outcome,
            }
        }
        fs::rename(new, old)
    }

    /// Encrypts with DPAPI, for this user alone.
    pub fn protect(data: &[u8]) -> io::Result<Option<Vec<u8>>> {
        // SAFETY: both blobs are valid, and the other pointers are optional.
        let call = |input, output| unsafe {
            CryptProtectData(input, null(), null(), null(), null(), CRYPTPROTECT_UI_FORBIDDEN, output)
        };
        through_dpapi(data, call).map(Some)
    }

    pub fn unprotect(data: &[u8]) -> Option<Vec<u8>> {
        // SAFETY: both blobs are valid, and the other pointers are optional.
        let call = |input, output| unsafe {
            CryptUnprotectData(input, null_mut(), null(), null(), null(), CRYPTPROTECT_UI_FORBIDDEN, output)
        };
        through_dpapi(data, call).ok()
    }

    fn through_dpapi(
        data: &[u8],
        call: impl FnOnce(*const CRYPT_INTEGER_BLOB, *mut CRYPT_INTEGER_BLOB) -> BOOL,
    ) -> io::Result<Vec<u8>> {
        let size = data.len().try_into().map_err(io::Error::other)?;
        let input = CRYPT_INTEGER_BLOB { cbData: size, pbData: data.as_ptr().cast_mut() };
        let mut output = CRYPT_INTEGER_BLOB { cbData: 0, pbData: null_mut() };
        if call(&input, &mut output) == 0 || output.pbData.is_null() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: after a success `output` is that many bytes, which the caller frees with LocalFree.
        unsafe {
            let bytes = slice::from_raw_parts(output.pbData, output.cbData as usize).to_vec();
            LocalFree(output.pbData.cast());
            Ok(bytes)
        }
    }

    /// Otherwise another program could bind the same port and get the redirect (RFC 8252, appendix B.3).
    pub fn keep_port_to_ourselves(socket: &TcpSocket) -> io::Result<()> {
        let (socket, enabled) = (socket.as_raw_socket() as SOCKET, 1i32);
        // SAFETY: the socket is open, and the value has the size that is passed with it.
        let failed = unsafe { setsockopt(socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, (&raw const enabled).cast(), 4) };
        if failed == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}

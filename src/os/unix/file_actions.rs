//! The list of what `posix_spawn` does to a child's descriptors and directory, before the child becomes the program.

use std::ffi::{CStr, c_int};
use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, mem};

use super::check;

pub struct FileActions(libc::posix_spawn_file_actions_t);

// SAFETY: the list that it points to is its own.
unsafe impl Send for FileActions {}

impl FileActions {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the type is plain data, and holds no pointer to itself.
        unsafe {
            let mut actions = mem::zeroed();
            check(libc::posix_spawn_file_actions_init(&mut actions))?;
            Ok(Self(actions))
        }
    }

    pub fn as_raw(&self) -> &libc::posix_spawn_file_actions_t {
        &self.0
    }

    pub fn duplicate(&mut self, descriptor: &OwnedFd, target: c_int) -> io::Result<()> {
        // SAFETY: the actions are initialised.
        check(unsafe { libc::posix_spawn_file_actions_adddup2(&mut self.0, descriptor.as_raw_fd(), target) })
    }

    /// False before glibc 2.29 and macOS 10.15.
    pub fn change_directory(&mut self, directory: &CStr) -> io::Result<bool> {
        // SAFETY: this function takes a path, which it copies.
        unsafe { self.add_if_supported(c"posix_spawn_file_actions_addchdir_np", directory.as_ptr()) }
    }

    /// Calls a function that older C libraries lack. Linking to it would keep the library from loading there.
    ///
    /// # Safety
    /// `function` takes the actions and `argument`, and returns an error number.
    pub unsafe fn add_if_supported<T>(&mut self, function: &CStr, argument: T) -> io::Result<bool> {
        type Add<T> = unsafe extern "C" fn(*mut libc::posix_spawn_file_actions_t, T) -> c_int;
        // SAFETY: the caller's promise, and NULL is None.
        unsafe {
            let add: Option<Add<T>> = mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, function.as_ptr()));
            add.map_or(Ok(false), |add| check(add(&mut self.0, argument)).map(|()| true))
        }
    }

    #[cfg(target_os = "linux")]
    pub fn close(&mut self, descriptor: c_int) -> io::Result<()> {
        // SAFETY: the actions are initialised.
        check(unsafe { libc::posix_spawn_file_actions_addclose(&mut self.0, descriptor) })
    }
}

impl Drop for FileActions {
    fn drop(&mut self) {
        // SAFETY: initialised, and destroyed only here.
        unsafe { libc::posix_spawn_file_actions_destroy(&mut self.0) };
    }
}

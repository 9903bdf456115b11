//! Allocations whose size a server chooses. Rust aborts the process when an ordinary one fails; these give an error.

use std::hint::black_box;

use super::Error;

/// glibc maps a block of this size on its own, whatever has been freed before (mallopt(3), M_MMAP_THRESHOLD).
pub const ALWAYS_MAPPED: usize = 33 << 20;
/// An allocation from this size on must leave `HEADROOM` for the small ones, ours and the host's, that cannot fail.
const LARGE: usize = 4 << 20;
const HEADROOM: usize = ALWAYS_MAPPED;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NoMemory;

impl From<NoMemory> for Error {
    fn from(_: NoMemory) -> Self {
        Self::exhausted("hold the server's message", "there is not enough memory")
    }
}

/// Fails if taking `bytes` now would leave the process next to nothing. It touches no page.
pub fn ensure_room(bytes: usize) -> Result<(), NoMemory> {
    if bytes >= LARGE {
        let mut probe = Vec::<u8>::new();
        probe.try_reserve_exact(bytes.saturating_add(HEADROOM)).map_err(|_| NoMemory)?;
        // The compiler may remove an allocation that nothing uses.
        black_box(probe);
    }
    Ok(())
}

/// Makes room for `more` elements: exactly that in an empty vector, and else by doubling.
#[inline]
pub fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<(), NoMemory> {
    if vector.capacity() - vector.len() >= more {
        return Ok(());
    }
    let capacity = vector.len().saturating_add(more).max(vector.capacity().saturating_mul(2));
    ensure_room((capacity - vector.capacity()).saturating_mul(size_of::<T>()))?;
    vector.try_reserve_exact(capacity - vector.len()).map_err(|_| NoMemory)
}

#[inline]
pub fn push<T>(vector: &mut Vec<T>, element: T) -> Result<(), NoMemory> {
    reserve(vector, 1)?;
    vector.push(element);
    Ok(())
}

pub fn string_with_capacity(capacity: usize) -> Result<String, NoMemory> {
    let mut string = String::new();
    ensure_room(capacity)?;
    string.try_reserve_exact(capacity).map_err(|_| NoMemory)?;
    Ok(string)
}

/// A copy that a NUL can be added to without moving it.
pub fn copy(text: &str) -> Result<String, NoMemory> {
    Ok(string_with_capacity(text.len() + 1)? + text)
}

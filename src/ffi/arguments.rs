//! Checking what C passes to an exported function, and turning it into Rust's types.
//!
//! The unsafe functions here rely on the header's contract: each pointer is NULL or what the header says that it is.
//! Every mistake that can be detected becomes an error that names the argument.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::time::Duration;
use std::{ptr, slice};

use crate::protocol::{Error, Result, Status};

/// As a timeout: wait for as long as it takes.
pub const MCP_FOREVER: i32 = -1;

/// No options struct will grow this large, so a larger size was never set.
const LARGEST_OPTIONS: usize = 4096;

/// The host's own pointer, which we only hand back.
#[derive(Clone, Copy)]
pub struct User(*mut c_void);

// SAFETY: never dereferenced here. The header tells the host on which threads it comes back.
unsafe impl Send for User {}
// SAFETY: as above.
unsafe impl Sync for User {}

impl User {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer)
    }

    pub fn get(self) -> *mut c_void {
        self.0
    }
}

pub fn required<T>(value: Option<T>, name: &str) -> Result<T> {
    value.ok_or_else(|| Error::invalid(format!("{name} is NULL")))
}

pub unsafe fn optional_text<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: not NULL, so a C string.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose()
        .map_err(|cause| Error::invalid(format!("{name} is not valid UTF-8, from byte {}", cause.valid_up_to())))
}

pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    required(unsafe { optional_text(text, name) }?, name)
}

pub unsafe fn array<'a, T>(first: *const T, count: usize, most: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(Error::invalid(format!("{name} is NULL, but its count is {count}"))),
        _ if count > most => {
            Err(Error::new(Status::Limit, format!("{name} has {count} entries, and the limit is {most}")))
        }
        // SAFETY: not NULL, so `count` elements.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// Reads a struct that starts with its size, and may be older or newer than ours. All zeroes must be a valid `T`.
pub unsafe fn options<T>(options: *const T) -> Result<T> {
    let mut ours = MaybeUninit::<T>::zeroed();
    if !options.is_null() {
        // SAFETY: every version of the struct starts with its size.
        let size = unsafe { options.cast::<usize>().read() };
        if size == 0 || size > LARGEST_OPTIONS || !size.is_multiple_of(size_of::<usize>()) {
            return Err(Error::invalid(format!("the options' size is {size}: set it to sizeof the struct")));
        }
        let known = size.min(size_of::<T>());
        // SAFETY: the host's struct has `size` bytes, and ours has at least `known`.
        let unknown = unsafe {
            ptr::copy_nonoverlapping(options.cast::<u8>(), ours.as_mut_ptr().cast(), known);
            slice::from_raw_parts(options.cast::<u8>().add(known), size - known)
        };
        if unknown.iter().any(|byte| *byte != 0) {
            return Err(Error::invalid(
                "the options' size is larger than this library's, and set fields that it does not know",
            ));
        }
    }
    // SAFETY: each field is zero or the host's value. Enums stand in `MaybeUninit`, and are checked when read.
    Ok(unsafe { ours.assume_init() })
}

/// The number in an enum that came from C. It stands in `MaybeUninit` because C may pass a number that is none of the
/// enum's values, which a Rust enum must never hold.
///
/// # Safety
/// The bytes of `value` are initialised: C passed it as an argument, or it is a field of what [`options`] gave.
pub unsafe fn number<Enum>(value: &MaybeUninit<Enum>) -> i32 {
    const { assert!(size_of::<Enum>() == size_of::<i32>()) };
    // SAFETY: the caller's promise, and any four initialised bytes are an i32.
    unsafe { value.as_ptr().cast::<i32>().read() }
}

/// `None` is for ever.
#[inline]
pub fn timeout(millis: i32) -> Result<Option<Duration>> {
    if millis == MCP_FOREVER { Ok(None) } else { duration(millis, "timeout_ms").map(Some) }
}

#[inline]
pub fn duration(millis: i32, name: &str) -> Result<Duration> {
    let negative = |_| Error::invalid(format!("{name} is {millis}, and must not be negative"));
    u64::try_from(millis).map(Duration::from_millis).map_err(negative)
}

/// In options, zero means the default.
pub fn or_default<T: Default + PartialEq>(value: T, default: T) -> T {
    if value == T::default() { default } else { value }
}

//! The structs that the library allocates and C reads: results, events, errors and filters.
//!
//! Each is a *view*, whose fields are C pointers, stored beside an *owner*, the Rust data that they point into. The
//! pair is reference-counted, so the `_retain` functions copy nothing, and the `_free` functions drop a count.

use std::ffi::{CString, c_char};
use std::ptr::null;
use std::sync::Arc;

/// A struct in the header that the library allocates.
pub trait View: Sized + 'static {
    type Owner;
}

#[repr(C)]
struct Allocation<V: View> {
    /// First, so that a pointer to it is a pointer to the whole.
    view: V,
    owner: V::Owner,
}

/// One counted reference to a view and its owner.
pub struct Exported<V: View>(Arc<Allocation<V>>);

impl<V: View> Exported<V> {
    /// The pointers in `view` lead into heap memory that `owner` holds, so they stay valid when `owner` moves.
    #[inline]
    pub fn new(view: V, owner: V::Owner) -> Self {
        Self(Arc::new(Allocation { view, owner }))
    }

    pub fn as_ptr(&self) -> *const V {
        Arc::as_ptr(&self.0).cast()
    }

    pub fn into_raw(self) -> *mut V {
        Arc::into_raw(self.0).cast_mut().cast()
    }

    /// Here and below, `view` is NULL or came from an `Exported` that is still alive.
    pub unsafe fn owner<'a>(view: *const V) -> Option<&'a V::Owner> {
        // SAFETY: the caller's promise.
        unsafe { view.cast::<Allocation<V>>().as_ref() }.map(|allocation| &allocation.owner)
    }

    pub unsafe fn retain(view: *const V) -> *mut V {
        if !view.is_null() {
            // SAFETY: the caller's promise.
            unsafe { Arc::increment_strong_count(view.cast::<Allocation<V>>()) };
        }
        view.cast_mut()
    }

    #[inline]
    pub unsafe fn release(view: *mut V) {
        if !view.is_null() {
            // SAFETY: the caller's promise. The owners are plain data, whose drop cannot panic.
            unsafe { Arc::decrement_strong_count(view.cast::<Allocation<V>>()) };
        }
    }
}

pub fn or_null<V: View>(exported: &Option<Exported<V>>) -> *const V {
    exported.as_ref().map_or(null(), Exported::as_ptr)
}

pub fn text_or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(null(), |text| text.as_ptr())
}

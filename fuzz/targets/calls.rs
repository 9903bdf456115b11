#![no_main]

use mcp_listen as _;

unsafe extern "C" {
    fn check_calls(input: *const u8, size: usize);
}

// SAFETY: the pointer and the size are those of a slice.
libfuzzer_sys::fuzz_target!(|input: &[u8]| unsafe { check_calls(input.as_ptr(), input.len()) });

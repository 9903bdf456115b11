//! The base64 of a blob, an image or a sound.

use base64::Engine;
use base64::engine::GeneralPurposeConfig;
use base64::engine::general_purpose::PAD_INDIFFERENT;

use super::json::{Fault, JsonString, Scan};
use super::memory::{self, NoMemory};

const CONFIG: GeneralPurposeConfig = PAD_INDIFFERENT.with_decode_allow_trailing_bits(true);

#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
fn engine() -> impl Engine {
    base64::engine::Simd::standard(CONFIG)
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon"))))]
fn engine() -> impl Engine {
    base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG)
}

/// The bytes, with room for a NUL.
pub fn decode(base64: JsonString<'_>) -> Scan<Vec<u8>> {
    if let Ok(bytes) = decode_plain(base64.inside.as_bytes())? {
        return Ok(bytes);
    }
    // MIME encoders, such as Python's `encodebytes` and Ruby's `encode64`, break lines (RFC 2045, section 6.8). PHP
    // escapes each slash, and some servers use the alphabet for URLs (RFC 4648, section 5).
    let mut plain = base64.owned_text()?.into_bytes();
    plain.retain_mut(|symbol| {
        *symbol = match *symbol {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        };
        !symbol.is_ascii_whitespace()
    });
    decode_plain(&plain)?.map_err(|cause| Fault::malformed(format_args!("a blob is not base64: {cause}")))
}

fn decode_plain(base64: &[u8]) -> Result<Result<Vec<u8>, base64::DecodeError>, NoMemory> {
    let mut bytes = Vec::new();
    memory::reserve(&mut bytes, base64::decoded_len_estimate(base64.len()) + 1)?;
    Ok(engine().decode_vec(base64, &mut bytes).map(|()| bytes))
}

/// Appends the base64 of `bytes`, with padding and in one line.
pub fn encode(bytes: &[u8], output: &mut Vec<u8>) -> Result<(), NoMemory> {
    let (start, length) = (output.len(), base64::encoded_len(bytes.len(), true).ok_or(NoMemory)?);
    memory::reserve(output, length)?;
    output.resize(start + length, 0);
    engine().encode_slice(bytes, &mut output[start..]).map(drop).map_err(|_| NoMemory)
}

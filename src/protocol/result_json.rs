//! A result's JSON, without the long values that the result's fields hold anyway.
//!
//! Few hosts ask for the JSON of a blob or a long text, so those are written out again for the one that does.

use std::ffi::CStr;
use std::io;
use std::ops::Range;

use super::blob;
use super::entry::Entry;
use super::memory::{self, NoMemory};

/// A shorter value costs less to keep than its gap does.
const SHORTEST_GAP: usize = 256;

/// The field that holds what belongs in a gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filling {
    /// Of the entry with this index. The gap is a whole string, with its quotes.
    Data(usize),
    Structured,
}

#[derive(Debug, Default, PartialEq)]
pub struct ResultJson {
    /// Followed by a NUL. JSON holds no other.
    kept: String,
    /// In order, by their place in `kept`.
    gaps: Vec<(usize, Filling)>,
    /// How many bytes the gaps had.
    left_out: usize,
}

impl From<String> for ResultJson {
    fn from(mut kept: String) -> Self {
        kept.reserve_exact(1);
        kept.push('\0');
        Self { kept, ..Self::default() }
    }
}

impl ResultJson {
    pub fn is_worth_a_gap(value: &str) -> bool {
        value.len() >= SHORTEST_GAP
    }

    /// A copy of `json` without those parts of it.
    pub fn without(json: &str, mut parts: Vec<(Range<usize>, Filling)>) -> Result<Self, NoMemory> {
        parts.sort_unstable_by_key(|(part, _)| part.start);
        let left_out = parts.iter().map(|(part, _)| part.len()).sum();
        let (mut kept, mut gaps, mut at) = (memory::string_with_capacity(json.len() - left_out + 1)?, Vec::new(), 0);
        memory::reserve(&mut gaps, parts.len())?;
        for (part, filling) in parts {
            kept += &json[at..part.start];
            gaps.push((kept.len(), filling));
            at = part.end;
        }
        Ok(Self { kept: kept + &json[at..] + "\0", gaps, left_out })
    }

    /// All of it with its NUL, unless it has gaps.
    pub fn if_whole(&self) -> Option<&str> {
        self.gaps.is_empty().then_some(&self.kept)
    }

    /// What is there, without the NUL. A list has no gaps, so that is all of it.
    pub fn kept(&self) -> &str {
        self.kept.strip_suffix('\0').unwrap_or_default()
    }

    pub fn original_len(&self) -> usize {
        self.kept().len() + self.left_out
    }

    /// All of it with its NUL, with the gaps filled from the fields of the result that it belongs to.
    pub fn filled_from(&self, entries: &[Entry], structured: &CStr) -> Result<Vec<u8>, NoMemory> {
        let (mut output, mut at) = (Output(Vec::new()), 0);
        // Base64 may gain its padding.
        memory::reserve(&mut output.0, self.kept.len() + self.left_out + 2 * self.gaps.len())?;
        for &(gap, filling) in &self.gaps {
            output.append(&self.kept.as_bytes()[at..gap])?;
            at = gap;
            match filling {
                Filling::Structured => output.append(structured.to_bytes())?,
                Filling::Data(index) if entries[index].is_text => {
                    let text = simdutf8::basic::from_utf8(entries[index].bytes()).unwrap_or_default();
                    serde_json::to_writer(&mut output, text).map_err(|_| NoMemory)?;
                }
                Filling::Data(index) => {
                    output.append(b"\"")?;
                    blob::encode(entries[index].bytes(), &mut output.0)?;
                    output.append(b"\"")?;
                }
            }
        }
        output.append(&self.kept.as_bytes()[at..])?;
        Ok(output.0)
    }
}

struct Output(Vec<u8>);

impl Output {
    fn append(&mut self, bytes: &[u8]) -> Result<(), NoMemory> {
        memory::reserve(&mut self.0, bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(|NoMemory| io::ErrorKind::OutOfMemory.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

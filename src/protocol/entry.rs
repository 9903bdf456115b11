//! One element of a result: a resource's contents, a content block, or an entry of a list.

use std::borrow::Cow;
use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;

use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};
use base64::{Engine, alphabet};
use serde::de::{Deserialize, Deserializer, Error as _, SeqAccess, Visitor};
use serde_json::value::RawValue;
use simdutf8::basic::from_utf8;

use super::{Error, Listing, Result, Status, c_prose, excerpt};

/// In one result or one whole list. Three bytes of JSON can make an entry, so the size of a message is no bound.
pub const MOST_ENTRIES: usize = 1_000_000;
pub const TOO_MANY: &str = "it has more than 1,000,000 entries";

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent));

/// A JSON string that may hold half a surrogate pair, as JavaScript writes when it cuts an emoji. That shows as U+FFFD.
///
/// If `STRICT`, that and a bare control character are errors, and the parser takes a faster way.
pub struct Loose<'a, const STRICT: bool = false>(pub Cow<'a, str>);

impl<'de: 'a, 'a, const STRICT: bool> Deserialize<'de> for Loose<'a, STRICT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if STRICT { deserializer.deserialize_str(AnyText) } else { deserializer.deserialize_bytes(AnyText) }.map(Loose)
    }
}

struct AnyText;

impl<'de> Visitor<'de> for AnyText {
    type Value = Cow<'de, str>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Cow::Borrowed(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Cow::Owned(with_room_for_nul(text.into())))
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        // The strict check is many times faster than the lossy one.
        Ok(from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
    }

    fn visit_bytes<E: serde::de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        self.visit_borrowed_bytes(bytes).map(|text| Cow::Owned(with_room_for_nul(text)))
    }
}

/// So that ending a large text with a NUL does not move it.
pub(super) fn with_room_for_nul(text: Cow<'_, str>) -> String {
    match text {
        Cow::Owned(text) => text,
        Cow::Borrowed(text) => String::with_capacity(text.len() + 1) + text,
    }
}

/// The members that we lift out of any element.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Element<'a, const STRICT: bool = false> {
    #[serde(borrow)]
    uri: Option<Loose<'a, STRICT>>,
    uri_template: Option<Loose<'a, STRICT>>,
    name: Option<Loose<'a, STRICT>>,
    title: Option<Loose<'a, STRICT>>,
    description: Option<Loose<'a, STRICT>>,
    mime_type: Option<Loose<'a, STRICT>>,
    #[serde(rename = "type")]
    kind: Option<Loose<'a, STRICT>>,
    text: Option<Loose<'a, STRICT>>,
    blob: Option<Loose<'a, STRICT>>,
    /// Base64 in an image or a sound.
    data: Option<&'a RawValue>,
    /// Embedded in a content block.
    resource: Option<Box<Element<'a, STRICT>>>,
    input_schema: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    output_schema: Option<&'a RawValue>,
    annotations: Option<&'a RawValue>,
    size: Option<&'a RawValue>,
}

/// Those of a resource or a content block, and those of a tool.
#[derive(Default, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Annotations<'a> {
    #[serde(borrow)]
    last_modified: Option<Loose<'a>>,
    read_only_hint: Option<bool>,
    destructive_hint: Option<bool>,
    idempotent_hint: Option<bool>,
    open_world_hint: Option<bool>,
}

/// What a tool says of its effects. All false for anything but a tool.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq)]
pub struct ToolHints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

impl Annotations<'_> {
    /// With the defaults of the schema's `ToolAnnotations`, where two hints count only for a tool that writes.
    fn tool_hints(&self) -> ToolHints {
        let read_only = self.read_only_hint.unwrap_or(false);
        ToolHints {
            read_only,
            destructive: !read_only && self.destructive_hint.unwrap_or(true),
            idempotent: read_only || self.idempotent_hint.unwrap_or(false),
            open_world: self.open_world_hint.unwrap_or(true),
        }
    }
}

impl Element<'_> {
    pub fn into_list_entry(self, listing: Listing) -> Result<Entry, String> {
        let hints = if listing == Listing::Tools { self.annotations().tool_hints() } else { ToolHints::default() };
        Ok(Entry { hints, ..self.try_into()? })
    }
}

impl<'a, const STRICT: bool> Element<'a, STRICT> {
    /// They are hints, so any that make no sense count as absent.
    fn annotations(&self) -> Annotations<'a> {
        self.annotations.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default()
    }
}

/// A count, which some JSON libraries write as a float. One that makes no sense is absent.
pub fn count(json: Option<&RawValue>) -> Option<u64> {
    json?.get().parse().ok().filter(|count: &f64| *count >= 0.0).map(|count| count as u64)
}

#[derive(Debug, Default, Hash, PartialEq)]
pub struct Entry {
    pub uri: Option<CString>,
    pub name: Option<CString>,
    pub title: Option<CString>,
    pub description: Option<CString>,
    pub mime_type: Option<CString>,
    pub kind: Option<CString>,
    pub role: Option<CString>,
    pub schema_json: Option<CString>,
    pub output_schema_json: Option<CString>,
    /// `annotations.lastModified`, as the server wrote it.
    pub last_modified: Option<CString>,
    /// The `size` that a list or a link states for a resource.
    pub resource_size: Option<u64>,
    pub hints: ToolHints,
    /// Followed by a NUL, which is not a part of it.
    pub data: Option<Vec<u8>>,
    pub is_text: bool,
}

impl<const STRICT: bool> TryFrom<Element<'_, STRICT>> for Entry {
    type Error = String;

    fn try_from(mut element: Element<'_, STRICT>) -> Result<Self, String> {
        let kind = element.kind.take();
        let last_modified = prose(element.annotations().last_modified);
        if let Some(resource) = element.resource.take() {
            element = *resource;
        }
        let media = element.data.filter(|_| kind.as_ref().is_some_and(|kind| matches!(&*kind.0, "image" | "audio")));
        let is_text = element.text.is_some();
        let mut data = match (element.text, element.blob, media) {
            (Some(text), _, _) => Some(with_room_for_nul(text.0).into_bytes()),
            (_, Some(blob), _) => Some(decode(&blob.0)?),
            (_, _, Some(media)) => {
                Some(decode(&serde_json::from_str::<Loose>(media.get()).map_err(|cause| cause.to_string())?.0)?)
            }
            _ => None,
        };
        data.iter_mut().for_each(|data| data.push(0));
        Ok(Self {
            uri: identifier(element.uri.or(element.uri_template))?,
            name: identifier(element.name)?,
            title: prose(element.title),
            description: prose(element.description),
            mime_type: prose(element.mime_type),
            kind: prose(kind),
            role: None,
            schema_json: element.input_schema.or(element.arguments).map(|json| c_prose(json.get())),
            output_schema_json: element.output_schema.map(|json| c_prose(json.get())),
            last_modified,
            resource_size: count(element.size),
            hints: ToolHints::default(),
            data,
            is_text,
        })
    }
}

/// An array of a result, each element converted as it is read, so that only the entries take memory.
pub struct Array<Element, Converted> {
    pub converted: Vec<Converted>,
    element: PhantomData<Element>,
}

impl<'de, Element, Converted> Deserialize<'de> for Array<Element, Converted>
where
    Element: Deserialize<'de>,
    Converted: TryFrom<Element, Error: fmt::Display>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self { converted: Vec::new(), element: PhantomData })
    }
}

impl<'de, Element, Converted> Visitor<'de> for Array<Element, Converted>
where
    Element: Deserialize<'de>,
    Converted: TryFrom<Element, Error: fmt::Display>,
{
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while let Some(element) = elements.next_element::<Element>()? {
            if self.converted.len() == MOST_ENTRIES {
                return Err(A::Error::custom(TOO_MANY));
            }
            self.converted.push(element.try_into().map_err(A::Error::custom)?);
        }
        Ok(self)
    }
}

fn decode(base64: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(base64::decoded_len_estimate(base64.len()) + 1);
    BASE64.decode_vec(base64, &mut bytes).map_err(|cause| format!("a blob is not base64: {cause}"))?;
    Ok(bytes)
}

pub fn prose<const STRICT: bool>(text: Option<Loose<'_, STRICT>>) -> Option<CString> {
    text.map(|text| c_prose(&text.0))
}

/// A name that the host will send back, so it must reach the host whole.
fn identifier<const STRICT: bool>(text: Option<Loose<'_, STRICT>>) -> Result<Option<CString>, String> {
    let refuse = |text: &str| format!("the name {:?} holds a NUL, which a C string cannot", excerpt(text));
    text.map(|Loose(text)| CString::new(&*text).map_err(|_| refuse(&text))).transpose()
}

pub fn malformed(cause: impl fmt::Display) -> Error {
    let cause = cause.to_string();
    let status = if cause.starts_with(TOO_MANY) { Status::Limit } else { Status::Protocol };
    Error::new(status, format!("the server's result cannot be read: {cause}"))
}

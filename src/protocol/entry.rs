//! One element of a result: a resource's contents, a content block, or an entry of a list.

use std::borrow::Cow;
use std::ffi::CString;
use std::fmt;
use std::marker::PhantomData;

use base64::engine::{DecodePaddingMode, GeneralPurpose, general_purpose::PAD};
use base64::{Engine, alphabet};
use serde::de::{Deserialize, Deserializer, Error as _, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Error, Result, Status, c_prose, excerpt};

/// In one result or one whole list. Three bytes of JSON can make an entry, so the size of a message is no bound.
pub const MOST_ENTRIES: usize = 1_000_000;
pub const TOO_MANY: &str = "it has more than 1,000,000 entries";

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_padding_mode(DecodePaddingMode::Indifferent));

/// A JSON string that may hold half a surrogate pair, as JavaScript writes when it cuts an emoji. That shows as U+FFFD.
pub struct Loose<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Loose<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;

        impl<'de> Visitor<'de> for Lossy {
            type Value = Cow<'de, str>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                // The strict check is many times faster than the lossy one.
                Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed))
            }

            fn visit_bytes<E: serde::de::Error>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                self.visit_borrowed_bytes(bytes).map(|text| Cow::Owned(with_room_for_nul(text)))
            }
        }

        deserializer.deserialize_bytes(Lossy).map(Loose)
    }
}

/// So that ending a large text with a NUL does not move it.
fn with_room_for_nul(text: Cow<'_, str>) -> String {
    match text {
        Cow::Owned(text) => text,
        Cow::Borrowed(text) => String::with_capacity(text.len() + 1) + text,
    }
}

/// The members that we lift out of any element.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Element<'a> {
    #[serde(borrow)]
    uri: Option<Loose<'a>>,
    uri_template: Option<Loose<'a>>,
    name: Option<Loose<'a>>,
    title: Option<Loose<'a>>,
    description: Option<Loose<'a>>,
    mime_type: Option<Loose<'a>>,
    #[serde(rename = "type")]
    kind: Option<Loose<'a>>,
    text: Option<Loose<'a>>,
    blob: Option<Loose<'a>>,
    /// Base64 in an image or a sound.
    data: Option<&'a RawValue>,
    /// Embedded in a content block.
    resource: Option<Box<Element<'a>>>,
    input_schema: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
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
    /// Followed by a NUL, which is not a part of it.
    pub data: Option<Vec<u8>>,
    pub is_text: bool,
}

impl TryFrom<Element<'_>> for Entry {
    type Error = String;

    fn try_from(mut element: Element<'_>) -> Result<Self, String> {
        let kind = element.kind.take();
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

pub fn prose(text: Option<Loose<'_>>) -> Option<CString> {
    text.map(|text| c_prose(&text.0))
}

/// A name that the host will send back, so it must reach the host whole.
fn identifier(text: Option<Loose<'_>>) -> Result<Option<CString>, String> {
    let refuse = |text: &str| format!("the name {:?} holds a NUL, which a C string cannot", excerpt(text));
    text.map(|Loose(text)| CString::new(&*text).map_err(|_| refuse(&text))).transpose()
}

pub fn malformed(cause: impl fmt::Display) -> Error {
    let cause = cause.to_string();
    let status = if cause.starts_with(TOO_MANY) { Status::Limit } else { Status::Protocol };
    Error::new(status, format!("the server's result cannot be read: {cause}"))
}

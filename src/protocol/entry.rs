//! One element of a result: a resource's contents, a content block, or an entry of a list.

use std::ffi::CString;

use super::json::{Fault, JsonString, Scan, Scanner};
use super::{blob, excerpt, memory};

/// In one result or one whole list. Three bytes of JSON can make an entry, so the size of a message is no bound.
pub const MOST_ENTRIES: usize = 1_000_000;
pub const TOO_MANY: Fault = Fault::OverLimit("it has more than 1,000,000 entries");
const DEEPEST_EMBEDDING: usize = 128;

#[derive(Debug, Default, PartialEq)]
pub struct Entry {
    /// Also absent if it is not valid Unicode, since an altered URI would name another resource.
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

/// What a tool says of its effects. All false for anything but a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ToolHints {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
}

/// The members that we lift out of any element, as they stand in the message.
#[derive(Default)]
pub struct Element<'a> {
    uri: Option<JsonString<'a>>,
    uri_template: Option<JsonString<'a>>,
    name: Option<JsonString<'a>>,
    title: Option<JsonString<'a>>,
    description: Option<JsonString<'a>>,
    mime_type: Option<JsonString<'a>>,
    kind: Option<JsonString<'a>>,
    role: Option<JsonString<'a>>,
    text: Option<JsonString<'a>>,
    blob: Option<JsonString<'a>>,
    /// Base64, if the element is an image or a sound.
    media: Option<JsonString<'a>>,
    input_schema: Option<&'a str>,
    arguments: Option<&'a str>,
    output_schema: Option<&'a str>,
    size: Option<f64>,
    annotations: Annotations<'a>,
}

/// Those of a resource or a content block, and those of a tool.
#[derive(Default)]
struct Annotations<'a> {
    last_modified: Option<JsonString<'a>>,
    read_only: Option<bool>,
    destructive: Option<bool>,
    idempotent: Option<bool>,
    open_world: Option<bool>,
}

impl<'a> Element<'a> {
    /// A member that only describes the element counts as absent if it makes no sense.
    pub fn scan(scanner: &mut Scanner<'a>) -> Scan<Self> {
        Self::scan_embedded(scanner, 0)
    }

    fn scan_embedded(scanner: &mut Scanner<'a>, depth: usize) -> Scan<Self> {
        if depth == DEEPEST_EMBEDDING {
            return Err(Fault::malformed("its embedded resources pass the recursion limit"));
        }
        let (mut this, mut resource) = (Self::default(), None);
        scanner.object(|scanner, name| {
            match name {
                "uri" => this.uri = scanner.unless_null(Scanner::string)?,
                "uriTemplate" => this.uri_template = scanner.unless_null(Scanner::string)?,
                "name" => this.name = scanner.unless_null(Scanner::string)?,
                "text" => this.text = scanner.unless_null(Scanner::string)?,
                "blob" => this.blob = scanner.unless_null(Scanner::string)?,
                "data" => this.media = scanner.string_if_any()?,
                "type" => this.kind = scanner.string_if_any()?,
                "title" => this.title = scanner.string_if_any()?,
                "description" => this.description = scanner.string_if_any()?,
                "mimeType" => this.mime_type = scanner.string_if_any()?,
                "inputSchema" => this.input_schema = scanner.unless_null(Scanner::value)?,
                "arguments" => this.arguments = scanner.unless_null(Scanner::value)?,
                "outputSchema" => this.output_schema = scanner.unless_null(Scanner::value)?,
                "size" => this.size = scanner.amount_if_any()?,
                "annotations" => this.annotations = Annotations::scan(scanner)?,
                "resource" => {
                    resource = scanner.unless_null(|scanner| Self::scan_embedded(scanner, depth + 1).map(Box::new))?
                }
                _ => scanner.skip()?,
            }
            Ok(())
        })?;
        Ok(match resource {
            Some(resource) => Self { kind: this.kind, annotations: this.annotations, ..*resource },
            None => this,
        })
    }

    /// A prompt's message, which is a content block with a role.
    pub fn scan_message(scanner: &mut Scanner<'a>) -> Scan<Self> {
        let (mut role, mut content) = (None, None);
        scanner.object(|scanner, name| {
            match name {
                "role" => role = scanner.string_if_any()?,
                "content" => content = Some(Self::scan(scanner)?),
                _ => scanner.skip()?,
            }
            Ok(())
        })?;
        Ok(Self { role, ..content.ok_or_else(|| Fault::malformed("a message has no content"))? })
    }

    /// A completion's value.
    pub fn scan_value(scanner: &mut Scanner<'a>) -> Scan<Self> {
        Ok(Self { text: Some(scanner.string()?), ..Self::default() })
    }

    /// The string that the entry's `data` is made from.
    pub fn data(&self) -> Option<JsonString<'a>> {
        let is_media = self.kind.is_some_and(|kind| matches!(kind.inside, "image" | "audio"));
        self.text.or(self.blob).or(self.media.filter(|_| is_media))
    }

    /// With the defaults of the schema's `ToolAnnotations`, where two hints count only for a tool that writes.
    pub fn tool_hints(&self) -> ToolHints {
        let Annotations { read_only, destructive, idempotent, open_world, .. } = self.annotations;
        let read_only = read_only.unwrap_or(false);
        ToolHints {
            read_only,
            destructive: !read_only && destructive.unwrap_or(true),
            idempotent: read_only || idempotent.unwrap_or(false),
            open_world: open_world.unwrap_or(true),
        }
    }

    pub fn to_entry(&self) -> Scan<Entry> {
        let is_text = self.text.is_some();
        let mut data = match self.data() {
            Some(text) if is_text => Some(text.owned_text()?.into_bytes()),
            Some(base64) => Some(blob::decode(base64)?),
            None => None,
        };
        if let Some(data) = &mut data {
            data.push(0);
        }
        let uri = self.uri.or(self.uri_template).map(JsonString::exact).transpose()?.flatten();
        Ok(Entry {
            uri: uri.as_deref().map(whole).transpose()?,
            name: self.name.map(|name| whole(&name.text()?)).transpose()?,
            title: prose(self.title)?,
            description: prose(self.description)?,
            mime_type: prose(self.mime_type)?,
            kind: prose(self.kind)?,
            role: prose(self.role)?,
            schema_json: self.input_schema.or(self.arguments).map(whole).transpose()?,
            output_schema_json: self.output_schema.map(whole).transpose()?,
            last_modified: prose(self.annotations.last_modified)?,
            resource_size: self.size.map(|size| size as u64),
            hints: ToolHints::default(),
            data,
            is_text,
        })
    }
}

impl<'a> Annotations<'a> {
    fn scan(scanner: &mut Scanner<'a>) -> Scan<Self> {
        let mut this = Self::default();
        scanner.object_if_any(|scanner, name| {
            match name {
                "lastModified" => this.last_modified = scanner.string_if_any()?,
                "readOnlyHint" => this.read_only = scanner.bool_if_any()?,
                "destructiveHint" => this.destructive = scanner.bool_if_any()?,
                "idempotentHint" => this.idempotent = scanner.bool_if_any()?,
                "openWorldHint" => this.open_world = scanner.bool_if_any()?,
                _ => scanner.skip()?,
            }
            Ok(())
        })?;
        Ok(this)
    }
}

impl Entry {
    /// `data` without its NUL.
    pub fn bytes(&self) -> &[u8] {
        self.data.as_ref().map_or(&[], |data| &data[..data.len() - 1])
    }
}

/// As `c_prose`, for a text of any size.
#[inline]
fn prose(string: Option<JsonString<'_>>) -> Scan<Option<CString>> {
    let Some(string) = string else { return Ok(None) };
    let text = string.owned_text()?;
    match CString::new(text) {
        Ok(text) => Ok(Some(text)),
        Err(refused) => {
            let bytes = refused.into_vec();
            memory::ensure_room(bytes.len().saturating_mul(6))?;
            Ok(Some(super::c_prose(&String::from_utf8_lossy(&bytes))))
        }
    }
}

/// A text that must reach the host whole: JSON, or a name that the host will send back.
pub fn whole(text: &str) -> Scan<CString> {
    CString::new(memory::copy(text)?).map_err(|_| {
        Fault::malformed(format_args!("the name {:?} holds a NUL, which a C string cannot", excerpt(text)))
    })
}

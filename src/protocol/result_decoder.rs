//! Takes a result apart in the same pass that finds its end, given the kind of result that its request expects.

use std::time::Duration;

use super::entry::{Element, Entry, MOST_ENTRIES, TOO_MANY, whole};
use super::json::{Fault, JsonString, Scan, Scanner};
use super::request::{CALL_TOOL, COMPLETE, GET_PROMPT, READ};
use super::result_json::{Filling, ResultJson};
use super::server_result::ServerResult;
use super::text::span;
use super::{Listing, memory};

/// The results that have entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Contents,
    ToolResult,
    Prompt,
    Completion,
    Page(Listing),
}

impl Kind {
    pub fn of(method: &str) -> Option<Self> {
        match method {
            READ => Some(Self::Contents),
            CALL_TOOL => Some(Self::ToolResult),
            GET_PROMPT => Some(Self::Prompt),
            COMPLETE => Some(Self::Completion),
            _ => Listing::of_method(method).map(Self::Page),
        }
    }
}

/// Passes one result. `None` if its `resultType` says that it is not complete.
pub fn decode(scanner: &mut Scanner<'_>, kind: Kind) -> Scan<Option<ServerResult>> {
    let mut found = Found::default();
    let ((), json) = scanner.with_text(|scanner| scanner.object(|scanner, name| found.member(scanner, kind, name)))?;
    if found.is_incomplete {
        return Ok(None);
    }
    if kind == Kind::Contents && !found.has_contents {
        return Err(Fault::malformed("it has no contents"));
    }
    found.finish(json).map(Some)
}

#[derive(Default)]
struct Found<'a> {
    result: ServerResult,
    is_incomplete: bool,
    has_contents: bool,
    has_more: Option<bool>,
    structured: Option<&'a str>,
    /// The long strings that entries' data is made from, with the entry's index.
    long_data: Vec<(JsonString<'a>, usize)>,
    /// Each entry of a list.
    elements: Vec<&'a str>,
}

impl<'a> Found<'a> {
    /// The members of one kind of result mean nothing in another.
    fn member(&mut self, scanner: &mut Scanner<'a>, kind: Kind, name: &str) -> Scan<()> {
        match (kind, name) {
            (_, "resultType") => {
                let result_type = scanner.unless_null(|scanner| scanner.string()?.text())?;
                self.is_incomplete = result_type.is_some_and(|result_type| result_type != "complete");
            }
            // A hint that makes no sense only means that nothing is cached.
            (Kind::Contents | Kind::Page(_), "ttlMs") => {
                let seconds = scanner.amount_if_any()?.unwrap_or(0.0) / 1000.0;
                self.result.ttl = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            }
            (Kind::Contents, "contents") => {
                self.has_contents = true;
                self.add_entries(scanner, Element::scan)?;
            }
            (Kind::ToolResult, "content") => self.add_entries(scanner, Element::scan)?,
            (Kind::ToolResult, "structuredContent") => self.structured = scanner.unless_null(Scanner::value)?,
            (Kind::ToolResult, "isError") => {
                let is_error = scanner.unless_null(Scanner::bool_if_any)?.unwrap_or(Some(false));
                self.result.is_error = is_error.ok_or_else(|| Fault::malformed("its isError is no boolean"))?;
            }
            (Kind::Prompt, "messages") => self.add_entries(scanner, Element::scan_message)?,
            (Kind::Completion, "completion") => {
                scanner.object_if_any(|scanner, name| self.completion(scanner, name))?
            }
            (Kind::Page(_), "nextCursor") => self.result.next_cursor = scanner.unless_null(cursor)?,
            (Kind::Page(listing), _) if name == listing.member() => self.add_list(scanner, listing)?,
            _ => scanner.skip()?,
        }
        Ok(())
    }

    fn completion(&mut self, scanner: &mut Scanner<'a>, name: &str) -> Scan<()> {
        match name {
            "values" => self.add_entries(scanner, Element::scan_value)?,
            "total" => self.result.total = scanner.amount_if_any()?.map(|total| total as u64),
            "hasMore" => self.has_more = scanner.bool_if_any()?,
            _ => scanner.skip()?,
        }
        Ok(())
    }

    fn add_entries(&mut self, scanner: &mut Scanner<'a>, scan: fn(&mut Scanner<'a>) -> Scan<Element<'a>>) -> Scan<()> {
        scanner.array(|scanner| {
            let element = scan(scanner)?;
            if let Some(data) = element.data().filter(|data| ResultJson::is_worth_a_gap(data.inside)) {
                memory::push(&mut self.long_data, (data, self.result.entries.len()))?;
            }
            self.add(element.to_entry()?)
        })
    }

    fn add_list(&mut self, scanner: &mut Scanner<'a>, listing: Listing) -> Scan<()> {
        scanner.array(|scanner| {
            let (element, json) = scanner.with_text(Element::scan)?;
            let mut entry = element.to_entry()?;
            if listing == Listing::Tools {
                entry.hints = element.tool_hints();
            }
            memory::push(&mut self.elements, json)?;
            self.add(entry)
        })
    }

    fn add(&mut self, entry: Entry) -> Scan<()> {
        if self.result.entries.len() == MOST_ENTRIES {
            return Err(TOO_MANY);
        }
        Ok(memory::push(&mut self.result.entries, entry)?)
    }

    fn finish(self, json: &str) -> Scan<ServerResult> {
        let mut result = self.result;
        result.has_more = self.has_more.unwrap_or(result.total > Some(result.entries.len() as u64));
        result.structured_json = self.structured.map(whole).transpose()?;
        memory::reserve(&mut result.spans, self.elements.len())?;
        result.spans.extend(self.elements.iter().map(|element| span(json, element)));

        let structured = self.structured.filter(|structured| ResultJson::is_worth_a_gap(structured));
        let mut gaps = Vec::new();
        memory::reserve(&mut gaps, self.long_data.len() + usize::from(structured.is_some()))?;
        gaps.extend(self.long_data.iter().map(|&(data, index)| (data.span_in(json), Filling::Data(index))));
        gaps.extend(structured.map(|structured| (span(json, structured), Filling::Structured)));
        result.json = ResultJson::without(json, gaps)?;
        result.ensure_room_for_items()?;
        Ok(result)
    }
}

fn cursor(scanner: &mut Scanner<'_>) -> Scan<String> {
    let cursor = scanner.string()?.exact()?.ok_or_else(|| Fault::malformed("its nextCursor is not valid Unicode"))?;
    // It is copied several times on its way back to the server.
    memory::ensure_room(cursor.len().saturating_mul(8))?;
    Ok(cursor.into_owned())
}

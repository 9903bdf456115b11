//! Every way to decode a frame gives the same messages, no update passes in silence, and results hold together.
//!
//! The input is a series of frames, one to a line.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::era::{Era, InitializeResult, LEGACY};
use crate::protocol::message::{self, Message};
use crate::protocol::request::{CALL_TOOL, DISCOVER, GET_PROMPT, READ};
use crate::protocol::server_result::{self, Parsed, RawResult, ServerResult};
use crate::protocol::tasks::TaskState;
use crate::protocol::{Decoder, Item, Listing, Result, headers};

pub fn check(input: &[u8]) {
    let frames: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
    let mut seasoned = Decoder::default();
    for (index, frame) in frames.iter().enumerate() {
        let next_frame = frames.get(index + 1).copied().unwrap_or_default();
        for message in decode_every_way(&mut seasoned, frame) {
            match message {
                Message::Changed { .. } => check_twins(frame, next_frame),
                Message::Response { outcome: Ok(reply), .. } => check_result(&reply.json),
                Message::Response { outcome: Err(error), .. } => drop(Era::shown_by(&error)),
                Message::Task { task, .. } => drop(TaskState::parse(&task.json).map(TaskState::taken_as_whole)),
                _ => {}
            }
        }
    }
}

/// The shortcut for events is for frames that differ only in their URI or their id, which chance alone seldom makes.
fn check_twins(event: &[u8], filling: &[u8]) {
    let mut primed = Decoder::default();
    decode(&mut primed, event).unwrap();
    decode_every_way(&mut primed, event);
    for label in [r#""uri":"#, r#"subscriptionId":"#] {
        let Some(at) = memchr::memmem::find(event, label.as_bytes()) else { continue };
        let (head, rest) = event.split_at(at + label.len());
        let tail = &rest[memchr::memchr2(b',', b'}', rest).unwrap_or(0)..];
        decode_every_way(&mut primed, &[head, filling, tail].concat());
    }
}

/// The shortcut for reads may have taken the contents apart already, and must have found what the full parse finds.
fn without_early_reads(mut messages: Vec<Message<'_>>) -> Vec<Message<'_>> {
    if let [Message::Response { outcome: Ok(reply), .. }] = &mut messages[..] {
        let early = RawResult { json: reply.json.clone(), as_read: reply.as_read.take() };
        assert_eq!(complete(READ, early), complete(READ, reply.json.clone().into()));
    }
    messages
}

fn decode_as_large(frame: &[u8]) -> Result<Vec<Message<'static>>> {
    Decoder::decode_large(frame.to_vec()).map(without_early_reads).map_err(|(error, _)| *error)
}

fn complete(method: &str, reply: RawResult) -> Option<ServerResult> {
    let Ok(Parsed::Complete(answer)) = server_result::parse(method, reply) else { return None };
    Some(answer)
}

fn decode<'a>(decoder: &mut Decoder, frame: &'a [u8]) -> Result<Vec<Message<'a>>> {
    let mut messages = Vec::new();
    decoder.decode(frame, &mut |message| messages.push(message)).map(|()| without_early_reads(messages))
}

fn decode_every_way<'a>(seasoned: &mut Decoder, frame: &'a [u8]) -> Vec<Message<'a>> {
    let in_full = decode(&mut Decoder::default(), frame);
    if let Some(object) = str::from_utf8(frame).ok().filter(|text| text.trim_ascii_start().starts_with('{')) {
        assert_eq!(
            message::parse(object).map(Vec::from_iter),
            in_full,
            "the shortcut for reads differs from the full parse"
        );
    }
    assert_eq!(decode(seasoned, frame), in_full, "the shortcut for events differs from the full parse");
    assert_eq!(decode_as_large(frame), in_full, "the shortcut for large frames differs from the full parse");

    let Ok(messages) = in_full else { return Vec::new() };
    let tree: Value = serde_json::from_slice(frame).unwrap_or_default();
    if tree["method"] == "notifications/resources/updated" {
        let [Message::Changed { item: Item::Resource(uri), .. }] = &messages[..] else {
            panic!("an update gave neither an event nor an error");
        };
        assert!(tree["params"]["uri"].as_str().is_none_or(|sent| sent == uri) && !uri.contains('\0'));
    }
    messages
}

fn check_result(json: &str) {
    drop(Era::discovered(json));
    drop(InitializeResult::parse(json.to_owned(), LEGACY[0]));
    for method in [DISCOVER, READ, CALL_TOOL, GET_PROMPT] {
        read_as(method, json);
    }
    for listing in [Listing::Tools, Listing::Prompts, Listing::Resources, Listing::Templates] {
        if let Some(page) = read_as(listing.method(), json) {
            check_mirrors(&page, json);
            check_joining(listing, page, json);
        }
    }
}

/// C reads an answer's JSON and data up to a NUL.
fn read_as(method: &str, json: &str) -> Option<ServerResult> {
    let answer = complete(method, json.to_owned().into())?;
    assert_eq!(answer.json.split_once('\0'), Some((json, "")));
    assert!(answer.entries.iter().flat_map(|entry| &entry.data).all(|data| data.ends_with(&[0])));
    Some(answer)
}

/// Two pages, joined, read like one list that the server sent whole.
fn check_joining(listing: Listing, page: ServerResult, json: &str) {
    let count = page.entries.len();
    let pages = vec![page, read_as(listing.method(), json).unwrap()];
    let Ok(joined) = ServerResult::join(listing, pages, |_| true) else { return };
    let whole = read_as(listing.method(), joined.json.trim_end_matches('\0')).expect("the joined list is unreadable");
    assert_eq!((joined.entries.len(), whole.entries.len()), (2 * count, 2 * count));
    assert_eq!((whole.digest(), whole.next_cursor), (joined.digest(), None));
}

/// No schema and no arguments can put a line break into a header.
fn check_mirrors(list: &ServerResult, arguments: &str) {
    let arguments: &RawValue = serde_json::from_str(arguments).unwrap();
    let schemas = list.entries.iter().flat_map(|entry| &entry.schema_json);
    let mirrors = schemas.flat_map(|schema| headers::mirrors(schema.to_str().unwrap()).unwrap_or_default());
    for (name, value) in mirrors.filter_map(|mirror| mirror.header(arguments)) {
        assert!(name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':'));
        assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')));
    }
}

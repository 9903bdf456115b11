//! Every way to decode a frame gives the same messages, no update passes in silence, and results hold together.
//!
//! The input is a series of frames, one to a line.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::protocol::era::{Era, InitializeResult, LEGACY};
use crate::protocol::message::{Message, Was};
use crate::protocol::outline::Outline;
use crate::protocol::raw_result::{self, Parsed, RawResult};
use crate::protocol::request::{CALL_TOOL, COMPLETE, DISCOVER, GET_PROMPT, READ};
use crate::protocol::server_result::ServerResult;
use crate::protocol::tasks::TaskState;
use crate::protocol::{Decoder, Item, Kind, Listing, headers};

const LISTINGS: [Listing; 4] = [Listing::Tools, Listing::Prompts, Listing::Resources, Listing::Templates];

pub fn check(input: &[u8]) {
    let frames: Vec<&[u8]> = input.split(|&byte| byte == b'\n').collect();
    let mut seasoned = Decoder::default();
    for (index, frame) in frames.iter().enumerate() {
        let next_frame = frames.get(index + 1).copied().unwrap_or_default();
        let messages = decode_every_way(&mut seasoned, frame);
        if let [Message::Response { outcome: Ok(_), .. }] = &messages[..] {
            check_single_pass(frame);
        }
        for message in messages {
            match message {
                Message::Changed { .. } => check_twins(frame, next_frame),
                Message::Response { outcome: Ok(result), .. } => check_result(&result.into_json().unwrap()),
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
    decode(&mut primed, event, None);
    decode_every_way(&mut primed, event);
    for label in [r#""uri":"#, r#"subscriptionId":"#] {
        let Some(at) = memchr::memmem::find(event, label.as_bytes()) else { continue };
        let (head, rest) = event.split_at(at + label.len());
        let tail = &rest[memchr::memchr2(b',', b'}', rest).unwrap_or(0)..];
        decode_every_way(&mut primed, &[head, filling, tail].concat());
    }
}

/// A result that is taken apart with its frame is what it would be if its kind had been told only afterwards.
fn check_single_pass(frame: &[u8]) {
    for method in [READ, CALL_TOOL, GET_PROMPT, COMPLETE].into_iter().chain(LISTINGS.map(Listing::method)) {
        let told = |kind| match decode(&mut Decoder::default(), frame, kind).pop() {
            Some(Message::Response { outcome: Ok(result), .. }) => complete(method, result),
            other => panic!("a response has become {other:?}"),
        };
        assert_eq!(told(Kind::of(method)), told(None));
    }
}

fn complete(method: &str, result: RawResult) -> Option<ServerResult> {
    let Ok(Parsed::Complete(result)) = raw_result::parse(method, result) else { return None };
    Some(result)
}

fn decode(decoder: &mut Decoder, frame: &[u8], kind: Option<Kind>) -> Vec<Message<'static>> {
    let mut messages = Vec::new();
    decoder.decode(frame, &|_| kind, &mut |message| messages.push(message.into_owned()));
    messages
}

fn decode_every_way(seasoned: &mut Decoder, frame: &[u8]) -> Vec<Message<'static>> {
    let messages = Decoder::decode_apart(frame, None);
    assert_eq!(decode(seasoned, frame, None), messages, "a frame template differs from the full parse");

    let tree: Value = serde_json::from_slice(frame).unwrap_or_default();
    if tree["method"] == "notifications/resources/updated" {
        match &messages[..] {
            [Message::Changed { item: Item::Resource(uri), .. }] => {
                assert!(tree["params"]["uri"] == **uri && !uri.contains('\0'));
            }
            [Message::Unreadable { was: Was::Event(_) | Was::Unknown, .. }] => {}
            other => panic!("an update gave neither an event nor an error, but {other:?}"),
        }
    }
    // Had the frame been too long to hold, its outline would have had to say the same. That reads no escape in a name.
    if tree.is_object() && !frame.windows(2).any(|pair| pair == b"\\u") {
        match (&messages[..], Outline::of(frame).was()) {
            ([Message::Response { id: Some(id @ 1..), .. }], was) => assert_eq!(was, Was::Response(*id)),
            ([Message::Changed { .. }], was) => assert!(matches!(was, Was::Event(_))),
            _ => {}
        }
    }
    messages
}

fn check_result(json: &str) {
    serde_json::from_str::<&RawValue>(json).expect("a result is not JSON");
    drop(Era::discovered(json));
    drop(InitializeResult::parse(json.to_owned(), LEGACY[0]));
    for method in [DISCOVER, READ, CALL_TOOL, GET_PROMPT, COMPLETE] {
        read_as(method, json);
    }
    for listing in LISTINGS {
        if let Some(page) = read_as(listing.method(), json) {
            check_mirrors(&page, json);
            check_joining(listing, page, json);
        }
    }
}

/// C reads a result's JSON and data up to a NUL. What is written out anew has the same entries.
fn read_as(method: &str, json: &str) -> Option<ServerResult> {
    let result = complete(method, json.to_owned().into())?;
    let whole = String::from_utf8(result.whole_json().unwrap()).unwrap();
    let Some((whole, "")) = whole.split_once('\0') else { panic!("the JSON does not end at its NUL") };
    assert!(whole == json || result.json.if_whole().is_none());
    let again = complete(method, whole.to_owned().into()).expect("the JSON that was written out is unreadable");
    assert_eq!((&again.entries, &again.structured_json), (&result.entries, &result.structured_json));
    assert!(result.entries.iter().flat_map(|entry| &entry.data).all(|data| data.ends_with(&[0])));
    Some(result)
}

/// Two pages, joined, read like one list that the server sent whole.
fn check_joining(listing: Listing, page: ServerResult, json: &str) {
    let count = page.entries.len();
    let pages = vec![page, read_as(listing.method(), json).unwrap()];
    let Ok(joined) = ServerResult::join(listing, pages, |_| true) else { return };
    let whole = read_as(listing.method(), joined.json.kept()).expect("the joined list is unreadable");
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

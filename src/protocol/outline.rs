//! Tells what a frame was meant to be when it cannot be decoded, so that it costs only what it touches.
//!
//! It follows strings and brackets and checks nothing else, and it takes the frame in pieces and in constant memory.
//! Where it is in doubt it says `Was::Unknown`, which tells everybody.

use super::json::JsonString;
use super::lines::BYTE_ORDER_MARK;
use super::message::{LONGEST_ID, NOTIFICATIONS, Was, is_event, our_id};

#[derive(Default)]
pub struct Outline {
    place: Place,
    depth: usize,
    /// The last bytes, by which a member's name is known.
    recent: u128,
    /// The member whose name has just ended.
    named: Option<Member>,
    /// The member whose value is being copied, and that copy.
    copying: Option<(Member, Vec<u8>)>,
    /// These three are JSON, or empty for a value that is too long or is no scalar.
    id: Option<String>,
    method: Option<String>,
    subscription: Option<String>,
    has_outcome: bool,
    /// How often `"jsonrpc"` and `"method"` stand anywhere, which still tells something once the structure is lost.
    versions: usize,
    methods: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Before,
    BetweenStrings,
    InString,
    InEscape,
    After,
    /// The frame is not one object.
    Astray,
}

#[derive(Clone, Copy, PartialEq)]
enum Member {
    Id,
    Method,
    Outcome,
    Subscription,
}

impl Outline {
    pub fn of(frame: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(frame);
        outline
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        loop {
            if matches!(self.place, Place::InString | Place::Astray) {
                let (plain, rest) = bytes.split_at(memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()));
                self.remember(plain);
                bytes = rest;
            }
            let Some((&byte, rest)) = bytes.split_first() else { return };
            self.step(byte);
            bytes = rest;
        }
    }

    /// Whether the frame so far is one object that has been closed.
    pub fn is_whole(&self) -> bool {
        self.place == Place::After
    }

    /// What the frame was, if no more of it comes.
    pub fn was(&self) -> Was {
        if !self.is_whole() {
            return match self.response() {
                // Unless another message was written into it.
                Some(response) if self.versions <= 1 && self.methods == 0 => response,
                _ if self.versions > 0 || self.is_notification() => Was::Unknown,
                _ => Was::Noise,
            };
        }
        let subscription = self.subscription.as_deref().map(our_id);
        match (&self.method, &self.id) {
            (Some(_), _) if self.is_notification() => match subscription {
                None if !self.method_is(is_event) => Was::Aside,
                _ => Was::Event(subscription.filter(|id| *id != 0)),
            },
            _ if self.versions == 0 => Was::Noise,
            (Some(_), Some(id)) if self.method_is(|_| true) && is_scalar(id) => Was::Request(id.clone()),
            _ => self.response().unwrap_or(Was::Unknown),
        }
    }

    /// Set as soon as the frame shows whose response it is.
    pub fn response(&self) -> Option<Was> {
        let is_response = self.has_outcome && self.method.is_none() && self.versions > 0;
        self.id.as_deref().map(our_id).filter(|id| is_response && *id != 0).map(Was::Response)
    }

    fn is_notification(&self) -> bool {
        self.method_is(|method| method.starts_with(NOTIFICATIONS))
    }

    fn method_is(&self, test: impl FnOnce(&str) -> bool) -> bool {
        let method = self.method.as_deref().and_then(|json| JsonString::of(json).and_then(JsonString::text).ok());
        method.is_some_and(|method| test(&method))
    }

    fn step(&mut self, byte: u8) {
        if self.place == Place::BetweenStrings && matches!(byte, b',' | b'}' | b']' | b'{' | b'[') {
            self.finish_copy();
        }
        self.remember(&[byte]);
        if byte == b'"' {
            self.versions += usize::from(self.ends_with(b"\"jsonrpc\""));
            self.methods += usize::from(self.ends_with(b"\"method\""));
        }
        self.place = match (self.place, byte) {
            (Place::InString, b'"') => {
                self.named = self.member_named();
                Place::BetweenStrings
            }
            (Place::InString, b'\\') => Place::InEscape,
            (Place::InString | Place::InEscape, _) => Place::InString,
            (place, b' ' | b'\t' | b'\r' | b'\n') => place,
            (Place::Before, _) if BYTE_ORDER_MARK.contains(&byte) => Place::Before,
            (Place::Before, b'{') | (Place::BetweenStrings, b'{' | b'[') => {
                self.depth += 1;
                Place::BetweenStrings
            }
            (Place::BetweenStrings, b'}' | b']') => {
                self.depth -= 1;
                if self.depth == 0 { Place::After } else { Place::BetweenStrings }
            }
            (Place::BetweenStrings, b'"') => Place::InString,
            (Place::BetweenStrings, _) => {
                match self.named.take() {
                    Some(Member::Outcome) if byte == b':' => self.has_outcome = true,
                    Some(member) if byte == b':' => self.copying = Some((member, Vec::new())),
                    _ => {}
                }
                Place::BetweenStrings
            }
            (Place::Before | Place::After | Place::Astray, _) => Place::Astray,
        };
    }

    fn member_named(&self) -> Option<Member> {
        // An escaped quote does not begin a name.
        let is = |name: &[u8]| self.recent.to_be_bytes().strip_suffix(name).is_some_and(|rest| !rest.ends_with(b"\\"));
        match self.depth {
            1 if is(b"\"id\"") => Some(Member::Id),
            1 if is(b"\"method\"") => Some(Member::Method),
            1 if is(b"\"result\"") || is(b"\"error\"") => Some(Member::Outcome),
            // In the `_meta` of the `params`.
            3 if self.ends_with(b"/subscriptionId\"") => Some(Member::Subscription),
            _ => None,
        }
    }

    #[inline]
    fn remember(&mut self, bytes: &[u8]) {
        for byte in &bytes[bytes.len().saturating_sub(size_of::<u128>())..] {
            self.recent = self.recent << 8 | u128::from(*byte);
        }
        if let Some((_, copy)) = &mut self.copying {
            copy.extend(bytes.iter().take((LONGEST_ID + 1).saturating_sub(copy.len())));
        }
    }

    #[inline]
    fn ends_with(&self, suffix: &[u8]) -> bool {
        self.recent.to_be_bytes().ends_with(suffix)
    }

    fn finish_copy(&mut self) {
        let Some((member, copy)) = self.copying.take() else { return };
        let json = str::from_utf8(&copy).ok().filter(|json| json.len() <= LONGEST_ID).unwrap_or_default().trim_ascii();
        let value = Some(json.to_owned()).filter(|json| json != "null");
        match member {
            Member::Id => self.id = value,
            Member::Method => self.method = value,
            Member::Subscription => self.subscription = value,
            Member::Outcome => {}
        }
    }
}

/// An id goes back to the server as it stands, so it has to be JSON.
fn is_scalar(json: &str) -> bool {
    serde_json::from_str::<serde_json::Value>(json).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_known_for_what_it_was_however_it_is_cut() {
        const UPDATE: &str = r#""jsonrpc":"2.0","method":"notifications\/resources\/updated""#;
        let stamp = r#""_meta":{"io.modelcontextprotocol/subscriptionId":4}"#;
        let cases = [
            (r#"{"jsonrpc":"2.0","id":7,"result":{"a":NaN}}"#.to_owned(), Was::Response(7)),
            (r#"{"result":{"id":1,"method":"\"},\"id\":2\\"}, "id" : "7" ,"jsonrpc":"2.0"}"#.into(), Was::Response(7)),
            (r#"{"jsonrpc":"2.0","id":7,"result":{"cut"#.into(), Was::Response(7)),
            (format!(r#"{{"jsonrpc":"2.0","id":7,"result":{{"cut{{{UPDATE}}}"#), Was::Unknown),
            (format!(r#"{{"jsonrpc":"2.0","id":7,"result":{{}}}}{{{UPDATE}}}"#), Was::Unknown),
            (r#"{"jsonrpc":"2.0","id":7,"result":0,"a\"id":8}"#.into(), Was::Response(7)),
            (r#"{"jsonrpc":"2.0","id":null,"error":0}"#.into(), Was::Unknown),
            (format!(r#"{{"params":{{{stamp}}},{UPDATE}}}"#), Was::Event(Some(4))),
            (format!("\u{FEFF}{{{UPDATE}}}"), Was::Event(None)),
            (format!("saving...{{{UPDATE}}}"), Was::Unknown),
            (format!("[{{{UPDATE}}}]"), Was::Unknown),
            (r#"{"jsonrpc":"2.0","method":"notifications/message","params":{}}"#.into(), Was::Aside),
            (r#"{"jsonrpc":"2.0","id":"a","method":"roots/list"}"#.into(), Was::Request(r#""a""#.into())),
            (r#"{"id":7,"method":"GET","result":"a log"}"#.into(), Was::Noise),
            ("listening on port 80".into(), Was::Noise),
        ];
        for (frame, was) in cases {
            for size in [1, 5, usize::MAX] {
                let mut outline = Outline::default();
                for piece in frame.as_bytes().chunks(size) {
                    outline.feed(piece);
                }
                assert_eq!(outline.was(), was, "{frame}");
            }
        }
    }
}

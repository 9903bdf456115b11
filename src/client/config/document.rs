//! A file's text, its JSON with comments, and the lines that messages point to.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseStringErrorKind, Scanner, ScannerOptions, parse_to_ast};

const MAX_MIB: usize = 16;
pub const MAX_BYTES: usize = MAX_MIB << 20;
/// The parser recurses, and on the host's stack, which may be small.
const MAX_DEPTH: usize = 64;

/// JSON with comments and trailing commas. The parser's other leniencies would hide typing mistakes.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, String> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if bytes.len() > MAX_BYTES {
            return Err(format!("{} is larger than the limit of {MAX_MIB} MiB", path.display()));
        }
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = line_after(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
            located(path, line, "the text is not UTF-8; save the file as UTF-8")
        })?;
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn parse(&self) -> Result<Value<'_>, String> {
        self.check_depth()?;
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &SYNTAX);
        let root = parsed.map_err(|error| self.syntax_fault(&error))?.value;
        root.ok_or_else(|| format!("{} is empty", self.path.display()))
    }

    /// A message that points to the line on which `node` starts.
    pub fn fault(&self, node: &impl Ranged, what: impl Display) -> String {
        self.fault_at(node.start(), what)
    }

    pub fn fault_on_line(&self, line: usize, what: impl Display) -> String {
        located(&self.path, line, what)
    }

    fn fault_at(&self, offset: usize, what: impl Display) -> String {
        self.fault_on_line(line_after(&self.text.as_bytes()[..offset]), what)
    }

    fn check_depth(&self) -> Result<(), String> {
        let mut scanner = Scanner::new(&self.text, &ScannerOptions::default());
        let mut depth = 0_usize;
        // The parser stops at a bad token too, and reports it.
        while let Ok(Some(token)) = scanner.scan() {
            match token {
                Token::OpenBrace | Token::OpenBracket => depth += 1,
                Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > MAX_DEPTH {
                let what = format!("the nesting is deeper than the limit of {MAX_DEPTH} levels");
                return Err(self.fault_at(scanner.token_start(), what));
            }
        }
        Ok(())
    }

    fn syntax_fault(&self, error: &ParseError) -> String {
        use ParseStringErrorKind::{ExpectedFourHexDigits, InvalidEscape, InvalidUnicodeEscapeSequence};
        let cause = match error.kind() {
            ParseErrorKind::String(InvalidEscape | ExpectedFourHexDigits | InvalidUnicodeEscapeSequence(_)) => {
                r"invalid escape; a backslash, as in a Windows path, is written \\".to_owned()
            }
            other => other.to_string().to_lowercase(),
        };
        self.fault_at(error.range().start, format!("syntax error at column {}: {cause}", error.column_display()))
    }
}

/// The value of `key`. Of a repeated key the last counts, as in the programs that own these files. Null is absent.
pub fn member<'a>(object: &'a Object<'a>, key: &str) -> Option<&'a Value<'a>> {
    let property = object.properties.iter().rfind(|property| property.name.as_str() == key)?;
    Some(&property.value).filter(|value| value.as_null_keyword().is_none())
}

/// The properties in the file's order, with only the last of a repeated key.
pub fn members<'a>(object: &'a Object<'a>) -> Vec<&'a ObjectProp<'a>> {
    let mut seen = HashSet::new();
    let mut kept: Vec<_> = object.properties.iter().rev().filter(|each| seen.insert(each.name.as_str())).collect();
    kept.reverse();
    kept
}

fn line_after(text: &[u8]) -> usize {
    text.split(|&byte| byte == b'\n').count()
}

fn located(path: &Path, line: usize, what: impl Display) -> String {
    format!("{}, line {line}: {what}", path.display())
}

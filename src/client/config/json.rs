//! Parses JSON with comments, which every program but Codex uses.

use jsonc_parser::ast::Value;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseStringErrorKind, Scanner, ScannerOptions, parse_to_ast};

use super::document::{Document, MAX_DEPTH};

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

pub fn parse(document: &Document) -> Result<Value<'_>, String> {
    check_depth(document)?;
    let parsed = parse_to_ast(&document.text, &CollectOptions::default(), &SYNTAX);
    let root = parsed.map_err(|error| document.fault_at(error.range().start, syntax_error(&error)))?.value;
    root.ok_or_else(|| format!("{} is empty", document.path.display()))
}

fn check_depth(document: &Document) -> Result<(), String> {
    let mut scanner = Scanner::new(&document.text, &ScannerOptions::default());
    let mut depth = 0_usize;
    // The parser stops at a bad token too, and reports it.
    while let Ok(Some(token)) = scanner.scan() {
        match token {
            Token::OpenBrace | Token::OpenBracket => depth += 1,
            Token::CloseBrace | Token::CloseBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(document.too_deep(scanner.token_start()));
        }
    }
    Ok(())
}

fn syntax_error(error: &ParseError) -> String {
    use ParseStringErrorKind::{ExpectedFourHexDigits, InvalidEscape, InvalidUnicodeEscapeSequence};
    let cause = match error.kind() {
        ParseErrorKind::String(InvalidEscape | ExpectedFourHexDigits | InvalidUnicodeEscapeSequence(_)) => {
            r"invalid escape; a backslash, as in a Windows path, is written \\".to_owned()
        }
        other => other.to_string().to_lowercase(),
    };
    format!("syntax error at column {}: {cause}", error.column_display())
}

//! Parses TOML, which Codex uses, into the same tree as JSON, so that one reader serves both.

use std::ops::Range;

use jsonc_parser::ast::{Array, BooleanLit, NumberLit, Object, ObjectProp, ObjectPropName, StringLit, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::document::{Document, MAX_DEPTH};

pub fn parse(document: &Document) -> Result<Value<'_>, String> {
    check_depth(document)?;
    // The error's `Display` would quote the line, which may hold a secret.
    let table = DeTable::parse(&document.text).map_err(|error| {
        let advice = if error.message().contains("escape") || error.message().contains("unicode") {
            r"; a backslash, as in a Windows path, is written \\"
        } else {
            ""
        };
        let offset = error.span().map_or(0, |span| span.start);
        document.fault_at(offset, format!("syntax error: {}{advice}", error.message()))
    })?;
    convert(document, Spanned::new(table.span(), DeValue::Table(table.into_inner())), 1)
}

/// toml 1.2 limits brackets, and the dots of a key, to 80 each. Together they still nest thousands of levels deep,
/// which overflows a small stack. So both are counted here, before the parser sees them.
fn check_depth(document: &Document) -> Result<(), String> {
    // For each open bracket: what closes it, and the depth inside it.
    let mut open: Vec<(TokenKind, usize)> = Vec::new();
    let mut depth = 0;
    for token in Source::new(&document.text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftSquareBracket => {
                depth += 1;
                open.push((TokenKind::RightSquareBracket, depth));
            }
            TokenKind::LeftCurlyBracket => {
                depth += 1;
                open.push((TokenKind::RightCurlyBracket, depth));
            }
            TokenKind::Comma => depth = open.last().map_or(depth, |&(_, inside)| inside),
            TokenKind::Newline if open.is_empty() => depth = 0,
            kind => {
                if let Some((_, inside)) = open.pop_if(|(closer, _)| *closer == kind) {
                    depth = inside - 1;
                }
            }
        }
        if depth > MAX_DEPTH {
            return Err(document.too_deep(token.span().start()));
        }
    }
    Ok(())
}

/// `depth` is the value's own. Unlike `check_depth`, it counts the tables of the header that the value is under.
fn convert<'a>(document: &'a Document, value: Spanned<DeValue<'a>>, depth: usize) -> Result<Value<'a>, String> {
    let (span, range) = (value.span(), range_of(value.span()));
    Ok(match value.into_inner() {
        DeValue::String(value) => Value::StringLit(StringLit { range, value }),
        DeValue::Boolean(value) => Value::BooleanLit(BooleanLit { range, value }),
        DeValue::Integer(_) | DeValue::Float(_) | DeValue::Datetime(_) => {
            Value::NumberLit(NumberLit { range, value: &document.text[span] })
        }
        _ if depth > MAX_DEPTH => return Err(document.too_deep(span.start)),
        DeValue::Array(array) => {
            let mut elements = Vec::new();
            for element in array {
                elements.push(convert(document, element, depth + 1)?);
            }
            Value::Array(Array { range, elements })
        }
        DeValue::Table(table) => {
            let mut properties = Vec::new();
            for (key, value) in table {
                let name = ObjectPropName::String(StringLit { range: range_of(key.span()), value: key.into_inner() });
                properties.push(ObjectProp { name, value: convert(document, value, depth + 1)? });
            }
            Value::Object(Object { range, properties })
        }
    })
}

fn range_of(span: Range<usize>) -> jsonc_parser::common::Range {
    jsonc_parser::common::Range::new(span.start, span.end)
}

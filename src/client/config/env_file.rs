//! The `NAME=value` file that an entry's `envFile` points to, read as `parseEnvFile` in VS Code's envfile.ts reads it.

use std::path::Path;

use super::document::Document;

const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let document = Document::read(path)?;
    if let Some(offset) = document.text.find('\0') {
        return Err(document.fault_at(offset, "there is a NUL character; save the file as UTF-8"));
    }
    Ok(document.text.trim_start_matches('\u{feff}').split(['\r', '\n']).filter_map(assignment).collect())
}

/// Any other line, such as a shell's `source other.env`, is skipped.
fn assignment(line: &str) -> Option<(String, String)> {
    let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
    let (name, rest) = split_outside_quotes(line.strip_prefix("export ").unwrap_or(line), &['=', ':'])?;
    let name = Some(name.trim()).filter(|name| !name.is_empty() && !name.contains('='))?;
    let written = split_outside_quotes(rest, &['#']).map_or(rest, |(value, _comment)| value).trim();
    let unquoted = QUOTES.iter().find_map(|&quote| Some((quote, written.strip_prefix(quote)?.strip_suffix(quote)?)));
    let value = match unquoted {
        Some(('"', text)) => text.replace(r"\n", "\n").replace(r"\r", "\r"),
        Some((_, text)) => text.to_owned(),
        None => written.to_owned(),
    };
    Some((name.to_owned(), value))
}

fn split_outside_quotes<'a>(text: &'a str, separators: &[char]) -> Option<(&'a str, &'a str)> {
    let mut open_quote = None;
    for (at, each) in text.char_indices() {
        match open_quote {
            Some(quote) if each == quote && !text[..at].ends_with('\\') => open_quote = None,
            None if QUOTES.contains(&each) => open_quote = Some(each),
            None if separators.contains(&each) => return Some((&text[..at], &text[at + each.len_utf8()..])),
            _ => {}
        }
    }
    None
}

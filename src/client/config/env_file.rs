//! The `NAME=value` file that an entry's `envFile` points to, read by VS Code's rules.

use std::path::Path;

use super::document::Document;
use super::variables::is_name;

pub fn read(path: &Path) -> Result<Vec<(String, String)>, String> {
    let document = Document::read(path)?;
    let lines = document.text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    lines
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        .map(|(line, number)| assignment(line).map_err(|why| document.fault_on_line(number, why)))
        .collect()
}

fn assignment(line: &str) -> Result<(String, String), &'static str> {
    let sides = line.strip_prefix("export ").unwrap_or(line).split_once(['=', ':']);
    let (name, written) = sides.filter(|(name, _)| is_name(name.trim())).ok_or("NAME=value was expected")?;
    Ok((name.trim().to_owned(), value(written.trim())?))
}

fn value(written: &str) -> Result<String, &'static str> {
    let Some(quote) = written.chars().next().filter(|first| "\"'`".contains(*first)) else {
        return Ok(without_comment(written).to_owned());
    };
    let opened = &written[1..];
    let end = opened.match_indices(quote).map(|(at, _)| at).find(|&at| !opened[..at].ends_with('\\'));
    let (text, closing) = opened.split_at(end.ok_or("a quote is not closed on its line")?);
    if !without_comment(&closing[1..]).is_empty() {
        return Err("there is text after the closing quote");
    }
    Ok(if quote == '"' { text.replace(r"\n", "\n").replace(r"\r", "\r") } else { text.to_owned() })
}

fn without_comment(text: &str) -> &str {
    text.split_once('#').map_or(text, |(before, _)| before).trim_end()
}

//! A Windows program gets one string, not a list of arguments. This builds the string that reads back as the list.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use super::path_from;

/// The program to start and its command line. Only a batch file, such as `npx.cmd`, goes through cmd.exe.
pub fn build(executable: &Path, args: &[String]) -> io::Result<(PathBuf, OsString)> {
    let extension = executable.extension().unwrap_or_default().to_ascii_lowercase();
    if extension == "cmd" || extension == "bat" {
        return for_batch_file(executable, args);
    }
    let mut line = OsString::from_iter(["\"".as_ref(), executable.as_os_str(), "\"".as_ref()]);
    for arg in args {
        line.push(" ");
        line.push(quote(arg, r#"\""#));
    }
    Ok((executable.to_owned(), line))
}

fn for_batch_file(script: &Path, args: &[String]) -> io::Result<(PathBuf, OsString)> {
    let refuse = |why| io::Error::new(io::ErrorKind::InvalidInput, why);
    let script = script.to_str().ok_or_else(|| refuse("the batch file's path is not Unicode"))?;
    if args.iter().any(|arg| arg.contains(['\r', '\n'])) {
        return Err(refuse("an argument of a batch file cannot hold a line break"));
    }
    // Between quotes cmd.exe gives no meaning to & | < > ^ ( ), and a doubled quote keeps it between quotes.
    let words: Vec<_> = [script].into_iter().chain(args.iter().map(String::as_str)).map(|w| quote(w, "\"\"")).collect();
    // It expands %NAME% even there, and has no escape for that. An empty slice of %cd% after each % breaks up the name.
    let words = words.join(" ").replace('%', "%%cd:~,%");

    // SAFETY: the buffer has the capacity that is passed with it.
    let system = path_from(|buffer, capacity| unsafe { GetSystemDirectoryW(buffer, capacity) });
    // No AutoRun commands, slices on, !NAME! off, and only the outermost quotes removed.
    Ok((system.join("cmd.exe"), format!("cmd.exe /d /e:on /v:off /s /c \"{words}\"").into()))
}

/// Quotes by the C runtime's rules, under which backslashes are special only before a quote.
fn quote(word: &str, inner_quote: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || r"-_.:/\@+".contains(c)) {
        return word.to_owned();
    }
    let with_final_backslashes_doubled =
        |piece: &str| format!("{piece}{}", &piece[piece.trim_end_matches('\\').len()..]);
    let pieces: Vec<_> = word.split('"').map(with_final_backslashes_doubled).collect();
    format!("\"{}\"", pieces.join(inner_quote))
}

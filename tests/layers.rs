//! Imports point one way, and what is dangerous or heavy stays in its own corner of src/.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Each module, and the others that it may use.
const LAYERS: [(&str, &[&str]); 10] = [
    ("ffi", &["host", "client", "transport", "panic", "protocol", "os", "sync"]),
    ("host", &["client", "transport", "task", "pool", "panic", "protocol", "os", "sync"]),
    ("client", &["transport", "task", "protocol", "os", "sync"]),
    ("transport", &["task", "protocol", "os", "sync"]),
    ("task", &["pool", "panic", "protocol", "os", "sync"]),
    ("pool", &["panic", "os", "sync"]),
    ("panic", &["protocol"]),
    ("protocol", &[]),
    ("os", &["sync"]),
    ("sync", &[]),
];

struct Source {
    /// From src/.
    path: PathBuf,
    /// Without the lines that are comments.
    code: String,
}

impl Source {
    fn layer(&self) -> &str {
        self.path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs")
    }

    fn mentions(&self, word: &str) -> bool {
        self.code.split(is_between_words).any(|other| other == word)
    }

    fn shipped(&self) -> &str {
        self.code.split("#[cfg(test)]\nmod tests {").next().unwrap()
    }

    /// The files beside this one that it names as `super::file`.
    fn siblings_used(&self) -> Vec<PathBuf> {
        let names = self.shipped().split("super::").skip(1).map(|path| path.split(is_between_words).next().unwrap());
        names.map(|name| self.path.with_file_name(format!("{name}.rs"))).filter(|path| *path != self.path).collect()
    }

    /// What follows each path that leads to the crate's root. A group or a glob there counts as "".
    fn layers_used(&self) -> Vec<&str> {
        let depth = self.path.iter().count() - usize::from(self.path.ends_with("mod.rs"));
        let by_super = self.shipped().split(&"super::".repeat(depth)).skip(1).collect::<Vec<_>>();
        let paths = self.code.split("crate::").skip(1).chain(by_super);
        paths.map(|path| path.split(is_between_words).next().unwrap()).collect()
    }
}

fn is_between_words(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut waiting, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path != root.join("lib.rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.push(Source { path: path.strip_prefix(&root).unwrap().to_owned(), code: code.join("\n") });
        }
    }
    sources
}

fn assert_only_in(folders: &[&str], word: &str) {
    let users: Vec<Source> = sources().into_iter().filter(|source| source.mentions(word)).collect();
    assert!(!users.is_empty(), "nothing uses {word}");
    for Source { path, .. } in users {
        assert!(folders.iter().any(|folder| path.starts_with(folder)), "{path:?} uses {word}");
    }
}

#[test]
fn imports_point_one_way() {
    for source in sources() {
        let (layer, below) = LAYERS.iter().find(|(layer, _)| *layer == source.layer()).expect("a module has no layer");
        for used in source.layers_used() {
            assert!(used == *layer || below.contains(&used), "{:?} uses crate::{used}", source.path);
        }
    }
}

#[test]
fn the_files_of_a_folder_import_each_other_in_no_circle() {
    let sources = sources();
    let files = sources.iter().filter(|source| !source.path.ends_with("mod.rs"));
    let mut left: BTreeMap<_, _> = files.map(|source| (source.path.clone(), source.siblings_used())).collect();
    // Files that use none of the others are taken away, one by one. A circle can never be.
    while let Some((path, _)) = left.iter().find(|(_, used)| !used.iter().any(|path| left.contains_key(path))) {
        left.remove(&path.clone());
    }
    assert!(left.is_empty(), "these are in a circle, or use one: {:?}", left.keys());
}

#[test]
fn the_protocol_has_no_runtime_no_io_and_no_clock() {
    for source in sources().iter().filter(|source| source.layer() == "protocol") {
        for word in ["tokio", "async", "libc", "fs", "net", "Instant", "SystemTime"] {
            assert!(!source.mentions(word), "{:?} uses {word}", source.path);
        }
    }
}

#[test]
fn only_the_http_transport_uses_the_http_library() {
    assert_only_in(&["transport/http"], "reqwest");
}

#[test]
fn only_ffi_and_os_are_unsafe() {
    assert_only_in(&["ffi", "os"], "unsafe");
}

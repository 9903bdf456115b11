//! The file that holds one server's record, and its lock. Everything here blocks.
//!
//! The file is only ever replaced whole, by a rename, so a reader needs no lock and a kill leaves the old or the new.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::crypto::StoreKey;
use super::record::Record;
use crate::os::{self, private};
use crate::protocol::{Error, Result, Status};

const VERSION: u64 = 1;
/// More than the responses that it is made of can add up to.
const MOST_BYTES: u64 = 8 * 1024 * 1024;

pub struct StoreFile {
    pub path: PathBuf,
    /// Whose grant it holds. It is in the file too, so that a file which has been renamed serves no other server.
    pub server: String,
    pub key: Option<StoreKey>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    server: String,
    #[serde(flatten)]
    record: Record,
}

/// The system lets go of it when a process dies.
pub struct FileLock(File);

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing would not be enough while a child that the host has forked holds the descriptor too.
        let _ = self.0.unlock();
    }
}

impl StoreFile {
    pub fn read(&self) -> Result<Record> {
        let mut bytes = Vec::new();
        match File::open(&self.path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Record::default())
            }
            Err(cause) => Err(self.failure("read", cause)),
            Ok(_) => self.decode(&bytes).map_err(|why| {
                let message = format!("the grant in {} {why}; signing out deletes it", self.path.display());
                Error::new(Status::Unauthorized, message)
            }),
        }
    }

    /// The caller holds the lock.
    pub fn write(&self, record: Record) -> Result<()> {
        let (bytes, draft) = (self.encode(record)?, self.draft());
        let write = || {
            remove_if_there(&draft)?;
            let mut file = private::open_options().write(true).create_new(true).open(&draft)?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            drop(file);
            private::replace(&draft, &self.path)
        };
        write().map_err(|cause| self.failure("write", cause))
    }

    /// The caller holds the lock. The lock's own file stays, since another process may be waiting on it.
    pub fn delete(&self) -> Result<()> {
        remove_if_there(&self.path).and(remove_if_there(&self.draft())).map_err(|cause| self.failure("delete", cause))
    }

    /// `None` if another holds it.
    pub fn try_lock(&self) -> Result<Option<FileLock>> {
        let lock = || {
            private::create_folder(self.path.parent().unwrap_or(&self.path))?;
            let file = private::open_options().write(true).create(true).open(self.path.with_extension("lock"))?;
            match file.try_lock() {
                Ok(()) => Ok(Some(FileLock(file))),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(cause)) => Err(cause),
            }
        };
        lock().map_err(|cause| self.failure("lock", cause))
    }

    fn draft(&self) -> PathBuf {
        self.path.with_extension("new")
    }

    fn failure(&self, verb: &str, cause: io::Error) -> Error {
        let what = format!("{verb} the grant in {}", self.path.display());
        if os::is_exhaustion(&cause) {
            return Error::exhausted(&what, cause);
        }
        Error::new(Status::Unauthorized, format!("could not {what}: {cause}"))
    }

    fn encode(&self, record: Record) -> Result<Vec<u8>> {
        let contents = json!(Contents { server: self.server.clone(), record });
        let plain = contents.to_string().into_bytes();
        let (protection, contents) = match &self.key {
            Some(key) => ("key", BASE64_STANDARD.encode(key.encrypt(plain)?).into()),
            None => match private::protect(&plain).map_err(|cause| self.failure("encrypt", cause))? {
                Some(protected) => ("dpapi", BASE64_STANDARD.encode(protected).into()),
                None => ("none", contents),
            },
        };
        Ok(format!("{:#}\n", json!({ "version": VERSION, "protection": protection, "contents": contents })).into())
    }

    /// The error says what is wrong. A parser's own words could quote a token.
    fn decode(&self, bytes: &[u8]) -> Result<Record, &'static str> {
        const DAMAGED: &str = "is damaged";
        let file: Value = serde_json::from_slice(bytes).map_err(|_| DAMAGED)?;
        match file["version"].as_u64() {
            Some(VERSION) => {}
            Some(version) if version > VERSION => return Err("was written by a later version of mcp-listen"),
            _ => return Err(DAMAGED),
        }
        let sealed = || file["contents"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or(DAMAGED);
        let plain = match (file["protection"].as_str(), &self.key) {
            (Some("none"), _) => file["contents"].to_string().into_bytes(),
            (Some("key"), Some(key)) => {
                key.decrypt(sealed()?).ok_or("is damaged, or was encrypted with another key")?
            }
            (Some("key"), None) => return Err("is encrypted, and store_key is not set"),
            (Some("dpapi"), _) => private::unprotect(&sealed()?).ok_or("is damaged, or is another Windows user's")?,
            _ => return Err(DAMAGED),
        };
        let contents: Contents = serde_json::from_slice(&plain).map_err(|_| DAMAGED)?;
        if contents.server == self.server { Ok(contents.record) } else { Err("is for another server") }
    }
}

fn remove_if_there(path: &std::path::Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}

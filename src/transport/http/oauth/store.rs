//! Where one server's record is kept, as the I/O thread sees it: in a file that processes share, or only in memory.

use std::cell::{Cell, RefCell};
use std::env;
use std::path::{self, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep};
use url::Url;

use super::crypto::{StoreKey, fingerprint};
use super::fetch;
use super::record::Record;
use super::store_file::{FileLock, StoreFile};
use crate::os::private;
use crate::protocol::oauth::canonical_resource;
use crate::protocol::{Error, Result, Status};
use crate::task::{offload, offload_drop};
use crate::transport::{GrantType, OAuthOptions};

/// Longer than a process that is running holds the lock, which is for two requests at most.
const LOCK_PATIENCE: Duration = fetch::TIMEOUT.saturating_mul(3);
const LONGEST_LOCK_PAUSE: Duration = Duration::from_millis(50);

pub enum Location {
    Memory,
    File {
        file: Arc<StoreFile>,
        /// When the client was opened. If not, its first request need not wait for a thread to read it.
        existed: bool,
    },
    /// The user has no home folder, or the program cannot be told from others. That matters only to a sign-in.
    Unknown,
}

impl Location {
    /// Reads the environment, so it is for the host's thread.
    pub fn new(options: &OAuthOptions, key: Option<StoreKey>, server: &Url) -> Result<Self> {
        // A service can get a token whenever it needs one, and often has nowhere to write.
        if options.no_store || options.grant_type == GrantType::ClientCredentials || options.obstacle.is_some() {
            return Ok(Self::Memory);
        }
        let folder = match &options.store_dir {
            Some(folder) => Some(
                path::absolute(folder).map_err(|cause| Error::invalid(format!("store_dir is not valid: {cause}")))?,
            ),
            None => default_folder(options.client_name.as_deref()),
        };
        let Some(folder) = folder else { return Ok(Self::Unknown) };
        // The query may choose a tenant, so it counts. It may also be a secret, so it is not written down.
        let identity =
            canonical_resource(server) + &server.query().map(|query| format!("?{query}")).unwrap_or_default();
        let name = label(server.host_str().unwrap_or_default(), identity.as_bytes());
        let path = folder.join(format!("{name}.json"));
        Ok(Self::File {
            existed: path.exists(),
            file: Arc::new(StoreFile { path, server: canonical_resource(server), key }),
        })
    }
}

/// One folder for each program, so that none uses another's grant by accident.
fn default_folder(name: Option<&str>) -> Option<PathBuf> {
    let program = match name {
        Some(name) => label(name, name.as_bytes()),
        None => {
            let path = env::current_exe().ok()?.to_string_lossy().into_owned();
            // Linux adds this once an upgrade has replaced the file.
            let path = path.trim_end_matches(" (deleted)");
            label(path.rsplit(path::is_separator).next()?, path.as_bytes())
        }
    };
    Some(private::state_folder()?.join("mcp-listen").join(program))
}

/// A file name that a person can recognize by `hint`, and that differs for each `identity`. Every system takes it.
fn label(hint: &str, identity: &[u8]) -> String {
    let plain = |character: char| if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '_' };
    format!("{}-{}", hint.chars().take(40).map(plain).collect::<String>(), fingerprint(identity))
}

pub struct Store {
    location: Location,
    /// A record that is not in a file, and the one in the file that it replaces. A refresh token that could not be saved
    /// must still be used in place of the spent one.
    unsaved: RefCell<Option<(Record, Record)>>,
    /// How often this client has changed the file.
    writes: Cell<u64>,
    /// The lock among this client's own tasks.
    turn: Arc<Mutex<()>>,
}

/// The right to change the record, in every process.
pub struct Locked {
    store: Rc<Store>,
    /// A write that is under way holds a clone, in case its task is cancelled.
    file_lock: Option<Arc<FileLock>>,
    _turn: OwnedMutexGuard<()>,
}

impl Store {
    pub fn new(location: Location) -> Rc<Self> {
        Rc::new(Self { location, unsaved: RefCell::default(), writes: Cell::new(0), turn: Arc::default() })
    }

    pub fn had_record(&self) -> bool {
        matches!(self.location, Location::File { existed: true, .. })
    }

    pub fn is_shared(&self) -> bool {
        self.file().is_some()
    }

    pub async fn load(&self) -> Result<Record> {
        let saved = self.read().await?;
        Ok(match &*self.unsaved.borrow() {
            Some((unsaved, replaced)) if *replaced == saved => unsaved.clone(),
            _ => saved,
        })
    }

    pub async fn lock(self: &Rc<Self>) -> Result<Locked> {
        if matches!(self.location, Location::Unknown) {
            return Err(Error::invalid("there is no folder to keep a grant in: set store_dir, or no_store"));
        }
        let turn = Arc::clone(&self.turn).lock_owned().await;
        let file_lock = match self.file() {
            Some(file) => Some(Arc::new(wait_for_lock(file).await?)),
            None => None,
        };
        Ok(Locked { store: Rc::clone(self), file_lock, _turn: turn })
    }

    /// Deletes the record, and gives it if it could be read.
    pub async fn take(self: &Rc<Self>) -> Result<Record> {
        if matches!(self.location, Location::Unknown) {
            return Ok(Record::default());
        }
        let locked = self.lock().await?;
        let record = self.load().await.unwrap_or_default();
        locked.change_file(StoreFile::delete).await?;
        self.unsaved.take();
        Ok(record)
    }

    fn file(&self) -> Option<Arc<StoreFile>> {
        if let Location::File { file, .. } = &self.location { Some(Arc::clone(file)) } else { None }
    }

    async fn read(&self) -> Result<Record> {
        while let Some(file) = self.file() {
            let writes = self.writes.get();
            let record = offload(move || file.read()).await?;
            // Otherwise a slow read could bring back the grant that a sign-out has just deleted.
            if writes == self.writes.get() {
                return record;
            }
        }
        Ok(Record::default())
    }
}

/// Tries again and again, since a thread that waits in the system for a lock cannot be cancelled.
async fn wait_for_lock(file: Arc<StoreFile>) -> Result<FileLock> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(2));
    while start.elapsed() < LOCK_PATIENCE {
        let file = Arc::clone(&file);
        if let Some(lock) = offload(move || file.try_lock()).await?? {
            return Ok(lock);
        }
        sleep(pause).await;
        pause = LONGEST_LOCK_PAUSE.min(pause * 2);
    }
    Err(Error::new(Status::Timeout, format!("another process keeps the grant in {} locked", file.path.display())))
}

impl Locked {
    /// Even if this fails, `record` is what this client loads from now on, until another process changes the file.
    pub async fn save(&self, record: Record) -> Result<()> {
        let for_file = record.clone();
        let written = self.change_file(move |file| file.write(for_file)).await;
        let is_saved = written.is_ok() && self.store.is_shared();
        let unsaved = if is_saved { None } else { Some((record, self.store.read().await.unwrap_or_default())) };
        self.store.unsaved.replace(unsaved);
        written
    }

    async fn change_file(&self, change: impl FnOnce(&StoreFile) -> Result<()> + Send + 'static) -> Result<()> {
        let (Some(file), lock) = (self.store.file(), self.file_lock.clone()) else { return Ok(()) };
        let changed = offload(move || {
            let _held = lock;
            change(&file)
        });
        let changed = changed.await;
        self.store.writes.update(|writes| writes + 1);
        changed?
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        if let Some(lock) = self.file_lock.take() {
            offload_drop(lock);
        }
    }
}

//! The engine's own lock on a local state.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::platform;

/// What a lock's description gives as its purpose.
const OPERATION: &str = "tfmigrate";

/// A locked state. All reading and writing goes through it: see [`platform::try_lock_state`].
pub struct StateLock {
    file: File,
    /// The file that tells others who holds the lock.
    info: Option<PathBuf>,
}

#[derive(Debug)]
pub enum LockError {
    /// By whom and since when, as far as the holder has said.
    Held(String),
    Io(io::Error),
}

impl StateLock {
    pub fn acquire(path: &Path) -> Result<Self, LockError> {
        let file = OpenOptions::new().read(true).write(true).open(path).map_err(LockError::Io)?;
        let info = info_path(path);
        if !platform::try_lock_state(&file).map_err(LockError::Io)? {
            return Err(LockError::Held(holder(&info).unwrap_or_else(|| "another process".to_owned())));
        }
        // The lock holds without its description, and recovery must be able to take it on a full disk.
        let _ = describe(&info, path);
        Ok(Self { file, info: Some(info) })
    }

    /// Deletes the description of a lock that a tfmigrate held when it was killed. Any other description stays.
    pub fn remove_stale_info(state: &Path) {
        let info = info_path(state);
        let Ok(text) = fs::read(&info) else { return };
        // An empty one is of a run that was killed as it wrote it.
        if !text.is_empty() && !serde_json::from_slice::<Value>(&text).is_ok_and(|it| it["Operation"] == OPERATION) {
            return;
        }
        if state.exists() {
            // To take the lock is to replace its description, and to let go deletes that.
            drop(Self::acquire(state));
        } else {
            let _ = fs::remove_file(info);
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut file = &self.file;
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Whether the state is `expected`, without holding a second copy of it.
    pub fn holds(&self, expected: &[u8]) -> io::Result<bool> {
        let mut file = &self.file;
        let mut buffer = vec![0; 1 << 17];
        if file.metadata()?.len() != expected.len() as u64 {
            return Ok(false);
        }
        file.rewind()?;
        for chunk in expected.chunks(buffer.len()) {
            file.read_exact(&mut buffer[..chunk.len()])?;
            if buffer[..chunk.len()] != *chunk {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Removes the description and keeps the lock, for a state that is about to leave its folder.
    pub fn remove_info(&mut self) {
        if let Some(info) = self.info.take() {
            // One that stays is harmless: engines go by the lock itself.
            let _ = fs::remove_file(info);
        }
    }
}

impl Drop for StateLock {
    fn drop(&mut self) {
        self.remove_info();
        let _ = platform::unlock_state(&self.file);
    }
}

fn info_path(state: &Path) -> PathBuf {
    let name = state.file_name().unwrap_or_default().to_string_lossy();
    state.with_file_name(format!(".{}.lock.info", name.strip_prefix('.').unwrap_or(&name)))
}

fn describe(info: &Path, state: &Path) -> io::Result<()> {
    let user =
        ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_else(|| "unknown".into());
    let description = json!({
        "ID": format!("tfmigrate-{}", std::process::id()),
        "Operation": OPERATION,
        "Info": "",
        "Who": format!("{user}@{}", gethostname::gethostname().display()),
        "Version": env!("CARGO_PKG_VERSION"),
        "Created": humantime::format_rfc3339(std::time::SystemTime::now()).to_string(),
        "Path": state.to_string_lossy(),
    });
    // A killed holder leaves its description behind.
    let _ = fs::remove_file(info);
    platform::create_new(info, Some(platform::PRIVATE))?.write_all(description.to_string().as_bytes())
}

fn holder(info: &Path) -> Option<String> {
    let info: Value = serde_json::from_slice(&fs::read(info).ok()?).ok()?;
    let field = |name: &str| Some(info[name].as_str()?.replace(char::is_control, " "));
    let operation = field("Operation")?;
    let operation = operation.trim_start_matches("OperationType").to_lowercase();
    Some(format!("{} since {} ({operation}, lock ID {})", field("Who")?, field("Created")?, field("ID")?))
}

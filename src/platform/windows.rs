use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::process::{Child, Command};

/// Takes the lock that the engine takes on a state, until `file` is closed. False if someone else holds it.
///
/// Both call `LockFileEx` on the whole file. No other handle can read a locked state, even in this process.
pub fn try_lock_state(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Closing releases the lock too, but not at once.
pub fn unlock_state(file: &File) -> io::Result<()> {
    file.unlock()
}

pub fn mode(_: &Metadata) -> Option<u32> {
    None
}

/// Creates a file that must not exist yet. It inherits its folder's access rules.
pub fn create_new(path: &Path, _mode: Option<u32>) -> io::Result<File> {
    File::create_new(path)
}

/// Stable Rust cannot read a file's link count here.
pub fn hard_link_id(_: &Metadata) -> Option<(u64, u64)> {
    None
}

/// The standard library gives none here.
pub fn file_id(_: &Metadata) -> Option<u64> {
    None
}

/// Makes a file's content survive a power failure. NTFS journals the names in a folder by itself.
pub fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { OpenOptions::new().write(true).open(path)?.sync_all() }
}

/// The user's temporary folder is private already.
pub fn private_folder(prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir()
}

/// Needs developer mode, or the right to create links.
pub fn link(target: &Path, at: &Path, is_folder: bool) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if is_folder { symlink_dir(target, at) } else { symlink_file(target, at) }
}

pub fn address_space_limit() -> Option<u64> {
    None
}

pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub fn kill_group(leader: &mut Child) {
    _ = leader.kill();
}

pub type Listener = tokio::net::TcpListener;

/// Any local user could reach a port, so nothing is served here.
pub fn listen(_path: &Path) -> io::Result<Listener> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Windows has no private socket that the engine can use"))
}

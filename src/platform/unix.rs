use std::fs::{File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

/// Takes the lock that the engine takes on a state, until `file` is closed. False if someone else holds it.
///
/// It is an `fcntl` lock: `flock`, and so `File::lock`, does not stop the engine. Only Linux ties it to this one
/// descriptor. Elsewhere, closing any descriptor of the file drops it, so a locked state must not be opened again.
pub fn try_lock_state(file: &File) -> io::Result<bool> {
    match set_lock(file, libc::F_WRLCK as _) {
        Ok(()) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Opens a file for reading. If it turns out to be a named pipe, this does not wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Closing releases the lock too, but not while a child process that is just starting shares the descriptor.
pub fn unlock_state(file: &File) -> io::Result<()> {
    Ok(set_lock(file, libc::F_UNLCK as _)?)
}

fn set_lock(file: &File, kind: libc::c_short) -> nix::Result<()> {
    // SAFETY: `flock` holds only integers. Its fields differ between systems, and zero means the whole file.
    let mut whole: libc::flock = unsafe { std::mem::zeroed() };
    whole.l_type = kind;
    whole.l_whence = libc::SEEK_SET as _;
    #[cfg(target_os = "linux")]
    let request = FcntlArg::F_OFD_SETLK(&whole);
    #[cfg(not(target_os = "linux"))]
    let request = FcntlArg::F_SETLK(&whole);
    fcntl(file, request).map(drop)
}

pub fn mode(metadata: &Metadata) -> Option<u32> {
    Some(metadata.mode() & 0o7777)
}

/// Creates a file that must not exist yet. With a `mode` it is never more open than that, whatever the umask.
pub fn create_new(path: &Path, mode: Option<u32>) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create_new(true).mode(mode.unwrap_or(0o666)).open(path)?;
    if let Some(mode) = mode {
        // A file system without modes, such as a mounted Windows drive, refuses this.
        let _ = file.set_permissions(Permissions::from_mode(mode));
    }
    Ok(file)
}

/// What all the names of a file have in common, if it has several.
pub fn hard_link_id(metadata: &Metadata) -> Option<(u64, u64)> {
    (metadata.nlink() > 1).then(|| (metadata.dev(), metadata.ino()))
}

/// What a file or a folder keeps when it is moved, and its copy does not have.
pub fn file_id(metadata: &Metadata) -> Option<u64> {
    Some(metadata.ino())
}

/// Makes a file's content, or the names in a folder, survive a power failure.
pub fn sync(path: &Path) -> io::Result<()> {
    match File::open(path)?.sync_all() {
        // Some network and virtual file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => Ok(()),
        result => result,
    }
}

/// A temporary folder that only its owner can enter.
pub fn private_folder(prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir()
}

pub fn link(target: &Path, at: &Path, _is_folder: bool) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

/// In bytes, if `ulimit -v` sets one.
pub fn address_space_limit() -> Option<u64> {
    rlimit::Resource::AS.get_soft().ok().filter(|limit| *limit != rlimit::INFINITY)
}

/// Starts a program so that [`kill_group`] also ends what it starts. Ctrl-C at the terminal does not reach it.
pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.process_group(0).spawn()
}

pub fn kill_group(leader: &mut Child) {
    _ = killpg(Pid::from_raw(leader.id().cast_signed()), Signal::SIGKILL);
}

pub type Listener = tokio::net::UnixListener;

/// A socket that only those who can enter its folder can reach.
pub fn listen(path: &Path) -> io::Result<Listener> {
    Listener::bind(path)
}

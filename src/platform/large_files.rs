//! What only Linux offers to keep the disk busy with a large file.

use std::fs::File;
use std::io;
use std::path::Path;

/// Has the disk start on the first `length` bytes of `file`, and does not wait for it. It is a hint, and no sync.
#[cfg(target_os = "linux")]
pub fn start_saving(file: &File, length: usize) {
    use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
    let _ = posix_fadvise(file, 0, length as _, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
}

/// A private file on the volume of `folder`. Until it is given a name, a crash leaves nothing of it.
#[cfg(target_os = "linux")]
pub fn create_unnamed(folder: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    let file = File::options().write(true).custom_flags(nix::libc::O_TMPFILE).mode(super::PRIVATE).open(folder)?;
    file.set_permissions(PermissionsExt::from_mode(super::PRIVATE))?;
    Ok(file)
}

/// Fails if the name is taken.
#[cfg(target_os = "linux")]
pub fn give_name(file: &File, path: &Path) -> io::Result<()> {
    use nix::fcntl::{AT_FDCWD, AtFlags};
    use std::os::fd::AsRawFd;
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(nix::unistd::linkat(AT_FDCWD, unnamed.as_str(), AT_FDCWD, path, AtFlags::AT_SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
pub fn start_saving(_file: &File, _length: usize) {}

#[cfg(not(target_os = "linux"))]
pub fn create_unnamed(_folder: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub fn give_name(_file: &File, _path: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

//! Reads commits through the `git` program. It changes nothing, and fetches nothing.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::model::relative;

/// How many changes to configuration files are looked at.
const MAX_COMMITS: &str = "--max-count=20000";

pub(super) struct Git {
    top: PathBuf,
    reader: Child,
    answers: BufReader<ChildStdout>,
}

pub(super) struct Object {
    pub id: String,
    pub is_folder: bool,
    pub bytes: Vec<u8>,
}

fn command(top: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(top).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn lines(command: &mut Command) -> Option<Vec<String>> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
}

impl Git {
    /// Also tells whether the clone is shallow.
    pub fn open(top: &Path) -> Option<(Self, bool)> {
        let is_shallow = lines(command(top).args(["rev-parse", "--is-shallow-repository"]))? == ["true"];
        let mut command = command(top);
        command.args(["cat-file", "--batch", "--follow-symlinks"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut reader = command.spawn().ok()?;
        let answers = BufReader::new(reader.stdout.take()?);
        Some((Self { top: top.to_owned(), reader, answers }, is_shallow))
    }

    /// The version before each change to a configuration file, newest first.
    pub fn versions(&self, follows_merges: bool) -> Vec<String> {
        let order: &[&str] = if follows_merges { &["--full-history", "--date-order"] } else { &["--first-parent"] };
        let mut command = command(&self.top);
        command.args(["rev-list", MAX_COMMITS]).args(order);
        command.args(["HEAD", "--", "*.tf", "*.tf.json", "*.tofu", "*.tofu.json"]);
        lines(&mut command).unwrap_or_default().into_iter().map(|commit| format!("{commit}^")).collect()
    }

    /// What was at the absolute `path`, with links followed.
    pub fn at(&mut self, commit: &str, path: &Path) -> Option<Object> {
        let inside = path.starts_with(&self.top).then(|| relative(path, &self.top))?;
        self.object(&if inside == "." { format!("{commit}^{{tree}}") } else { format!("{commit}:{inside}") })
    }

    pub fn object(&mut self, name: &str) -> Option<Object> {
        if name.contains(char::is_control) {
            return None;
        }
        self.reader.stdin.as_mut()?.write_all(format!("{name}\n").as_bytes()).ok()?;
        let mut header = String::new();
        self.answers.read_line(&mut header).ok()?;
        // `ID KIND SIZE`, or `PROBLEM SIZE` for a link that leads nowhere, or `NAME missing` with no content.
        let (start, size) = header.trim_end().rsplit_once(' ')?;
        let mut bytes = vec![0; size.parse::<usize>().ok()? + 1];
        self.answers.read_exact(&mut bytes).ok()?;
        bytes.pop();
        let (id, kind) = start.split_once(' ')?;
        Some(Object { id: id.to_owned(), is_folder: kind == "tree", bytes })
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.reader.wait();
    }
}

impl Object {
    /// A folder's files and links by name. An ordinary file comes with the hash of its content.
    pub fn files(&self) -> Vec<(&str, Option<&[u8]>)> {
        let (mut rest, mut files) = (&self.bytes[..], Vec::new());
        while let Some(end) = memchr::memchr(0, rest) {
            let Some((hash, next)) = rest[end + 1..].split_at_checked(self.id.len() / 2) else { break };
            match std::str::from_utf8(&rest[..end]).ok().and_then(|entry| entry.split_once(' ')) {
                Some(("120000", name)) => files.push((name, None)),
                Some((mode, name)) if mode.starts_with("100") => files.push((name, Some(hash))),
                _ => {}
            }
            rest = next;
        }
        files
    }
}

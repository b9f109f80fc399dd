//! Results go to stdout, and everything else to stderr. A reader that has gone away is no error.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;

use super::Exit;
use crate::apply::Failure;
use crate::model::Paths;

/// For people: colours are kept only where the terminal and `NO_COLOR` allow.
pub fn styled(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    for_people(io::stdout().lock(), render)
}

/// For programs: the bytes as they are.
pub fn raw(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    buffered(io::stdout().lock(), render)
}

pub fn aside(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let _ = for_people(io::stderr().lock(), render);
}

pub fn backups<'a>(paths: &Paths, backups: impl IntoIterator<Item = &'a PathBuf>) {
    for backup in backups {
        aside(|out| writeln!(out, "Backup: {}", paths.show(backup)));
    }
}

fn for_people(
    out: impl RawStream + AsLockedWrite + 'static,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Failure> {
    if AutoStream::choice(&out) != ColorChoice::Never {
        return buffered(AutoStream::auto(out), render);
    }
    // Without this buffer, the text between each two colours would be a system call of its own.
    let out: Box<dyn Write> = Box::new(BufWriter::with_capacity(1 << 16, out));
    buffered(AutoStream::never(out), render)
}

fn buffered(out: impl Write, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    match render(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Error(anyhow::Error::new(error).context("cannot write the output")))
        }
        _ => Ok(()),
    }
}

pub fn failure(failure: Failure) -> Exit {
    let style = AnsiColor::BrightRed.on_default().bold();
    let (label, message, exit) = match failure {
        Failure::NeedsPerson(message) => ("blocked", message, Exit::NeedsPerson),
        Failure::Error(error) => ("error", format!("{error:#}"), Exit::Error),
    };
    aside(|out| writeln!(out, "{style}{label}:{style:#} {}", crate::report::printable_lines(&message)));
    exit
}

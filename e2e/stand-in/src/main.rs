//! Serves the rehearsal's stand-in providers, so that a test can run the engine on them itself.

use std::io;
use std::process::ExitCode;

const USAGE: &str = "usage: tfmigrate-stand-in DIR

Serves a stand-in for each provider, type and argument that the files in or below DIR use. Prints the value of
TF_REATTACH_PROVIDERS on one line, and serves until its standard input is closed.";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [dir] = &arguments[..] else {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    };
    let served = tfmigrate::serve_stand_ins(dir.as_ref(), |reattach| {
        println!("{reattach}");
        _ = io::copy(&mut io::stdin(), &mut io::sink());
    });
    if let Err(error) = served {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

//! `providers`.

use clap::Args;

use super::args::ProjectArgs;
use super::{Exit, Outcome, output};
use crate::load;
use crate::report::{self, Picture};
use crate::rewrite::Restrictions;

#[derive(Args)]
pub struct ProvidersArgs {
    /// How to draw it
    #[arg(long, value_enum, default_value_t)]
    format: Picture,
    #[command(flatten)]
    project: ProjectArgs,
}

pub fn providers(args: &ProvidersArgs) -> Outcome {
    let project = load::load(load::locate(args.project.dir())?, &args.project.reading.options())?;
    let render = |out: &mut dyn std::io::Write| report::render_providers(&project, args.format, out);
    if args.format == Picture::Tree { output::styled(render) } else { output::raw(render) }?;
    // What could not be read is missing from the picture.
    let restrictions = Restrictions::new(&project);
    output::aside(|out| {
        report::render_problems(&[restrictions.problems, restrictions.warnings].concat(), &project, out)
    });
    Ok(Exit::Fine)
}

//! Where the destination keeps its state. Objects never go from a remote state to a local one, or from an encrypted state
//! to a plain one, unless the destination's files ask for that.

use super::route::Route;
use crate::config::{Backend, Format};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit;
use crate::eval::readers;
use crate::model::{Match, Node, StateLocation};
use crate::rewrite::draft::{Draft, StepId, hcl};
use crate::rewrite::{Stop, expression};
use crate::syntax::{Block, quote};

/// Settings whose value is a file, which the engine looks for from the root.
const FILES: [&str; 12] = [
    "client_certificate_path",
    "ca_file",
    "cert_file",
    "config_path",
    "config_paths",
    "credentials",
    "custom_ca_bundle",
    "key_file",
    "oidc_token_file_path",
    "shared_config_files",
    "shared_credentials_file",
    "shared_credentials_files",
];

/// The backend block that a new root gets, unless its state is to be local.
pub fn for_destination(route: Route<'_>) -> Result<Option<String>, Stop> {
    let (source, destination) = (route.source, route.destination);
    if route.units().is_some() {
        return Ok(None);
    }
    if source.module().encrypts_state() && !destination.module().encrypts_state() {
        return Err(not_encrypted(route).into());
    }
    let is_local = source.deployments().iter().all(|deployment| deployment.location().is_local());
    if is_local || destination.module().backend().is_some() {
        return Ok(None);
    }
    let Some(backend) = source.module().backend() else {
        return Err(no_backend(route, None, "its backend is in no file"));
    };
    let refuse = |reason: &str| Err(no_backend(route, Some(backend), reason));
    if !route.is_new() {
        return refuse(&format!("{} has no backend", route.destination_name()));
    }
    if source.root().is_partial || !source.root().initialized.is_empty() || !backend.block.references().is_empty() {
        return refuse("its files do not have all of its backend's settings");
    }
    let Some((setting, key)) = readers::own_location(source).key_for(&source.module().dir, &destination.module().dir)
    else {
        return refuse("the place of its state is not named after its folder");
    };
    let location = StateLocation::of_root(Some(backend), None, &[(setting.into(), key.as_str().into())]);
    let is_there = |top: &Node<'_>| top.deployments().iter().any(|it| it.location().matches(&location) == Match::Sure);
    if source.project.tops().any(|top| is_there(&top)) || destination.root().resources().next().is_some() {
        return refuse(&format!("{location} is the state of another root"));
    }
    // Looking for a workspace of HCP Terraform would create it, also in a dry run.
    if !source.root().lacks_a_state() && location.backend() == Some("remote") {
        return Err(no_backend_with(
            route,
            Some(&written(route, backend, (setting, &key))),
            "its workspace is not set up",
        ));
    }
    Ok(Some(written(route, backend, (setting, &key))))
}

pub fn not_encrypted(route: Route<'_>) -> Diagnostic {
    let summary =
        format!("the state of {} is encrypted, and that of {} is not", route.source_name(), route.destination_name());
    Diagnostic::new(Code::CannotMove, summary)
        .in_file(&route.destination.module().dir)
        .why("The objects would be stored in plain text.")
        .next("Encrypt that root's state first.")
}

fn no_backend(route: Route<'_>, backend: Option<Backend<'_>>, reason: &str) -> Stop {
    let location = readers::own_location(route.source);
    let setting = location.key().map_or("key", |(setting, _)| setting);
    let block = backend.map(|backend| written(route, backend, (setting, "A PLACE OF ITS OWN")));
    no_backend_with(route, block.as_deref(), reason)
}

fn no_backend_with(route: Route<'_>, block: Option<&str>, reason: &str) -> Stop {
    let (source, destination) = (route.source_name(), route.destination_name());
    let example =
        block.map(|block| hcl::Style::default().blocks(&format!("\nterraform {{\n{block}\n}}"))).unwrap_or_default();
    let blocker = Diagnostic::new(Code::CannotMove, format!("{destination} needs a backend, since {source} has a remote state"))
        .in_file(&route.destination.module().dir)
        .why(format!("In a local file the objects would be lost with the checkout. No backend could be written for it, as {reason}."))
        .next(format!(
            "Give {destination} a backend, run `init` there, and run this again. `backend \"local\" {{}}` says that a local state is meant.{example}"
        ));
    blocker.into()
}

/// The source's block, with another value for one setting.
fn written(route: Route<'_>, backend: Backend<'_>, (setting, value): (&str, &str)) -> String {
    let source = &backend.parent.file.source;
    let mut edits = Vec::from_iter(backend.value(setting).map(|old| edit::Edit::replace(old.span, quote(value))));
    for attribute in &backend.block.body.attributes {
        let rebased = setting_for(route.destination, route.source, &attribute.name, &attribute.value);
        if rebased != expression::printed(&attribute.value) {
            edits.push(edit::Edit::replace(attribute.value.span, rebased));
        }
    }
    match backend.parent.file.format {
        Format::Hcl => edit::splice(&source.text, backend.block.span, &edits).unwrap_or_default(),
        Format::Json => as_hcl(route, backend.block, "", (setting, value)),
    }
}

fn as_hcl(route: Route<'_>, block: &Block, prefix: &str, (setting, value): (&str, &str)) -> String {
    let labels: String = block.labels.iter().map(|label| format!(" {}", quote(label))).collect();
    let mut text = format!("{}{labels} {{\n", block.kind);
    for attribute in &block.body.attributes {
        let is_key = format!("{prefix}{}", attribute.name) == setting;
        let value = if is_key {
            quote(value)
        } else {
            setting_for(route.destination, route.source, &attribute.name, &attribute.value)
        };
        text += &format!("{} = {value}\n", attribute.name);
    }
    for nested in &block.body.blocks {
        text += &format!("{}\n", as_hcl(route, nested, &format!("{}.", nested.kind), (setting, value)));
    }
    text + "}"
}

/// A setting of `owner`'s backend, as the root `user` has to write it.
pub fn setting_for(user: Node<'_>, owner: Node<'_>, name: &str, value: &crate::syntax::Expr) -> String {
    crate::syntax::print(value, &mut |part| {
        let path =
            part.as_str().filter(|path| FILES.contains(&name) && super::is_relative(path) && !path.contains('{'))?;
        Some(quote(&crate::model::relative(&path_clean::clean(owner.module().dir.join(path)), &user.module().dir)))
    })
}

/// Into the new root's `terraform` block, or into a file with the name of the source's.
pub fn write(draft: &mut Draft<'_>, step: StepId, route: Route<'_>, block: &str) {
    let top = draft.project.top(route.destination.root_id);
    match top.module().settings.iter().find(|settings| settings.file.format == Format::Hcl) {
        Some(settings) => {
            let edits =
                hcl::add_items(&settings.file.source, settings.braces, hcl::Position::Last, &format!("\n{block}"));
            draft.edit(step, &settings.file, edits);
        }
        None => draft.append_to(step, top.folder_id(), "backend", &format!("terraform {{\n{block}\n}}")),
    }
}

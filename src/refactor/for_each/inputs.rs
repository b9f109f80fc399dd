//! The keys that a deployment's `.tfvars` files and Terragrunt inputs give to a list, as they are committed.

use super::Subject;
use super::keying::Keying;
use super::keys::fixed_keys;
use crate::addr::Name;
use crate::eval::concrete::{self, Defaults, Modules, Value};
use crate::model::{Deployment, Given, Known, Node};
use crate::rewrite::Stop;
use crate::rewrite::expression::Expression;
use crate::syntax::Expr;

/// `None` unless the inputs fix them. A default proves nothing, and nor does a file that was edited since `HEAD`.
pub fn keys(deployment: &Deployment<'_>, node: Node<'_>, list: &Expr, keying: &Keying) -> Option<Vec<Name>> {
    let keys_with = |variables: &concrete::Members| {
        let modules = Modules::default().with_inputs(variables);
        let is_hcp = deployment.location().backend() == Some("remote");
        let modules = match deployment.workspace.as_deref().filter(|_| !is_hcp) {
            Some(workspace) => modules.in_workspace(workspace),
            None => modules,
        };
        fixed_keys(&modules.value(node, list), keying)
    };
    let mut variables = concrete::variables(deployment, Defaults::Unknown);
    keys_with(&variables)?;
    let mut modified = deployment.inputs();
    modified.retain(|file| node.project.checkout.is_modified(&file.source));
    for (name, given) in deployment.variables() {
        if matches!(given, Given::Value(file, _) if modified.iter().any(|other| std::ptr::eq(*other, file))) {
            variables.insert(name.clone(), Value::UNKNOWN);
        }
    }
    keys_with(&variables)
}

/// One `moved` block for each index fits two lists if one is the start of the other.
pub fn agree(one: &[Name], other: &[Name]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

pub struct Committed {
    /// The longest list, of which the others are the start.
    pub keys: Option<Vec<Name>>,
    /// No deployment has a list that is not known.
    pub is_of_all: bool,
}

/// For the deployments whose states do not show the keys.
pub fn of_unread(
    subject: Subject<'_>,
    deployments: &[Deployment<'_>],
    node: Node<'_>,
    list: &Expr,
    keying: &Keying,
) -> Result<Committed, Stop> {
    // A state that was not read may be that of any `-var-file`.
    let is_any_unread = deployments.iter().any(|deployment| matches!(deployment.state, Known::Unread));
    let has_possible = deployments.iter().any(Deployment::is_possible);
    let mut longest: Option<(String, Vec<Name>)> = None;
    let mut is_of_all = true;
    for deployment in deployments {
        if deployment.is_possible() && !is_any_unread || matches!(deployment.state, Known::Read(_)) && is_any_unread {
            continue;
        }
        let Some(keys) = keys(deployment, node, list, keying) else {
            is_of_all &= has_possible && deployment.lacks_a_required_variable();
            continue;
        };
        let name = Some(deployment.name()).filter(|name| !name.is_empty()).unwrap_or("the root by itself".into());
        match &longest {
            Some((other, known)) if !agree(known, &keys) => {
                return Err(disagreement(subject, (other, known), (&name, &keys)));
            }
            Some((_, known)) if known.len() >= keys.len() => {}
            _ => longest = Some((name, keys)),
        }
    }
    Ok(Committed { keys: longest.map(|(_, keys)| keys), is_of_all })
}

pub fn disagreement(subject: Subject<'_>, one: (&str, &[Name]), other: (&str, &[Name])) -> Stop {
    let [one, other] = [one, other].map(|(place, keys)| format!("{} by {place}", Expression::strings(keys)));
    let blocker = subject
        .blocker(&format!("has the elements {one}, and {other}"))
        .why("A moved block has literal keys, so an object would get the key of another.")
        .next("Apply any change that is pending. Where deployments differ, read every state and add --in-state.");
    blocker.into()
}

//! A state may not hold an element as it was given. A provider lowers the case of a name or drops its last dot, and a
//! variable of type `number` makes `1` of `"01"`. That would be a wrong key.

use super::keying::Keying;
use super::keys::fixed_keys;
use crate::addr::Name;
use crate::eval::concrete::{self, Defaults, Members, Modules, Number};
use crate::model::Node;
use crate::syntax::Expr;

/// A `stored` key, and the other spelling that the defaults or a tfvars file have for it.
pub fn find(node: Node<'_>, list: &Expr, keying: &Keying, stored: &[Name]) -> Option<(Name, Name)> {
    let mut written = Vec::new();
    let deployed = node.deployments().into_iter().map(|deployment| concrete::variables(&deployment, Defaults::Assumed));
    for inputs in deployed.chain([Members::new()]) {
        written
            .extend(fixed_keys(&Modules::default().with_inputs(&inputs).value(node, list), keying).unwrap_or_default());
    }
    for key in stored.iter().filter(|key| !written.contains(key)) {
        if let Some(other) = written.iter().find(|other| are_alike(key, other)) {
            return Some((key.clone(), other.clone()));
        }
    }
    None
}

fn are_alike(one: &str, other: &str) -> bool {
    let plain = |text: &str| text.trim().trim_end_matches(['.', '/']).to_lowercase();
    plain(one) == plain(other) || Number::parse(one).is_some_and(|number| Number::parse(other) == Some(number))
}

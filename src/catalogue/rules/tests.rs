use super::*;
use crate::catalogue::{KnownProvider, KnownType};
use crate::syntax;

/// Each change of `rule`, with its old type and its new one.
fn changes(rule: &Rule) -> Vec<(&Change, KnownType, KnownType)> {
    let find = |name: &str| KnownProvider::all().find(|provider| provider.name() == Some(name)).unwrap();
    let provider = find(rule.provider);
    let mut found = Vec::from_iter(rule.settings.iter().map(|it| (it, provider.settings(), provider.settings())));
    for (mode, changes) in [(Mode::Managed, &rule.resources), (Mode::Data, &rule.data)] {
        for (kind, change) in changes {
            let new_provider = if change.moved { find("terraform") } else { provider };
            let new = new_provider.known_type(mode, change.becomes.as_ref().unwrap_or(kind));
            found.push((change, provider.known_type(mode, kind), new));
        }
    }
    found
}

fn has(known: KnownType, path: &[&str]) -> bool {
    known.releases().any(|it| it.schema().field(path).is_some())
}

#[test]
fn every_name_in_a_rule_is_in_a_schema() {
    for rule in Rule::all() {
        for (change, old, new) in changes(rule) {
            assert!(old.newest().is_some() && new.newest().is_some(), "{}: {change:?}", rule.id);
            let arguments = change.arguments.iter().map(|it| (it.from.as_str(), it.to.as_deref()));
            let blocks = change.blocks.iter().map(|it| (it.from.as_str(), it.to.as_deref()));
            for (from, to) in arguments.chain(blocks).chain(change.renamed_attributes()) {
                let mut path: Vec<&str> = from.split('.').collect();
                assert!(has(old, &path), "{}: no {from}", rule.id);
                let last = path.len() - 1;
                path[last] = to.unwrap_or(path[last]);
                assert!(to.is_none() || has(new, &path), "{}: no {path:?}", rule.id);
            }
            for value in change.arguments.iter().filter_map(|it| it.value.as_deref()) {
                assert!(syntax::parse_expression(value).is_some(), "{}: {value}", rule.id);
            }
        }
    }
}

#[test]
fn a_type_that_is_changed_in_the_state_has_a_twin_that_reads_its_objects() {
    for rule in Rule::all() {
        let retyped = changes(rule).into_iter().filter(|(it, ..)| it.becomes.is_some() && it.arguments.is_empty());
        for (change, old, new) in retyped {
            for twin in new.releases() {
                let was = old.releases().find(|it| it.release == twin.release).unwrap();
                assert_eq!(was.schema_version(), twin.schema_version(), "{change:?}");
                for (name, field) in &was.schema().fields {
                    let kind = twin.schema().fields.get(name).map(|it| it.value_type());
                    assert!(kind == Some(field.value_type()), "{name} of {change:?}");
                }
            }
        }
    }
}

#[test]
fn a_type_whose_region_is_read_only_or_deprecated_has_another_meaning() {
    let rule = Rule::find("aws-region").unwrap();
    let region = rule.region.as_ref().unwrap();
    let provider = KnownProvider::all().find(|provider| provider.name() == Some(rule.provider)).unwrap();
    let provider = provider.at(provider.releases().next_back().unwrap());
    let is_odd = |mode, kind| {
        provider.known_type(mode, kind).agreed(&["region"], |it| it.flags.deprecated || !it.flags.optional)
    };
    // Reading every schema takes seconds, so these are the types that the list names, and a sample of the others.
    let names = provider.type_names();
    for kind in names.iter().step_by(40).copied().chain(region.other_meaning.iter().map(String::as_str)) {
        let is_listed = region.other_meaning.iter().any(|it| it == kind);
        assert!(names.contains(&kind), "{kind}");
        assert!(
            is_listed || [Mode::Managed, Mode::Data].iter().all(|&mode| is_odd(mode, kind) != Some(true)),
            "{kind}"
        );
    }
}

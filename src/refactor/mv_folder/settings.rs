//! The paths in `tfmigrate.toml`.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::path_prefix::PathPrefix;
use crate::edit::Edit;
use crate::model::{MovedDir, Project, Settings};
use crate::rewrite::FileEdit;
use crate::source::Source;

pub fn edit(project: &Project, moved: &MovedDir) -> Option<FileEdit> {
    let top = &project.settings.top;
    let path = top.join(Settings::FILE);
    let source = Source::new(&path, project.checkout.text(&path).filter(|_| top.is_absolute())?);
    let table = DeTable::parse(&source.text).ok()?.into_inner();
    let follow = |value: &Spanned<DeValue<'_>>, base: &Path| -> Option<Edit> {
        let is_literal = source.text[value.span()].starts_with('\'');
        PathPrefix::at(&source, value.span().start + 1, is_literal).following(base, moved)
    };
    let mut edits: Vec<Edit> = items(&table, "exclude").filter_map(|glob| follow(glob, top)).collect();
    for entry in items(&table, "deployment").filter_map(|entry| entry.get_ref().as_table()) {
        let root = entry.get("root")?;
        edits.extend(follow(root, top));
        let root = top.join(root.get_ref().as_str()?);
        for file in items(entry, "var_files").chain(items(entry, "backend_config")) {
            let Some(name) = file.get_ref().as_str().filter(|it| !it.contains('=')) else { continue };
            let is_from_top = !project.checkout.has(&root.join(name)) && project.checkout.has(&top.join(name));
            edits.extend(follow(file, if is_from_top { top } else { &root }));
        }
    }
    (!edits.is_empty()).then(|| FileEdit { path, base: Some(source.clone()), edits })
}

/// The value of `name`, or each of them if that is a list.
fn items<'t>(table: &'t DeTable<'t>, name: &str) -> impl Iterator<Item = &'t Spanned<DeValue<'t>>> {
    let value = table.get(name);
    match value.map(Spanned::get_ref) {
        Some(DeValue::Array(all)) => all.iter(),
        _ => value.map_or(&[][..], std::slice::from_ref).iter(),
    }
}

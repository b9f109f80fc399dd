//! `unquote-references`: `provider = "aws.edge"` becomes `provider = aws.edge`.

use std::sync::Arc;

use rayon::prelude::*;

use crate::config::{ConfigFile, Format, Module, Passed, ProviderUse};
use crate::diagnostic::count;
use crate::edit::Edit;
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Span;

pub fn plan(draft: &mut Draft<'_>) {
    let project = draft.project;
    let all: Vec<_> = project.par_folder_ids().map(|folder| edits(&project.folder(folder).module)).collect();
    for (folder, mut edits) in project.folder_ids().zip(all).filter(|(_, edits)| !edits.is_empty()) {
        let Some(node) = project.first_use(folder).filter(|_| project.target_of(folder).has_expressions()) else {
            continue;
        };
        // A linked file must still suit the oldest folder that has it.
        let suits_all = |file: &ConfigFile| {
            project
                .sharers(&file.source)
                .iter()
                .all(|&other| project.instances(other).all(|node| node.target().has_expressions()))
        };
        edits.retain(|(file, _)| file.format == Format::Hcl && file.generator.is_none() && suits_all(file));
        let Some(at) = edits.first().map(|(file, edit)| file.at(edit.span)) else { continue };
        if draft.admits_unhurried(folder, &at) {
            let title =
                format!("Unquote {} in {}", count(edits.len(), "provider reference"), project.show_folder(folder));
            let step = draft.step(Step::new(Migration::UnquoteReferences, node.root_id, title).of(folder).at(at));
            edits.into_iter().for_each(|(file, edit)| draft.edit(step, file, [edit]));
        }
    }
}

fn edits(module: &Module) -> Vec<(&Arc<ConfigFile>, Edit)> {
    let unquote = |provider: &ProviderUse| {
        provider.is_quoted.then(|| Edit::replace(provider.span, provider.reference.to_string()))
    };
    let mut edits = Vec::new();
    for file in module.files() {
        edits.extend(file.resources.iter().filter_map(|resource| Some((file, unquote(resource.provider.as_ref()?)?))));
    }
    for part in module.calls.iter().flat_map(|call| call.block.parts()) {
        let passed = Passed::read(part).ok().flatten().map(|(_, passed)| passed).unwrap_or_default();
        edits.extend(
            passed
                .iter()
                .flat_map(|passed| [&passed.child, &passed.parent])
                .filter_map(unquote)
                .map(|edit| (&part.file, edit)),
        );
        // 0.11 also takes the map as a block.
        let headers = part.body.blocks_of("providers").map(|block| Span::new(block.span.start(), block.braces.start()));
        edits.extend(headers.map(|header| (&part.file, Edit::replace(header, "providers = "))));
    }
    edits
}

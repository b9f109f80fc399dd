//! Keeps a test's mock in effect when the last resource of its provider moves into another module.

use super::job::{Job, Stop};
use crate::model::{Project, test_files};

/// Gives each module an entry in `required_providers` for each such provider. `before` is the project as it was read.
pub fn keep(job: &mut Job<'_>, before: &Project) -> Result<(), Stop> {
    if before.folders.iter().all(|folder| folder.tests.is_empty()) {
        return Ok(());
    }
    job.edit(|draft, step| {
        let after = draft.project;
        for folder in before.folder_ids().filter(|&folder| after.is_edited_since(before, folder)) {
            let (old, Some(new)) = (&before.folder(folder).module, after.first_use(folder)) else { continue };
            for name in test_files::no_longer_replaced(old, new) {
                draft.require(step, folder, &name).source = Some(old.source_of(&name).to_string());
            }
        }
        Ok(())
    })
}

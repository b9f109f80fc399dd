//! The values that test files make up for resources. They name types and attributes, and no reference leads to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::rule::Subject;
use crate::addr::Mode;
use crate::config::ConfigFile;
use crate::model::{Node, Symbol};
use crate::source::Location;
use crate::syntax::Block;

pub struct Mocks<'p>(Vec<(&'p Arc<ConfigFile>, &'p Block)>);

impl<'p> Mocks<'p> {
    /// Those of the tests of `node`'s module, and of each module above a use of it.
    pub fn around(node: Node<'p>) -> Self {
        let project = node.project;
        let folders: BTreeSet<_> =
            project.instances(node.folder_id()).flat_map(Node::lineage).map(Node::folder_id).collect();
        let mut found = Vec::new();
        for file in folders.into_iter().flat_map(|folder| &project.folder(folder).tests) {
            let mut waiting: Vec<&Block> = file.document().body.blocks.iter().collect();
            while let Some(block) = waiting.pop() {
                match block.kind.as_str() {
                    "mock_resource" | "mock_data" | "override_resource" | "override_data" => found.push((file, block)),
                    _ => waiting.extend(&block.body.blocks),
                }
            }
        }
        Self(found)
    }

    /// One that would no longer reach what the module reads, once `subject` is changed.
    pub fn outdated_by(&self, subject: &Subject) -> Option<Location> {
        let Symbol::Resource(addr) = &subject.symbol else { return None };
        for (file, block) in self.0.iter().filter(|(_, it)| it.kind.ends_with("_data") == (addr.mode == Mode::Data)) {
            let is_of_the_type = block.label(0) == addr.kind;
            let is_its_own =
                block.body.value("target").is_some_and(|it| file.source[it.span].contains(&addr.to_string()));
            let Some(values) = block.body.value("defaults").or_else(|| block.body.value("values")) else { continue };
            let has_old_name = subject
                .change
                .renamed_attributes()
                .any(|(from, to)| values.member(from).is_some() && to.is_none_or(|to| values.member(to).is_none()));
            if (is_of_the_type && subject.change.becomes.is_some()) || (has_old_name && (is_of_the_type || is_its_own))
            {
                return Some(file.at(block.header()));
            }
        }
        None
    }
}

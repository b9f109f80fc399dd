//! Decides on a rebind that no lift in this plan accounts for: the old block is gone, or a resource was given another.
//!
//! The old settings are compared with the new where the files or git history have them. The objects' identifiers can
//! refuse any such rebind, and can confirm one. With neither, it goes ahead unchecked.

use std::collections::BTreeSet;

use super::evidence::{Agreement, Conflict, Placement, RootState};
use super::{Group, Reason};
use crate::addr::{Mode, ProviderAddr};
use crate::catalogue::settings::REGION;
use crate::config::InputKind;
use crate::diagnostic::{Code, Diagnostic, count, list, shell_word};
use crate::eval::Evaluator;
use crate::model::{Binding, Node, Past};
use crate::rewrite::{Doubted, Draft};
use crate::state::{Place, Resource};

pub(super) struct Case<'a, 'p> {
    pub root_state: &'a RootState<'p>,
    /// The root before this plan's edits.
    pub before: Node<'a>,
    pub from: &'a ProviderAddr,
    pub to: &'a ProviderAddr,
    pub group: &'a Group<'p>,
}

impl Case<'_, '_> {
    /// A remark for the step, or `None` if the rebind must not be made.
    pub fn decide(&self, draft: &mut Draft<'_>) -> Option<String> {
        let Some(new) = &self.group.binding else { return Some(String::new()) };
        if self.objects().next().is_none() {
            return Some(String::new());
        }
        let places = self.root_state.places(new);
        let mut confirmed = BTreeSet::new();
        let mut open = Vec::new();
        for (resource, placement) in self.objects() {
            match self.root_state.agreement(resource, placement, &places) {
                Agreement::Contradicts(conflict) => return self.refuse(draft, self.contradiction(resource, conflict)),
                Agreement::Confirms(mut places) => confirmed.append(&mut places),
                Agreement::Open => open.push(resource),
            }
        }
        if let Reason::Recalled(commit) = self.group.reason {
            return Some(format!(" (the same settings as in commit {commit})"));
        }
        if self.present().is_some_and(|old| is_same(&old, new)) {
            return Some(String::new());
        }
        if let Some((past, old)) = self.recalled() {
            if past.lost.is_none() && is_same(&old, new) {
                return Some(format!(" (the same settings as in commit {})", past.commit));
            }
            let mut changed = self.root_state.values(&old).differences(&self.root_state.values(new));
            changed.retain(|setting| setting != REGION || !confirmed.contains(&Place::Region));
            if !changed.is_empty() && self.group.reason != Reason::Chosen {
                return self.refuse(draft, self.changed_settings(past, &old, changed));
            }
        }
        if open.is_empty() {
            return Some(format!(" (the state confirms the {})", list(confirmed)));
        }
        if let Some(blocker) = self.contradiction_by_default(new) {
            return self.refuse(draft, blocker);
        }
        self.doubt(draft, &open);
        draft.report(self.placed(self.unchecked(&open)));
        Some(" (unchecked)".into())
    }

    /// A default confirms nothing. But where nothing else is known, it is what the engine's next run is likely to use.
    fn contradiction_by_default(&self, new: &Binding<'_>) -> Option<Diagnostic> {
        let root_state = self.root_state.assuming_defaults();
        let places = root_state.values(new).places();
        for (resource, placement) in self.objects() {
            if let Agreement::Contradicts(conflict) = root_state.agreement(resource, placement, &places) {
                let mut blocker = self.contradiction(resource, conflict);
                blocker.next +=
                    " That value is a variable's default: if you set it elsewhere, add --var or --var-file.";
                return Some(blocker);
            }
        }
        None
    }

    /// A data source holds no object that could be lost.
    fn objects(&self) -> impl Iterator<Item = (&Resource, Placement)> {
        let managed = self.group.uncompared.iter().filter(|(resource, _)| resource.addr.mode == Mode::Managed);
        managed.map(|(resource, located)| match located.block {
            Some((_, block)) if block.sets_location => (*resource, Placement::Own),
            _ => (*resource, Placement::ByProvider),
        })
    }

    /// The old configuration, if the files still have it.
    fn present(&self) -> Option<Binding<'_>> {
        if self.from.is_root_default() {
            return Some(self.before.resolve(&self.from.reference()));
        }
        self.before.block_at(self.from)
    }

    fn recalled(&self) -> Option<(&Past, Binding<'_>)> {
        let past = self.root_state.top.root().history.get(self.from)?.as_ref().ok()?;
        Some((past, past.block(self.from)?))
    }

    fn refuse(&self, draft: &mut Draft<'_>, blocker: Diagnostic) -> Option<String> {
        self.doubt(draft, &self.objects().map(|(resource, _)| resource).collect::<Vec<_>>());
        // Passing the alias would let the engine plan, and so forget the objects.
        let gaps = super::unpassed::gaps(self.before);
        match gaps.iter().find(|gap| gap.is_near(self.from)).map(|gap| gap.node.folder_id()) {
            Some(folder) if !draft.restrictions.is_refused(folder) => draft.refuse(folder, self.placed(blocker)),
            _ => draft.report(self.placed(blocker)),
        }
        None
    }

    fn doubt(&self, draft: &mut Draft<'_>, resources: &[&Resource]) {
        let doubted: BTreeSet<_> = resources.iter().map(|resource| std::ptr::from_ref(*resource)).collect();
        for (resource, located) in &self.group.uncompared {
            if doubted.contains(&std::ptr::from_ref(*resource)) {
                let root = self.root_state.top.root_id;
                draft.doubt(Doubted { root, address: name(resource), is_declared: !located.is_orphan() });
            }
        }
    }

    fn placed(&self, message: Diagnostic) -> Diagnostic {
        match &self.group.binding {
            Some(Binding::Block { provider, .. }) => message.label(provider.block.location(), "the new configuration"),
            _ => message.in_file(&self.root_state.top.module().dir),
        }
    }

    fn file(&self) -> String {
        self.root_state.top.project.paths.show_state(self.root_state.state)
    }

    fn contradiction(&self, resource: &Resource, Conflict { place, found, configured }: Conflict) -> Diagnostic {
        let next = if self.group.uncompared.iter().all(|(_, located)| located.is_orphan()) {
            let flag = shell_word(&format!("{}={}.ALIAS", self.from.spelled(), self.from.provider.kind()));
            format!("Give the root a configuration for {found}, and name it with `--rebind {flag}`.")
        } else if let Some((past, old)) = self.recalled() {
            format!(
                "Put back the block that commit {} has at {}, and let tfmigrate lift it. Or pass the module a \
                 configuration for {found}.",
                past.commit,
                place_of(&old)
            )
        } else {
            format!("Give it a configuration for {found}, then plan again.")
        };
        let summary = format!("{} is in {place} {found}, but {} is for {configured}", name(resource), self.to.short());
        Diagnostic::new(Code::Contradiction, summary)
            .why(format!(
                "{} binds it to {}. Through the wrong {place} the engine would forget the object and leave it running.",
                self.file(),
                self.from.short()
            ))
            .next(format!("Do not apply with the engine yet. {next}"))
    }

    fn changed_settings(&self, past: &Past, old: &Binding<'_>, settings: Vec<String>) -> Diagnostic {
        let top = self.root_state.top;
        let paths = &top.project.paths;
        let place = place_of(old);
        let new = self.group.binding.as_ref().and_then(Binding::reference).map(|it| it.to_string()).unwrap_or_default();
        let flag = shell_word(&format!("{}={new}", self.from.spelled()));
        let summary = format!("{} does not have the settings that {} had", self.to.short(), self.from.short());
        Diagnostic::new(Code::Contradiction, summary)
            .why(format!(
                "Commit {} has the old block at {place}, and the two differ in {}. If that leads to another account or \
                 region, the engine would forget the objects and leave them running.",
                past.commit,
                list(settings)
            ))
            .next(format!(
                "Do not apply with the engine yet. Restore the block, and let tfmigrate lift it. If the new settings \
                 reach the same objects, run {}.",
                paths.again_in(&top.module().dir, &format!("apply --rebind {flag}"))
            ))
    }

    fn unchecked(&self, resources: &[&Resource]) -> Diagnostic {
        let names: BTreeSet<String> = resources.iter().map(|resource| name(resource)).collect();
        let summary = format!("the move of {} to {} is unchecked", count(names.len(), "resource"), self.to.short());
        let top = self.root_state.top;
        let broken = top.root().inputs.iter().filter(|file| file.kind == InputKind::AutoLoaded && !file.is_complete);
        let broken: String =
            broken.map(|file| format!(" {} does not parse.", top.project.paths.show(&file.source.path))).collect();
        Diagnostic::new(Code::Unchecked, summary)
            .why(format!(
                "{} binds {} to {}. Neither that block, nor git history, nor the objects' identifiers show that the new \
                 settings lead to the same account and region.{broken}",
                self.file(),
                list(names),
                self.from.short()
            ))
            .next("Make sure that this is the configuration that created them. Through another, the engine would forget them.")
    }
}

/// From the top of the repository, as git names it.
pub(super) fn place_of(old: &Binding<'_>) -> String {
    let Binding::Block { node, provider, .. } = old else { return "its module".into() };
    let at = provider.block.location();
    format!("{}:{}", node.project.paths.in_repository(&at.source.path), at.line())
}

fn name(resource: &Resource) -> String {
    resource.module.path().qualify(&resource.addr)
}

/// The state says which provider it is. A block from before 0.13 cannot.
pub(super) fn is_same(old: &Binding<'_>, new: &Binding<'_>) -> bool {
    let mut evaluator = Evaluator::default();
    match (evaluator.settings(old), evaluator.settings(new)) {
        (Ok(Some(old)), Ok(Some(new))) => old.has_values_of(&new),
        _ => false,
    }
}

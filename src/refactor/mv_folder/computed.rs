//! Paths that are made of values, so that no edit can have them follow.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::paths::state_paths;
use crate::config::{ConfigFile, functions};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::concrete::{self, Defaults, Modules};
use crate::model::file_reads::{self, place_of};
use crate::model::{FolderId, MovedDir, MovedItem, Node, Project};
use crate::syntax::{Expr, ExprKind, Part};

pub fn obstacles(project: &Project, moved: &MovedDir, items: &[MovedItem]) -> Vec<Diagnostic> {
    let mut files: BTreeSet<PathBuf> = items.iter().map(|item| item.path.clone()).collect();
    // Another checkout can have a state that this one lacks.
    let roots = project.tops().map(|top| &top.module().dir).filter(|dir| dir.starts_with(&moved.from));
    files.extend(roots.map(|dir| dir.join("terraform.tfstate")));
    let mut blockers = Vec::new();
    for folder in project.folder_ids().filter(|&folder| project.first_use(folder).is_some()) {
        let reads: Vec<Read<'_>> = project.folder(folder).module.files().flat_map(|file| reads_in(file)).collect();
        for read in &reads {
            let why = project.instances(folder).find_map(|node| {
                if may_enter(node, read.path, moved, &files) {
                    return Some("It is made of values, and may lead into the folder.");
                }
                may_leave(node, read, &reads, moved)
                    .then_some("A file that is read has a path with `../`, which starts at the root.")
            });
            blockers.extend(why.map(|why| {
                Diagnostic::new(Code::CannotMove, "this path cannot follow the folder")
                    .at(read.file.at(read.path.span))
                    .why(why)
                    .next("Write it out here, starting with `${path.module}/`, then run this again.")
            }));
        }
        blockers.extend(paths_in_text(project, folder, &reads, moved, &files));
    }
    blockers
}

/// The commands of `folder`, and the files that it reads, in which a word leads from a root to one of `files`.
fn paths_in_text(
    project: &Project,
    folder: FolderId,
    reads: &[Read<'_>],
    moved: &MovedDir,
    files: &BTreeSet<PathBuf>,
) -> Vec<Diagnostic> {
    let mut commands = Vec::new();
    for file in project.folder(folder).module.files().filter(|file| file.mentions("provisioner")) {
        let provisioners = file.document().body.blocks.iter().flat_map(|block| block.body.blocks_of("provisioner"));
        let from_the_root = provisioners.filter(|it| it.body.value("working_dir").is_none());
        commands.extend(from_the_root.filter_map(|it| Some((&**file, it.body.value("command")?))));
    }
    let mut found = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for node in project.instances(folder).filter(|node| seen.insert(node.root_id)) {
        let root = &node.top().module().dir;
        if root.starts_with(&moved.from) {
            continue;
        }
        let leads_in = |word: &&str| word.contains('/') && files.contains(&root.join(word).clean());
        // In a command, a path that starts with `../` is edited.
        for &(file, command) in &commands {
            let word = words(&file.source[command.span]).filter(|word| !word.starts_with("../")).find(leads_in);
            found.extend(word.map(|word| (word.to_owned(), file.at(command.span))));
        }
        for read in reads {
            let text = place_of(node, read.path).and_then(|path| project.checkout.text(&path)).unwrap_or_default();
            found.extend(words(&text).find(leads_in).map(|word| (word.to_owned(), read.file.at(read.path.span))));
        }
    }
    let blocker = |(word, at)| {
        Diagnostic::new(Code::CannotMove, format!("the path {word} cannot follow the folder"))
            .at(at)
            .why("It is part of a command, or of a file that is read here, and would lead nowhere.")
            .next("Give the path as a value that starts with `${path.module}/`, then run this again.")
    };
    found.into_iter().map(blocker).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_whitespace() || "\"'`=,;()\\".contains(it))
}

/// The path of a file or of a state that a module reads.
struct Read<'p> {
    file: &'p ConfigFile,
    path: &'p Expr,
    is_template: bool,
}

fn reads_in(file: &ConfigFile) -> Vec<Read<'_>> {
    let mut reads = Vec::new();
    if !file.may_read_files && !file.mentions("terraform_remote_state") {
        return reads;
    }
    let body = &file.document().body;
    reads.extend(body.blocks.iter().flat_map(state_paths).map(|path| Read { file, path, is_template: false }));
    body.walk(&mut |expr| {
        let path = file_reads::path_read_by(expr).or_else(|| expr.as_call("fileset")?.first());
        reads.extend(path.map(|path| Read { file, path, is_template: expr.as_call("templatefile").is_some() }));
    });
    reads
}

/// Whether `path` starts above the folder, and its values may lead it to one of `files`.
fn may_enter(node: Node<'_>, path: &Expr, moved: &MovedDir, files: &BTreeSet<PathBuf>) -> bool {
    let ExprKind::Template(parts) = &path.unwrapped().kind else { return false };
    let root = &node.top().module().dir;
    let (start, rest) = match &parts[..] {
        [Part::Interpolation(_, start), rest @ ..] => (place_of(node, start), rest),
        all => (Some(root.clone()), all),
    };
    let piece = |part: &Part| if let Part::Text(text) = part { globset::escape(text) } else { "*".to_owned() };
    let pattern: String = rest.iter().map(piece).collect();
    let (Some(start), Some((literal, _))) = (start, pattern.split_once('*')) else { return false };
    let written = start.join(literal.trim_start_matches('/').rsplit_once('/').map_or("", |(dir, _)| dir)).clean();
    if written == moved.from || !moved.from.starts_with(&written) {
        return false;
    }
    let whole = Path::new(&globset::escape(&start.to_string_lossy())).join(pattern.trim_start_matches('/')).clean();
    let glob = file_reads::glob(&whole.to_string_lossy());
    let is_inside = |deployment| {
        let inputs = concrete::variables(deployment, Defaults::Assumed);
        let value = Modules::default().with_inputs(&inputs).value(node, path);
        value.unmarked().text().is_ok_and(|text| root.join(text.as_str()).clean().starts_with(&moved.from))
    };
    glob.is_none_or(|glob| files.iter().any(|file| glob.is_match(file))) || node.deployments().iter().any(is_inside)
}

/// Whether the root gets another parent, and `read` may get a path out of it from the text of a file.
fn may_leave(node: Node<'_>, read: &Read<'_>, all: &[Read<'_>], moved: &MovedDir) -> bool {
    if !node.top().module().dir.starts_with(&moved.from) || moved.from.parent() == moved.to.parent() {
        return false;
    }
    let text = |read: &Read<'_>| node.project.checkout.text(&place_of(node, read.path)?);
    let reads_above =
        |text: String| text.lines().any(|line| functions::may_read_files(line) && line.contains("(\"../"));
    let starts_with_text = matches!(&read.path.kind, ExprKind::Template(parts) if match parts.first() {
        Some(Part::Interpolation(_, start)) => place_of(node, start).is_some(),
        _ => true,
    });
    if starts_with_text || place_of(node, read.path).is_some() {
        return read.is_template && text(read).is_some_and(reads_above);
    }
    all.iter().filter_map(text).any(|text| text.contains("../"))
}

//! What a migration returns: changes as data.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use crate::config::Format;
use crate::edit::{self, Edit};
use crate::model::{FolderId, RootId};
use crate::rewrite::change::{Move, StateChange};
use crate::source::{Location, Source, Span};
use crate::syntax;

macro_rules! migrations {
    ($($(#[$doc:meta])* $variant:ident = $id:literal,)*) => {
        /// A kind of change. Each has a page and an example, which `tfmigrate explain` prints.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Migration { $($(#[$doc])* $variant,)* }

        impl Migration {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that users see, such as `lift-provider`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }
        }
    };
}

migrations! {
    /// Moves a module's provider configuration to the root.
    LiftProvider = "lift-provider",
    /// Declares the configurations that a module receives.
    DeclareAlias = "declare-alias",
    /// Rewrites provider addresses in a state.
    RebindState = "rebind-state",
    /// Removes the quotes from provider references.
    UnquoteReferences = "unquote-references",
    /// Writes `terraform_remote_state` in the form that the target takes.
    RemoteState = "remote-state",
    /// Writes the `moved` blocks that a change lacks.
    AddMoved = "add-moved",
    /// Removes a module call in stages.
    RemoveModule = "remove-module",
    /// Gives a folder that is both deployed and called a thin root of its own.
    SplitRoot = "split-root",
    /// Writes one call for each instance that needs provider settings of its own.
    Unroll = "unroll",
    /// Migrates a published module, and says what its callers must add.
    AsModule = "as-module",
    /// Renames something, or moves it into or out of a module.
    Mv = "mv",
    /// Makes a new module of some blocks.
    Extract = "extract",
    /// Replaces a call with the contents of its module.
    Inline = "inline",
    /// Turns one block, a `count`, or several copies into a `for_each`.
    ForEach = "for-each",
    /// Deletes the `moved`, `removed` and `import` blocks that have done their work.
    Prune = "prune",
    /// Moves blocks to another root, with their objects.
    MvToRoot = "mv-to-root",
    /// Moves blocks to another file of their folder.
    MvToFile = "mv-to-file",
    /// Moves the folder of a module or a root.
    MvFolder = "mv-folder",
    /// Deletes the locals, variables, outputs and provider aliases that nothing uses.
    PruneUnused = "prune-unused",
    /// Stops managing objects, which keep running.
    Forget = "forget",
    /// Follows what providers have deprecated or removed.
    Upgrade = "upgrade",
}

impl Migration {
    /// False for those that only change how the files say what they said.
    pub(crate) fn bears_on_states(self) -> bool {
        !matches!(self, Self::UnquoteReferences | Self::RemoteState | Self::MvToFile)
    }
}

impl fmt::Display for Migration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl FromStr for Migration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ids = || Self::ALL.iter().map(|migration| migration.id()).collect::<Vec<_>>().join(", ");
        Self::ALL
            .iter()
            .copied()
            .find(|migration| migration.id() == text)
            .ok_or_else(|| format!("the migrations are {}", ids()))
    }
}

/// One numbered item of a plan.
#[derive(Clone, Debug)]
pub struct Step {
    pub migration: Migration,
    /// The root that it is listed under: the first that needs it.
    pub root: RootId,
    pub title: String,
    pub details: Vec<String>,
    /// What called for the step.
    pub location: Option<Location>,
    /// The modules whose units it belongs to. If it cannot be made, these are blocked.
    pub subjects: Vec<FolderId>,
    pub files: Vec<FileEdit>,
    pub moves: Vec<Move>,
    pub state: Option<StateChange>,
    /// The passes of a job that have one number are shown as one step.
    pub(crate) number: Option<usize>,
}

impl Step {
    pub fn new(migration: Migration, root: RootId, title: impl Into<String>) -> Self {
        let (details, subjects, files, moves) = Default::default();
        Self {
            migration,
            root,
            title: title.into(),
            details,
            location: None,
            subjects,
            files,
            moves,
            state: None,
            number: None,
        }
    }

    pub fn of(self, subject: FolderId) -> Self {
        Self { subjects: vec![subject], ..self }
    }

    pub fn at(self, location: Location) -> Self {
        Self { location: Some(location), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.moves.is_empty() && self.state.is_none()
    }
}

/// One step's edits to one file.
#[derive(Clone, Debug)]
pub struct FileEdit {
    pub path: PathBuf,
    /// The text that the edits are ranges of, after all earlier migrations. `None` for a new file.
    pub base: Option<Arc<Source>>,
    pub edits: Vec<Edit>,
}

impl FileEdit {
    /// For a file that is no configuration, such as a `.tfvars` file. One that `terraform fmt` would leave alone stays so.
    pub fn realigned(source: &Arc<Source>, mut edits: Vec<Edit>) -> Self {
        let text = &source.text;
        if Format::of(&source.path) == Format::Hcl
            && syntax::tidy(text, "  ") == *text
            && let Ok(edited) = edit::apply(text, &edits)
        {
            edits = vec![Edit::replace(Span::new(0, text.len()), syntax::tidy(&edited, "  "))];
        }
        Self { path: source.path.clone(), base: Some(Arc::clone(source)), edits }
    }
}

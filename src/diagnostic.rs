//! Messages for people: what is wrong, where, why, and what to do next.

use std::path::PathBuf;

use crate::source::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// `check` found that a change would destroy or misplace something.
    Error,
    /// Something was left alone, and needs a person.
    Blocker,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Blocker => "blocker",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// What messages of several kinds have in common. Code asks for a trait, and never for a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Where there are many, one can stand for all, since none needs a decision of its own.
    Routine,
    /// Its advice is text to copy, so it is shown last and whole.
    ForCopying,
    /// The engine will fail until a person has acted on it.
    StopsTheEngine,
    /// The line that it shows may not parse, so secrets must be looked for by the line.
    ShowsBrokenText,
    /// An object would be destroyed or replaced.
    Loss,
    /// It is about a root's state, whatever has changed in the files.
    OfState,
}

macro_rules! codes {
    ($($severity:ident { $($variant:ident = $id:literal $(: $trait:ident)?,)* })*) => {
        /// The kinds of message. Each has a section in `docs/messages.md`, which `explain` prints.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code { $($($variant,)*)* }

        impl Code {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub fn id(self) -> &'static str {
                match self { $($(Self::$variant => $id,)*)* }
            }

            pub fn severity(self) -> Severity {
                match self { $($(Self::$variant => Severity::$severity,)*)* }
            }

            pub fn has(self, wanted: Trait) -> bool {
                match self { $($(Self::$variant => [$(Trait::$trait)?].contains(&wanted),)*)* }
            }
        }
    };
}

codes! {
    Error {
        MissingMove = "missing-move": Loss,
        BadMove = "bad-move": Loss,
        Replaces = "replaces": Loss,
        StateMoved = "state-moved": Loss,
        ProviderChanged = "provider-changed": Loss,
        StrandedByChange = "stranded",
        NewModuleProvider = "new-module-provider",
    }
    Blocker {
        Syntax = "syntax-error": ShowsBrokenText,
        MissingModule = "missing-module",
        ModuleCycle = "module-cycle",
        UnknownSource = "unknown-module-source",
        NotUnderstood = "not-understood",
        Limit = "limit",
        UnreadableState = "unreadable-state": OfState,
        UpgradeStop = "upgrade-stop",
        OutsideCaller = "outside-caller",
        Downloaded = "downloaded-module",
        CannotTakeOver = "cannot-take-over",
        Generated = "generated-file",
        Terragrunt = "terragrunt-unit",
        Ignored = "ignored-file",
        Protected = "protected-text",
        Override = "override-file",
        Linked = "linked-file",
        MixedEngines = "mixed-engines",
        RootAndModule = "root-and-module",
        CannotSplit = "cannot-split",
        PerInstance = "per-instance",
        WholeModule = "whole-module-reference",
        MissingProvider = "missing-provider",
        UnknownProvider = "unknown-provider-source",
        Stranded = "stranded-objects",
        Contradiction = "state-contradiction",
        ModuleInUse = "module-in-use",
        CannotFreeze = "cannot-freeze",
        SharedCall = "shared-call",
        PreventDestroy = "prevent-destroy",
        StaleDependency = "stale-dependency",
        UnreadState = "unread-state",
        AmbiguousOutput = "ambiguous-output",
        Proof = "proof-failed",
        Rehearsal = "rehearsal-failed",
        NotRehearsed = "not-rehearsed",
        NameTaken = "name-taken",
        CannotMove = "cannot-move",
        RelativePath = "relative-path",
        ReadAsData = "read-as-data",
        CannotRepeat = "cannot-repeat",
        StillRead = "still-read",
        ModuleDiffers = "module-differs",
        WouldChange = "would-change",
        NotUpgraded = "not-upgraded",
        NotInSchema = "not-in-schema",
    }
    Warning {
        Destroys = "destroys": Loss,
        DeadArgument = "dead-argument",
        Overridden = "overridden-provider",
        RequiredVersion = "required-version": Routine,
        NewerTarget = "newer-target": Routine,
        OlderState = "older-state": StopsTheEngine,
        Published = "published-module",
        UnreadCaller = "unread-caller",
        MovedObjects = "moved-objects": StopsTheEngine,
        Unchecked = "unchecked-rebind",
        Unvouched = "unchecked",
        TestProviders = "test-providers",
        HiddenFile = "hidden-file",
        LostChecks = "lost-checks",
        UnseenUsers = "unseen-users",
        LateKeys = "late-keys",
        PendingMigration = "pending-migration": OfState,
        DroppedOrder = "dropped-order",
        LegacySyntax = "legacy-syntax": Routine,
        Deprecated = "deprecated",
        ProviderUpdates = "provider-updates",
        NotInCatalogue = "not-in-catalogue",
    }
    Note {
        NotCompared = "not-compared": ShowsBrokenText,
        NeedsRemove = "needs-remove",
        InterfaceChanged = "interface-changed",
        NewRoot = "new-root",
        RunInit = "run-init",
        Kept = "kept",
        PassedOver = "passed-over",
        ApplyOrder = "apply-order",
        UpgradeNote = "upgrade-note": ForCopying,
        RetireKey = "retire-key",
        LaterRule = "later-rule",
        NotDownloaded = "not-downloaded",
        RemoteBackend = "remote-backend",
        TerragruntState = "terragrunt-state",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    /// That of its code, unless `--strict` has raised it, or it is a blocker that stops no step.
    pub severity: Severity,
    /// One line, with no full stop.
    pub summary: String,
    /// The first is where to look.
    pub labels: Vec<(Location, String)>,
    /// The file that it is about, when that has no text to show.
    pub path: Option<PathBuf>,
    /// Messages of one code and one cause are shown as one.
    pub cause: Option<String>,
    /// The other places that the same cause touches.
    pub also: Vec<Location>,
    pub why: String,
    pub next: String,
}

impl Diagnostic {
    pub fn new(code: Code, summary: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.severity(),
            summary: summary.into(),
            labels: Vec::new(),
            path: None,
            cause: None,
            also: Vec::new(),
            why: String::new(),
            next: String::new(),
        }
    }

    /// A file that could not be read as configuration.
    pub fn unreadable(location: Location, message: &str) -> Self {
        Self::new(Code::Syntax, message)
            .at(location)
            .why("The file could call or configure anything, so nothing that it could touch was changed.")
            .next("Correct the file.")
    }

    pub fn too_deep(block: Location, limit: usize) -> Self {
        Self::new(
            Code::Limit,
            format!("these settings refer to themselves, or are defined through more than {limit} steps"),
        )
        .at(block)
        .why("They could not be followed to their origin, so no rewrite of them could be checked.")
        .next("Break the cycle, or shorten the chain of locals that this block reads.")
    }

    pub fn at(self, location: Location) -> Self {
        self.label(location, "")
    }

    pub fn maybe_at(self, location: Option<Location>) -> Self {
        location.into_iter().fold(self, Self::at)
    }

    pub fn label(mut self, location: Location, text: impl Into<String>) -> Self {
        self.labels.push((location, text.into()));
        self
    }

    pub fn in_file(self, path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    pub fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    pub fn why(self, why: impl Into<String>) -> Self {
        Self { why: why.into(), ..self }
    }

    pub fn next(self, next: impl Into<String>) -> Self {
        Self { next: next.into(), ..self }
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.code.has(wanted)
    }

    pub fn is_blocker(&self) -> bool {
        self.severity <= Severity::Blocker
    }

    pub fn location(&self) -> Option<&Location> {
        self.labels.first().map(|(location, _)| location)
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`; a long list ends in how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > SHOWN + 1 {
        let more = items.drain(SHOWN..).count();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A line for each of the first items, and one that counts the rest.
pub fn first_lines<T: ToString>(items: impl ExactSizeIterator<Item = T>) -> Vec<String> {
    const SHOWN: usize = 20;
    let more = items.len().saturating_sub(SHOWN);
    let mut lines: Vec<String> = items.take(SHOWN).map(|item| item.to_string()).collect();
    if more > 0 {
        lines.push(format!("and {more} more"));
    }
    lines
}

/// `word` as one argument of a printed shell command.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,@+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

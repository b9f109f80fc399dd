//! Finds the key of each index of a `count`: in literals and locals, in the states, in the deployments' inputs, or in `--keys`.

use std::sync::Arc;

use super::counted::MAX_DEPTH;
use super::keying::{Keying, at, own_elements};
use super::stored_elements::{self, StoredElements};
use super::{Subject, first_repeated, inputs, respelled_keys};
use crate::addr::{ModuleInstance, Name};
use crate::config::Type;
use crate::diagnostic::count;
use crate::eval::concrete::{self, Defaults, Marks, Members, Modules, Value};
use crate::model::{Known, Node, Project, Unread, references};
use crate::rewrite::Stop;
use crate::rewrite::expression::{Expression, Key, printed};
use crate::state::State;
use crate::syntax::{self, Expr, ExprKind, Reference, Step};

/// The attributes that most likely name an element, the likeliest first.
const NAMING: [&str; 3] = ["name", "key", "id"];

pub struct Question<'a> {
    pub subject: Subject<'a>,
    /// The project before any block was converted.
    pub original: &'a Project,
    pub list: &'a Expr,
    /// From `--keys`.
    pub given: &'a [Name],
}

/// The keys, by index, in one use of the module.
pub struct Reading<'p> {
    pub node: Node<'p>,
    pub keys: Vec<Name>,
    pub source: Source,
}

pub enum Source {
    /// Literals fix them, in every state and instance.
    Files,
    /// The committed inputs of the deployments whose states were not read.
    Inputs,
    /// Only the user says so.
    User,
    /// This state has them, in this instance of the module.
    State(Arc<State>, ModuleInstance),
}

/// The first way of keying that fits every use of the module.
pub fn read<'p>(question: &Question<'p>) -> Result<(Keying, Vec<Reading<'p>>), Stop> {
    let mut first_failure = None;
    for keying in question.keyings() {
        match question.readings(&keying) {
            Ok(readings) => return Ok((question.plainest(keying, &readings), readings)),
            Err(failure) => first_failure = first_failure.or(Some(failure)),
        }
    }
    Err(first_failure.unwrap_or_else(|| question.unknown("nothing in its elements can be a key")))
}

/// The keys that a known list gives.
pub fn fixed_keys(list: &Value, keying: &Keying) -> Option<Vec<Name>> {
    if let Keying::Named(keys) = keying {
        return Some(keys.clone());
    }
    let key = |element| keying.key_in(element).filter(|key| key.marks() == Marks::NONE)?.text().ok();
    list.as_sequence()?.iter().map(key).collect()
}

/// What is known in one state. HCP Terraform has names of its own for workspaces.
fn in_state<'s>(node: Node<'_>, state: &'s State) -> Modules<'s> {
    let backend = node.top().module().backend();
    if backend.is_some_and(|backend| matches!(backend.kind(), "cloud" | "remote")) {
        return Modules::default();
    }
    Modules::default().in_workspace(&state.workspace)
}

/// Whether a deployment can give `list` elements of any type, through a variable that does not say which it takes.
fn takes_any_input(node: Node<'_>, list: &Expr, depth: usize) -> bool {
    let is_open = |reference: Reference<'_>| {
        let name = reference.steps.first().and_then(Step::name).filter(|_| reference.root == "var");
        let variable = name.and_then(|name| node.module().variable(name));
        if variable.is_some_and(|variable| variable.kind().is_exact()) {
            return false;
        }
        if variable.is_some() && node.is_root() {
            return true;
        }
        references::definition(node, reference).is_some_and(|(node, it)| takes_any_input(node, it.expr, depth + 1))
    };
    depth >= MAX_DEPTH || list.references().into_iter().any(is_open)
}

pub fn wrong_number(subject: Subject<'_>, instances: usize, keys: usize) -> Stop {
    let (instances, keys) = (count(instances, "instance"), count(keys, "key"));
    Stop::Usage(format!("{} has {instances}, and --keys names {keys}", subject.symbol))
}

impl<'p> Question<'p> {
    fn uses(&self) -> impl Iterator<Item = Node<'p>> {
        self.subject.node.project.instances(self.subject.node.folder_id())
    }

    /// The list as the inputs or the defaults of the root's variables make it. That shows its shape, and proves nothing.
    fn sample(&self) -> Value {
        let defaults = Members::new();
        let with_inputs = |node: Node<'p>| {
            let value_in = move |it| {
                Modules::default().with_inputs(&concrete::variables(&it, Defaults::Assumed)).value(node, self.list)
            };
            node.deployments().into_iter().map(value_in)
        };
        let with_defaults = self.uses().map(|node| Modules::default().with_inputs(&defaults).value(node, self.list));
        let mut values = self.uses().flat_map(with_inputs).chain(with_defaults);
        let is_telling = |value: &Value| value.as_sequence().is_some_and(|elements| !elements.is_empty());
        values.find(is_telling).unwrap_or_else(|| concrete::value(self.subject.node, self.list))
    }

    /// The type of an element, as far as it is known.
    fn element_type(&self) -> Type {
        let sample = self.sample();
        match (sample.as_sequence(), sample.kind()) {
            (Some([first, ..]), _) => first.kind(),
            (_, Type::List(element)) => *element,
            _ => Type::UNKNOWN,
        }
    }

    fn keyings(&self) -> Vec<Keying> {
        let mut attributes = self.attributes_read();
        let is_object = matches!(self.element_type(), Type::Object(_) | Type::Map(_)) || !attributes.is_empty();
        let mut keyings = vec![Keying::Texts];
        if is_object {
            attributes.splice(0..0, NAMING.map(Name::from));
            keyings = attributes.into_iter().map(Keying::Attribute).collect();
        }
        if self.given.is_empty() {
            return keyings;
        }
        // Keys that share nothing with what is known of the elements are names of the user's own.
        let sample = self.sample();
        let is_foreign = |keys: Vec<Name>| !keys.iter().any(|key| self.given.contains(key));
        let has_late_elements = sample.as_sequence().is_some_and(|elements| !elements.iter().all(Value::is_known));
        keyings.retain(|keying| !fixed_keys(&sample, keying).map_or(is_object || has_late_elements, is_foreign));
        keyings.push(Keying::Named(self.given.to_vec()));
        keyings
    }

    /// `name` and `port`, where the block reads `LIST[count.index].name` and `LIST[count.index].port`.
    fn attributes_read(&self) -> Vec<Name> {
        let mut names = Vec::new();
        self.subject.block.base().body.walk(&mut |expr| {
            let name = match (&expr.kind, expr.as_call("lookup")) {
                (ExprKind::Traversal(_, steps), _) => steps.last().and_then(Step::name),
                (_, Some([_, name])) => name.as_str(),
                _ => None,
            };
            if let Some(name) = name
                && syntax::is_identifier(name)
                && self.spellings_of(name).contains(&printed(expr))
            {
                names.push(name.into());
            }
        });
        names
    }

    /// The ways to write one attribute of the instance's element.
    fn spellings_of(&self, attribute: &str) -> Vec<String> {
        let name = Expression::string(attribute);
        let mut spellings = Vec::new();
        for element in own_elements(self.list) {
            spellings.push(element.clone().followed_by(&[Key::named(attribute)]).text);
            spellings.push(at(element.clone(), name.clone()).text);
            spellings.push(Expression::call("lookup", vec![element, name.clone()]).text);
        }
        spellings
    }

    /// The ways to write the instance's element.
    fn spellings(&self) -> Vec<String> {
        own_elements(self.list).into_iter().map(|element| element.text).collect()
    }

    /// A set serves where every element is a string.
    fn plainest(&self, keying: Keying, readings: &[Reading<'_>]) -> Keying {
        let is_surely_text = |key: &Name| key.parse::<f64>().is_err() && key.parse::<bool>().is_err();
        let has_strings = |reading: &Reading<'_>| {
            let list = concrete::value(reading.node, self.list);
            let is_string = |element: &Value| element.kind() == Type::String;
            list.kind() == Type::List(Box::new(Type::String))
                || list.as_sequence().is_some_and(|elements| elements.iter().all(is_string))
                || (reading.keys.iter().all(is_surely_text) && !takes_any_input(reading.node, self.list, 0))
        };
        if keying == Keying::Texts && readings.iter().all(has_strings) { Keying::Elements } else { keying }
    }

    fn readings(&self, keying: &Keying) -> Result<Vec<Reading<'p>>, Stop> {
        let mut readings = Vec::new();
        for node in self.uses() {
            let list = concrete::value(node, self.list);
            self.check_marks(&list, keying)?;
            match (keying, list.as_sequence()) {
                (Keying::Named(keys), Some(elements)) if elements.len() != keys.len() => {
                    return Err(wrong_number(self.subject, elements.len(), keys.len()));
                }
                (Keying::Named(keys), Some(_)) => {
                    self.check_names(&fixed_keys(&list, &Keying::Texts).unwrap_or_default())?;
                    readings.push(Reading { node, keys: keys.clone(), source: Source::Files });
                }
                (Keying::Named(keys), None) => readings.push(self.named(node, keys)?),
                _ => match fixed_keys(&list, keying) {
                    Some(keys) => readings.push(Reading { node, keys, source: Source::Files }),
                    None => readings.extend(self.unfixed(node, keying)?),
                },
            }
        }
        if readings.is_empty() {
            return Err(self.unknown("a variable or a resource decides them, and no state has its objects"));
        }
        for reading in &readings {
            self.check(reading)?;
        }
        Ok(readings)
    }

    /// Names fit any list of their length. A list of another length makes the engine fail, and destroys nothing.
    fn named(&self, node: Node<'p>, keys: &[Name]) -> Result<Reading<'p>, Stop> {
        let spellings = self.spellings();
        let stored_elements = StoredElements::of(node, self.subject.symbol, &spellings);
        for state in &node.root().states {
            for found in stored_elements.read(state).into_values() {
                if found.len() != keys.len() {
                    return Err(wrong_number(self.subject, found.len(), keys.len()));
                }
                self.check_names(&found.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default())?;
            }
        }
        for deployment in node.deployments() {
            self.check_names(&inputs::keys(&deployment, node, self.list, &Keying::Texts).unwrap_or_default())?;
        }
        Ok(Reading { node, keys: keys.to_vec(), source: Source::User })
    }

    /// A name that is another instance's element is a mistake.
    fn check_names(&self, elements: &[Name]) -> Result<(), Stop> {
        if self.given.iter().zip(elements).any(|(name, own)| name != own && elements.contains(name)) {
            return Err(self.contradiction(elements));
        }
        Ok(())
    }

    /// For a use whose list the files do not fix.
    fn unfixed(&self, node: Node<'p>, keying: &Keying) -> Result<Vec<Reading<'p>>, Stop> {
        let spellings = match keying {
            Keying::Attribute(name) => self.spellings_of(name),
            _ => self.spellings(),
        };
        let stored_elements = StoredElements::of(node, self.subject.symbol, &spellings);
        let original = self.original.top(node.root_id).find(&node.path()).unwrap_or(node);
        let mut readings = Vec::new();
        let deployments = node.deployments();
        for deployment in &deployments {
            let Known::Read(state) = deployment.state else { continue };
            for (instance, mut found) in stored_elements.read(state) {
                let keys = match fixed_keys(&in_state(node, state).value_in(node, &instance, self.list), keying) {
                    Some(keys) => keys,
                    None => {
                        stored_elements::ask_others(original, &spellings, state, &instance, &mut found);
                        self.stored(node, keying, &found)?
                    }
                };
                // The state of a deployment with no `-var-file` of its own may be that of a possible one.
                let mut candidates =
                    deployments.iter().filter(|other| other.is_possible() && deployment.var_files.is_empty());
                if let Some(committed) = inputs::keys(deployment, node, self.list, keying)
                    && !inputs::agree(&keys, &committed)
                    && !candidates
                        .any(|it| inputs::keys(it, node, self.list, keying).is_some_and(|it| inputs::agree(&keys, &it)))
                {
                    let place = node.project.paths.show_state(state);
                    return Err(inputs::disagreement(self.subject, (&place, &keys), ("its inputs", &committed)));
                }
                readings.push(Reading { node, keys, source: Source::State(Arc::clone(state), instance) });
            }
        }
        let is_all_read = node.root().has_read_every_state();
        if !is_all_read || readings.is_empty() {
            let committed = inputs::of_unread(self.subject, &deployments, node, self.list, keying)?;
            if let Some(keys) =
                committed.keys.as_ref().filter(|keys| !self.given.is_empty() && !inputs::agree(keys, self.given))
            {
                return Err(self.contradiction(keys));
            }
            match committed.keys.filter(|_| committed.is_of_all) {
                Some(keys) => readings.push(Reading { node, keys, source: Source::Inputs }),
                None if !self.given.is_empty() => {
                    readings.push(Reading { node, keys: self.given.to_vec(), source: Source::User })
                }
                None if is_all_read => {}
                None => {
                    let root = node.project.show_folder(node.top().folder_id());
                    return Err(self.unknown(&format!(
                        "a variable or a resource decides them, and a state of {root} was not read"
                    )));
                }
            }
        }
        Ok(readings)
    }

    /// The keys that a state shows, or else the given ones.
    fn stored(&self, node: Node<'p>, keying: &Keying, found: &[Option<Name>]) -> Result<Vec<Name>, Stop> {
        let doubt = match found.iter().cloned().collect::<Option<Vec<Name>>>() {
            None => "the state has no plain attribute that is set to the element".to_owned(),
            Some(keys) => match respelled_keys::find(node, self.list, keying, &keys) {
                None => return Ok(keys),
                Some((stored, written)) => {
                    format!("the state has {} where the files have {}", syntax::quote(&stored), syntax::quote(&written))
                }
            },
        };
        match self.given.len() {
            0 => Err(self.unknown(&doubt)),
            length if length == found.len() => Ok(self.given.to_vec()),
            length => Err(wrong_number(self.subject, found.len(), length)),
        }
    }

    fn check_marks(&self, list: &Value, keying: &Keying) -> Result<(), Stop> {
        let elements = list.as_sequence().unwrap_or_default();
        let mut keys = elements.iter().flat_map(|element| [Some(element), keying.key_in(element)]).flatten();
        let has_marked_key = !matches!(keying, Keying::Named(_)) && keys.any(|key| key.marks() != Marks::NONE);
        if list.marks() == Marks::NONE && !has_marked_key {
            return Ok(());
        }
        let blocker = self
            .subject
            .blocker("counts a list that is sensitive")
            .why("Keys are shown in every plan, so the engine refuses a for_each over it.")
            .next("Keep the count, or count a list of names that are no secret.");
        Err(blocker.into())
    }

    fn check(&self, reading: &Reading<'_>) -> Result<(), Stop> {
        if let Some(repeated) = first_repeated(&reading.keys) {
            let blocker = self
                .subject
                .blocker(&format!("has the element {} more than once", syntax::quote(repeated)))
                .why("A for_each has one instance for each key, so the others would be destroyed.")
                .next("Give each instance a name of its own, in order, with --keys.");
            return Err(blocker.into());
        }
        if !self.given.is_empty() && reading.keys != self.given {
            return Err(self.contradiction(&reading.keys));
        }
        Ok(())
    }

    fn contradiction(&self, known: &[Name]) -> Stop {
        let blocker = self
            .subject
            .blocker(&format!("has the elements {}, and --keys says otherwise", Expression::strings(known)))
            .why("An object would get the key of another.")
            .next("Leave out --keys, or give names that are not among the elements.");
        blocker.into()
    }

    fn unknown(&self, reason: &str) -> Stop {
        let needs_remote = self.uses().any(|node| node.root().unread.iter().any(Unread::needs_remote));
        let reading = if needs_remote { "Add --remote to read them from the states, or name" } else { "Name" };
        let blocker = self
            .subject
            .blocker(&format!("has keys that are not known: {reason}"))
            .why("A variable's default proves nothing, and a wrong key would destroy an object.")
            .next(format!("{reading} them with --keys: the list's elements as they are deployed, in order."));
        blocker.into()
    }
}

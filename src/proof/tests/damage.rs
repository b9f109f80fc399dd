//! The ways to damage a file. Each changes one thing.

use std::collections::BTreeSet;

use crate::config::ConfigFile;
use crate::edit::Edit;
use crate::source::Span;
use crate::syntax::{Block, Expr, ExprKind, Step, StepKind};

/// Seeded variants of each literal and each name.
const VARIANTS: usize = 3;

pub struct Damage<'f> {
    file: &'f ConfigFile,
    random: &'f mut fastrand::Rng,
    /// Every name that follows a dot in the file, to swap one for another.
    names: Vec<&'f str>,
    pub edits: Vec<Edit>,
}

impl<'f> Damage<'f> {
    pub fn of(file: &'f ConfigFile, random: &'f mut fastrand::Rng) -> Vec<Edit> {
        let mut names = BTreeSet::new();
        file.document().body.walk(&mut |expr| {
            names.extend(expr.as_reference().into_iter().flat_map(|(_, steps)| steps).filter_map(Step::name));
        });
        let mut damage = Self { file, random, names: names.into_iter().collect(), edits: Vec::new() };
        for block in &file.document().body.blocks {
            damage.block(block);
        }
        damage.edits
    }

    fn replace(&mut self, span: Span, text: String) {
        let edit = Edit::replace(span, text);
        if self.file.source[span] != edit.text && !self.edits.contains(&edit) {
            self.edits.push(edit);
        }
    }

    fn block(&mut self, block: &Block) {
        self.replace(block.span, String::new());
        for attribute in &block.body.attributes {
            self.replace(attribute.span(), String::new());
            attribute.value.walk(&mut |expr| self.expr(expr));
        }
        for nested in &block.body.blocks {
            self.block(nested);
        }
    }

    fn expr(&mut self, expr: &Expr) {
        let text = &self.file.source[expr.span];
        match &expr.kind {
            ExprKind::Bool(flag) => self.replace(expr.span, (!flag).to_string()),
            ExprKind::Number(_) | ExprKind::String(_) => self.literal(expr),
            ExprKind::Variable(name) => {
                let types = ["string", "number", "bool"];
                for other in types.into_iter().filter(|_| types.contains(&name.as_str())) {
                    self.replace(expr.span, other.into());
                }
            }
            ExprKind::Traversal(_, steps) => steps.iter().for_each(|step| self.step(step)),
            ExprKind::Object(members) => members.iter().for_each(|member| self.replace(member.span(), String::new())),
            ExprKind::Tuple(items) => {
                self.replace(expr.span, "[]".into());
                if let [first, second, ..] = &items[..] {
                    let swapped = format!("{}, {}", &self.file.source[second.span], &self.file.source[first.span]);
                    self.replace(first.span.to(second.span), swapped);
                }
            }
            // A conversion or a function is lost.
            ExprKind::Call(call) if call.arguments.len() == 1 => {
                self.replace(expr.span, text[call.name.len()..].into())
            }
            ExprKind::Conditional(operands) => self.replace(expr.span, self.file.source[operands[1].span].into()),
            _ => {}
        }
    }

    fn literal(&mut self, expr: &Expr) {
        let text = &self.file.source[expr.span];
        for _ in 0..VARIANTS {
            let other = match &expr.kind {
                ExprKind::Number(_) => format!("{}{text}", self.random.digit(9).max('1')),
                _ if text.ends_with('"') => format!("{}{}\"", &text[..text.len() - 1], self.random.lowercase()),
                _ => format!("{text}{}", self.random.lowercase()),
            };
            self.replace(expr.span, other);
        }
    }

    fn step(&mut self, step: &Step) {
        if !matches!(step.kind, StepKind::Attribute(_)) {
            return self.replace(step.span, String::new());
        }
        for _ in 0..VARIANTS {
            let other = self.names[self.random.usize(..self.names.len())];
            self.replace(step.span, format!(".{other}"));
        }
    }
}

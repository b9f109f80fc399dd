//! Quoted strings and heredocs that have `${` or `%{` in them.

use super::expr::Walk;
use super::{Marks, NoValue, Outcome, Value};
use crate::addr::Name;
use crate::config::Type;
use crate::syntax::{Expr, Part};

/// Stands in a [`Value::Sketch`] for a piece that is not known. It reads as a name wherever it lands in HCL.
pub const HOLE: &str = "TFMIGRATE_UNKNOWN";

impl Value {
    /// As a template would write it, with [`HOLE`] for what is not known.
    pub fn sketch(&self) -> Name {
        match self.unmarked() {
            Self::Sketch(text) => text.clone(),
            other => other.text().unwrap_or_else(|_| HOLE.into()),
        }
    }
}

#[derive(Default)]
struct Rendered {
    text: String,
    marks: Marks,
    has_holes: bool,
}

impl<'a> Walk<'a> {
    pub fn template(&mut self, parts: &'a [Part]) -> Outcome {
        let mut rendered = Rendered::default();
        self.render(parts, &mut rendered)?;
        let value = if !rendered.has_holes {
            Value::string(rendered.text)
        } else if self.environment.either(HOLE, HOLE).is_some() {
            Value::Sketch(rendered.text.into())
        } else {
            Value::Unknown(Type::String)
        };
        Ok(value.marked(rendered.marks))
    }

    fn render(&mut self, parts: &'a [Part], out: &mut Rendered) -> Outcome<()> {
        for part in parts {
            match part {
                Part::Text(text) => self.write(text, out)?,
                Part::Interpolation(_, expr) => self.interpolate(expr, out)?,
                Part::If { condition, then, otherwise } => {
                    let condition = self.expr(condition)?;
                    out.marks = out.marks | condition.marks();
                    match condition.flag() {
                        Ok(true) => self.render_choice(then, otherwise, out)?,
                        Ok(false) => self.render_choice(otherwise, then, out)?,
                        Err(NoValue::Unknown) => self.render_either(then, otherwise, out)?,
                        Err(error) => return Err(error),
                    }
                }
                Part::For { key_name, value_name, collection, body } => {
                    self.render_each((key_name.as_deref(), value_name), collection, body, out)?;
                }
            }
        }
        Ok(())
    }

    fn write(&self, text: &str, out: &mut Rendered) -> Outcome<()> {
        self.environment.budget().spend(1 + text.len() / 16)?;
        out.text += text;
        Ok(())
    }

    fn interpolate(&mut self, expr: &'a Expr, out: &mut Rendered) -> Outcome<()> {
        let value = self.expr(expr)?;
        out.marks = out.marks | value.marks();
        match value.text() {
            Ok(text) => self.write(&text, out),
            Err(NoValue::Unknown) => {
                out.has_holes = true;
                self.write(&value.sketch(), out)
            }
            Err(error) => Err(error),
        }
    }

    /// The text that is not chosen still lends its marks.
    fn render_choice(&mut self, chosen: &'a [Part], other: &'a [Part], out: &mut Rendered) -> Outcome<()> {
        let mut unused = Rendered::default();
        if self.render(other, &mut unused).is_err() && unused.marks != Marks::NONE {
            return Err(NoValue::Unknown);
        }
        out.marks = out.marks | unused.marks;
        self.render(chosen, out)
    }

    fn render_either(&mut self, one: &'a [Part], other: &'a [Part], out: &mut Rendered) -> Outcome<()> {
        let one = self.sketch(one);
        let other = self.sketch(other);
        out.has_holes = true;
        self.write(&self.environment.either(&one, &other).unwrap_or_default(), out)
    }

    /// Text that may not be used, so that an error in it is only a hole.
    fn sketch(&mut self, parts: &'a [Part]) -> String {
        let mut rendered = Rendered::default();
        match self.render(parts, &mut rendered) {
            Ok(()) => rendered.text,
            Err(_) => HOLE.to_owned(),
        }
    }

    fn render_each(
        &mut self,
        names: (Option<&'a str>, &'a str),
        collection: &'a Expr,
        body: &'a [Part],
        out: &mut Rendered,
    ) -> Outcome<()> {
        let collection = self.expr(collection)?;
        out.marks = out.marks | collection.marks();
        if collection.is_unknown() {
            return self.with_entry(names, (Value::UNKNOWN, Value::UNKNOWN), |walk| walk.render_either(body, &[], out));
        }
        for entry in collection.entries()? {
            self.environment.budget().spend(1)?;
            self.with_entry(names, entry, |walk| walk.render(body, out))?;
        }
        Ok(())
    }
}

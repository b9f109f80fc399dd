//! The pieces that all addresses are made of.

use super::{InstanceKey, Name};

/// The unread rest of an address.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a str);

impl Scanner<'_> {
    pub fn is_done(self) -> bool {
        self.0.is_empty()
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    pub fn name(&mut self) -> Option<Name> {
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !c.is_ascii();
        let (name, rest) = self.0.split_at(self.0.find(|c| !is_part(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        (!name.is_empty()).then(|| name.into())
    }

    /// `[0]` or `["key"]`, if one comes next.
    pub fn key(&mut self) -> Option<InstanceKey> {
        let inside = self.0.strip_prefix('[')?;
        let end = match inside.strip_prefix('"') {
            Some(quoted) => {
                let mut escaped = false;
                let closes = |c: char| {
                    !std::mem::replace(&mut escaped, false) && {
                        escaped = c == '\\';
                        c == '"'
                    }
                };
                quoted.find(closes)? + 2
            }
            None => inside.find(|c: char| !c.is_ascii_digit()).filter(|&digits| digits > 0)?,
        };
        self.0 = inside[end..].strip_prefix(']')?;
        Some(InstanceKey(inside[..end].into()))
    }

    /// Every `module.NAME[KEY]` at the start, with the dots between them and the one after.
    pub fn modules(&mut self) -> Option<Vec<(Name, Option<InstanceKey>)>> {
        let mut steps = Vec::new();
        while self.eat("module.") {
            steps.push((self.name()?, self.key()));
            if !self.is_done() {
                self.expect(".").filter(|()| !self.is_done())?;
            }
        }
        Some(steps)
    }
}

//! One element of a known list, at a position that is not known. `a.b[["x", "y"][n]].id` is the same as
//! `[a.b["x"].id, a.b["y"].id][n]`, and both get the second form.

use super::term::{COUNT, SELECT, SPLAT, Term, TermId, Terms};
use crate::addr::Name;
use crate::config::Type;

/// `items[position]`, or `element(items, position)`.
struct Pick {
    operator: Name,
    items: Vec<TermId>,
    position: TermId,
}

impl Terms {
    /// `base[key]` as a pick, where `key` is one among the keys of `base`, or `base` is one among instances.
    pub(super) fn select_in_pick(&mut self, base: TermId, key: TermId) -> Option<TermId> {
        let pick = match self[base] {
            Term::Object(_) => self.members_picked(base, key)?,
            _ => self.attributes_picked(base, key)?,
        };
        let items = self.tuple(pick.items);
        Some(self.apply(&pick.operator, vec![items, pick.position]))
    }

    /// `{ a = x, b = y }[k].id` as `{ a = x.id, b = y.id }[k]`, where no member can lack the attribute.
    pub(super) fn select_in_members(&mut self, base: TermId, key: TermId) -> Option<TermId> {
        self.as_text(key)?;
        let Term::Apply(operator, operands) = &self[base] else { return None };
        let (SELECT, &[object, name]) = (operator.as_str(), &operands[..]) else { return None };
        if let Some(outputs) = self.output_of_each(object, key) {
            return Some(self.select(outputs, name));
        }
        let Term::Object(mut members) = self[object].clone() else { return None };
        if !members.iter().all(|&(_, member)| self.surely_has(member, key)) {
            return None;
        }
        for (_, member) in &mut members {
            *member = self.select(*member, key);
        }
        let object = self.object(members);
        Some(self.select(object, name))
    }

    /// `a.b[*].id[n]` as `a.b[n].id`, for the instances of a `count`.
    pub(super) fn select_in_splat(&mut self, base: TermId, key: TermId) -> Option<TermId> {
        let [all, each] = *self.operands(base, SPLAT)? else { return None };
        let [element, name] = *self.operands(each, SELECT)? else { return None };
        let is_of_instances = matches!(self[*self.operands(all, COUNT)?.last()?], Term::Instance(_));
        self.as_text(name).filter(|_| is_of_instances && self.size(element) == 1)?;
        let instance = self.select(all, key);
        Some(self.select(instance, name))
    }

    fn surely_has(&self, item: TermId, key: TermId) -> bool {
        matches!(self[item], Term::Instance(_)) || self.member(item, key).is_some()
    }

    fn members_picked(&mut self, object: TermId, key: TermId) -> Option<Pick> {
        let keys = self.computed_pick(key)?;
        let items = keys.items.iter().map(|&key| self.member(object, key)).collect::<Option<_>>()?;
        Some(Pick { items, ..keys })
    }

    /// Only where no item can lack the attribute, since the second form would fail on any that does.
    fn attributes_picked(&mut self, base: TermId, key: TermId) -> Option<Pick> {
        self.as_text(key)?;
        let pick = self.pick(base)?;
        if !pick.items.iter().all(|&item| self.surely_has(item, key)) {
            return None;
        }
        Some(Pick { items: pick.items.iter().map(|&item| self.select(item, key)).collect(), ..pick })
    }

    /// Also `tostring(PICK)` and `PICK.name`.
    fn computed_pick(&mut self, id: TermId) -> Option<Pick> {
        match self[id].clone() {
            Term::Convert(Type::String, inner) => {
                let pick = self.computed_pick(inner)?;
                Some(Pick { items: pick.items.iter().map(|&item| self.convert(&Type::String, item)).collect(), ..pick })
            }
            Term::Apply(name, operands) if name == SELECT && self.as_text(operands[1]).is_some() => {
                let pick = self.computed_pick(operands[0])?;
                Some(Pick { items: pick.items.iter().map(|&item| self.select(item, operands[1])).collect(), ..pick })
            }
            _ => self.pick(id),
        }
    }

    fn pick(&mut self, id: TermId) -> Option<Pick> {
        let Term::Apply(operator, operands) = &self[id] else { return None };
        let (SELECT | "element", &[list, position]) = (operator.as_str(), &operands[..]) else { return None };
        if !self.may_be_list(list) {
            return None;
        }
        let operator = operator.clone();
        let items = self.entries(list)?.into_iter().map(|(_, item)| item).collect();
        Some(Pick { operator, items, position })
    }
}

//! The table of laws: every way in which two expressions that are written differently come to have one term.
//!
//! A law holds only under its conditions, and a condition that is not known to hold does not. Equal terms have equal
//! values, types and marks, provided that each conditional's results have a common type; `failure.rs` shows that.
//! `tests/laws.rs` tries every law on awkward values, and has the engines judge each equality that it gives.

use super::term::Terms;

macro_rules! laws {
    ($($(#[$statement:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Law {
            $($(#[$statement])* $name,)*
        }

        #[cfg(test)]
        pub const LAWS: &[Law] = &[$(Law::$name,)*];
    };
}

laws! {
    /// An expression of literals is its value, where the concrete evaluator knows that.
    Constant,
    /// `true ? a : b` is `a`, if `b` is not sensitive and cannot change the type of `a`.
    SettledConditional,
    /// `true ? a : tolist([""])` is `a` as a `list(string)`, and likewise for a map.
    ConversionByConditional,
    /// `a == null` does not mind conversions of `a`. It is `false` if `a` is neither null nor sensitive.
    NullTest,
    /// The default of `nullable = false` or `optional()` is `a != null ? a : default`, if both have one type by then
    /// and no part of `a` is sensitive by itself. For other types it is `[a, default][a != null ? 0 : 1]`.
    DefaultForNull,
    /// A template in a template is its parts, and `"${a}"` is `a` if that is a string.
    NestedTemplate,
    /// `{ x = a }.x` and `[a][0]` are `a`. So is `tolist([a, b])[0]`, if `a` and `b` have one type.
    WrittenMember,
    /// To select from null, or what a collection that is written out lacks, fails. `try` passes over that, and
    /// stops at an attribute of a resource's instance that surely exists.
    MissingMember,
    /// An attribute of a converted object is that attribute, converted.
    SelectBeforeConverting,
    /// To convert a value to the type that it has changes nothing.
    ConversionToOwnType,
    /// Two conversions in a row are one, if the first does nothing that the second does not.
    RepeatedConversion,
    /// A tuple or an object that is written out is converted member by member. So is an object that is not null, and
    /// whose type is known.
    ConversionByMember,
    /// `length`, `keys`, `values`, `lookup`, `merge`, `zipmap`, `concat` and `flatten` of collections that are
    /// written out need no values. `element` spreads marks, so its list must not be sensitive.
    FunctionOfShape,
    /// A `for` or a splat over a collection that is written out is its elements, one by one.
    WrittenOutLoop,
    /// To a `for` or a `for_each`, a converted list or map is the same as its elements converted one by one, and the
    /// element that another `for` has written as an object is that object.
    ElementOfLoop,
    /// `{ x = a, y = b }[["x", "y"][n]]` is `[a, b][n]`, and `[a, b][n].id` is `[a.id, b.id][n]` if both have an `id`.
    /// Likewise `(a.b[*].id)[n]` is `a.b[n].id`.
    ComputedIndex,
    /// A conversion to a map keeps the keys, and one to a list or a map keeps the length.
    SameKeys,
    /// A conversion can go where its reader makes it anyway. That is a function's parameter, a template, or an
    /// argument whose type the provider's schema has.
    ReaderConverts,
    /// Such a reader also converts the element that an index or a function picks, if no set stands for a list.
    ReaderConvertsElement,
    /// Such a reader also converts the results of a conditional, if neither can make a set of the other.
    ReaderConvertsResult,
}

impl Terms {
    /// Gives `result`, which follows from `law`. The tests see by this that each law was tried.
    pub(super) fn by<T>(&self, law: Law, result: T) -> T {
        self.laws_used.set(self.laws_used.get() | 1 << law as u32);
        result
    }
}

//! Every scalar function and operator, a file to a family. [`crate::declare`] says how to add one.

mod arithmetic;
mod compare;
mod concat;
mod conditional;
mod like;
mod logic;

use std::sync::LazyLock;

use crate::FunctionDoc;
use crate::declare::Registry;

const FAMILIES: &[fn(&mut Registry)] =
    &[arithmetic::declare, compare::declare, concat::declare, conditional::declare, like::declare, logic::declare];

pub(crate) fn registry() -> &'static Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
        let mut registry = Registry::default();
        FAMILIES.iter().for_each(|declare| declare(&mut registry));
        registry
    });
    &REGISTRY
}

/// The manual entry of every function, by name.
pub fn catalog() -> Vec<FunctionDoc> {
    let mut docs: Vec<_> = registry().docs().collect();
    docs.sort_by_key(|doc| doc.names[0]);
    docs
}

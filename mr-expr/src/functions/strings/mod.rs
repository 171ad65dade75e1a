//! String functions. Positions count from 1, in characters as [`crate::utf8`] finds them.

mod build;
mod case;
mod charset;
mod format;
mod likeness;
mod parts;
mod search;
mod sentences;

use crate::declare::Registry;

pub fn declare(registry: &mut Registry) {
    build::declare(registry);
    case::declare(registry);
    charset::declare(registry);
    format::declare(registry);
    likeness::declare(registry);
    parts::declare(registry);
    search::declare(registry);
    sentences::declare(registry);
}

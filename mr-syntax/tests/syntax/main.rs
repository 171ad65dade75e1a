//! Tests of the public API. Most compare two spellings, one of which leaves no room for doubt.

mod errors;
mod expressions;
mod limits;
mod scripts;
mod statements;

use std::fmt::Debug;

/// A tree's debug form without its spans.
fn shape(tree: impl Debug) -> String {
    let text = format!("{tree:?}");
    let mut parts = text.split("Span {");
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |shape, part| shape + part.split_once('}').unwrap().1)
}

#[track_caller]
fn assert_same<T: Debug>(parse: fn(&str) -> mr_syntax::Result<T>, pairs: &[(&str, &str)]) {
    let shape_of = |text| shape(parse(text).unwrap_or_else(|error| panic!("{text}: {error}")));
    for (left, right) in pairs {
        assert_eq!(shape_of(left), shape_of(right), "{left}");
    }
}

//! String functions. Positions count from 1, in characters as [`crate::utf8`] finds them.

mod build;
mod case;
mod charset;
mod format;
mod likeness;
mod parts;
mod search;
mod sentences;

use mr_core::{DataType, Result, Value};

use crate::declare::Registry;
use crate::{Expr, call, cast};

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

/// Text as a STRING, with the spaces that a CHAR is printed with.
pub fn padded(text: Expr) -> Result<Expr> {
    let DataType::Char(length) = text.data_type else { return cast(text, &DataType::String) };
    let length = Expr::literal(Value::Int(length.into()), DataType::Int);
    call("rpad", vec![text, length, Expr::literal(" ".into(), DataType::String)])
}

//! The numbers behind the fixed-width layouts, for loops that are written once and compiled for each.

use super::{Column, ColumnExt, NullBuffer};
use crate::Layout;

/// What a fixed-width layout holds.
pub trait Native: Copy + Default + Send + 'static {
    fn values(column: &Column) -> &[Self];
    fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column;
}

macro_rules! native {
    ($type:ty, $layout:ident) => {
        impl Native for $type {
            #[inline]
            fn values(column: &Column) -> &[Self] {
                column.$layout().values()
            }

            fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column {
                super::$layout(values, nulls)
            }
        }
    };
}

native!(i64, ints);
native!(f64, floats);
native!(i128, wides);

/// One of the two widths of a DECIMAL. A loop may compute in `i128` for both: where it starts and ends in `i64`, the
/// compiler drops the upper half.
pub trait Unscaled: Native + Into<i128> + Ord {
    /// Keeps the low bits.
    fn wrap(value: i128) -> Self;

    #[inline(always)]
    fn wide(self) -> i128 {
        self.into()
    }
}

impl Unscaled for i64 {
    #[inline(always)]
    fn wrap(value: i128) -> Self {
        value as Self
    }
}

impl Unscaled for i128 {
    #[inline(always)]
    fn wrap(value: i128) -> Self {
        value
    }
}

/// Compiles `$body` with `$T` as each [`Unscaled`], and runs the one for a decimal's layout.
#[macro_export]
macro_rules! by_width {
    ($layout:expr, $T:ident => $body:expr) => {
        if $layout == $crate::Layout::Int {
            type $T = i64;
            $body
        } else {
            type $T = i128;
            $body
        }
    };
}

/// Decimals of either width in `layout`, which must have room for those that are not NULL.
pub fn with_width(decimals: &Column, layout: Layout) -> Column {
    fn convert<A: Unscaled, R: Unscaled>(decimals: &Column) -> Column {
        R::column(A::values(decimals).iter().map(|value| R::wrap(value.wide())).collect(), decimals.nulls().cloned())
    }
    match (decimals.layout(), layout) {
        (Layout::Int, Layout::Wide) => convert::<i64, i128>(decimals),
        (Layout::Wide, Layout::Int) => convert::<i128, i64>(decimals),
        _ => decimals.clone(),
    }
}

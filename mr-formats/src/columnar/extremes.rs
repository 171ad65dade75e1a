//! The least and the greatest of the values that a writer has seen, and short bounds for long strings.

use mr_core::vector::widest;
use mr_core::{Column, ColumnExt, Layout};

/// Each is in the field for its layout. NaN is left out.
#[derive(Clone, Default)]
pub struct Extremes {
    /// Booleans count as 0 and 1.
    pub integers: Option<(i128, i128)>,
    pub floats: Option<(f64, f64)>,
    pub has_nan: bool,
    /// Cut after [`KEPT_BYTES`].
    pub strings: Option<(Vec<u8>, Vec<u8>)>,
}

/// Longer than any bound that is written, so that a cut shows. The bounds of every group stay in memory until the file
/// ends.
const KEPT_BYTES: usize = 1025;

fn widen<T: PartialOrd>(range: &mut Option<(T, T)>, other: Option<(T, T)>) {
    let wider = |a: (T, T), b: (T, T)| (if b.0 < a.0 { b.0 } else { a.0 }, if b.1 > a.1 { b.1 } else { a.1 });
    *range = range.take().into_iter().chain(other).reduce(wider);
}

/// Keeps several candidates side by side, so that the loop vectorises. Nothing is less or greater than NaN.
#[inline(always)]
fn of_numbers<T: PartialOrd + Copy>(values: &[T], lowest: T, highest: T) -> Option<(T, T)> {
    const LANES: usize = 8;
    let (mut least, mut most) = ([highest; LANES], [lowest; LANES]);
    let mut add = |values: &[T]| {
        for ((least, most), &value) in least.iter_mut().zip(&mut most).zip(values) {
            (*least, *most) = (if value < *least { value } else { *least }, if value > *most { value } else { *most });
        }
    };
    let (groups, rest) = values.as_chunks::<LANES>();
    groups.iter().for_each(|group| add(group));
    add(rest);
    let mut range = None;
    least.into_iter().zip(most).filter(|(least, most)| least <= most).for_each(|ends| widen(&mut range, Some(ends)));
    range
}

/// Most strings are told apart by their first eight bytes, as a number.
fn of_strings(values: &Column) -> Option<(&[u8], &[u8])> {
    let strings = values.bytes();
    let mut keyed = strings.views().iter().enumerate().map(|(row, &view)| {
        let value = strings.value(row);
        (value.first_chunk().map_or(((view >> 32) as u64).swap_bytes(), |front| u64::from_be_bytes(*front)), value)
    });
    let mut least = keyed.next()?;
    let mut most = least;
    for value in keyed {
        if value < least {
            least = value;
        } else if value > most {
            most = value;
        }
    }
    Some((least.1, most.1))
}

impl Extremes {
    /// `values` holds no NULLs.
    pub fn add(&mut self, values: &Column) {
        match values.layout() {
            _ if values.is_empty() => {}
            Layout::Bool => {
                let trues = values.bools().true_count();
                widen(&mut self.integers, Some(((trues == values.len()).into(), (trues > 0).into())));
            }
            Layout::Int => {
                let range = widest(
                    #[inline(always)]
                    || of_numbers(values.ints().values(), i64::MIN, i64::MAX),
                );
                widen(&mut self.integers, range.map(|(least, most)| (least.into(), most.into())));
            }
            Layout::Wide => widen(&mut self.integers, of_numbers(values.wides().values(), i128::MIN, i128::MAX)),
            Layout::Float => widest(
                #[inline(always)]
                || {
                    let numbers = values.floats().values();
                    self.has_nan |= numbers.iter().fold(false, |any, number| any | number.is_nan());
                    widen(&mut self.floats, of_numbers(numbers, f64::NEG_INFINITY, f64::INFINITY));
                },
            ),
            Layout::Bytes => {
                let kept = |value: &[u8]| value[..value.len().min(KEPT_BYTES)].to_vec();
                widen(&mut self.strings, of_strings(values).map(|(least, most)| (kept(least), kept(most))));
            }
            Layout::List | Layout::Struct => {}
        }
    }

    pub fn merge(&mut self, other: &Self) {
        widen(&mut self.integers, other.integers);
        widen(&mut self.floats, other.floats);
        widen(&mut self.strings, other.strings.clone());
        self.has_nan |= other.has_nan;
    }
}

/// The longest start of `value` that is UTF-8 of at most so many bytes.
pub fn text_before(value: &[u8], bytes: usize) -> &str {
    value[..value.len().min(bytes)].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

/// A text that sorts after all that begin with `start`, if there is one.
pub fn text_after(start: &str) -> Option<String> {
    let raised = |(at, last): (usize, char)| Some(format!("{}{}", &start[..at], (last..=char::MAX).nth(1)?));
    start.char_indices().rev().find_map(raised)
}

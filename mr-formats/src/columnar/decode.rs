//! From the Arrow arrays that the decoders give to skep's layouts. Strings are not copied.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Date32Type, Float16Type, Float32Type, Int32Type, Int64Type};
use arrow_buffer::Buffer;
use arrow_schema::DataType as ArrowType;
use mr_core::column::{self, ViewBuilder};
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{Column, ColumnExt};

use super::int96;
use super::time::{Calendar, Timekeeping};

/// ORC counts seconds from the start of 2015 on the writer's clock.
pub const ORC_EPOCH: i64 = 1_420_070_400;

/// ORC stores an instant before 1970 a second late if its fraction has this many nanoseconds or more.
pub const ORC_LATE_NANOS: i128 = 1_000_000;

/// What an array's values mean, beyond what its Arrow type says.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Plain,
    /// An `i32` or `i64` whose top bit is no sign.
    Unsigned,
    /// Since 1970, in the writer's calendar.
    Days,
    /// See [`int96`].
    Int96,
    /// Steps of so many nanoseconds since 1970, in UTC if `is_instant` and otherwise on a clock in no zone.
    Ticks {
        nanos: i64,
        is_instant: bool,
    },
    /// See [`orc_time`].
    OrcTime {
        is_instant: bool,
    },
}

/// A timestamp comes out as the writer's clock showed it, or if it is an instant, as the local clock does.
pub fn decode(array: &Column, encoding: Encoding, timekeeping: &Timekeeping) -> Column {
    let nulls = array.nulls().cloned();
    match encoding {
        Encoding::Days if timekeeping.dates == Calendar::Hybrid => {
            column::ints(plain(array).ints().values().iter().map(|&day| Calendar::Hybrid.day(day)).collect(), nulls)
        }
        Encoding::Plain | Encoding::Days => plain(array),
        Encoding::Unsigned if array.data_type() == &ArrowType::Int32 => {
            column::ints(mapped::<Int32Type, _>(array, |value| value.cast_unsigned().into()), nulls)
        }
        Encoding::Unsigned => column::wides(mapped::<Int64Type, _>(array, |value| value.cast_unsigned().into()), nulls),
        Encoding::Int96 => {
            let values = array.as_fixed_size_binary().value_data().as_chunks::<12>().0;
            column::wides(int96::decode(&values[..array.len()], timekeeping), nulls)
        }
        Encoding::Ticks { nanos, is_instant } => {
            let times = mapped::<Int64Type, _>(array, |ticks| i128::from(ticks) * i128::from(nanos));
            column::wides(if is_instant { timekeeping.instants.show_all(times) } else { times }, nulls)
        }
        Encoding::OrcTime { is_instant } => {
            let clock = if is_instant { &timekeeping.instants } else { &timekeeping.timestamps };
            let epoch = if is_instant { ORC_EPOCH } else { clock.zone.to_utc(ORC_EPOCH) };
            let instants = array.wides().values().iter().map(|&stored| orc_instant(stored, epoch));
            column::wides(clock.show_all(instants.collect()), nulls)
        }
    }
}

fn plain(array: &Column) -> Column {
    let nulls = array.nulls().cloned();
    match array.data_type() {
        ArrowType::Int32 => column::ints(mapped::<Int32Type, _>(array, i64::from), nulls),
        ArrowType::Date32 => column::ints(mapped::<Date32Type, _>(array, i64::from), nulls),
        ArrowType::Float16 => column::floats(mapped::<Float16Type, _>(array, f64::from), nulls),
        ArrowType::Float32 => column::floats(mapped::<Float32Type, _>(array, f64::from), nulls),
        ArrowType::Decimal128(..) => std::sync::Arc::new(column::Wides::new(array.wides().values().clone(), nulls)),
        ArrowType::Utf8 => views(array, array.as_string::<i32>().values(), array.as_string::<i32>().offsets()),
        ArrowType::Binary => views(array, array.as_binary::<i32>().values(), array.as_binary::<i32>().offsets()),
        ArrowType::FixedSizeBinary(width) => {
            let offsets: Vec<_> = (0..=array.len() as i32).map(|row| row * width).collect();
            views(array, array.as_fixed_size_binary().values(), &offsets)
        }
        _ => array.clone(),
    }
}

fn mapped<T: ArrowPrimitiveType, U>(array: &Column, change: impl Fn(T::Native) -> U) -> Vec<U> {
    array.as_primitive::<T>().values().iter().map(|value| change(*value)).collect()
}

fn views(array: &Column, block: &Buffer, offsets: &[i32]) -> Column {
    let mut builder = ViewBuilder::new(block, array.len());
    builder.extend(offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize));
    builder.finish(array.nulls().cloned())
}

/// What ORC's two streams hold for a timestamp, side by side. Making sense of them takes the stripe's zone.
pub fn orc_time(seconds: i64, nanos: i64) -> i128 {
    i128::from(seconds) << 64 | i128::from(nanos.cast_unsigned())
}

fn orc_instant(stored: i128, epoch: i64) -> i128 {
    const FACTORS: [i64; 8] = [1, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    // The lowest three bits stand for zeros. Before 1970, Arrow's writer stores negative nanoseconds.
    let nanos = i128::from(stored as i64 >> 3) * i128::from(FACTORS[stored as usize & 7]);
    let whole = ((stored >> 64) + i128::from(epoch)) * NANOS_PER_SECOND;
    whole + nanos - if whole < 0 && nanos >= ORC_LATE_NANOS { NANOS_PER_SECOND } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn negative_nanoseconds_in_orc_count_backwards() {
        assert_eq!(orc_instant(orc_time(-10 - ORC_EPOCH, -7 << 3), ORC_EPOCH), -10 * NANOS_PER_SECOND - 7);
    }
}

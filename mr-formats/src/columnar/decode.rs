//! From the Arrow arrays that the libraries give to skep's layouts. Strings are not copied.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float16Type, Float32Type, Int8Type, Int16Type, Int32Type, Int64Type,
};
use arrow_buffer::Buffer;
use arrow_schema::DataType as ArrowType;
use mr_core::column::{self, ViewBuilder};
use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND};
use mr_core::{Column, ColumnExt};
use mr_java::Zone;

pub const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// ORC counts seconds from the start of 2015 on the writer's clock.
pub const ORC_EPOCH: i64 = 1_420_070_400;

/// What an array's values mean, beyond what its Arrow type says.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Plain,
    /// An `i32` or `i64` whose top bit is no sign.
    Unsigned,
    /// Twelve bytes: the nanoseconds of the day and the Julian day, in UTC.
    Int96,
    /// Steps of so many nanoseconds since 1970, in UTC if `is_instant` and otherwise on a clock in no zone.
    Ticks {
        nanos: i64,
        is_instant: bool,
    },
    /// Nanoseconds since 1970, decoded as if the writer's zone were UTC.
    OrcClock,
    /// Nanoseconds since 1970 in UTC.
    OrcInstant,
}

/// A timestamp comes out as the writer's clock showed it, or if it is an instant, as the local clock does.
pub fn decode(array: &Column, encoding: Encoding, writer_zone: &Zone, local_zone: &Zone) -> Column {
    let nulls = array.nulls().cloned();
    match encoding {
        Encoding::Plain => plain(array),
        Encoding::Unsigned if array.data_type() == &ArrowType::Int32 => {
            column::ints(mapped::<Int32Type, _>(array, |value| value.cast_unsigned().into()), nulls)
        }
        Encoding::Unsigned => column::wides(mapped::<Int64Type, _>(array, |value| value.cast_unsigned().into()), nulls),
        Encoding::Int96 => {
            let values = array.as_fixed_size_binary().value_data().as_chunks::<12>().0;
            let instants = values.iter().take(array.len()).map(|&[nanos @ .., a, b, c, d]| {
                let days = i64::from(i32::from_le_bytes([a, b, c, d])) - JULIAN_DAY_OF_1970;
                i128::from(days) * NANOS_PER_DAY + i128::from(i64::from_le_bytes(nanos))
            });
            column::wides(on_clock(instants.collect(), writer_zone), nulls)
        }
        Encoding::Ticks { nanos, is_instant } => {
            let times = mapped::<Int64Type, _>(array, |ticks| i128::from(ticks) * i128::from(nanos));
            column::wides(if is_instant { on_clock(times, local_zone) } else { times }, nulls)
        }
        Encoding::OrcClock if writer_zone.fixed_offset() == Some(0) => plain(array),
        Encoding::OrcClock => {
            let shift = i128::from(writer_zone.to_utc(ORC_EPOCH) - ORC_EPOCH) * NANOS_PER_SECOND;
            let instants = mapped::<Decimal128Type, _>(array, |time| shift_orc_time(time, shift));
            column::wides(on_clock(instants, writer_zone), nulls)
        }
        Encoding::OrcInstant => column::wides(on_clock(array.wides().values().to_vec(), local_zone), nulls),
    }
}

fn plain(array: &Column) -> Column {
    let nulls = array.nulls().cloned();
    match array.data_type() {
        ArrowType::Int8 => column::ints(mapped::<Int8Type, _>(array, i64::from), nulls),
        ArrowType::Int16 => column::ints(mapped::<Int16Type, _>(array, i64::from), nulls),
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

/// What the clocks of `zone` show at these instants.
fn on_clock(mut instants: Vec<i128>, zone: &Zone) -> Vec<i128> {
    if zone.fixed_offset() != Some(0) {
        for time in &mut instants {
            let second = time.div_euclid(NANOS_PER_SECOND).clamp(-1 << 50, 1 << 50) as i64;
            *time += i128::from(zone.offset_at(second)) * NANOS_PER_SECOND;
        }
    }
    instants
}

/// An instant before 1970 with a fraction of a millisecond or more is stored a second late. The library took that
/// second off by the unshifted time's sign, but it is the shifted time's that counts.
fn shift_orc_time(time: i128, shift: i128) -> i128 {
    if time.rem_euclid(NANOS_PER_SECOND) < 1_000_000 {
        return time + shift;
    }
    let late_if_negative = |time: i128| if time < 0 { NANOS_PER_SECOND } else { 0 };
    let stored = time + late_if_negative(time) + shift;
    stored - late_if_negative(stored)
}

//! Values in Parquet's PLAIN encoding, for a dictionary or a page without one.

use mr_core::column::affixes::append_with_lengths;
use mr_core::column::{Native, Unscaled};
use mr_core::{Column, ColumnExt, by_width};
use mr_java::Zone;
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;

use crate::columnar::int96;

/// Nothing for strings and booleans.
pub fn width(leaf: &ColumnDescriptor) -> Option<usize> {
    match leaf.physical_type() {
        Physical::INT32 | Physical::FLOAT => Some(4),
        Physical::INT64 | Physical::DOUBLE => Some(8),
        Physical::INT96 => Some(12),
        Physical::FIXED_LEN_BYTE_ARRAY => Some(leaf.type_length() as usize),
        Physical::BYTE_ARRAY | Physical::BOOLEAN => None,
    }
}

/// `values` holds no NULLs. Timestamps are converted from `zone` to UTC. A boolean takes a byte until its page ends.
pub fn write(values: &Column, leaf: &ColumnDescriptor, zone: &Zone, out: &mut Vec<u8>) {
    match leaf.physical_type() {
        Physical::BOOLEAN => out.extend(values.bools().values().iter().map(u8::from)),
        Physical::INT32 => out.extend(values.ints().values().iter().flat_map(|&n| (n as i32).to_le_bytes())),
        Physical::INT64 => out.extend(values.ints().values().iter().flat_map(|n| n.to_le_bytes())),
        Physical::FLOAT => out.extend(values.floats().values().iter().flat_map(|&x| (x as f32).to_le_bytes())),
        Physical::DOUBLE => out.extend(values.floats().values().iter().flat_map(|x| x.to_le_bytes())),
        Physical::BYTE_ARRAY => append_with_lengths(values.bytes(), out),
        Physical::INT96 => {
            for &time in values.wides().values() {
                let (nanos, day) = int96::encode(time, zone);
                out.extend_from_slice(&nanos.to_le_bytes());
                out.extend_from_slice(&day.to_le_bytes());
            }
        }
        Physical::FIXED_LEN_BYTE_ARRAY => {
            by_width!(values.layout(), T => write_decimals(T::values(values), leaf.type_length() as usize, out));
        }
    }
}

fn write_decimals<T: Unscaled>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let (start, whole) = (out.len(), size_of::<T>());
    // Each value is written whole, and the next overwrites what is too much.
    out.resize(start + width * values.len() + whole, 0);
    for (row, unscaled) in values.iter().enumerate() {
        let bytes = (unscaled.wide() << (8 * (whole - width))).to_be_bytes();
        out[start + row * width..][..whole].copy_from_slice(&bytes[16 - whole..]);
    }
    out.truncate(start + width * values.len());
}

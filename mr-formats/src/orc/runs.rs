//! ORC's run-length encodings, for writing. Runs never span two calls, so there is no state to keep.

/// The most values in a run of integers.
const MAX_RUN: usize = 512;

/// A shorter progression costs more in headers, its own and the next literals', than it saves.
const MIN_PROGRESSION: usize = 8;

/// The bit widths that readers unpack fastest, with their codes.
const WIDTHS: [(u32, u8); 11] =
    [(1, 0), (2, 1), (4, 3), (8, 7), (16, 15), (24, 23), (32, 27), (40, 28), (48, 29), (56, 30), (64, 31)];

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// Folds the sign into the lowest bit, so that small negative numbers are short too.
pub fn zigzag(value: i128) -> u128 {
    (value << 1 ^ value >> 127).cast_unsigned()
}

pub fn write_varint(mut value: u128, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Version 2 of the integer encoding. Of its four kinds of run, this uses two: fixed deltas and packed bits.
pub fn write_integers(values: &[i64], sign: Sign, out: &mut Vec<u8>) {
    let stored = |value: i64| if sign == Sign::Signed { zigzag(value.into()) as u64 } else { value.cast_unsigned() };
    let (mut written, mut at) = (0, 0);
    while at + MIN_PROGRESSION <= values.len() {
        let rest = &values[at..values.len().min(at + MAX_RUN)];
        let step = |pair: &[i64]| pair[1].checked_sub(pair[0]);
        // Readers add up the steps in the column's own width, where a large one could overflow.
        let delta = step(rest).filter(|delta| i16::try_from(*delta).is_ok_and(|delta| delta != i16::MIN));
        let length = 1 + rest.windows(2).take_while(|pair| delta.is_some() && step(pair) == delta).count();
        match delta {
            Some(delta) if length >= MIN_PROGRESSION => {
                write_packed(&values[written..at], stored, out);
                write_header(0b11, 0, length, out);
                write_varint(stored(rest[0]).into(), out);
                write_varint(zigzag(delta.into()), out);
                at += length;
                written = at;
            }
            _ => at += (length - 1).max(1),
        }
    }
    write_packed(&values[written..], stored, out);
}

fn write_header(kind: u8, width_code: u8, length: usize, out: &mut Vec<u8>) {
    out.extend([kind << 6 | width_code << 1 | ((length - 1) >> 8) as u8, (length - 1) as u8]);
}

fn write_packed(values: &[i64], stored: impl Fn(i64) -> u64, out: &mut Vec<u8>) {
    for run in values.chunks(MAX_RUN) {
        let bits = u64::BITS - run.iter().fold(0, |all, &value| all | stored(value)).leading_zeros();
        let (width, code) = WIDTHS[WIDTHS.partition_point(|(width, _)| *width < bits)];
        write_header(0b01, code, run.len(), out);
        if width < 8 {
            out.extend(run.chunks(8 / width as usize).map(|group| {
                let placed = group.iter().zip(1..).map(|(&value, place)| (stored(value) as u8) << (8 - place * width));
                placed.fold(0, |byte, part| byte | part)
            }));
        } else {
            for &value in run {
                // A copy of fixed length, then cut back, beats one of varying length.
                out.extend_from_slice(&(stored(value) << (64 - width)).to_be_bytes());
                out.truncate(out.len() - (8 - width as usize / 8));
            }
        }
    }
}

/// Runs of 3 to 130 equal bytes, and between them up to 128 literal ones.
pub fn write_bytes(values: &[u8], out: &mut Vec<u8>) {
    let write_literals = |literals: &[u8], out: &mut Vec<u8>| {
        for group in literals.chunks(128) {
            out.push((group.len() as u8).wrapping_neg());
            out.extend_from_slice(group);
        }
    };
    let (mut written, mut at) = (0, 0);
    while at < values.len() {
        let length = values[at..].iter().take(130).take_while(|&&value| value == values[at]).count();
        if length >= 3 {
            write_literals(&values[written..at], out);
            out.extend([length as u8 - 3, values[at]]);
            written = at + length;
        }
        at += length;
    }
    write_literals(&values[written..], out);
}

/// Takes bits in Arrow's order, lowest first. ORC has the highest first.
pub fn write_bits(bits: &[u8], out: &mut Vec<u8>) {
    write_bytes(&bits.iter().map(|byte| byte.reverse_bits()).collect::<Vec<_>>(), out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_have_the_specified_bytes() {
        let mut out = vec![];
        write_integers(&[23713, 43806, 57005, 48879], Sign::Unsigned, &mut out);
        assert_eq!(out, [0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef]);

        out.clear();
        write_integers(&(0..100).map(|n| 5 - 2 * n).collect::<Vec<_>>(), Sign::Signed, &mut out);
        assert_eq!(out, [0xc0, 99, 10, 3]);

        out.clear();
        write_bytes(&[&[0; 100][..], &[0x44, 0x45]].concat(), &mut out);
        assert_eq!(out, [0x61, 0x00, 0xfe, 0x44, 0x45]);
    }
}

//! Hive's 32-bit Murmur3, and the bytes that it is given for decimals and timestamps.

const SEED: u32 = 104_729;

/// Unlike a library's, this sign-extends the last one to three bytes.
#[inline]
pub fn murmur3(bytes: &[u8]) -> i32 {
    let scramble = |word: u32| word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
    let (words, tail) = bytes.as_chunks::<4>();
    let mut hash = words.iter().fold(SEED, |hash, word| {
        (hash ^ scramble(u32::from_le_bytes(*word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64)
    });
    let tail = tail.iter().rev().fold(0, |word, byte| word << 8 ^ i32::from(byte.cast_signed()));
    hash ^= scramble(tail.cast_unsigned()) ^ bytes.len() as u32;
    hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
    hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
    (hash ^ hash >> 16).cast_signed()
}

/// Of the fewest two's-complement bytes that hold the value.
pub fn murmur3_of_decimal(unscaled: i128) -> i32 {
    let sign_bits = (unscaled ^ unscaled >> 127).leading_zeros() as usize;
    murmur3(&unscaled.to_be_bytes()[(sign_bits - 1) / 8..])
}

/// Of `TimestampWritableV2`'s form: 31 bits of the seconds under a flag, then the nanoseconds with their digits
/// reversed, then the rest of the seconds. The last two are left out when they can be.
pub fn murmur3_of_timestamp(seconds: i64, nanos: u32) -> i32 {
    let reversed = i64::from((0..9).fold((0, nanos), |(reversed, rest), _| (reversed * 10 + rest % 10, rest / 10)).0);
    let has_more_seconds = seconds >> 31 != 0;
    let flag = u32::from(has_more_seconds || nanos != 0) << 31;
    let mut bytes = (seconds as u32 | flag).to_be_bytes().to_vec();
    if has_more_seconds {
        write_vlong(!reversed, &mut bytes);
        write_vlong(seconds >> 31, &mut bytes);
    } else if nanos != 0 {
        write_vlong(reversed, &mut bytes);
    }
    murmur3(&bytes)
}

/// Hadoop's variable-length integer: a small value is its own byte, and otherwise the first gives sign and length.
fn write_vlong(value: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&value) {
        return out.push(value as u8);
    }
    let (marker, magnitude) = if value < 0 { (-120, !value) } else { (-112, value) };
    let unused = magnitude.leading_zeros() as usize / 8;
    out.push((marker - (8 - unused as i8)).cast_unsigned());
    out.extend_from_slice(&magnitude.to_be_bytes()[unused..]);
}

//! Writing small numbers in Parquet's mix of repeated and bit-packed runs.

/// Numbers are packed eight at a time, and Java's writer puts at most so many of those in a run.
const MOST_GROUPS: usize = 63;

/// Eight such numbers fit a word.
pub const MOST_WIDTH: u32 = 16;

/// Fewer equal bytes of bits are not worth the two headers that a run of their own takes.
const LEAST_EQUAL_BYTES: usize = 4;

fn write_repeat(number: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    let mut header = count << 1;
    while header >= 0x80 {
        out.push(header as u8 | 0x80);
        header >>= 7;
    }
    out.push(header as u8);
    out.extend_from_slice(&number.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// Only the last run may end within a group, so a repeat starts only where a group would.
pub fn write_numbers(numbers: &[u32], width: u32, out: &mut Vec<u8>) {
    let (mut written, mut at) = (0, 0);
    while let Some(group) = numbers[at..].first_chunk::<8>() {
        if group.iter().fold(0, |differences, number| differences | number ^ group[0]) != 0 {
            at += 8;
            continue;
        }
        write_packed(&numbers[written..at], width, out);
        let count = numbers[at..].iter().take_while(|&&number| number == group[0]).count();
        write_repeat(group[0], count, width, out);
        (written, at) = (at + count, at + count);
    }
    write_packed(&numbers[written..], width, out);
}

fn write_packed(numbers: &[u32], width: u32, out: &mut Vec<u8>) {
    let write_group = |group: &[u32; 8], out: &mut Vec<u8>| {
        let half = |four: &[u32]| four.iter().rev().fold(0, |word, &number| word << width | u64::from(number));
        out.extend_from_slice(
            &(u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width)).to_le_bytes(),
        );
        out.truncate(out.len() - (MOST_WIDTH - width) as usize);
    };
    for run in numbers.chunks(8 * MOST_GROUPS) {
        out.push((run.len().div_ceil(8) << 1 | 1) as u8);
        let (groups, rest) = run.as_chunks();
        groups.iter().for_each(|group| write_group(group, out));
        if !rest.is_empty() {
            write_group(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)), out);
        }
    }
}

/// The same for `count` numbers of one bit, which are packed already.
pub fn write_bits(bytes: &[u8], count: usize, out: &mut Vec<u8>) {
    let write_packed = |bytes: &[u8], out: &mut Vec<u8>| {
        for run in bytes.chunks(MOST_GROUPS) {
            out.push((run.len() << 1 | 1) as u8);
            out.extend_from_slice(run);
        }
    };
    let (mut written, mut at) = (0, 0);
    for equal in bytes[..count / 8].chunk_by(|a, b| a == b) {
        if equal.len() >= LEAST_EQUAL_BYTES && matches!(equal[0], 0 | 0xFF) {
            write_packed(&bytes[written..at], out);
            write_repeat((equal[0] & 1).into(), 8 * equal.len(), 1, out);
            written = at + equal.len();
        }
        at += equal.len();
    }
    write_packed(&bytes[written..], out);
}

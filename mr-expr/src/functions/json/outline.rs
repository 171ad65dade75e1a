//! Where the members of a document's outermost object lie. Scripts take many paths from one line of JSON, so the line
//! is checked and outlined once for all of them.

use std::ops::Range;

/// The start and end of a key and of its value, as 16-bit offsets.
type Member = [[u8; 2]; 4];

/// Writes nothing for a document that is long, or that the quick walk gives up on.
pub fn write(json: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    let visit = |key: Range<usize>, value: Range<usize>| {
        out.extend_from_slice(
            [key.start, key.end, value.start, value.end].map(|at| (at as u16).to_le_bytes()).as_flattened(),
        );
    };
    if json.len() > usize::from(u16::MAX) || super::plain::object(json, 0, 0, visit).is_none() {
        out.truncate(start);
    }
}

/// The place of the last member named `key`.
#[inline]
pub fn find(outline: &[u8], json: &[u8], key: &[u8]) -> Option<Range<usize>> {
    outline.as_chunks().0.as_chunks().0.iter().rev().find_map(|member: &Member| {
        let [key_start, key_end, start, end] = member.map(|at| usize::from(u16::from_le_bytes(at)));
        (key_end - key_start == key.len() && json[key_start..key_end].iter().eq(key)).then_some(start..end)
    })
}

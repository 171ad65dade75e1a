//! Where the members of a document's objects lie. Scripts take many paths from one line of JSON, so the line
//! is checked and outlined once for all of them.

use std::ops::Range;

/// The start and end of a key and of its value, as 16-bit offsets.
type Member = [[u8; 2]; 4];

/// Writes nothing for a document that is long, or that the quick walk gives up on.
pub fn write(json: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    let mut visit = |_, key: Range<usize>, value: Range<usize>| {
        out.extend_from_slice(
            [key.start, key.end, value.start, value.end].map(|at| (at as u16).to_le_bytes()).as_flattened(),
        );
    };
    if json.len() > usize::from(u16::MAX) || super::plain::object(json, 0, 0, &mut visit).is_none() {
        out.truncate(start);
    }
}

/// The place of the value that `keys` lead to through nested objects, taking the last member of each name.
#[inline]
pub fn find<'k>(outline: &[u8], json: &[u8], keys: impl IntoIterator<Item = &'k [u8]>) -> Option<Range<usize>> {
    // Backwards, a member comes before those inside it.
    let members = outline.as_chunks().0.as_chunks().0.iter().rev();
    let mut members = members.map(|member: &Member| member.map(|at| usize::from(u16::from_le_bytes(at))));
    keys.into_iter().try_fold(0..json.len(), |object, key| {
        let mut last_sibling = object.end;
        loop {
            let [key_start, key_end, start, end] = members.next().filter(|member| member[0] > object.start)?;
            if key_start < last_sibling {
                last_sibling = key_start;
                if key_end - key_start == key.len() && json[key_start..key_end].iter().eq(key) {
                    return (json[object.start] == b'{').then_some(start..end);
                }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_finds_only_members_of_the_object_it_has_reached() {
        let json = br#"{"b":1,"a":{"b":2,"c":{"b":3},"d":[{"b":4}]},"e":{"a":{"b":5},"f":6},"e":{"b":7,"b":8},"g":{}}"#;
        let mut outline = vec![];
        write(json, &mut outline);
        let at = |path: &str| find(&outline, json, path.split('.').map(str::as_bytes)).map(|place| &json[place]);
        for (path, value) in [("b", "1"), ("a.b", "2"), ("a.c.b", "3"), ("e.b", "8"), ("g", "{}")] {
            assert_eq!(at(path), Some(value.as_bytes()), "{path}");
        }
        for path in ["c", "f", "e.f", "e.a", "a.d.b", "g.b", "b.b", "a.c.c", "a.a"] {
            assert_eq!(at(path), None, "{path}");
        }
    }
}

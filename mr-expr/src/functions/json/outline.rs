//! Where the members of a document's objects lie. Scripts take many paths from one line of JSON, so the line
//! is checked and outlined once for all of them.

use std::ops::Range;

use super::plain;
use super::skeleton::Skeleton;

/// The start and end of a key and of its value. An outline holds them as 16-bit numbers.
pub type Member = [usize; 4];

/// A skeleton is given up when it has missed this many documents more than it has fitted.
const MOST_MISSES: u8 = 4;

/// The documents that are then walked before the next skeleton is tried, in case they have none in common.
const RESTING_DOCUMENTS: u8 = 64;

#[derive(Default)]
pub struct Outliner {
    skeleton: Skeleton,
    misses: u8,
    resting: u8,
}

impl Outliner {
    /// Writes nothing for a document that is long, or that the quick walk gives up on. It may leave out the members of
    /// inner objects.
    #[inline]
    pub fn write(&mut self, json: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        let mut add = |member: [u16; 4]| out.extend_from_slice(member.map(u16::to_le_bytes).as_flattened());
        if json.len() > usize::from(u16::MAX) {
            return;
        } else if self.resting > 0 {
            self.resting -= 1;
        } else if let Some(members) = self.skeleton.fit(json) {
            self.misses = self.misses.saturating_sub(1);
            return members.for_each(add);
        } else {
            self.misses = self.misses.saturating_add(1);
        }
        let mut visit = |_, key: Range<usize>, value: Range<usize>| {
            add([key.start, key.end, value.start, value.end].map(|at| at as u16));
        };
        let Some(end) = plain::object(json, 0, 0, &mut visit) else { return out.truncate(start) };
        if self.misses > MOST_MISSES {
            let skeleton = Skeleton::of(&json[..end], members(&out[start..]));
            *self = Self { skeleton, misses: 0, resting: RESTING_DOCUMENTS };
        }
    }
}

#[inline]
fn members(outline: &[u8]) -> impl DoubleEndedIterator<Item = Member> {
    outline.as_chunks().0.as_chunks().0.iter().map(|member| member.map(|at| usize::from(u16::from_le_bytes(at))))
}

/// The place of the value that `keys` lead to through nested objects, taking the last member of each name.
#[inline]
pub fn find<'k>(outline: &[u8], json: &[u8], keys: impl IntoIterator<Item = &'k [u8]>) -> Option<Range<usize>> {
    // Backwards, a member comes before those inside it.
    let mut members = members(outline).rev();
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
    fn a_skeleton_gives_what_a_walk_does() {
        let sample =
            br#"{"id":-10.5, "a key that is longer than a piece":{"to":null,"in":{}},"tags":["a",{"b":0}],"z":"x"} y"#;
        let walk = |json: &[u8]| {
            let mut outline = vec![];
            Outliner::default().write(json, &mut outline);
            Vec::from_iter(members(&outline))
        };
        let mut skeleton = Skeleton::of(&sample[..sample.len() - 2], walk(sample).into_iter());
        let (mut random, mut fitted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut json = sample.to_vec();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..json.len());
                json.splice(at..at + random.usize(..2), random.choice(*b"{}[]\":,\\\0 0e.-").filter(|_| random.bool()));
            }
            json.truncate(json.len() - random.usize(..8));
            if let Some(found) = skeleton.fit(&json) {
                let mut expected = walk(&json);
                let tags = expected.iter().find(|member| &json[member[0]..member[1]] == b"tags").unwrap().to_owned();
                expected.retain(|member| !(tags[2]..tags[3]).contains(&member[0]));
                assert_eq!(
                    Vec::from_iter(found.map(|member| member.map(usize::from))),
                    expected,
                    "{}",
                    json.escape_ascii()
                );
                fitted += usize::from(json != sample);
            }
        }
        assert!(fitted > 1000);
    }

    #[test]
    fn a_path_finds_only_members_of_the_object_it_has_reached() {
        let json = br#"{"b":1,"a":{"b":2,"c":{"b":3},"d":[{"b":4}]},"e":{"a":{"b":5},"f":6},"e":{"b":7,"b":8},"g":{}}"#;
        let mut outline = vec![];
        Outliner::default().write(json, &mut outline);
        let at = |path: &str| find(&outline, json, path.split('.').map(str::as_bytes)).map(|place| &json[place]);
        for (path, value) in [("b", "1"), ("a.b", "2"), ("a.c.b", "3"), ("e.b", "8"), ("g", "{}")] {
            assert_eq!(at(path), Some(value.as_bytes()), "{path}");
        }
        for path in ["c", "f", "e.f", "e.a", "a.d.b", "g.b", "b.b", "a.c.c", "a.a"] {
            assert_eq!(at(path), None, "{path}");
        }
    }
}

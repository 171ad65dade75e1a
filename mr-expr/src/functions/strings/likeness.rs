//! How alike two strings look or sound.

use mr_core::DataType::{Int, String};

use crate::declare::Registry;
use crate::{kernel, rows, utf8};

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["levenshtein"],
            "levenshtein(a, b)",
            "How many characters must be added, dropped or changed to make `a` into `b`.",
        )
        .examples(&[("levenshtein('kitten', 'sitting')", "3"), ("levenshtein('año', 'ano')", "1")])
        .takes(&[String, String])
        .returns(Int)
        .prepare(|_| {
            let mut distances = vec![];
            Ok(kernel!(|a: &[u8], b: &[u8]| -> i32 {
                if a.is_ascii() && b.is_ascii() {
                    edit_distance(a.iter(), || b.iter(), &mut distances)
                } else {
                    edit_distance(utf8::characters(a), || utf8::characters(b), &mut distances)
                }
            }))
        });
    registry
        .add(
            &["soundex"],
            "soundex(name)",
            "A code that names share if they sound alike. NULL for letters outside A to Z.",
        )
        .examples(&[("soundex('Robert')", "R163"), ("soundex('Ashcraft')", "A261"), ("soundex('Émile')", "NULL")])
        .rows(rows!(|out, name: &[u8]| -> Option<()> { write_soundex(name, out) }));
}

/// `distances[n]` is the distance from the part of `a` read so far to the first `n + 1` items of `b`.
#[inline]
fn edit_distance<T: PartialEq, B: Iterator<Item = T>>(
    a: impl Iterator<Item = T>,
    b: impl Fn() -> B,
    distances: &mut Vec<i32>,
) -> i32 {
    distances.clear();
    distances.extend(1..=b().count() as i32);
    a.zip(0..).fold(distances.len() as i32, |_, (item, read)| {
        let (mut diagonal, mut left) = (read, read + 1);
        for (other, above) in b().zip(distances.iter_mut()) {
            left = (diagonal + i32::from(item != other)).min(*above + 1).min(left + 1);
            diagonal = std::mem::replace(above, left);
        }
        left
    })
}

fn write_soundex(name: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let code_of = |letter: char| b"01230120022455012623010202".get(letter as usize - usize::from(b'A')).copied();
    let mut letters = utf8::decoded(name)
        .map(|(character, _)| character)
        .filter(|character| character.is_alphabetic())
        .flat_map(char::to_uppercase);
    let Some(first) = letters.next() else { return Some(()) };
    let (mut previous, end) = (code_of(first)?, out.len() + 4);
    out.push(first as u8);
    // H and W do not part two letters of one sound, as vowels do.
    for letter in letters.filter(|letter| !matches!(letter, 'H' | 'W')) {
        if out.len() == end {
            break;
        }
        let code = code_of(letter)?;
        out.extend((code != b'0' && code != previous).then_some(code));
        previous = code;
    }
    out.resize(end, b'0');
    Some(())
}

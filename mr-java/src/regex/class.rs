//! The sets of characters that Java gives names to, and how case folding widens a set.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::tree::Case;

pub const LINE_TERMINATORS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// Name, meaning, and meaning under `(?U)`, in the syntax of the `regex` crate.
const POSIX: &[(&str, &str, &str)] = &[
    ("Lower", "[a-z]", r"\p{Lowercase}"),
    ("Upper", "[A-Z]", r"\p{Uppercase}"),
    ("ASCII", "[[:ascii:]]", "[[:ascii:]]"),
    ("Alpha", "[[:alpha:]]", r"\p{Alphabetic}"),
    ("Digit", "[0-9]", r"\d"),
    ("Alnum", "[[:alnum:]]", r"[\p{Alphabetic}\d]"),
    ("Punct", "[[:punct:]]", r"\pP"),
    ("Graph", "[[:graph:]]", r"[^\s\p{Cc}\p{Cn}]"),
    ("Print", "[[:print:]]", r"[^\p{Zl}\p{Zp}\p{Cc}\p{Cn}]"),
    ("Blank", "[[:blank:]]", r"[\p{Zs}\t]"),
    ("Cntrl", "[[:cntrl:]]", r"\p{Cc}"),
    ("XDigit", "[[:xdigit:]]", r"[\d\p{Hex_Digit}]"),
    ("Space", "[[:space:]]", r"\s"),
];

/// Names that Unicode does not have, mostly after methods of `Character`.
const JAVA_ONLY: &[(&str, &str)] = &[
    ("javaLowerCase", r"\p{Lowercase}"),
    ("javaUpperCase", r"\p{Uppercase}"),
    ("javaTitleCase", r"\p{Lt}"),
    ("javaAlphabetic", r"\p{Alphabetic}"),
    ("javaIdeographic", r"\p{Ideographic}"),
    ("javaDigit", r"\d"),
    ("javaDefined", r"\P{Cn}"),
    ("javaLetter", r"\pL"),
    ("javaLetterOrDigit", r"[\pL\d]"),
    ("javaSpaceChar", r"\pZ"),
    ("javaWhitespace", r"[\pZ\t-\r\x1C-\x1F--\xA0\u2007\u202F]"),
    ("javaISOControl", r"\p{Cc}"),
    ("javaMirrored", r"\p{Bidi_Mirrored}"),
    ("LD", r"[\pL\d]"),
    ("L1", r"[\x00-\xFF]"),
    ("all", r"\p{Any}"),
    // Surrogates only come in pairs, which count as the character that they encode.
    ("Cs", r"\P{Any}"),
];

/// The code points `first..=last`, without the surrogates.
pub fn range(first: u32, last: u32) -> ClassUnicode {
    let first = char::from_u32(first).unwrap_or('\u{E000}');
    let last = char::from_u32(last).unwrap_or('\u{D7FF}');
    ClassUnicode::new((first <= last).then(|| ClassUnicodeRange::new(first, last)))
}

pub fn of(characters: &[char]) -> ClassUnicode {
    ClassUnicode::new(characters.iter().map(|&character| ClassUnicodeRange::new(character, character)))
}

pub fn negated_if(negate: bool, mut class: ClassUnicode) -> ClassUnicode {
    if negate {
        class.negate();
    }
    class
}

pub fn fold(mut class: ClassUnicode, case: Case) -> ClassUnicode {
    match case {
        Case::Exact => {}
        Case::FoldUnicode => class.case_fold_simple(),
        Case::FoldAscii => {
            let ascii = range(0, 0x7F);
            let mut letters = class.clone();
            letters.intersect(&ascii);
            letters.case_fold_simple();
            letters.intersect(&ascii);
            class.union(&letters);
        }
    }
    class
}

/// `\d`, `\W` and their like.
pub fn shorthand(letter: char, unicode: bool) -> Option<ClassUnicode> {
    let definition = match (letter.to_ascii_lowercase(), unicode) {
        ('d', false) => "[0-9]",
        ('s', false) => "[[:space:]]",
        ('w', false) => "[[:word:]]",
        ('d', true) => r"\d",
        ('s', true) => r"\s",
        ('w', true) => r"\w",
        ('h', _) => r"[\p{Zs}\t\u180E]",
        ('v', _) => r"[\n-\r\x85\u2028\u2029]",
        _ => return None,
    };
    Some(negated_if(letter.is_ascii_uppercase(), define(definition)?))
}

/// `\p{name}`.
pub fn property(name: &str, unicode: bool) -> Option<ClassUnicode> {
    if let Some((key, value)) = name.split_once('=') {
        return match key.to_ascii_lowercase().as_str() {
            "blk" | "block" => block(value),
            _ => unicode_property(name),
        };
    }
    if let Some(name) = name.strip_prefix("In") {
        return block(name);
    }
    let bare = name.strip_prefix("Is");
    let (is_prefixed, name) = (bare.is_some(), bare.unwrap_or(name));
    if let Some((_, ascii, wide)) = POSIX.iter().find(|posix| posix.0 == name) {
        return define(if unicode || is_prefixed { wide } else { ascii });
    }
    if let Some((_, definition)) = JAVA_ONLY.iter().find(|java| java.0 == name) {
        return define(definition);
    }
    // Only the general categories, such as `Lu`, may go without `Is`.
    (is_prefixed || name.len() <= 2).then(|| unicode_property(name))?
}

fn unicode_property(name: &str) -> Option<ClassUnicode> {
    define(&format!(r"\p{{{name}}}"))
}

fn block(name: &str) -> Option<ClassUnicode> {
    let normalize = |name: &str| name.replace([' ', '_', '-'], "").to_ascii_lowercase();
    let wanted = normalize(name);
    let wanted = if wanted == "greek" { "greekandcoptic" } else { &wanted };
    // Every block starts at a multiple of 16.
    let starts = (0..=u32::from(char::MAX)).step_by(16).filter_map(char::from_u32);
    starts
        .filter_map(|start| unicode_blocks::find_unicode_block(start).filter(|block| block.start() == start.into()))
        .find(|block| normalize(block.name()) == wanted)
        .map(|block| range(block.start(), block.end()))
}

fn define(definition: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(definition).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Class(Class::Bytes(class)) => class.to_unicode_class(),
        HirKind::Literal(literal) => Some(of(&[str::from_utf8(&literal.0).ok()?.chars().next()?])),
        _ => None,
    }
}

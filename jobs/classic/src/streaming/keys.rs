//! A script's lines as keys and values, and Hadoop's ways to sort and partition those keys.
//!
//! A shuffled row is the key, the value, and one column for each `-k` of the comparator, made so that it sorts as bytes.
//! A key goes to the reducer that Hadoop would give it to.

use std::ops::Range;

use memchr::memmem;
use mr_core::column::BytesBuilder;
use mr_core::key::{Order, SortKey};
use mr_core::settings::{
    COMPARATOR_CLASS, COMPARATOR_OPTIONS, KEY_FIELD_SEPARATOR, PARTITIONER_FIELDS, PARTITIONER_OPTIONS,
    STREAM_MAP_KEY_FIELDS, STREAM_MAP_SEPARATOR, Setting,
};
use mr_core::task::Partitioner;
use mr_core::{Batch, ColumnExt, DataType, Error, Field, Result, Settings};

/// A Java class without its package, of which Hadoop has an old and a new one for each.
pub fn class_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

/// Cuts a line after so many fields. A line that has no more than that is all key.
#[derive(Clone)]
pub struct Cut {
    separator: memmem::Finder<'static>,
    key_fields: usize,
}

impl Cut {
    pub fn new(settings: &Settings, separator: &Setting<String>, key_fields: &Setting<u64>) -> Result<Self> {
        Ok(Self { separator: finder(settings, separator)?, key_fields: settings.get(key_fields).max(1) as usize })
    }

    pub fn apply<'a>(&self, line: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        match self.separator.find_iter(line).nth(self.key_fields - 1) {
            Some(end) => (&line[..end], &line[end + self.separator.needle().len()..]),
            None => (line, &[]),
        }
    }
}

fn finder(settings: &Settings, separator: &Setting<String>) -> Result<memmem::Finder<'static>> {
    match settings.get(separator) {
        text if text.is_empty() => Err(Error::invalid(format!("`{}` is empty", separator.declaration.name))),
        text => Ok(memmem::Finder::new(&text).into_owned()),
    }
}

#[derive(Clone)]
pub struct Keys {
    pub cut: Cut,
    separator: memmem::Finder<'static>,
    sorted_by: Vec<Part>,
    /// `None` for the usual hash of the whole key.
    partitioned_by: Option<Vec<Part>>,
}

impl Keys {
    pub fn new(settings: &Settings, partitions_by_fields: bool) -> Result<Self> {
        let class = settings.get(&COMPARATOR_CLASS);
        let sorted_by = match class_name(&class) {
            "" => vec![],
            "KeyFieldBasedComparator" => parse_options(&settings.get(&COMPARATOR_OPTIONS))?,
            _ => return Err(Error::invalid(format!("skep does not have the comparator {class}"))),
        };
        let options = match settings.get(&PARTITIONER_FIELDS) {
            0 => settings.get(&PARTITIONER_OPTIONS),
            fields => format!("-k1,{fields}"),
        };
        Ok(Self {
            cut: Cut::new(settings, &STREAM_MAP_SEPARATOR, &STREAM_MAP_KEY_FIELDS)?,
            separator: finder(settings, &KEY_FIELD_SEPARATOR)?,
            sorted_by,
            partitioned_by: partitions_by_fields.then(|| parse_options(&options)).transpose()?,
        })
    }

    pub fn columns(&self) -> Vec<Field> {
        let names = ["key", "value"].into_iter().chain(self.sorted_by.iter().map(|_| "sort field"));
        names.map(|name| Field::new(name, DataType::String)).collect()
    }

    /// The whole key comes last, so that equal keys are always together.
    pub fn order(&self) -> Vec<SortKey> {
        let order = |part: &Part| if part.is_reversed { Order::DESCENDING } else { Order::ASCENDING };
        let parts = self.sorted_by.iter().zip(2..).map(|(part, column)| SortKey { column, order: order(part) });
        parts.chain([SortKey::ascending(0)]).collect()
    }

    /// The rows to shuffle.
    pub fn rows(&self, lines: &[&[u8]]) -> Batch {
        let mut columns =
            Vec::from_iter((0..2 + self.sorted_by.len()).map(|_| BytesBuilder::with_capacity(lines.len())));
        for line in lines {
            let (key, value) = self.cut.apply(line);
            columns[0].push(key);
            columns[1].push(value);
            for (part, column) in self.sorted_by.iter().zip(&mut columns[2..]) {
                match part.within(key, &self.separator) {
                    None => column.push_null(),
                    Some(text) if part.is_numeric => column.push_with(|out| {
                        encode_number(text, out);
                        true
                    }),
                    Some(text) => column.push(text),
                }
            }
        }
        Batch::new(columns.into_iter().map(BytesBuilder::finish).collect(), lines.len())
    }

    fn hash(&self, key: &[u8]) -> i32 {
        let step = |hash: i32, unit: i32| hash.wrapping_mul(31).wrapping_add(unit);
        let add = |hash, bytes: &[u8]| bytes.iter().map(|byte| byte.cast_signed().into()).fold(hash, step);
        match self.partitioned_by.as_deref() {
            None => add(1, key),
            Some([]) => String::from_utf8_lossy(key).encode_utf16().map(i32::from).fold(0, step),
            Some(parts) => parts.iter().filter_map(|part| part.within(key, &self.separator)).fold(0, add),
        }
    }
}

impl Partitioner for Keys {
    fn partition(&mut self, batch: &Batch, reducers: usize) -> Result<Vec<u32>> {
        let reducer = |key| (self.hash(key) & i32::MAX).cast_unsigned() % reducers as u32;
        Ok(batch.column(0).bytes().bytes_iter().map(reducer).collect())
    }
}

/// What one `-k` picks from a key. Fields and bytes count from 1, and 0 means the last.
#[derive(Clone, Copy)]
struct Part {
    from: (usize, usize),
    to: (usize, usize),
    is_numeric: bool,
    is_reversed: bool,
}

impl Part {
    const WHOLE: Self = Self { from: (1, 1), to: (0, 0), is_numeric: false, is_reversed: false };

    /// As in `2.3,4nr`.
    fn parse(text: &str) -> Option<Self> {
        let position = |text: &str, usual_byte| {
            let text = text.trim_end_matches(['n', 'r']);
            let (field, byte) = text.split_once('.').unwrap_or((text, usual_byte));
            Some((field.parse::<u32>().ok()? as usize, byte.parse::<u32>().ok()? as usize))
        };
        let (from, to) = text.split_once(',').unwrap_or((text, "0"));
        let from = position(from, "1").filter(|&(field, byte)| field > 0 && byte > 0)?;
        Some(Self { from, to: position(to, "0")?, is_numeric: text.contains('n'), is_reversed: text.contains('r') })
    }

    /// `None` if the key ends before the part starts.
    fn within<'a>(&self, key: &'a [u8], separator: &memmem::Finder) -> Option<&'a [u8]> {
        let field = |number: usize| -> Option<Range<usize>> {
            let mut separators = separator.find_iter(key);
            let start =
                if number == 1 { 0 } else { separators.nth(number.checked_sub(2)?)? + separator.needle().len() };
            Some(start..separators.next().unwrap_or(key.len()))
        };
        let start = Some(field(self.from.0)?.start + self.from.1 - 1).filter(|&start| start < key.len())?;
        let end =
            field(self.to.0).map_or(key.len(), |last| if self.to.1 == 0 { last.end } else { last.start + self.to.1 });
        Some(&key[start..end.clamp(start, key.len())])
    }
}

/// As in `-k1,1 -k2,2nr`. A lone `-n` or `-r` is for the parts that have no letters of their own.
fn parse_options(options: &str) -> Result<Vec<Part>> {
    let (mut parts, mut usual, mut words) = (vec![], Part::WHOLE, options.split_whitespace().peekable());
    let has_options = words.peek().is_some();
    while let Some(word) = words.next() {
        let part = match word {
            "-n" | "-r" | "-nr" | "-rn" => {
                usual.is_numeric |= word.contains('n');
                usual.is_reversed |= word.contains('r');
                continue;
            }
            "-k" => words.next().and_then(Part::parse),
            _ => word.strip_prefix("-k").and_then(Part::parse),
        };
        parts.push(part.ok_or_else(|| {
            Error::invalid(format!("cannot read `{word}` in the key options `{options}`"))
                .with_help("they are -n, -r and -kFIELD[.BYTE][,FIELD[.BYTE]][n][r]")
        })?);
    }
    for part in parts.iter_mut().filter(|part| !part.is_numeric && !part.is_reversed) {
        (part.is_numeric, part.is_reversed) = (usual.is_numeric, usual.is_reversed);
    }
    Ok(if parts.is_empty() && has_options { vec![usual] } else { parts })
}

/// Bytes that sort as the decimal number at the start of `text` does, however long it is. Other text is 0.
fn encode_number(text: &[u8], out: &mut Vec<u8>) {
    fn digits(text: &[u8]) -> (&[u8], &[u8]) {
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
    }
    let unsigned = text.strip_prefix(b"-");
    let (whole, rest) = digits(unsigned.unwrap_or(text));
    let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
    let fraction = digits(rest.strip_prefix(b".").unwrap_or_default()).0;
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    let is_negative = unsigned.is_some() && whole.len() + fraction.len() > 0;
    // The 0 at the end makes -1 sort after -1.5 once the bits are flipped.
    let magnitude =
        (whole.len() as u32).to_be_bytes().into_iter().chain(whole.iter().chain(fraction).copied()).chain([0]);
    out.push((!is_negative).into());
    out.extend(magnitude.map(|byte| if is_negative { !byte } else { byte }));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_picked_as_sort_picks_them() {
        let pick = |part| Part::parse(part).unwrap().within(b"ab.cde..f", &memmem::Finder::new("."));
        let expected =
            [("1,1", "ab"), ("2", "cde..f"), ("2.2,2", "de"), ("1.2,2.1n", "b.c"), ("3,3", ""), ("4,9", "f")];
        expected.iter().for_each(|(part, text)| assert_eq!(pick(part), Some(text.as_bytes()), "{part}"));
        assert_eq!([pick("5"), pick("4.2")], [None, None]);
        assert!(["-k0", "-k1,", "-k", "-x", "-k1.0"].iter().all(|options| parse_options(options).is_err()));
    }

    #[test]
    fn numbers_sort_by_value() {
        let encoded = |text: &str| {
            let mut out = vec![];
            encode_number(text.as_bytes(), &mut out);
            out
        };
        let rising =
            ["-10", "-9", "-1.5", "-1", "-.5", "0", "0.05", ".5", "9", "10", "9007199254740992", "9007199254740993"];
        assert!(rising.map(encoded).is_sorted_by(|a, b| a < b));
        assert_eq!(["-0.0", "x", "007.50kg"].map(encoded), ["0", "", "7.5"].map(encoded));
    }
}

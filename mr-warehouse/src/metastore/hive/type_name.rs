//! A column's type as the metastore spells it, such as `map<string,struct<a b:decimal(8,2)>>`.
//!
//! This is not HiveQL: a field's name is never quoted, and runs to its colon.

use mr_core::{DataType, Field};

use crate::records::primitive_type;

const MAX_DEPTH: usize = 64;

/// `None` for a type that skep lacks.
pub(super) fn parse(text: &str) -> Option<DataType> {
    let (data_type, rest) = take_type(text, MAX_DEPTH)?;
    rest.is_empty().then_some(data_type)
}

/// Also returns what follows it.
fn take_type(text: &str, depth: usize) -> Option<(DataType, &str)> {
    let depth = depth.checked_sub(1)?;
    let (word, rest) = text.split_at(text.find(['<', '>', ',', '(']).unwrap_or(text.len()));
    let word = word.trim().to_ascii_lowercase();
    let (data_type, rest) = match (word.as_str(), rest.strip_prefix('<')) {
        ("array", Some(rest)) => take_type(rest, depth).map(|(item, rest)| (DataType::array(item), rest))?,
        ("map", Some(rest)) => {
            let (key, rest) = take_type(rest, depth)?;
            let (value, rest) = take_type(rest.strip_prefix(',')?, depth)?;
            (DataType::map(key, value), rest)
        }
        ("struct", Some(rest)) => take_fields(rest, depth)?,
        _ => {
            let (size, rest) = rest.strip_prefix('(').map_or(Some(("", rest)), |inside| inside.split_once(')'))?;
            return Some((primitive(&word, &size.replace(' ', ""))?, rest.trim_start()));
        }
    };
    Some((data_type, rest.strip_prefix('>')?.trim_start()))
}

fn take_fields(mut text: &str, depth: usize) -> Option<(DataType, &str)> {
    let mut fields = vec![];
    loop {
        let (name, rest) = text.split_once(':')?;
        let (data_type, rest) = take_type(rest, depth)?;
        fields.push(Field::new(name.trim(), data_type));
        match rest.strip_prefix(',') {
            Some(more) => text = more,
            None => return Some((DataType::Struct(fields.into()), rest)),
        }
    }
}

fn primitive(word: &str, size: &str) -> Option<DataType> {
    let data_type = match (word, size) {
        ("decimal", "") => primitive_type("decimal(10,0)"),
        ("decimal", precision) if !precision.contains(',') => primitive_type(&format!("decimal({precision},0)")),
        _ => primitive_type(&format!("{word}({size})")),
    };
    data_type.filter(|data_type| match *data_type {
        DataType::Decimal { precision, scale } => (scale.max(1)..=DataType::MAX_PRECISION).contains(&precision),
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_read_as_they_are_printed() {
        for text in ["int", "varchar(7)", "map<string,array<struct<from:decimal(8,2),a B:char(1)>>>"] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
        assert_eq!(parse("MAP<string, DECIMAL> ").unwrap().to_string(), "map<string,decimal(10,0)>");
    }

    #[test]
    fn other_texts_are_no_type() {
        let deep = format!("{}int{}", "array<".repeat(1000), ">".repeat(1000));
        for text in
            ["", "uniontype<int,string>", "array<int", "int>", "decimal(39,2)", "decimal(2,3)", "struct<>", &deep]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}

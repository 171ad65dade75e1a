//! Reading many partitions' records. Their columns are most of the text, and are usually those of the record before.

use serde_json::{Deserializer, Result};

use super::{Column, Store};

#[derive(Default)]
pub struct StoreParser {
    /// The last list of columns, as text and parsed.
    known: Option<(String, Vec<Column>)>,
}

impl StoreParser {
    pub fn parse(&mut self, json: &str) -> Result<Store> {
        // Records are written with their columns second. One that is not is parsed whole.
        let is_first_member =
            |head: &str| head.strip_prefix(r#"{"created":"#).is_some_and(|time| time.parse::<u64>().is_ok());
        let Some((head, rest)) = json.split_once(r#","columns":"#).filter(|(head, _)| is_first_member(head)) else {
            return serde_json::from_str(json);
        };
        let (text, columns) = match &mut self.known {
            Some(known) if rest.starts_with(&known.0) => known,
            other => {
                let mut values = Deserializer::from_str(rest).into_iter();
                let Some(columns) = values.next().transpose()? else { return serde_json::from_str(json) };
                other.insert((rest[..values.byte_offset()].into(), columns))
            }
        };
        Ok(Store { columns: columns.clone(), ..serde_json::from_str(&[head, &rest[text.len()..]].concat())? })
    }
}

#[cfg(test)]
mod tests {
    use mr_core::DataType;

    use super::*;

    #[test]
    fn records_read_as_they_were_written() {
        let mut parser = StoreParser::default();
        for (created, names) in (0..).zip([&["a"][..], &["a"], &["a", "b"], &[], &[r#","columns":[]"#], &["a"]]) {
            let column = |name: &&str| Column { name: name.to_string(), data_type: DataType::Int, comment: None };
            let store = Store { created, columns: names.iter().map(column).collect(), ..Store::default() };
            let json = serde_json::to_string(&store).unwrap();
            assert_eq!(serde_json::to_string(&parser.parse(&json).unwrap()).unwrap(), json);
        }
        assert!(parser.known.is_some());
        assert_eq!(parser.parse(r#"{"bucket_terms":"x","columns":[],"created":7}"#).unwrap().created, 7);
        assert!(parser.parse(r#"{"created":1,"columns":"#).is_err());
    }
}

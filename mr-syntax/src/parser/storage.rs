//! The clauses that say how rows lie in files: formats, locations, buckets and skew.

use super::{Parser, refusal};
use crate::ast::{Buckets, FileFormat, RowFormat, Skew, SortColumn, Text};
use crate::{Result, SyntaxError};

/// The clauses of ROW FORMAT DELIMITED, with the SerDe properties that each one sets.
const DELIMITERS: &[(&str, &[&str])] = &[
    ("fields terminated by", &["field.delim", "serialization.format"]),
    ("escaped by", &["escape.delim"]),
    ("collection items terminated by", &["collection.delim"]),
    ("map keys terminated by", &["mapkey.delim"]),
    ("lines terminated by", &["line.delim"]),
    ("null defined as", &["serialization.null.format"]),
];

impl Parser<'_> {
    pub(super) fn location(&mut self) -> Result<Option<Text>> {
        self.clause("location", Self::string_with_span)
    }

    pub(super) fn row_format(&mut self) -> Result<Option<RowFormat>> {
        let start = self.span();
        if !self.eat_clause("row format")? {
            return Ok(None);
        }
        if let Some(serde) = self.clause("serde", Self::string_with_span)? {
            let properties = self.properties_after("with serdeproperties")?;
            return Ok(Some(RowFormat { serde: Some(serde), properties, span: self.since(start) }));
        }
        self.expect("delimited")?;
        let mut properties = Vec::new();
        let mut remaining = DELIMITERS.to_vec();
        while let Some(index) = remaining.iter().position(|(phrase, _)| self.at_clause(phrase)) {
            let (phrase, keys) = remaining.remove(index);
            self.expect(phrase)?;
            let value = self.string_with_span()?;
            if keys == ["line.delim"] && !matches!(value.value.as_str(), "\n" | "10") {
                return Err(SyntaxError::new("lines can only be terminated by '\\n'", value.span)
                    .with_help("leave the clause out: CRLF ends a line too"));
            }
            properties.extend(keys.iter().map(|&key| (key.to_owned(), value.value.clone())));
        }
        Ok(Some(RowFormat { serde: None, properties, span: self.since(start) }))
    }

    pub(super) fn stored_as(&mut self) -> Result<Option<FileFormat>> {
        self.refuse("stored by", &refusal::STORAGE_HANDLERS)?;
        self.clause("stored as", Self::file_format)
    }

    pub(super) fn file_format(&mut self) -> Result<FileFormat> {
        let Some(input) = self.clause("inputformat", Self::string_with_span)? else {
            return self.name().map(FileFormat::Named);
        };
        self.expect("outputformat")?;
        let output = self.string_with_span()?;
        let serde = self.clause("serde", Self::string_with_span)?;
        // Hive reads the drivers' names and never uses them.
        self.clause("inputdriver", Self::string)?;
        self.clause("outputdriver", Self::string)?;
        Ok(FileFormat::Classes { input, output, serde })
    }

    pub(super) fn buckets(&mut self) -> Result<Buckets> {
        let start = self.span();
        self.expect("clustered by")?;
        let columns = self.names_in_parens()?;
        let sorted_by =
            self.clause("sorted by", |parser| parser.list_in_parens(Self::sort_column))?.unwrap_or_default();
        Ok(Buckets { columns, sorted_by, count: self.number_of_buckets()?, span: self.since(start) })
    }

    /// `INTO n BUCKETS`
    pub(super) fn number_of_buckets(&mut self) -> Result<u32> {
        self.expect("into")?;
        let count = self.bucket_count()?;
        self.expect("buckets")?;
        Ok(count)
    }

    fn sort_column(&mut self) -> Result<SortColumn> {
        let column = self.name()?;
        let (descending, nulls_first) = self.direction();
        if descending == nulls_first {
            return Err(SyntaxError::new(
                "a table cannot be sorted with its NULLs at that end",
                self.since(column.span),
            )
            .with_help("use ASC NULLS FIRST or DESC NULLS LAST"));
        }
        Ok(SortColumn { column, descending })
    }

    pub(super) fn skew(&mut self) -> Result<Skew> {
        let start = self.span();
        self.expect("skewed by")?;
        let columns = self.names_in_parens()?;
        self.expect("on")?;
        let values = self.list_in_parens(Self::skewed_key)?;
        if values.iter().any(|key| key.len() != columns.len()) {
            return Err(SyntaxError::new("each skewed key needs one value per skewed column", self.since(start)));
        }
        Ok(Skew { columns, values, as_directories: self.eat_phrase("stored as directories"), span: self.since(start) })
    }

    pub(super) fn skewed_key(&mut self) -> Result<Vec<String>> {
        if self.at("(") { self.list_in_parens(Self::constant_text) } else { Ok(vec![self.constant_text()?]) }
    }
}

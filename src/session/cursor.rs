//! A statement's result, for a program to fetch when it likes.

use std::collections::VecDeque;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use mr_core::{Batch, Error, Result};
use mr_runtime::Rows;

use super::arrow::record_batch;
use super::listing::string_table;
use super::{Heading, Listing, Output, QueryResult, Written};

/// The rows of a statement that has finished, as Arrow batches that are never empty.
///
/// It holds no lock, thread or session, only the rows that are left: in memory, or in scratch files that go with it.
///
/// Columns have Arrow's own types: INT is `Int32`, STRING is `Utf8`, MAP is `Map`. A TIMESTAMP is cut to microseconds,
/// since 64 bits of nanoseconds do not span Hive's years. A STRING that is not UTF-8 is an error; cast it to BINARY.
pub struct Cursor {
    heading: Heading,
    schema: SchemaRef,
    ready: VecDeque<Batch>,
    /// Those after `ready`.
    rows: Option<Rows>,
    warnings: Vec<String>,
}

impl Cursor {
    fn new(heading: Heading, ready: Option<Batch>, rows: Option<Rows>) -> Result<Self> {
        let schema = record_batch(&heading, &Batch::nulls(&heading.types, 0))?.schema();
        let ready = ready.into_iter().filter(|batch| !batch.is_empty()).collect();
        Ok(Self { heading, schema, ready, rows, warnings: vec![] })
    }

    fn of_table((heading, rows): (Heading, Batch)) -> Result<Self> {
        Self::new(heading, Some(rows), None)
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The columns with Hive's types, which tell VARCHAR from STRING.
    pub fn heading(&self) -> &Heading {
        &self.heading
    }

    /// Of the whole script.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn fetch(&mut self) -> Result<Option<RecordBatch>> {
        if self.ready.is_empty()
            && let Some(rows) = &mut self.rows
        {
            self.ready = rows.fetch()?.into();
        }
        self.ready.pop_front().map(|rows| record_batch(&self.heading, &rows)).transpose()
    }
}

impl TryFrom<QueryResult> for Cursor {
    type Error = Error;

    fn try_from(result: QueryResult) -> Result<Self> {
        Self::new(result.heading, None, Some(result.rows))
    }
}

/// An error ends it, so that no rows are skipped unnoticed.
impl Iterator for Cursor {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.fetch().transpose();
        if !matches!(next, Some(Ok(_))) {
            (self.ready, self.rows) = (VecDeque::new(), None);
        }
        next
    }
}

/// Keeps what the last statement returned.
#[derive(Default)]
pub(super) struct LastResult {
    cursor: Option<Cursor>,
    text: Vec<u8>,
    warnings: Vec<String>,
}

impl LastResult {
    /// What EXPLAIN, SET and the like print becomes a column of lines.
    pub fn into_cursor(self) -> Result<Cursor> {
        let text = String::from_utf8_lossy(&self.text);
        let lines = Vec::from_iter(text.lines());
        let names: &[&str] = if lines.is_empty() { &[] } else { &["result"] };
        let of_text = || Cursor::of_table(string_table(names, &lines, |line, _| line));
        Ok(Cursor { warnings: self.warnings, ..self.cursor.map_or_else(of_text, Ok)? })
    }
}

impl Output for LastResult {
    fn reached(&mut self, _: &Written) {
        (self.cursor, self.text) = (None, vec![]);
    }

    fn result(&mut self, result: QueryResult) -> Result<()> {
        self.cursor = Some(result.try_into()?);
        Ok(())
    }

    fn listing(&mut self, listing: &Listing) -> Result<()> {
        self.cursor = Some(Cursor::of_table(listing.rows())?);
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.text.extend_from_slice(text);
        Ok(())
    }

    fn warning(&mut self, message: &str) {
        self.warnings.push(message.into());
    }
}

/// Keeps the rows of the last query.
#[derive(Default)]
pub(super) struct LastQuery(Option<Cursor>);

impl LastQuery {
    /// An empty result has a batch too, which tells its schema.
    pub fn into_batches(self) -> Result<Vec<RecordBatch>> {
        let Some(cursor) = self.0 else { return Ok(vec![]) };
        let empty = RecordBatch::new_empty(cursor.schema());
        let batches = cursor.collect::<Result<Vec<_>>>()?;
        Ok(if batches.is_empty() { vec![empty] } else { batches })
    }
}

impl Output for LastQuery {
    fn result(&mut self, result: QueryResult) -> Result<()> {
        self.0 = Some(result.try_into()?);
        Ok(())
    }
}

//! Literals, and the places outside expressions that take one: paths, counts, properties and partitions.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::Parser;
use crate::ast::{Literal, PartitionColumn, PartitionSpec, PartitionValue, Properties, Text};
use crate::lexer::Kind;
use crate::{Result, SyntaxError, literal};

type MakeLiteral = fn(String) -> Literal;

/// The keywords that give the string after them a type.
const TYPED_STRINGS: &[(&str, MakeLiteral)] =
    &[("date", Literal::Date), ("timestamp", Literal::Timestamp), ("timestamplocaltz", Literal::TimestampLocalTz)];

impl Parser<'_> {
    /// A literal, if one comes next.
    pub(super) fn literal(&mut self) -> Result<Option<Literal>> {
        Ok(Some(match self.kind(0) {
            Kind::Number => {
                let value = literal::number(self.source(0));
                let span = self.advance();
                value.ok_or_else(|| {
                    SyntaxError::new(format!("{} does not fit its type", &self.text[span.range()]), span)
                        .with_help("Y is TINYINT, S is SMALLINT, L is BIGINT and BD is DECIMAL")
                })?
            }
            Kind::String => Literal::String(self.string()?.into_bytes()),
            Kind::Charset => Literal::String(self.charset_string()?.into_bytes()),
            _ if self.kind(1) == Kind::String
                && let Some(make) = self.eat_choice(TYPED_STRINGS) =>
            {
                make(self.string()?)
            }
            _ => {
                let (yes, no) = (Literal::Boolean(true), Literal::Boolean(false));
                return Ok(self.eat_choice(&[("null", Literal::Null), ("true", yes), ("false", no)]));
            }
        }))
    }

    /// `-128Y` and its like, whose digits overflow without their sign.
    pub(super) fn least_integer(&mut self) -> Option<Literal> {
        if !self.is(0, "-") || self.kind(1) != Kind::Number || literal::number(self.source(1)).is_some() {
            return None;
        }
        let value = literal::number(&format!("-{}", self.source(1)))?;
        self.advance();
        self.advance();
        Some(value)
    }

    fn charset_string(&mut self) -> Result<String> {
        let charset = &self.source(0)[1..];
        let span = self.advance();
        let bytes = match literal::hex_bytes(self.source(0)) {
            Some(bytes) => {
                self.advance();
                bytes
            }
            None => self.string()?.into_bytes(),
        };
        literal::decode(charset, &bytes)
            .ok_or_else(|| SyntaxError::new(format!("unknown character set {charset}"), span))
    }

    /// One string, or several side by side.
    pub(super) fn string(&mut self) -> Result<String> {
        if self.kind(0) != Kind::String {
            return Err(self.unexpected("a string in quotes"));
        }
        let mut value = String::new();
        while self.kind(0) == Kind::String {
            value += &literal::unescape(self.source(0));
            self.advance();
        }
        Ok(value)
    }

    pub(super) fn string_with_span(&mut self) -> Result<Text> {
        let start = self.span();
        Ok(Text { value: self.string()?, span: self.since(start) })
    }

    /// A plain number that must lie in `range`. `what` names it in errors.
    pub(super) fn number_in<T: FromStr + PartialOrd + Display>(
        &mut self,
        range: RangeInclusive<T>,
        what: &str,
    ) -> Result<T> {
        if self.kind(0) != Kind::Number {
            return Err(self.unexpected(what));
        }
        let value = self.source(0).parse().ok().filter(|value| range.contains(value));
        let span = self.advance();
        value.ok_or_else(|| {
            let found = &self.text[span.range()];
            SyntaxError::new(format!("expected {what} from {} to {}, found {found}", range.start(), range.end()), span)
        })
    }

    /// The upper bound leaves room to add two counts.
    pub(super) fn row_count(&mut self) -> Result<u64> {
        self.number_in(0..=i64::MAX as u64, "a number of rows")
    }

    pub(super) fn bucket_count(&mut self) -> Result<u32> {
        self.number_in(1..=i32::MAX as u32, "a number of buckets")
    }

    /// `('key'='value', …)`
    pub(super) fn properties(&mut self) -> Result<Properties> {
        self.list_in_parens(|parser| {
            let key = parser.string()?;
            parser.expect("=")?;
            Ok((key, parser.string()?))
        })
    }

    /// The properties after `phrase`, or none if it is absent.
    pub(super) fn properties_after(&mut self, phrase: &'static str) -> Result<Properties> {
        Ok(self.clause(phrase, Self::properties)?.unwrap_or_default())
    }

    /// `[PARTITION (column [= constant], …)]`
    pub(super) fn optional_partition(&mut self) -> Result<PartitionSpec> {
        if self.at("partition") { self.partition() } else { Ok(Vec::new()) }
    }

    pub(super) fn partition(&mut self) -> Result<PartitionSpec> {
        self.expect("partition")?;
        self.list_in_parens(|parser| {
            let column = parser.name()?;
            let value = if parser.eat_any(&["=", "=="]) { parser.partition_value()? } else { PartitionValue::Dynamic };
            Ok(PartitionColumn { span: parser.since(column.span), column, value })
        })
    }

    pub(super) fn partition_value(&mut self) -> Result<PartitionValue> {
        Ok(if self.eat("null") { PartitionValue::Null } else { PartitionValue::Text(self.constant_text()?) })
    }

    /// A constant in the form that names a directory.
    pub(super) fn constant_text(&mut self) -> Result<String> {
        let sign = if self.kind(1) == Kind::Number && self.eat("-") { "-" } else { "" };
        let (digits, _) = literal::split_suffix(self.source(0));
        Ok(match self.literal()? {
            None => {
                let error = self.unexpected("a constant");
                return Err(error.with_help("put text in quotes; for a computed value, use a dynamic partition"));
            }
            Some(Literal::Null) => "null".to_owned(),
            Some(Literal::Boolean(value)) => value.to_string(),
            Some(Literal::String(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
            Some(Literal::Date(text) | Literal::Timestamp(text) | Literal::TimestampLocalTz(text)) => text,
            Some(_) => format!("{sign}{digits}"),
        })
    }
}

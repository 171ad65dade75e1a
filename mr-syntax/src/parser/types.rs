//! Type names.

use super::Parser;
use crate::ast::{StructField, TypeKind, TypeName};
use crate::literal::MAX_PRECISION;
use crate::{Result, SyntaxError};

/// The types without parameters. Longer spellings come before their prefixes.
pub const PLAIN_TYPES: &[(&str, TypeKind)] = &[
    ("string", TypeKind::String),
    ("int", TypeKind::Int),
    ("integer", TypeKind::Int),
    ("bigint", TypeKind::BigInt),
    ("smallint", TypeKind::SmallInt),
    ("tinyint", TypeKind::TinyInt),
    ("boolean", TypeKind::Boolean),
    ("float", TypeKind::Float),
    ("double precision", TypeKind::Double),
    ("double", TypeKind::Double),
    ("binary", TypeKind::Binary),
    ("date", TypeKind::Date),
    ("timestamp with local time zone", TypeKind::TimestampLocalTz),
    ("timestamplocaltz", TypeKind::TimestampLocalTz),
    ("timestamp", TypeKind::Timestamp),
];

/// Other systems' types, with Hive's nearest.
const FOREIGN_TYPES: &[(&str, &str)] = &[
    ("datetime", "TIMESTAMP"),
    ("text", "STRING"),
    ("varchar2", "VARCHAR"),
    ("long", "BIGINT"),
    ("number", "DECIMAL"),
    ("real", "FLOAT"),
    ("bool", "BOOLEAN"),
    ("blob", "BINARY"),
];

impl Parser<'_> {
    pub fn type_name(&mut self) -> Result<TypeName> {
        let start = self.span();
        self.enter()?;
        let kind = if self.eat_clause("array <")? {
            TypeKind::Array(self.type_before(">")?)
        } else if self.eat_clause("map <")? {
            TypeKind::Map(self.type_before(",")?, self.type_before(">")?)
        } else if self.eat_clause("struct <")? {
            let fields = self.list(Self::struct_field)?;
            self.expect(">")?;
            TypeKind::Struct(fields)
        } else if self.eat_clause("uniontype <")? {
            let members = self.list(Self::type_name)?;
            self.expect(">")?;
            TypeKind::Union(members)
        } else {
            self.primitive_type()?
        };
        self.leave();
        Ok(TypeName { kind, span: self.since(start) })
    }

    fn type_before(&mut self, closer: &'static str) -> Result<Box<TypeName>> {
        let inner = self.type_name()?;
        self.expect(closer)?;
        Ok(Box::new(inner))
    }

    fn struct_field(&mut self) -> Result<StructField> {
        let name = self.name_as_written()?;
        self.expect(":")?;
        let data_type = self.type_name()?;
        // Hive drops a field's comment too.
        self.comment()?;
        Ok(StructField { name, data_type })
    }

    fn primitive_type(&mut self) -> Result<TypeKind> {
        if let Some(kind) = self.eat_choice(PLAIN_TYPES) {
            return Ok(kind);
        }
        let kind = if self.eat_any(&["decimal", "dec", "numeric"]) {
            if !self.eat("(") {
                return Ok(TypeKind::Decimal { precision: 10, scale: 0 });
            }
            let precision = self.number_in(1..=MAX_PRECISION, "a precision")?;
            let scale = if self.eat(",") { self.number_in(0..=precision, "a scale")? } else { 0 };
            TypeKind::Decimal { precision, scale }
        } else if self.is_any(0, &["char", "varchar"]) && !self.is(1, "(") {
            let error = SyntaxError::new(format!("{} needs a length", self.source(0).to_uppercase()), self.span());
            return Err(error.with_help("add one in parentheses, or use STRING"));
        } else if self.eat_clause("char (")? {
            TypeKind::Char(self.number_in(1..=u8::MAX, "a length")?)
        } else if self.eat_clause("varchar (")? {
            TypeKind::Varchar(self.number_in(1..=u16::MAX, "a length")?)
        } else if let Some((name, nearest)) = FOREIGN_TYPES.iter().find(|(name, _)| self.is(0, name)) {
            let error = SyntaxError::new(format!("HiveQL has no type {}", name.to_uppercase()), self.span());
            return Err(error.with_help(format!("use {nearest}")));
        } else {
            return Err(self.unexpected("a type"));
        };
        self.expect(")")?;
        Ok(kind)
    }
}

//! Column definitions and constraints.

use super::Parser;
use crate::ast::{ColumnDef, Constraint, ConstraintKind, Ident};
use crate::{Result, Span, SyntaxError};

impl Parser<'_> {
    pub(super) fn comment(&mut self) -> Result<Option<String>> {
        self.clause("comment", Self::string)
    }

    /// `name type [COMMENT '…']`
    pub(super) fn column(&mut self) -> Result<ColumnDef> {
        let name = self.name()?;
        if name.name.contains(['.', ':']) {
            return Err(SyntaxError::new("a column's name cannot contain `.` or `:`", name.span));
        }
        Ok(ColumnDef { name, data_type: self.type_name()?, comment: self.comment()? })
    }

    /// A column with any constraints, which are added to `constraints`.
    pub(super) fn constrained_column(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDef> {
        let mut column = self.column()?;
        while ["constraint", "not", "default", "check", "primary", "unique", "references"]
            .iter()
            .any(|word| self.at(word))
        {
            constraints.push(self.column_constraint(&column.name)?);
        }
        if column.comment.is_none() {
            column.comment = self.comment()?;
        }
        Ok(column)
    }

    /// Columns and constraints in parentheses.
    pub(super) fn table_elements(&mut self, constraints: &mut Vec<Constraint>) -> Result<Vec<ColumnDef>> {
        let mut columns = Vec::new();
        self.expect("(")?;
        loop {
            if ["constraint", "primary key", "foreign key", "unique (", "check ("]
                .iter()
                .any(|start| self.is_phrase(0, start))
            {
                constraints.push(self.table_constraint()?);
            } else {
                columns.push(self.constrained_column(constraints)?);
            }
            if !self.eat(",") {
                self.expect(")")?;
                return Ok(columns);
            }
        }
    }

    fn column_constraint(&mut self, column: &Ident) -> Result<Constraint> {
        let start = self.span();
        let name = self.clause("constraint", Self::name)?;
        let kind = if self.eat_clause("not null")? {
            ConstraintKind::NotNull
        } else if self.eat("default") {
            ConstraintKind::Default(self.stored(Self::value_expr)?)
        } else if self.at("references") {
            self.references()?
        } else {
            self.key_or_check()?
        };
        Ok(self.constraint_options(name, kind, vec![column.clone()], start))
    }

    pub(super) fn table_constraint(&mut self) -> Result<Constraint> {
        let start = self.span();
        let name = self.clause("constraint", Self::name)?;
        let (columns, kind) = if self.eat_clause("foreign key")? {
            (self.names_in_parens()?, self.references()?)
        } else {
            match self.key_or_check()? {
                check @ ConstraintKind::Check(_) => (Vec::new(), check),
                key => (self.names_in_parens()?, key),
            }
        };
        Ok(self.constraint_options(name, kind, columns, start))
    }

    fn key_or_check(&mut self) -> Result<ConstraintKind> {
        if self.eat_clause("primary key")? {
            Ok(ConstraintKind::PrimaryKey)
        } else if self.eat("unique") {
            Ok(ConstraintKind::Unique)
        } else if self.eat("check") {
            self.stored(Self::expr).map(ConstraintKind::Check)
        } else {
            Err(self.unexpected("a constraint, such as PRIMARY KEY"))
        }
    }

    fn references(&mut self) -> Result<ConstraintKind> {
        self.expect("references")?;
        Ok(ConstraintKind::ForeignKey { table: self.table_name()?, columns: self.names_in_parens()? })
    }

    fn constraint_options(
        &mut self,
        name: Option<Ident>,
        kind: ConstraintKind,
        columns: Vec<Ident>,
        start: Span,
    ) -> Constraint {
        let states = [("enable", true), ("enforced", true), ("disable", false), ("not enforced", false)];
        let enabled = self.eat_choice(&states).unwrap_or(true);
        let validate = !self.eat("novalidate") && self.eat("validate");
        let rely = !self.eat("norely") && self.eat("rely");
        Constraint { name, kind, columns, enabled, validate, rely, span: self.since(start) }
    }
}

//! Choosing a statement by its first word, and the statements too short for a file of their own.

use super::{Parser, refusal};
use crate::Result;
use crate::ast::{Analyze, Explain, ExplainSubject, Msck, ObjectKind, Statement};

const QUERY_OPENERS: &[&str] = &["select", "insert", "from", "with", "(", "values", "map", "reduce"];

impl Parser<'_> {
    pub fn statement(&mut self) -> Result<Statement> {
        if self.eat("explain") { self.explain() } else { self.executable_statement() }
    }

    fn executable_statement(&mut self) -> Result<Statement> {
        self.refuse_statement()?;
        if QUERY_OPENERS.iter().any(|word| self.at(word)) {
            return self.query_or_insert();
        }
        type Rule<'a> = fn(&mut Parser<'a>) -> Result<Statement>;
        let rules: [(_, Rule); _] = [
            ("create", Self::create),
            ("drop", Self::drop),
            ("alter", Self::alter),
            ("load", Self::load),
            ("show", Self::show),
            ("describe", Self::describe),
            ("desc", Self::describe),
            ("truncate", Self::truncate),
            ("analyze", Self::analyze),
            ("msck", Self::msck),
            ("use", |parser| parser.name().map(Statement::Use)),
        ];
        match self.eat_choice(&rules) {
            Some(rule) => rule(self),
            None => {
                self.tried.extend(["set", "source", "quit"]);
                Err(self.unexpected("a statement"))
            }
        }
    }

    fn explain(&mut self) -> Result<Statement> {
        let (mut formatted, mut extended, mut analyze) = (false, false, false);
        let mut subject = ExplainSubject::Jobs;
        loop {
            self.refuse("authorization", &refusal::AUTHORIZATION)?;
            if self.eat("formatted") {
                formatted = true;
            } else if self.eat("extended") {
                extended = true;
            } else if !self.is(1, "table") && self.eat("analyze") {
                analyze = true;
            } else if self.eat_any(&["logical", "rewrite"]) {
                subject = ExplainSubject::Logical;
            } else if self.eat("dependency") {
                subject = ExplainSubject::Dependency;
            } else if self.eat("vectorization") {
                self.eat("only");
                self.eat_any(&["summary", "operator", "expression", "detail"]);
            } else if !self.eat("reoptimization") {
                let statement = self.executable_statement()?;
                return Ok(Statement::Explain(Box::new(Explain { formatted, extended, analyze, subject, statement })));
            }
        }
    }

    pub(super) fn if_exists(&mut self) -> Result<bool> {
        self.eat_clause("if exists")
    }

    pub(super) fn if_not_exists(&mut self) -> Result<bool> {
        self.eat_clause("if not exists")
    }

    /// `[RESTRICT | CASCADE]`
    pub(super) fn cascade(&mut self) -> bool {
        !self.eat("restrict") && self.eat("cascade")
    }

    /// `[PURGE]` at the end of a DROP.
    pub(super) fn purge(&mut self) -> Result<bool> {
        let purge = self.eat("purge");
        self.refuse("for replication", &refusal::REPLICATION)?;
        self.refuse("for metadata replication", &refusal::REPLICATION)?;
        Ok(purge)
    }

    pub(super) fn eat_database(&mut self) -> bool {
        self.eat_any(&["database", "schema"])
    }

    pub(super) fn object_kind(&mut self) -> Result<ObjectKind> {
        let kind = self.eat_choice(&[("table", ObjectKind::Table), ("view", ObjectKind::View)]);
        kind.ok_or_else(|| self.unexpected("TABLE, VIEW or DATABASE"))
    }

    fn drop(&mut self) -> Result<Statement> {
        Ok(if self.eat_database() {
            Statement::DropDatabase { if_exists: self.if_exists()?, name: self.name()?, cascade: self.cascade() }
        } else if self.eat_clause("temporary macro")? {
            Statement::DropMacro { if_exists: self.if_exists()?, name: self.name()? }
        } else {
            let (kind, if_exists) = (self.object_kind()?, self.if_exists()?);
            Statement::Drop { kind, if_exists, name: self.table_name()?, purge: self.purge()? }
        })
    }

    fn truncate(&mut self) -> Result<Statement> {
        self.eat("table");
        Ok(Statement::Truncate {
            table: self.table_name()?,
            partition: self.optional_partition()?,
            columns: self.clause("columns", Self::names_in_parens)?.unwrap_or_default(),
        })
    }

    fn analyze(&mut self) -> Result<Statement> {
        self.expect("table")?;
        let (table, partition) = (self.table_name()?, self.optional_partition()?);
        self.refuse("cache metadata", &refusal::METADATA_CACHE)?;
        self.expect("compute statistics")?;
        let no_scan = self.eat("noscan");
        let columns = self
            .clause("for columns", |parser| if parser.is_name(0) { parser.list(Self::name) } else { Ok(Vec::new()) })?;
        Ok(Statement::Analyze(Box::new(Analyze { table, partition, no_scan, columns })))
    }

    fn msck(&mut self) -> Result<Statement> {
        let repair = self.eat("repair");
        self.expect("table")?;
        let (table, partition) = (self.table_name()?, self.optional_partition()?);
        let modes =
            [("add partitions", (true, false)), ("drop partitions", (false, true)), ("sync partitions", (true, true))];
        let (add, drop) = self.eat_choice(&modes).unwrap_or((true, false));
        Ok(Statement::Msck(Box::new(Msck { table, partition, repair, add, drop })))
    }
}

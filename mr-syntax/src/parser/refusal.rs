//! The parts of HiveQL that skep leaves out, each with the nearest thing that it has.

use super::Parser;
use crate::{Result, Span, SyntaxError};

pub struct Refusal {
    feature: &'static str,
    instead: &'static str,
}

impl Refusal {
    /// `what` is the statement or clause that needs the feature.
    pub fn error(&self, what: &str, span: Span) -> SyntaxError {
        SyntaxError::new(format!("{what} is not supported: skep has no {}", self.feature), span).with_help(self.instead)
    }
}

const fn refusal(feature: &'static str, instead: &'static str) -> Refusal {
    Refusal { feature, instead }
}

const ROW_CHANGES: Refusal =
    refusal("transactional tables", "rewrite the table or partition with INSERT OVERWRITE … SELECT");
const TRANSACTIONS: Refusal = refusal("transactions", "leave it out: each statement commits whole or not at all");
pub const COMPACTION: Refusal = refusal("transactional tables", "merge small files with ALTER TABLE … CONCATENATE");
pub const JAVA: Refusal = refusal(
    "Java UDFs or SerDes",
    "use a built-in function or format, CREATE TEMPORARY MACRO, or TRANSFORM … USING a script",
);
pub const ARCHIVE_RESOURCES: Refusal = refusal("archive resources", "unpack the archive and use ADD FILE");
pub const ARCHIVES: Refusal = refusal("Hadoop archives", "merge small files with ALTER TABLE … CONCATENATE");
pub const STORAGE_HANDLERS: Refusal =
    refusal("storage handlers", "export the data to text, ORC or Parquet files and use STORED AS");
pub const AUTHORIZATION: Refusal = refusal("grants or roles", "set permissions on the warehouse's folders");
const LOCKS: Refusal = refusal("explicit locks", "leave it out: each statement locks the tables that it uses");
const INDEXES: Refusal = refusal("indexes", "partition or bucket the table, or store it as ORC or Parquet");
const MATERIALIZED_VIEWS: Refusal = refusal("materialized views", "use CREATE TABLE … AS SELECT, or a plain view");
pub const REPLICATION: Refusal = refusal(
    "export, import or replication",
    "copy the table's folder, and recreate the table from SHOW CREATE TABLE and MSCK REPAIR TABLE",
);
pub const TABLE_FUNCTIONS: Refusal =
    refusal("partitioned table functions", "use window functions, or a subquery with DISTRIBUTE BY and SORT BY");
const SERVER: Refusal = refusal("server or workload manager", "limit a session with skep.memory and skep.threads");
pub const METADATA_CACHE: Refusal = refusal("metadata cache", "use ANALYZE TABLE … COMPUTE STATISTICS");

/// Statements that their first words give away.
const STATEMENTS: &[(&Refusal, &[&str])] = &[
    (&ROW_CHANGES, &["update", "delete", "merge"]),
    (&TRANSACTIONS, &["start transaction", "begin", "commit", "rollback", "set autocommit"]),
    (&TRANSACTIONS, &["abort transactions", "show transactions"]),
    (&COMPACTION, &["show compactions"]),
    (&JAVA, &["create function", "create temporary function", "drop function", "drop temporary function"]),
    (&JAVA, &["reload", "compile"]),
    (&AUTHORIZATION, &["grant", "revoke", "create role", "drop role", "set role", "show grant", "show role"]),
    (&AUTHORIZATION, &["show roles", "show current roles", "show principals"]),
    (&LOCKS, &["lock", "unlock", "show locks"]),
    (&INDEXES, &["create index", "drop index", "alter index", "show index", "show indexes"]),
    (&INDEXES, &["show formatted index", "show formatted indexes"]),
    (&MATERIALIZED_VIEWS, &["create materialized view", "alter materialized view", "drop materialized view"]),
    (&MATERIALIZED_VIEWS, &["show materialized views"]),
    (&REPLICATION, &["export", "import", "repl"]),
    (&SERVER, &["kill query", "create resource plan", "alter resource plan", "drop resource plan", "show resource"]),
    (&SERVER, &["create trigger", "alter trigger", "drop trigger", "create pool", "alter pool", "drop pool"]),
];

impl Parser<'_> {
    pub(super) fn refuse_statement(&self) -> Result<()> {
        STATEMENTS
            .iter()
            .try_for_each(|(refusal, phrases)| phrases.iter().try_for_each(|phrase| self.refuse(phrase, refusal)))
    }

    /// Fails if `phrase` comes next.
    pub(super) fn refuse(&self, phrase: &str, refusal: &Refusal) -> Result<()> {
        if !self.is_phrase(0, phrase) {
            return Ok(());
        }
        let last = self.token(phrase.matches(' ').count());
        Err(refusal.error(&phrase.to_ascii_uppercase(), self.span().to(last.span)))
    }
}

//! What `hive.cli.print.header` prints above the lines of SHOW and DESCRIBE. The names are Hive's.

use mr_syntax::ast::{Describe, Show, Statement};

pub(super) fn header_of(statement: &Statement) -> Option<&'static str> {
    Some(match statement {
        Statement::Show(show) => match **show {
            Show::Databases { .. } => "database_name",
            Show::Tables { .. } | Show::Views { .. } | Show::TableExtended { .. } | Show::Functions { .. } => {
                "tab_name"
            }
            Show::Columns { .. } => "field",
            Show::Partitions { .. } => "partition",
            Show::CreateDatabase(_) => "createdb_stmt",
            Show::CreateTable(_) => "createtab_stmt",
            Show::TableProperties { .. } => "prpt_name\tprpt_value",
            Show::Conf(_) => "default\ttype\tdesc",
        },
        Statement::Describe(describe) => match **describe {
            Describe::Database { .. } => "db_name\tcomment\tlocation\towner_name\towner_type\tparameters",
            Describe::Function { .. } => "tab_name",
            Describe::Table { .. } => "col_name\tdata_type\tcomment",
        },
        _ => return None,
    })
}

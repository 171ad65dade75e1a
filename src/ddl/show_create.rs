//! SHOW CREATE TABLE and SHOW CREATE DATABASE, in Hive's layout. Running the output makes the same definition.

use itertools::Itertools;

use super::quote;
use mr_warehouse::paths;
use mr_warehouse::records::{Column, Constraint, ConstraintKind, Database, Properties, TableRecord};

/// `name` is as it should appear, quoted.
pub(super) fn table(table: &TableRecord, name: &str) -> String {
    let mut properties = table.properties.clone();
    let comment = properties.remove("comment").map(|comment| format!("COMMENT {}", quote::text(&comment)));
    let properties = property_list("TBLPROPERTIES (", &properties);
    if let Some(view) = &table.view {
        let columns = table.store.columns.iter().chain(&table.partition_columns);
        let columns = columns.map(|column| quote::name(&column.name) + &comment_of(column)).join(", ");
        let partitioned = table.is_partitioned().then(|| {
            format!("PARTITIONED ON ({})", quote::names(table.partition_columns.iter().map(|column| &column.name)))
        });
        let clauses = [Some(format!("CREATE VIEW {name} ({columns})")), comment, partitioned, properties];
        return format!("{} AS {}", clauses.into_iter().flatten().join("\n"), view.text);
    }
    let temporary = if table.key.temporary { "TEMPORARY " } else { "" };
    let external = if table.external { "EXTERNAL " } else { "" };
    let mut items = table.store.columns.iter().map(|column| definition(table, column)).collect_vec();
    items.extend(table.constraints.iter().filter_map(table_constraint));
    let partitioned = table.is_partitioned().then(|| {
        format!(
            "PARTITIONED BY ( \n{})",
            table.partition_columns.iter().map(|column| definition(table, column)).join(", \n")
        )
    });
    let format = &table.store.format;
    let clauses = [
        Some(format!("CREATE {temporary}{external}TABLE {name}(\n{})", items.join(", \n"))),
        comment,
        partitioned,
        buckets(table),
        skew(table),
        Some(format!("ROW FORMAT SERDE \n  {} ", quote::text(&format.serde))),
        property_list("WITH SERDEPROPERTIES ( ", &format.properties).map(|list| list + " "),
        Some(format!(
            "STORED AS INPUTFORMAT \n  {} \nOUTPUTFORMAT \n  {}",
            quote::text(&format.input),
            quote::text(&format.output)
        )),
        // A temporary table's folder is gone with its session.
        (!table.key.temporary || table.external).then(|| location(&table.store.location)),
        properties,
    ];
    clauses.into_iter().flatten().join("\n")
}

pub(super) fn database(database: &Database) -> String {
    let clauses = [
        Some(format!("CREATE DATABASE {}", quote::name(&database.name))),
        database.comment.as_ref().map(|comment| format!("COMMENT\n  {}", quote::text(comment))),
        Some(location(&database.location)),
        property_list("WITH DBPROPERTIES (", &database.properties),
    ];
    clauses.into_iter().flatten().join("\n")
}

fn location(path: &str) -> String {
    format!("LOCATION\n  {}", quote::text(&paths::to_url(path)))
}

fn property_list(opening: &str, properties: &Properties) -> Option<String> {
    let mut pairs = properties.iter().map(|(name, value)| format!("  {}={}", quote::text(name), quote::text(value)));
    (!properties.is_empty()).then(|| format!("{opening}\n{})", pairs.join(", \n")))
}

fn comment_of(column: &Column) -> String {
    column.comment.as_ref().map(|comment| format!(" COMMENT {}", quote::text(comment))).unwrap_or_default()
}

fn definition(table: &TableRecord, column: &Column) -> String {
    let own = table.constraints.iter().filter(|constraint| constraint.columns.contains(&column.name));
    let constraints = own.filter_map(|constraint| match constraint.kind {
        ConstraintKind::NotNull => Some(format!(" {}", named(constraint, "NOT NULL"))),
        ConstraintKind::Default => Some(format!(" {}", named(constraint, &format!("DEFAULT {}", constraint.text)))),
        _ => None,
    });
    let constraints: String = constraints.collect();
    format!(
        "  {} {}{constraints}{}",
        quote::name(&column.name),
        quote::data_type(&column.data_type),
        comment_of(column)
    )
}

fn table_constraint(constraint: &Constraint) -> Option<String> {
    let (columns, text) = (quote::names(&constraint.columns), &constraint.text);
    let body = match constraint.kind {
        ConstraintKind::PrimaryKey => format!("PRIMARY KEY ({columns})"),
        ConstraintKind::Unique => format!("UNIQUE ({columns})"),
        ConstraintKind::ForeignKey => format!("FOREIGN KEY ({columns}) REFERENCES {text}"),
        ConstraintKind::Check => format!("CHECK ({text})"),
        ConstraintKind::NotNull | ConstraintKind::Default => return None,
    };
    Some(format!("  {}", named(constraint, &body)))
}

fn named(constraint: &Constraint, body: &str) -> String {
    format!(
        "CONSTRAINT {} {body} {}",
        quote::name(&constraint.name),
        if constraint.enabled { "ENABLE" } else { "DISABLE" }
    )
}

fn buckets(table: &TableRecord) -> Option<String> {
    let buckets = table.store.buckets.as_ref()?;
    let mut text =
        format!("CLUSTERED BY ( \n  {}) \n", buckets.columns.iter().map(|name| quote::name(name)).join(", \n  "));
    if !buckets.sorted_by.is_empty() {
        let direction = |descending| if descending { "DESC" } else { "ASC" };
        let mut keys =
            buckets.sorted_by.iter().map(|key| format!("  {} {}", quote::name(&key.name), direction(key.descending)));
        text += &format!("SORTED BY ( \n{}) \n", keys.join(", \n"));
    }
    Some(format!("{text}INTO {} BUCKETS", buckets.count))
}

fn skew(table: &TableRecord) -> Option<String> {
    let skew = table.skew.as_ref()?;
    let mut keys = skew.values.iter().map(|key| format!("({})", key.iter().map(|value| quote::text(value)).join(",")));
    let directories = if skew.as_directories { "\n  STORED AS DIRECTORIES" } else { "" };
    Some(format!("SKEWED BY ({})\n  ON ({}){directories}", quote::names(&skew.columns), keys.join(",")))
}

//! ALTER TABLE, ALTER VIEW and ALTER DATABASE.

use super::{Parser, refusal};
use crate::ast::{
    Alter, Change, ChangeColumn, ColumnPosition, Comparison, DatabaseChange, ObjectKind, Owner, PartitionCondition,
    Statement,
};
use crate::{Result, SyntaxError};

const COMPARISONS: &[(&str, Comparison)] = &[
    ("=", Comparison::Equal),
    ("==", Comparison::Equal),
    ("<>", Comparison::NotEqual),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessOrEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterOrEqual),
];

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> Result<Statement> {
        if self.eat_database() {
            return Ok(Statement::AlterDatabase { name: self.name()?, change: self.database_change()? });
        }
        let kind = self.object_kind()?;
        let name = self.table_name()?;
        let partition = if self.is(1, "column") { Vec::new() } else { self.optional_partition()? };
        let is_view = kind == ObjectKind::View;
        if is_view {
            self.eat("as");
        }
        let start = self.span();
        let change = if is_view && self.is_any(0, &["select", "with", "from", "("]) {
            Change::SetQuery(Box::new(self.view_query()?))
        } else {
            self.change()?
        };
        let span = self.since(start);
        if is_view && !applies_to_view(&change) {
            return Err(SyntaxError::new("a view cannot be changed in this way", span)
                .with_help("define it again with ALTER VIEW … AS SELECT"));
        }
        if !partition.is_empty() && !applies_to_partition(&change) {
            return Err(SyntaxError::new("this change applies to a whole table", span)
                .with_help("remove the PARTITION clause before it"));
        }
        if partition.is_empty() && matches!(change, Change::RenamePartition(_)) {
            return Err(SyntaxError::new("the partition to rename is missing", span)
                .with_help("write ALTER TABLE … PARTITION (…) RENAME TO PARTITION (…)"));
        }
        Ok(Statement::Alter(Box::new(Alter { kind, name, partition, change, span })))
    }

    fn database_change(&mut self) -> Result<DatabaseChange> {
        self.expect("set")?;
        if self.eat("dbproperties") {
            self.properties().map(DatabaseChange::SetProperties)
        } else if self.eat("owner") {
            self.owner().map(DatabaseChange::SetOwner)
        } else {
            self.location()?
                .map(DatabaseChange::SetLocation)
                .ok_or_else(|| self.unexpected("DBPROPERTIES, OWNER or LOCATION"))
        }
    }

    fn owner(&mut self) -> Result<Owner> {
        let kind = self.eat_choice(&[("user", "USER"), ("group", "GROUP"), ("role", "ROLE")]);
        Ok(Owner { kind: kind.ok_or_else(|| self.unexpected("USER, GROUP or ROLE"))?, name: self.name_as_written()? })
    }

    fn change(&mut self) -> Result<Change> {
        self.refuse("compact", &refusal::COMPACTION)?;
        self.refuse("archive", &refusal::ARCHIVES)?;
        self.refuse("unarchive", &refusal::ARCHIVES)?;
        let without_arguments = [
            ("concatenate", Change::Concatenate),
            ("not clustered", Change::NotClustered),
            ("not sorted", Change::NotSorted),
            ("not skewed", Change::NotSkewed),
            ("not stored as directories", Change::NotStoredAsDirectories),
        ];
        Ok(if let Some(change) = self.eat_choice(&without_arguments) {
            change
        } else if self.eat("add") {
            self.addition()?
        } else if self.eat("drop") {
            self.removal()?
        } else if self.eat("set") {
            self.setting()?
        } else if self.eat_clause("unset tblproperties")? {
            Change::UnsetProperties { if_exists: self.if_exists()?, keys: self.list_in_parens(Self::property_key)? }
        } else if self.eat_clause("rename to")? {
            if self.at("partition") {
                Change::RenamePartition(self.partition()?)
            } else {
                Change::Rename(self.table_name()?)
            }
        } else if self.eat("change") {
            self.change_column()?
        } else if self.eat_clause("replace columns")? {
            Change::ReplaceColumns { columns: self.list_in_parens(Self::column)?, cascade: self.cascade() }
        } else if self.eat("update") {
            self.update()?
        } else if self.eat_clause("partition column (")? {
            let column = self.column()?;
            self.expect(")")?;
            Change::PartitionColumnType(column)
        } else if self.eat("exchange") {
            let partition = self.partition()?;
            self.expect("with table")?;
            Change::ExchangePartition { partition, from: self.table_name()? }
        } else if self.eat("touch") {
            let mut partitions = Vec::new();
            while self.at("partition") {
                partitions.push(self.partition()?);
            }
            Change::Touch(partitions)
        } else if self.at("clustered") {
            Change::SetBuckets(self.buckets()?)
        } else if self.at("into") {
            Change::SetBucketCount(self.number_of_buckets()?)
        } else if self.at("skewed") {
            Change::SetSkew(self.skew()?)
        } else {
            return Err(self.unexpected("a change, such as ADD, DROP, CHANGE, RENAME or SET"));
        })
    }

    /// UNSET accepts values, and has no use for them.
    fn property_key(&mut self) -> Result<String> {
        let key = self.string()?;
        self.clause("=", Self::string)?;
        Ok(key)
    }

    fn addition(&mut self) -> Result<Change> {
        if self.eat_any(&["columns", "column"]) {
            let columns = if self.at("(") { self.list_in_parens(Self::column)? } else { vec![self.column()?] };
            return Ok(Change::AddColumns { columns, cascade: self.cascade() });
        }
        if self.at("constraint") {
            return Ok(Change::AddConstraint(Box::new(self.table_constraint()?)));
        }
        let if_not_exists = self.if_not_exists()?;
        let mut partitions = Vec::new();
        while partitions.is_empty() || self.eat(",") || self.at("partition") {
            partitions.push((self.partition()?, self.location()?));
        }
        Ok(Change::AddPartitions { partitions, if_not_exists })
    }

    fn removal(&mut self) -> Result<Change> {
        if self.eat("constraint") {
            return self.name().map(Change::DropConstraint);
        }
        if self.is_any(0, &["column", "columns"]) {
            return Err(SyntaxError::new("HiveQL has no DROP COLUMN", self.span())
                .with_help("list the columns to keep in REPLACE COLUMNS (…)"));
        }
        let if_exists = self.if_exists()?;
        let partitions = self.list(|parser| {
            parser.expect("partition")?;
            parser.list_in_parens(Self::partition_condition)
        })?;
        Ok(Change::DropPartitions { partitions, if_exists, purge: self.purge()? })
    }

    fn partition_condition(&mut self) -> Result<PartitionCondition> {
        let column = self.name()?;
        let comparison = self.eat_choice(COMPARISONS).ok_or_else(|| self.unexpected("a comparison, such as `=`"))?;
        Ok(PartitionCondition { comparison, value: self.partition_value()?, span: self.since(column.span), column })
    }

    fn setting(&mut self) -> Result<Change> {
        Ok(if self.eat("tblproperties") {
            Change::SetProperties(self.properties()?)
        } else if let Some(location) = self.location()? {
            Change::SetLocation(location)
        } else if self.eat("fileformat") {
            Change::SetFileFormat(self.file_format()?)
        } else if self.eat("serde") {
            let class = Some(self.string_with_span()?);
            Change::SetSerde { class, properties: self.properties_after("with serdeproperties")? }
        } else if self.eat("serdeproperties") {
            Change::SetSerde { class: None, properties: self.properties()? }
        } else if self.eat("owner") {
            Change::SetOwner(self.owner()?)
        } else if self.eat_clause("skewed location")? {
            Change::SetSkewedLocations(self.list_in_parens(|parser| {
                let key = parser.skewed_key()?;
                parser.expect("=")?;
                Ok((key, parser.string_with_span()?))
            })?)
        } else {
            return Err(self.unexpected("TBLPROPERTIES, LOCATION, FILEFORMAT, SERDE or SERDEPROPERTIES"));
        })
    }

    fn change_column(&mut self) -> Result<Change> {
        self.eat("column");
        let old = self.name()?;
        let mut constraints = Vec::new();
        let new = self.constrained_column(&mut constraints)?;
        let position = if self.eat("first") {
            Some(ColumnPosition::First)
        } else {
            self.clause("after", Self::name)?.map(ColumnPosition::After)
        };
        Ok(Change::ChangeColumn(Box::new(ChangeColumn { old, new, constraints, position, cascade: self.cascade() })))
    }

    fn update(&mut self) -> Result<Change> {
        if self.eat("columns") {
            return Ok(Change::UpdateColumns { cascade: self.cascade() });
        }
        self.expect("statistics")?;
        let column = self.clause("for", |parser| {
            parser.eat("column");
            parser.name()
        })?;
        self.expect("set")?;
        let properties = self.properties()?;
        // Statistics have nowhere to keep a comment, in Hive either.
        self.comment()?;
        Ok(Change::UpdateStatistics { column, properties })
    }
}

fn applies_to_view(change: &Change) -> bool {
    use Change::*;
    matches!(
        change,
        Rename(_)
            | SetProperties(_)
            | UnsetProperties { .. }
            | SetQuery(_)
            | AddPartitions { .. }
            | DropPartitions { .. }
    )
}

fn applies_to_partition(change: &Change) -> bool {
    use Change::*;
    let columns = matches!(change, AddColumns { .. } | ReplaceColumns { .. } | ChangeColumn(_) | UpdateColumns { .. });
    let format = matches!(change, SetLocation(_) | SetFileFormat(_) | SetSerde { .. } | SetSkewedLocations(_));
    let buckets = matches!(change, SetBuckets(_) | SetBucketCount(_) | NotClustered | NotSorted);
    columns || format || buckets || matches!(change, RenamePartition(_) | Concatenate | UpdateStatistics { .. })
}

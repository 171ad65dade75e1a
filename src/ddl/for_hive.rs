//! What DDL must mind where Hive goes by the same records. Hive knows no column ids, and of a view only its text.

use itertools::Itertools;
use mr_core::{Error, Field, Result, Settings};
use mr_planner::view::{Dialect, Mention, View};
use mr_syntax::ast::PartitionSpec;
use mr_warehouse::records::{Column, ColumnId, Store, TableRecord};

use super::{Ddl, quote};

impl Ddl<'_> {
    /// Refuses `columns` for the partitions of `spec`, if Hive would lose their old values or show them in other columns.
    pub(super) fn check_hive_reads_alike(
        &self,
        table: &TableRecord,
        spec: &PartitionSpec,
        columns: &[(ColumnId, Column)],
    ) -> Result<()> {
        if !table.is_shared {
            return Ok(());
        }
        for (_, store) in self.stores(table, spec)? {
            if let Some(how) = misreading(&store, &table.columns_of(&table.store), columns)
                && self.warehouse.data_files(&store.location)?.iter().any(|file| file.bytes > 0)
            {
                return Err(Error::invalid(format!(
                    "Hive would misread the files in {}: it finds {how}",
                    store.location
                ))
                .with_help("add columns only at the end, or copy the rows to a new table"));
            }
        }
        Ok(())
    }

    /// The view's text with every table in its database, `*` fixed at today's columns, and the view's names for `fields`.
    pub(super) fn text_for_hive(&self, record: &TableRecord, view: &View, fields: &[Field]) -> Result<String> {
        if let Some(called) = view.macros.first() {
            let message =
                format!("a view in the metastore is only its text, and cannot keep the macro `{}`", called.name);
            return Err(Error::invalid(message).with_help("write out the macro's expression"));
        }
        let (mut text, has_star) = (view.text.clone(), view.text.replace("(*)", "").contains('*'));
        for mention in self.with_binder(|binder| view.mentions(binder))?.into_iter().rev() {
            let Mention { span, database, table, has_alias, .. } = &mention;
            let mut source = format!("{}.{}", quote::name(database), quote::name(table));
            if let Some(known) =
                view.sources.get(&format!("{database}.{table}")).filter(|_| has_star && mention.is_plain)
            {
                let alias = if *has_alias { String::new() } else { format!(" {}", quote::name(table)) };
                source =
                    format!("(select {} from {source}){alias}", quote::names(known.columns.iter().map(|it| &it.name)));
            }
            text.replace_range(span.clone(), &source);
        }
        let declared = || record.store.columns.iter().chain(&record.partition_columns).map(|column| &column.name);
        if declared().ne(fields.iter().map(|field| &field.name)) {
            let item =
                |(field, name): (&Field, &String)| format!("{} as {}", quote::name(&field.name), quote::name(name));
            let items = fields.iter().zip(declared()).map(item).join(", ");
            text = format!("select {items} from ({text}\n) {}", quote::name(&record.key.name));
        }
        // Nor does it keep settings, so it must make sense without them.
        let (defaults, kept) = (Settings::default(), view.dialect.iter().flat_map(|dialect| dialect.settings.keys()));
        let settings = kept.filter_map(|name| Some((name.clone(), defaults.text(name)?.into()))).collect();
        let dialect = Some(Dialect { settings, macros: vec![] });
        let expanded = View { text, dialect, database: record.key.database.clone(), ..View::default() };
        let unfit = |error: Error| {
            (error.without_span().context("the view cannot be written out for Hive"))
                .with_help("write it to need no SET, with its columns in place of `*`, each under a name of its own")
        };
        self.with_binder(|binder| expanded.mentions(binder)).map_err(unfit)?;
        Ok(expanded.text)
    }
}

/// How Hive looks for a column of a store, if that no longer leads to its values. Older ORC files have no names.
fn misreading(store: &Store, old: &[(ColumnId, Column)], new: &[(ColumnId, Column)]) -> Option<String> {
    let (by_name, by_position) =
        (store.format.has_column_names(), store.format.name == "orc" || !store.format.has_column_names());
    new.iter().enumerate().find_map(|(at, (id, column))| {
        let was = old.iter().position(|(known, _)| known == id);
        let is_renamed = was.is_some_and(|was| old[was].1.name != column.name);
        if by_position && was.map_or(at < old.len(), |was| was != at) {
            return Some(format!("`{}` by position", column.name));
        }
        (by_name && is_renamed).then(|| format!("`{}` by name", column.name))
    })
}

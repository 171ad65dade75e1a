//! A statement's changes as calls to the server, which commits each by itself.

use std::collections::BTreeMap;

use mr_core::{Error, Result};
use mr_thrift::{Patch, Struct, Value};
use serde::{Deserialize, Serialize};

use super::partitions::BATCH;
use super::records::key;
use super::schema::{database, parameter, partition, table};
use super::{HiveMetastore, decode};
use crate::records::{Properties, TableKey};
use crate::{changed_meanwhile, partition_name};

/// A database's name and a table's.
pub(super) type Name = (String, String);

/// Stored in journals, which any later skep may have to finish.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    CreateDatabase(Struct),
    AlterDatabase(String, Patch),
    DropDatabase(String),
    CreateTable(Struct),
    AlterTable(Name, Update),
    RenameTable(Name, Name),
    DropTable(Name),
    /// A method and its argument.
    ChangeConstraints(String, Struct),
    /// Adds those that are missing, as copies of their table.
    PutPartitions(Name, Vec<(String, Update)>),
    RenamePartition(Name, String, String),
    /// From the first table to the second.
    ExchangePartition(Name, Name, String),
    DropPartitions(Name, Vec<String>),
    /// The argument of `fire_listener_event`.
    AnnounceInsert(Name, Struct),
}

/// A change to a table or partition, which leaves what others have changed meanwhile.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Update {
    pub patch: Patch,
    /// If the files change, what takes the place of all the old statistics.
    pub statistics: Option<Properties>,
}

impl Update {
    /// skep never vouches for statistics, as it cannot keep others from adding files.
    fn apply(&self, record: Struct, parameters_field: i16) -> Struct {
        let record = self.patch.apply(record);
        let mut parameters = record.text_map(parameters_field);
        parameters.retain(|name, _| name != parameter::ACCURATE && name != parameter::CHANGED_AT);
        if let Some(statistics) = &self.statistics {
            parameters.retain(|name, _| !parameter::is_statistic(name));
            parameters.extend(statistics.clone());
        }
        record.with(parameters_field, Value::text_map(parameters))
    }

    /// Whether the server is to count the files again.
    fn context(recounts: bool) -> Value {
        let switch = [("DO_NOT_UPDATE_STATS", if recounts { "false" } else { "true" })];
        Struct::new().with(1, Value::text_map(switch)).into()
    }
}

impl Operation {
    /// The table whose files it describes, if it does. It then comes after they are in place, and can be repeated.
    pub fn follows_files_of(&self) -> Option<&Name> {
        match self {
            Self::AlterTable(name, _) | Self::PutPartitions(name, _) | Self::AnnounceInsert(name, _) => Some(name),
            _ => None,
        }
    }
}

impl HiveMetastore {
    /// The server deletes no files: skep does, by its own rules.
    pub(super) fn perform(&self, operation: &Operation) -> Result<()> {
        let server = &self.server;
        match operation {
            Operation::CreateDatabase(record) => server.call("create_database", [record.clone().into()]).map(drop),
            Operation::AlterDatabase(name, patch) => self.alter_database(name, patch),
            Operation::DropDatabase(name) => {
                server.call("drop_database", [name.into(), false.into(), false.into()]).map(drop)
            }
            Operation::CreateTable(record) => self.create_table(record),
            Operation::AlterTable(name, update) => {
                let record = update.apply(self.existing(name)?, table::PARAMETERS);
                self.alter_table(name, record, update.statistics.is_some())
            }
            Operation::RenameTable(name, (database, table)) => self.alter_table(
                name,
                self.existing(name)?.with(table::DATABASE, database).with(table::NAME, table),
                false,
            ),
            Operation::DropTable((database, table)) => {
                server.call("drop_table", [database.into(), table.into(), false.into()]).map(drop)
            }
            Operation::ChangeConstraints(method, argument) => server.call(method, [argument.clone().into()]).map(drop),
            Operation::PutPartitions(name, updates) => updates.chunks(BATCH).try_for_each(|some| {
                // Another engine may add one of them between the look and the call.
                self.put_partitions(name, some).or_else(|_| self.put_partitions(name, some))
            }),
            Operation::RenamePartition(name @ (database, table), old, new) => {
                let record = self.fetch_partitions(&key(database, table), &[old])?.remove(old);
                let record = record.ok_or_else(|| vanished(name))?.with(partition::VALUES, values(new)?);
                server.call("rename_partition", [database.into(), table.into(), values(old)?, record.into()]).map(drop)
            }
            Operation::ExchangePartition(from, to, name) => {
                let columns =
                    self.existing(from)?.structs(table::PARTITION_KEYS).map(decode::column_name).collect::<Vec<_>>();
                let spec = Value::text_map(columns.into_iter().zip(values(name)?.to_texts()));
                let [a, b, c, d] = [&from.0, &from.1, &to.0, &to.1].map(Value::from);
                server.call("exchange_partitions", [spec, a, b, c, d]).map(drop)
            }
            Operation::AnnounceInsert(_, event) => server.call("fire_listener_event", [event.clone().into()]).map(drop),
            Operation::DropPartitions((database, table), names) => {
                let names = Struct::new().with(1, Value::texts(names));
                let request =
                    Struct::new().with(1, database).with(2, table).with(3, names).with(4, false).with(8, false);
                server.call("drop_partitions_req", [request.into()]).map(drop)
            }
        }
    }

    /// For an operation that comes before the files, and may have been cut off.
    pub(super) fn has_happened(&self, operation: &Operation) -> Result<bool> {
        Ok(match operation {
            Operation::CreateTable(record) => self.fetch_table(&decode::key(record))?.is_some(),
            Operation::DropDatabase(name) => self.fetch_database(name)?.is_none(),
            Operation::DropTable((database, table)) => self.fetch_table(&key(database, table))?.is_none(),
            Operation::DropPartitions((database, table), names) => {
                let (key, names) = (key(database, table), Vec::from_iter(names.iter().map(String::as_str)));
                self.fetch_table(&key)?.is_none() || self.fetch_partitions(&key, &names)?.is_empty()
            }
            _ => true,
        })
    }

    /// Keeps Hive from answering with the statistics of files that are about to change.
    pub(super) fn withdraw_statistics(&self, operation: &Operation) -> Result<()> {
        let is_accurate = |record: &Struct, field| record.text_map(field).contains_key(parameter::ACCURATE);
        match operation {
            Operation::AlterTable(name @ (database, table), _) => match self.fetch_table(&key(database, table))? {
                Some(record) if is_accurate(&record, table::PARAMETERS) => {
                    self.alter_table(name, Update::default().apply(record, table::PARAMETERS), false)
                }
                _ => Ok(()),
            },
            Operation::PutPartitions(name @ (database, table), updates) => updates.chunks(BATCH).try_for_each(|some| {
                let names: Vec<_> = some.iter().map(|(name, _)| name.as_str()).collect();
                let records = self.fetch_partitions(&key(database, table), &names)?.into_values();
                let accurate = records.filter(|record| is_accurate(record, partition::PARAMETERS));
                let withdrawn = accurate.map(|record| Update::default().apply(record, partition::PARAMETERS));
                self.alter_partitions(name, withdrawn.collect(), false)
            }),
            _ => Ok(()),
        }
    }

    fn existing(&self, name @ (database, table): &Name) -> Result<Struct> {
        self.fetch_table(&key(database, table))?.ok_or_else(|| vanished(name))
    }

    fn alter_database(&self, name: &str, patch: &Patch) -> Result<()> {
        let record = patch.apply(self.fetch_database(name)?.ok_or_else(|| changed_meanwhile(name))?);
        // Hive 2 would take the call and keep the location.
        if patch.changes(database::LOCATION) && self.lacks_catalogs()? {
            return Err(Error::invalid("a metastore before Hive 3 cannot change a database's location"));
        }
        self.server.call("alter_database", [name.into(), record.into()]).map(drop)
    }

    fn create_table(&self, record: &Struct) -> Result<()> {
        self.server.call("create_table", [record.clone().into()])?;
        // Hive 4 may choose another folder than the one that a new table's rows are going to.
        let TableKey { database, name, .. } = decode::key(record);
        let name = (database, name);
        let (asked, given) = (decode::table_location(record), decode::table_location(&self.existing(&name)?));
        if !asked.is_empty() && crate::paths::real(&asked) != crate::paths::real(&given) {
            self.perform(&Operation::DropTable(name))?;
            return Err(Error::invalid(format!("the metastore wants the table at {given}, not at {asked}"))
                .with_help("give it that LOCATION"));
        }
        Ok(())
    }

    fn alter_table(&self, (database, table): &Name, record: Struct, recounts: bool) -> Result<()> {
        let arguments = [database.into(), table.into(), record.into(), Update::context(recounts)];
        self.server.call("alter_table_with_environment_context", arguments).map(drop)
    }

    fn alter_partitions(&self, (database, table): &Name, records: Vec<Struct>, recounts: bool) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let arguments = [database.into(), table.into(), Value::structs(records), Update::context(recounts)];
        self.server.call("alter_partitions_with_environment_context", arguments).map(drop)
    }

    fn put_partitions(&self, name @ (database, table): &Name, updates: &[(String, Update)]) -> Result<()> {
        let descriptor = self.existing(name)?.inner(table::STORAGE).clone();
        let names: Vec<_> = updates.iter().map(|(name, _)| name.as_str()).collect();
        let mut existing: BTreeMap<_, _> = self.fetch_partitions(&key(database, table), &names)?.into_iter().collect();
        let (mut added, mut altered) = (vec![], vec![]);
        for (name, update) in updates {
            match existing.remove(name) {
                Some(record) => altered.push(update.apply(record, partition::PARAMETERS)),
                None => {
                    let record = Struct::new()
                        .with(partition::VALUES, values(name)?)
                        .with(partition::DATABASE, database)
                        .with(partition::TABLE, table)
                        .with(partition::STORAGE, descriptor.clone());
                    added.push(update.apply(record, partition::PARAMETERS));
                }
            }
        }
        if !added.is_empty() {
            self.server.call("add_partitions", [Value::structs(added)])?;
        }
        self.alter_partitions(name, altered, updates.iter().any(|(_, update)| update.statistics.is_some()))
    }
}

/// The values in a partition's name.
pub(super) fn values(name: &str) -> Result<Value> {
    let texts: Option<Vec<_>> = partition_name::texts(name).map(|text| String::from_utf8(text).ok()).collect();
    match texts {
        Some(texts) if texts.len() == name.split('/').count() => Ok(Value::texts(texts)),
        Some(_) => Err(Error::invalid(format!("a metastore cannot keep a second folder for the partition {name}"))
            .with_help("move its files to the first")),
        None => Err(Error::invalid(format!("a metastore cannot keep the partition {name}, which is not UTF-8"))),
    }
}

fn vanished((database, table): &Name) -> Error {
    changed_meanwhile(&format!("{database}.{table}"))
}

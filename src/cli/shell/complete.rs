//! What Tab offers, judging by the word before the cursor.

use std::collections::BTreeSet;

use mr_core::settings::DECLARATIONS;
use mr_syntax::highlight::{Class, classify, keywords};

use crate::{Session, ddl};
use mr_warehouse::Warehouse;

/// Until a statement names a table, the columns of this many are offered. Each costs a read of the catalog.
const MOST_TABLES: usize = 200;

pub struct Names {
    warehouse: Warehouse,
    database: String,
}

impl Names {
    pub fn of(session: &mut Session) -> Self {
        Self { warehouse: session.warehouse().clone(), database: session.database().into() }
    }

    /// Where the word at `cursor` starts, and what it may become.
    pub fn complete(&self, input: &str, cursor: usize) -> (usize, Vec<String>) {
        let before = input[..cursor].trim_end_matches(is_in_path);
        let typed = input[before.len()..cursor].to_ascii_lowercase();
        let previous = classify(before).filter(|(class, part)| *class != Class::Comment && !part.trim().is_empty());
        let previous = previous.last().map(|(_, part)| part.to_ascii_lowercase()).unwrap_or_default();

        let (prefix, names) = match (previous.as_str(), typed.rsplit_once('.')) {
            ("set" | "reset", _) => (&*typed, DECLARATIONS.iter().map(|declared| declared.name.into()).collect()),
            ("use" | "database", _) => (&*typed, self.databases()),
            (_, Some((database, name))) if self.databases().iter().any(|known| known == database) => {
                (name, self.tables(database))
            }
            (_, Some((_, name))) => (name, self.columns(input)),
            ("from" | "join" | "table" | "view" | "partitions", None) => {
                (&*typed, [self.tables(&self.database), self.databases()].concat())
            }
            (_, None) => (&*typed, [self.columns(input), self.tables(&self.database), words()].concat()),
        };
        // Someone who writes in capitals gets capitals.
        let start = cursor - prefix.len();
        let is_shouted =
            !prefix.is_empty() && !input[start..cursor].contains(char::is_lowercase) && prefix != &input[start..cursor];
        let matching = names.into_iter().filter(|name| name.starts_with(prefix));
        let names: BTreeSet<_> =
            matching.map(|name| if is_shouted { name.to_ascii_uppercase() } else { name }).collect();
        (start, names.into_iter().collect())
    }

    fn databases(&self) -> Vec<String> {
        self.warehouse.database_names().unwrap_or_default()
    }

    fn tables(&self, database: &str) -> Vec<String> {
        self.warehouse.table_keys(database).unwrap_or_default().into_iter().map(|key| key.name).collect()
    }

    /// Those of the tables that `input` names.
    fn columns(&self, input: &str) -> Vec<String> {
        let find = |name: &str| {
            let (database, table) = name.split_once('.').unwrap_or((&self.database, name));
            self.warehouse.record(database, table).ok()?
        };
        let input = input.to_lowercase();
        let words: BTreeSet<_> = input.split(|letter| !is_in_path(letter)).collect();
        let mut tables: Vec<_> = words.into_iter().filter_map(find).collect();
        if tables.is_empty() {
            tables.extend(self.tables(&self.database).iter().take(MOST_TABLES).filter_map(|name| find(name)));
        }
        let columns =
            tables.into_iter().flat_map(|table| table.store.columns.into_iter().chain(table.partition_columns));
        columns.map(|column| column.name).collect()
    }
}

/// Keywords and functions.
fn words() -> Vec<String> {
    let functions = ddl::function_docs().into_iter().flat_map(|doc| doc.names.iter().copied());
    functions.filter(|name| name.starts_with(char::is_alphabetic)).chain(keywords()).map(String::from).collect()
}

fn is_in_path(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '.'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offers_what_fits_the_place() {
        let folder = tempfile::tempdir().unwrap();
        let mut session = Session::in_folder(folder.path());
        let tables = "create table pages (page_id int); create table paths (path string) partitioned by (part int);
            create database ods; create table ods.orders (paid int);";
        session.print(tables).unwrap();
        let names = Names::of(&mut session);
        let offered = |input: &str| names.complete(&input.replace('|', ""), input.find('|').unwrap()).1.join(" ");

        assert_eq!(offered("select * from pa|"), "pages paths");
        assert_eq!(offered("select * from ods.|"), "orders");
        assert_eq!(offered("select p.pa| from paths p"), "part path");
        assert_eq!(offered("select '页', o.| from ods.orders o"), "paid");
        assert_eq!(offered("select page_|"), "page_id");
        assert_eq!(offered("select collect_|"), "collect_list collect_set");
        assert_eq!(offered("SELE|"), "SELECT");
        assert_eq!(offered("use o|"), "ods");
        assert_eq!(offered("select 1; set hive.groupby.sk|"), "hive.groupby.skewindata");
    }
}

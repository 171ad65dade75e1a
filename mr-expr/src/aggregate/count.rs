//! Counting rows.

use mr_core::{Column, ColumnExt, DataType, column};

use super::Aggregate;
use super::slots::{Fixed, Slots, in_slots};
use crate::FunctionDoc;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["count"],
            signature: "count(*), or count([DISTINCT] value, ...)",
            description: "The number of rows in which no value is NULL.",
            examples: &[(
                "select count(*), count(x), count(distinct x) from (select explode(array(7, 7, null)) x) t",
                "3\t2\t1",
            )],
        },
        resolve: |_| Ok(DataType::BigInt),
        accumulator: |_| in_slots(Count),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["regr_count"],
            signature: "regr_count(y, x)",
            description: "The number of rows in which neither value is NULL.",
            examples: &[("select regr_count(y, x) from (select stack(2, 1, 3, 2, null) as (x, y)) t", "1")],
        },
        resolve: |args| args.arity(2..=2).map(|()| DataType::BigInt),
        accumulator: |_| in_slots(Count),
    },
];

struct Count;

impl Fixed for Count {
    type State = i64;

    fn update(&self, slots: &mut Slots<i64>, groups: &[u32], args: &[Column]) {
        let nulls = column::any_null(args);
        match slots.all() {
            [only] => *only += (groups.len() - nulls.map_or(0, |nulls| nulls.null_count())) as i64,
            _ => slots.fold(groups, nulls.as_ref(), |count, _| *count += 1),
        }
    }

    fn merge(count: &mut i64, other: i64) {
        *count += other;
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::BigInt]
    }

    fn write_states(&self, counts: &[i64]) -> Vec<Column> {
        vec![self.results(counts)]
    }

    fn read_states(&self, columns: &[Column]) -> impl Fn(usize) -> i64 {
        let counts = &columns[0].ints().values()[..];
        |row| counts[row]
    }

    fn results(&self, counts: &[i64]) -> Column {
        column::ints(counts.to_vec(), None)
    }
}

//! Makes records to sort, in a map-only job. A record depends only on its number, whatever the number of tasks.
//!
//! Each is a line of printable ASCII, so that other tools can sort the same files: a random key, the record's number,
//! and filler.

use std::io::Write;

use mr_core::Result;
use mr_core::record::{Context, Map, Source, Step, map_only};
use mr_core::settings::{MAPS, MAX_SPLIT_SIZE};
use serde::{Deserialize, Serialize};

use super::{KEY_BYTES, Pair, VALUE_BYTES, checksum, format};
use crate::{Client, Program};

pub const PROGRAM: Program = Program {
    name: "teragen",
    arguments: "ROWS OUT",
    description: "Writes 100-byte records with random keys",
    jobs: &[map_only::<TeraGen>],
    run,
};

/// Each task writes a file, and the driver keeps a report on each.
const MOST_TASKS: u64 = 100_000;

fn run(client: &mut Client) -> Result<()> {
    let [rows, output] = client.arguments()?;
    let rows: u64 = rows.parse().map_err(|_| client.misuse(format!("`{rows}` is not a number of rows")))?;
    let rows_per_split = client.settings.get(&MAX_SPLIT_SIZE).0 / (KEY_BYTES + VALUE_BYTES) as u64;
    let tasks = match client.settings.get(&MAPS) {
        0 => rows.div_ceil(rows_per_split.max(1)).min(MOST_TASKS).next_multiple_of(client.settings.threads() as u64),
        tasks => tasks,
    };
    let tasks = tasks.min(rows).clamp(1, MOST_TASKS);
    client.write_as(Step::map_only(&TeraGen { rows, tasks }, [Source::tasks(tasks as usize)])?, output, format())?;
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct TeraGen {
    rows: u64,
    tasks: u64,
}

impl Map for TeraGen {
    type Input = ();
    type Key = Vec<u8>;
    type Value = Vec<u8>;

    fn map(&mut self, (): (), out: &mut Context<Pair>) -> Result<()> {
        let first_row = |task: usize| (u128::from(self.rows) * task as u128 / u128::from(self.tasks)) as u64;
        let (mut value, mut sum) = (vec![], 0u64);
        for row in first_row(out.task.number())..first_row(out.task.number() + 1) {
            let mut random = fastrand::Rng::with_seed(row);
            let key = [(); KEY_BYTES].map(|()| random.u8(b' '..=b'~'));
            value.clear();
            write!(value, "  {row:016X}  ").expect("a Vec takes any write");
            while value.len() < VALUE_BYTES {
                value.extend([random.u8(b'A'..=b'Z'); 4]);
            }
            value.truncate(VALUE_BYTES - 1);
            value.push(b'\n');
            sum = sum.wrapping_add(checksum(&key, &value));
            out.emit((&key, &value))?;
        }
        out.task.count("CHECKSUM", sum);
        Ok(())
    }
}

//! The sorting benchmark: records of 100 bytes, whose first 10 are the key.
//!
//! The sort itself is just a shuffle. Mappers and reducers pass their rows on, and the reducers get ranges of keys, so
//! their files are in order end to end.

pub mod generate;
pub mod validate;

use mr_core::job::{Exchange, Partitioning};
use mr_core::key::SortKey;
use mr_core::record::{Registration, Step, fields};
use mr_core::scan::FileFormat;
use mr_core::task::{Batches, Collector, Flow, JobCode, Mapper, Reducer, Target, Task};
use mr_core::{Batch, Result};

use crate::{Client, Program};

const KEY_BYTES: usize = 10;
const VALUE_BYTES: usize = 90;

type Pair = (Vec<u8>, Vec<u8>);

pub const PROGRAM: Program = Program {
    name: "terasort",
    arguments: "IN OUT",
    description: "Sorts 100-byte records by their first 10 bytes",
    jobs: &[CODE],
    run,
};

const CODE: Registration = || ("terasort", |_, _, _| Ok(Box::new(TeraSort)));

fn run(client: &mut Client) -> Result<()> {
    let [input, output] = client.arguments()?;
    let by_range = Exchange::one_channel(fields::<Pair>(), Partitioning::Range, vec![SortKey::ascending(0)]);
    let step = Step::<Pair>::of(&TeraSort, CODE, [client.read::<Pair>(input, format())?], by_range)?;
    client.write_as(step, output, format())?;
    Ok(())
}

fn format() -> FileFormat {
    FileFormat::new("fixed").with(mr_formats::WIDTHS_PROPERTY, &format!("{KEY_BYTES},{VALUE_BYTES}"))
}

/// A record's part of a checksum. The parts are added up, so the order of the records does not matter.
fn checksum(key: &[u8], value: &[u8]) -> u64 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(key);
    crc.update(value);
    crc.finalize().into()
}

#[derive(serde::Serialize)]
struct TeraSort;

impl JobCode for TeraSort {
    fn mapper(&self, _input: usize, _task: &Task) -> Result<Box<dyn Mapper>> {
        Ok(Box::new(TeraSort))
    }

    fn reducer(&self, _task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(Box::new(TeraSort))
    }
}

impl Mapper for TeraSort {
    fn map(&mut self, records: Batch, out: &mut dyn Collector) -> Result<Flow> {
        out.emit(Target::Channel(0), records).map(|()| Flow::More)
    }
}

impl Reducer for TeraSort {
    fn reduce(&mut self, channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        channels.into_iter().flatten().try_for_each(|records| out.emit(Target::Output(0), records?))
    }
}

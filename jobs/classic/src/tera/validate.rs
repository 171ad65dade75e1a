//! Checks that files of records are sorted end to end, and sums their checksums.
//!
//! Each map task checks its own stretch of the input. One reducer then checks where the stretches meet.

use mr_core::job::Input;
use mr_core::record::{Context, Map, Reduce, Ref, Source, Step, Values, map_reduce};
use mr_core::scan::ScanColumn;
use mr_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{Pair, checksum, format};
use crate::{Client, Program};

pub const PROGRAM: Program = Program {
    name: "teravalidate",
    arguments: "IN OUT",
    description: "Checks that 100-byte records are sorted, and writes their checksum",
    jobs: &[map_reduce::<TeraValidate>],
    run,
};

/// Counts the records whose key is below the one before.
const MISORDERED: &str = "MISORDERED_RECORDS";

fn run(client: &mut Client) -> Result<()> {
    let [input, output] = client.arguments()?;
    let mut scan = client.scan::<Pair>(input, format())?;
    scan.projection.extend([ScanColumn::FileName, ScanColumn::Offset]);
    let step = Step::map_reduce(&TeraValidate::default(), [Source::new(Input::Files(scan))])?.reducers(1);
    match client.write(step, output)?.counters.get(MISORDERED) {
        None => Ok(()),
        Some(count) => Err(Error::data(format!("{input} is not sorted: {count} of its records are out of order"))
            .with_help(format!("{output} says where"))),
    }
}

/// A map task's first key and its place, its last key, its checksum, and the place of its first misordered record.
type Stretch = (Vec<u8>, String, Vec<u8>, i64, Option<String>);

#[derive(Default, Serialize, Deserialize)]
struct TeraValidate {
    first: Option<(Vec<u8>, String)>,
    last_key: Vec<u8>,
    checksum: u64,
    misordered: Option<String>,
}

impl Map for TeraValidate {
    type Input = (Vec<u8>, Vec<u8>, Vec<u8>, i64);
    type Key = ();
    type Value = Stretch;

    fn map(&mut self, (key, value, file, offset): Ref<Self::Input>, out: &mut Context<((), Stretch)>) -> Result<()> {
        let place = || format!("{} at byte {offset}", String::from_utf8_lossy(file));
        self.first.get_or_insert_with(|| (key.into(), place()));
        if key < self.last_key.as_slice() {
            out.task.count(MISORDERED, 1);
            self.misordered.get_or_insert_with(place);
        }
        key.clone_into(&mut self.last_key);
        self.checksum = self.checksum.wrapping_add(checksum(key, value));
        Ok(())
    }

    fn finish_map(&mut self, out: &mut Context<((), Stretch)>) -> Result<()> {
        let Some((key, place)) = &self.first else { return Ok(()) };
        out.emit(((), (key, place, &self.last_key, self.checksum.cast_signed(), self.misordered.as_deref())))
    }
}

impl Reduce for TeraValidate {
    type Output = (String, String);

    fn reduce(&mut self, (): (), stretches: Values<Stretch>, out: &mut Context<Self::Output>) -> Result<()> {
        for (first_key, first_place, last_key, checksum, misordered) in stretches {
            let at_start =
                (first_key < self.last_key).then_some(first_place).inspect(|_| out.task.count(MISORDERED, 1));
            for place in at_start.into_iter().chain(misordered) {
                out.emit(("error", &format!("misorder in {place}")))?;
            }
            (self.last_key, self.checksum) = (last_key, self.checksum.wrapping_add(checksum.cast_unsigned()));
        }
        Ok(())
    }

    fn finish_reduce(&mut self, out: &mut Context<Self::Output>) -> Result<()> {
        out.emit(("checksum", &format!("{:x}", self.checksum)))
    }
}

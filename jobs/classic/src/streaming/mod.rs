//! Hadoop Streaming: a job whose mapper, combiner and reducer are programs that read and write lines.
//!
//! `flags` reads the command line, `keys` cuts lines into keys and sorts and partitions them, and `tasks` runs the
//! programs.

mod flags;
mod keys;
mod tasks;

use mr_core::Result;
use mr_core::job::{Exchange, Input, Partitioning};
use mr_core::record::{Source, Step};
use mr_core::scan::{FileFormat, ScanColumn};
use mr_core::settings::REDUCES;

use self::flags::Flags;
use self::keys::Keys;
use self::tasks::{CODE, Streaming};
use crate::{Client, Program};

pub const PROGRAM: Program = Program {
    name: "streaming",
    arguments: "-input IN -output OUT -mapper COMMAND -reducer COMMAND …",
    description: "Runs programs that read and write lines, as Hadoop Streaming does",
    jobs: &[CODE],
    run,
};

fn run(client: &mut Client) -> Result<()> {
    let Flags { inputs, output, files, mut job } = Flags::read(client)?;
    // Scripts count on Hadoop's default of one reducer.
    let reducers = usize::try_from(client.settings.get(&REDUCES)).unwrap_or(1);
    client.settings.set(REDUCES.declaration.name, &reducers.to_string())?;
    job.is_map_only = reducers == 0;
    let keys = Keys::new(&client.settings, job.partitions_by_fields)?;
    let exchange = match job.is_map_only {
        true => Exchange::None,
        false => Exchange::one_channel(keys.columns(), Partitioning::Custom, keys.order()),
    };

    // The inputs are one scan, so that small files can share a task.
    let scans = inputs.iter().map(|path| client.scan::<Vec<u8>>(path, FileFormat::new("lines")));
    let scan = scans.collect::<Result<Vec<_>>>()?.into_iter().reduce(|mut all, scan| {
        all.files.extend(scan.files);
        all
    });
    let source = scan.map(|mut scan| {
        scan.projection.push(ScanColumn::FileName);
        Source::<(Vec<u8>, String)>::new(Input::Files(scan))
    });
    client.write(Step::<Vec<u8>>::of::<Streaming, _>(&job, CODE, source, exchange)?.side_files(files), &output)?;
    Ok(())
}

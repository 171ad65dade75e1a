//! A map task: one split, through one mapper.

use std::collections::VecDeque;

use mr_core::job::{Input, Job};
use mr_core::report::counter::MAP_INPUT_RECORDS;
use mr_core::task::{Batches, Collector, Flow, JobCode, Mapper, TaskContext, TaskInput};
use mr_core::{Batch, Error, Result};

use super::Attempt;
use crate::split::Split;

/// Reading a small file takes far less time than a remote storage takes to answer, so this many are asked for at once.
const FILES_AHEAD: usize = 16;

pub fn map_split(
    job: &Job,
    code: &dyn JobCode,
    input: usize,
    split: &Split,
    attempt: &Attempt,
    out: &mut dyn Collector,
) -> Result<()> {
    let task = attempt.task();
    let mut mapper = code.mapper(input, &task)?;
    match (split, &job.inputs[input]) {
        (Split::Files(ranges), Input::Files(scan)) => {
            let mut filters = code.scan_filters(input, &task)?;
            let mut openings = ranges.iter().map(|range| (range, attempt.open_input_ahead(&scan.files[range.file])));
            let mut ahead = VecDeque::from_iter(openings.by_ref().take(FILES_AHEAD));
            while let Some((range, opening)) = ahead.pop_front() {
                ahead.extend(openings.next());
                let file = &scan.files[range.file];
                attempt.set_input(TaskInput { url: file.url(), bytes: range.bytes.clone() });
                let batches = mr_formats::read(opening()?, scan, file, range.bytes.clone(), &mut filters, &task)?;
                if feed(&mut *mapper, batches, attempt, out)? == Flow::Enough {
                    break;
                }
            }
        }
        (Split::Files(_), _) => return Err(Error::internal("a split of files belongs to an input without any")),
        (Split::Rows(rows), _) => {
            let row_bytes = rows.bytes() / rows.rows().max(1);
            let batches = rows.clone().read(attempt.storage()).inspect(move |batch| {
                let rows = batch.as_ref().map_or(0, Batch::rows);
                attempt.count(MAP_INPUT_RECORDS, rows as u64);
                attempt.advance((rows * row_bytes) as u64, 0);
            });
            feed(&mut *mapper, Box::new(batches), attempt, out)?;
        }
        (Split::Generated, _) => {
            attempt.count(MAP_INPUT_RECORDS, 1);
            mapper.map(Batch::new(vec![], 1), out)?;
        }
    }
    mapper.finish(out)
}

fn feed(mapper: &mut dyn Mapper, batches: Batches, attempt: &Attempt, out: &mut dyn Collector) -> Result<Flow> {
    for batch in batches {
        attempt.check_cancelled()?;
        let batch = batch?;
        if !batch.is_empty() && mapper.map(batch, out)? == Flow::Enough {
            return Ok(Flow::Enough);
        }
    }
    Ok(Flow::More)
}

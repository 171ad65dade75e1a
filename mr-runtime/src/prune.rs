//! Asking footers which parts of the files a scan will skip, before the files are split.
//!
//! The rows that pass a filter often lie together. Splits of equal bytes would leave them all to one task.

use mr_core::Result;
use mr_core::scan::FileScan;
use mr_core::task::JobCode;
use mr_storage::Opening;

use crate::scheduler::catch_panic;
use crate::split::InputFile;
use crate::task::Attempt;

/// A smaller file takes too little time for a second look at its footer.
const MIN_FILE_BYTES: u64 = 2 << 20;

/// With more large files than this, there are enough splits to even out.
const MAX_FILES_PER_THREAD: usize = 16;

/// Narrows the files of a job's `input`. A file that cannot be read stays whole, and its task tells why.
pub fn prune(files: &mut [InputFile], scan: &FileScan, code: &dyn JobCode, input: usize, setup: &Attempt) {
    let (threads, task) = (setup.resources.budget.threads, setup.task());
    let large = Vec::from_iter(files.iter_mut().filter(|file| file.bytes >= MIN_FILE_BYTES));
    if threads == 1
        || large.is_empty()
        || !mr_formats::is_columnar(&scan.format)
        || large.len() > MAX_FILES_PER_THREAD * threads
    {
        return;
    }
    if !catch_panic(|| code.scan_filters(input, &task)).is_ok_and(|filters| !filters.is_empty()) {
        return;
    }
    let narrow = |file: &mut InputFile, opening: Opening| -> Result<()> {
        task.check_cancelled()?;
        let (listed, filters) = (&scan.files[file.position], code.scan_filters(input, &task)?);
        file.unpruned = mr_formats::unpruned_ranges(opening()?, scan, listed, &filters, &task)?;
        Ok(())
    };
    let openings = Vec::from_iter(large.iter().map(|file| setup.open_input_ahead(&scan.files[file.position])));
    let files = Vec::from_iter(large.into_iter().zip(openings));
    mr_threads::map(files, threads, |(file, opening)| catch_panic(|| narrow(file, opening)).ok());
}

//! What a script says on stderr: Hadoop's `reporter:` lines, and whatever may explain a failure.

use std::io::{BufRead, BufReader, Read};

use mr_core::task::Task;

/// How much of the end of stderr a failure quotes. A longer line is read in pieces.
const TAIL_BYTES: usize = 2000;

/// Adds the script's counters to the task's as they come, and returns the end of its other lines.
pub fn listen(stderr: impl Read, task: &Task) -> Vec<u8> {
    let (mut stderr, mut line, mut tail) = (BufReader::new(stderr), vec![], vec![]);
    while stderr.by_ref().take(TAIL_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if let Some((name, amount)) = counter(&line) {
            task.count(&name, amount);
        } else if !line.starts_with(b"reporter:status:") {
            tail.extend_from_slice(&line);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        }
        line.clear();
    }
    tail
}

/// `reporter:counter:Words,Long,2` adds 2 to `Words.Long`.
fn counter(line: &[u8]) -> Option<(String, u64)> {
    let (group, rest) = str::from_utf8(line.strip_prefix(b"reporter:counter:")?).ok()?.split_once(',')?;
    let (name, amount) = rest.rsplit_once(',')?;
    Some((format!("{}.{}", group.trim(), name.trim()), amount.trim().parse().ok()?))
}

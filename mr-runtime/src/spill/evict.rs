//! Taking the pool back from rows that only wait there.
//!
//! The first rows to arrive get the pool, which suits work that nearly fits in memory. Work that is many times larger
//! gains next to nothing from those rows, and much from their memory: with it mappers spill long runs, and reducers
//! merge all their runs in one pass. Such work evicts them.

use std::sync::{Arc, Mutex, Weak};

use mr_core::Result;
use mr_core::key::SortKey;

use super::SpillWriter;
use crate::run::{Body, Run};
use crate::scheduler::lock;
use crate::task::Attempt;

/// Memory is freed a file at a time, and other tasks are waiting for it.
const BODIES_PER_FILE: usize = 64;

/// What finished tasks have left in the pool, by the order that it is in.
#[derive(Default)]
pub struct WaitingRows(Mutex<Vec<(Vec<SortKey>, Bodies)>>);

type Bodies = Vec<Weak<Body>>;

impl WaitingRows {
    pub fn add<'a>(&self, runs: impl IntoIterator<Item = &'a Run>, order: &[SortKey]) {
        let bodies = runs.into_iter().flat_map(Run::bodies).map(Arc::downgrade);
        let mut waiting = lock(&self.0);
        match waiting.iter_mut().find(|(known, _)| known == order) {
            Some((_, known)) => known.extend(bodies),
            None => waiting.push((order.to_vec(), bodies.collect())),
        }
    }

    /// Spills them all. After a failure, the rest stay in memory.
    pub fn evict(&self, attempt: &Attempt) -> Result<()> {
        let waiting = std::mem::take(&mut *lock(&self.0));
        for (order, bodies) in waiting {
            let bodies = Vec::from_iter(bodies.iter().filter_map(Weak::upgrade));
            for bodies in bodies.chunks(BODIES_PER_FILE) {
                let mut file = SpillWriter::create(attempt, &order)?;
                let mut written = vec![];
                for (body, rows) in bodies.iter().filter_map(|body| Some((body, body.held()?))) {
                    file.write(&rows)?;
                    written.push((body, file.end_segment()?));
                }
                file.finish()?;
                written.into_iter().for_each(|(body, segment)| body.move_to(segment));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use mr_core::task::TaskContext;
    use mr_core::{Batch, Settings, column};
    use mr_storage::{Fault, FaultyStorage, LocalDisk};

    use super::*;
    use crate::Runtime;
    use crate::task::{AttemptId, Phase};

    #[test]
    fn rows_outlast_an_eviction_whether_or_not_it_fails() {
        let settings = Settings::default();
        let batch = Batch::new(vec![column::ints((0..100).collect(), None)], 100);
        for (fault, left) in [(Fault::Once(0), 800), (Fault::Once(1), 800), (Fault::Never, 0)] {
            let storage = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault));
            let runtime = Runtime::new(storage, &settings, &[], Arc::default()).unwrap();
            let id = AttemptId { job: 1, phase: Phase::Map, task: 0, attempt: 1 };
            let attempt = Attempt::new(id, &runtime.resources, &settings, &runtime.cancel);
            let (run, waiting) =
                (Run::held(batch.clone(), 800, attempt.pool().try_reserve(800)), WaitingRows::default());
            waiting.add([&run], &[SortKey::ascending(0)]);

            let mut reader = run.read_at_most(30, &LocalDisk);
            let mut read = vec![reader.next().unwrap().unwrap()];
            assert_eq!((waiting.evict(&attempt).is_ok(), attempt.pool().used()), (left == 0, left));
            read.extend(reader.map(Result::unwrap));
            assert_eq!(Batch::concat(&read).unwrap(), batch);
        }
    }
}

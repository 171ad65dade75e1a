//! Aggregation of rows whose groups are adjacent. It holds one batch's groups at a time, so it never spills.

use mr_core::key::group_starts;
use mr_core::report::counter;
use mr_core::task::{Flow, Task};
use mr_core::{Batch, Result};

use super::{Accumulators, Aggregation, Emit, GroupMemory};
use crate::operator::{Next, Operator};

pub struct SortedAggregate {
    keys: Vec<usize>,
    emit: Emit,
    accumulators: Accumulators,
    /// The key of group 0, which the next batch may continue.
    open: Option<Batch>,
    groups: Vec<u32>,
    group_memory: GroupMemory,
    task: Task,
}

impl SortedAggregate {
    pub fn new(aggregation: &Aggregation, emit: Emit, task: &Task) -> Result<Self> {
        let mut accumulators = Accumulators::new(&aggregation.calls)?;
        accumulators.resize(1);
        // Without keys there is one group even if no row comes.
        let open = aggregation.keys.is_empty().then(|| Batch::new(vec![], 1));
        let (keys, group_memory) = (aggregation.keys.clone(), GroupMemory::of(task));
        Ok(Self { keys, emit, accumulators, open, groups: vec![], group_memory, task: task.clone() })
    }

    fn emit(&self, keys: Batch, next: Next) -> Result<Flow> {
        self.task.count(counter::SORTED_AGGREGATION_OUTPUT_RECORDS, keys.rows() as u64);
        let groups: Vec<u32> = (0..keys.rows() as u32).collect();
        next(keys.extended(self.accumulators.columns(&groups, self.emit)?))
    }
}

impl Operator for SortedAggregate {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.task.count(counter::SORTED_AGGREGATION_INPUT_RECORDS, batch.rows() as u64);
        let keys = batch.project(&self.keys);
        let carried = usize::from(self.open.is_some());
        let keys = Batch::concat(&self.open.take().into_iter().chain([keys]).collect::<Vec<_>>())?;
        let starts = group_starts(keys.columns(), keys.rows());
        let keys = keys.filter(&starts);

        let mut group = u32::MAX;
        self.groups.clear();
        self.groups.extend(starts.iter().map(|starts| {
            group = group.wrapping_add(starts.into());
            group
        }));
        self.accumulators.resize(keys.rows());
        self.accumulators.add(&batch, &self.groups[carried..])?;

        let last = keys.rows() - 1;
        self.open = Some(keys.slice(last..last + 1).compact());
        if last == 0 {
            return self.group_memory.check(self.accumulators.memory()).map(|()| Flow::More);
        }
        let flow = self.emit(keys.slice(0..last), next)?;
        self.accumulators.keep_only(last as u32)?;
        if flow == Flow::Enough {
            // Its remaining rows will not come.
            self.open = None;
        }
        Ok(flow)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.open.take().map_or(Ok(()), |keys| self.emit(keys, next).map(drop))
    }
}

//! How `skep.memory` is shared out.
//!
//! ```text
//! skep.memory ─┬─ 1/2  the pool: shuffled runs, datasets, map join tables, extra memory for large merges
//!              └─ 1/2  one equal part for each thread's task ─┬─ 5/8  operators
//!                                                             ├─ 2/8  sorting and merging
//!                                                             └─ 1/8  output buffers
//! ```

use mr_core::Settings;
use mr_core::settings::Setting;

/// What a task holds however small the budget: a block of input, a few batches and a write buffer.
/// A budget that covers no more than this leaves nothing for the pool, so everything spills.
const TASK_OVERHEAD: usize = 1 << 20;

/// Smaller buffers would save next to nothing, and cost a file for every few rows.
const MIN_BUFFER: usize = 256 << 10;

/// Tasks with less than this spill so often that fewer and larger ones are quicker, so fewer run at once.
const MIN_TASK_MEMORY: usize = 32 << 20;

/// With this much, few tasks spill.
const AMPLE_TASK_MEMORY: usize = 256 << 20;

/// However little memory there is, one task may compute while another waits for the disk.
const MIN_THREADS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub threads: usize,
    pub pool: usize,
    pub task: usize,
}

/// The bytes that one task may hold.
#[derive(Clone, Copy, Debug)]
pub struct TaskBudget {
    pub operators: usize,
    pub shuffle: usize,
    pub outputs: usize,
}

impl Budget {
    pub fn new(settings: &Settings) -> Self {
        let memory = settings.memory();
        let threads = settings.threads().min((memory / 2 / MIN_TASK_MEMORY).max(MIN_THREADS));
        let pool = (memory / 2).min(memory.saturating_sub(threads.saturating_mul(TASK_OVERHEAD)));
        Self { threads, pool, task: memory / 2 / threads }
    }

    /// The bytes for one of a phase's `tasks`. Tasks that leave most threads idle get some of those threads' memory
    /// too, but leave half for other jobs and sessions.
    pub fn for_one_of(&self, tasks: usize) -> usize {
        (self.task * self.threads / 2 / tasks.max(1)).min(AMPLE_TASK_MEMORY).max(self.task)
    }
}

impl TaskBudget {
    /// Divides `bytes`. `cap` is `mapreduce.map.memory.mb` or `mapreduce.reduce.memory.mb`.
    pub fn new(bytes: usize, settings: &Settings, cap: &Setting<i64>) -> Self {
        let task = match settings.get(cap) {
            megabytes @ 1.. => bytes.min((megabytes as usize).saturating_mul(1 << 20)),
            _ => bytes,
        };
        Self {
            operators: (task / 8 * 5).max(1),
            shuffle: (task / 4).max(MIN_BUFFER),
            outputs: (task / 8).max(MIN_BUFFER),
        }
    }
}

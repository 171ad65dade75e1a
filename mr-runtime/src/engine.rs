//! What outlives a statement: the threads and the memory that all sessions of a process share.
//!
//! Each statement keeps to its own `skep.threads` and `skep.memory`. Statements that run at once keep, between them,
//! to the largest `skep.memory` among them.

use std::sync::{Arc, LazyLock};

use mr_core::{MemoryPool, SharedMemory};

use crate::admission::{Admission, Ticket};
use crate::budget::Budget;

#[derive(Default)]
pub struct Engine {
    memory: Arc<SharedMemory>,
    admission: Arc<Admission>,
}

impl Engine {
    /// The process's engine. It starts no thread and takes no memory before a job needs them.
    pub fn shared() -> &'static Self {
        static ENGINE: LazyLock<Engine> = LazyLock::new(Engine::default);
        &ENGINE
    }

    /// The threads that it has now, beside the sessions' own.
    pub fn threads(&self) -> usize {
        mr_threads::pool_size()
    }

    /// The most bytes that shuffled rows, results and map join tables have held at once.
    pub fn peak_pool_bytes(&self) -> usize {
        self.memory.peak()
    }

    pub(crate) fn pool(&self, budget: &Budget) -> MemoryPool {
        MemoryPool::within(self.memory.clone(), budget.pool)
    }

    pub(crate) fn ticket(&self, budget: &Budget) -> Ticket {
        Ticket::new(self.admission.clone(), budget.threads, budget.task)
    }
}

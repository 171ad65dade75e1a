//! When a task may start, and with how much memory.
//!
//! A statement alone runs `skep.threads` tasks at once, each with an equal share of the tasks' memory. Statements that
//! run at once divide the largest of their budgets: a share that comes free goes to the one that holds the least.
//!
//! No statement waits for another. One that has no task running starts one at once, on what memory there is.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::scheduler::lock;

/// A task that starts though nothing is free gets its share divided by this.
const OVERDRAFT_DIVISOR: usize = 8;

#[derive(Default)]
pub struct Admission {
    /// The statements that have tasks running or waiting.
    statements: Mutex<BTreeMap<u64, Demand>>,
    changed: Condvar,
    tickets: AtomicU64,
}

#[derive(Clone, Copy, Default)]
struct Demand {
    max_tasks: usize,
    /// The bytes that each task should have.
    share: usize,
    waiting: usize,
    running: usize,
    held: usize,
}

/// One statement's right to run tasks.
pub struct Ticket {
    admission: Arc<Admission>,
    id: u64,
    idle: Demand,
}

/// One task's right to run, until this is dropped.
pub struct Permit<'a> {
    ticket: &'a Ticket,
    pub bytes: usize,
}

impl Admission {
    fn wake_waiting(&self, statements: &BTreeMap<u64, Demand>) {
        if statements.values().any(|demand| demand.waiting > 0) {
            self.changed.notify_all();
        }
    }
}

impl Ticket {
    pub fn new(admission: Arc<Admission>, max_tasks: usize, share: usize) -> Self {
        let id = admission.tickets.fetch_add(1, Relaxed);
        Self { admission, id, idle: Demand { max_tasks, share, ..Demand::default() } }
    }

    /// Waits no longer than the statement's own running tasks take. `wanted` is at least the statement's share.
    pub fn admit(&self, wanted: usize) -> Permit<'_> {
        let Admission { statements, changed, .. } = &*self.admission;
        let mut statements = lock(statements);
        statements.entry(self.id).or_insert(self.idle).waiting += 1;
        let bytes = loop {
            match grant(&statements, self.id, wanted) {
                Some(bytes) => break bytes,
                None => statements = changed.wait(statements).unwrap_or_else(PoisonError::into_inner),
            }
        };
        let own = statements.entry(self.id).or_insert(self.idle);
        own.waiting -= 1;
        own.running += 1;
        own.held += bytes;
        // Others may have been letting this one go first.
        self.admission.wake_waiting(&statements);
        Permit { ticket: self, bytes }
    }
}

/// The memory for another task of statement `id`, if that may start now.
fn grant(statements: &BTreeMap<u64, Demand>, id: u64, wanted: usize) -> Option<usize> {
    let (own, all) = (&statements[&id], statements.values());
    let budget = all.clone().map(|demand| demand.max_tasks * demand.share).max()?;
    let free = budget.saturating_sub(all.clone().map(|demand| demand.held).sum());
    if own.running == 0 {
        return Some(free.clamp(own.share / OVERDRAFT_DIVISOR, wanted));
    }
    let goes_first = |other: &Demand| other.waiting > 0 && other.running < other.max_tasks && other.held < own.held;
    let own_room = (own.max_tasks * own.share).saturating_sub(own.held);
    let may_start = own.running < own.max_tasks && own.share <= free.min(own_room) && !all.into_iter().any(goes_first);
    may_start.then_some(wanted.min(free).min(own_room))
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let Ticket { admission, id, idle } = self.ticket;
        let mut statements = lock(&admission.statements);
        let own = statements.entry(*id).or_insert(*idle);
        own.running -= 1;
        own.held -= self.bytes;
        if own.running == 0 && own.waiting == 0 {
            statements.remove(id);
        }
        admission.wake_waiting(&statements);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_starts_at_once_on_what_is_left() {
        let admission = Arc::<Admission>::default();
        let [first, second] = [(); 2].map(|()| Ticket::new(admission.clone(), 2, 800));
        let (one, two) = (first.admit(800), first.admit(800));
        let late = second.admit(800);
        assert_eq!([one.bytes, two.bytes, late.bytes], [800, 800, 100]);
        drop((two, late));
        assert_eq!(second.admit(800).bytes, 800);
        drop(one);
        assert!(lock(&admission.statements).is_empty());
    }

    #[test]
    fn a_free_share_goes_to_the_statement_that_holds_least() {
        let demand = |running| Demand { max_tasks: 4, share: 10, waiting: 1, running, held: 10 * running };
        let grants = |first, second| {
            let statements = BTreeMap::from([(0, demand(first)), (1, demand(second))]);
            [grant(&statements, 0, 10), grant(&statements, 1, 10)]
        };
        assert_eq!(grants(2, 1), [None, Some(10)]);
        assert_eq!(grants(2, 2), [None, None]);
    }
}

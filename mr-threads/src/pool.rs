//! Threads that outlive the work that they do.
//!
//! Work is *posted* as a function that does one unit of it. The poster calls that until nothing is left, and idle
//! threads join in. After each unit a thread goes to the next posted work in turn, so that sessions share the threads.
//!
//! # Promises
//!
//! - A poster waits only for units that are running. So work ends even if every thread is busy, and units may post
//!   work of their own.
//! - Threads start when there is work for them, and sleep without spinning. Idle threads cost nothing, however many.
//!
//! # Safety
//!
//! The function borrows from its poster's stack, and the pool forgets that lifetime. It is called only between a
//! rise and a fall of `Posted::helpers`, both under the lock. `Withdrawal` closes the entry to further helpers, and
//! waits for the count to be 0, before `Pool::run` returns or unwinds.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// Expressions and pipelines recurse as deeply as a query nests. Untouched stack costs nothing.
pub const STACK_BYTES: usize = 256 << 20;

/// After this long without work a thread ends, which frees its stack and its allocator's caches.
const MAX_IDLE: Duration = Duration::from_secs(10);

/// Each thread that finds work wakes up to this many more. The poster pays for no more than these, and short work is
/// over before all threads are awake.
const WAKE_FAN_OUT: usize = 2;

/// Does one unit, and says whether there may be more.
type Unit<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Pool(Mutex<State>);

struct State {
    /// In the order in which they are next helped.
    posted: Vec<Posted>,
    next_id: u64,
    /// The last to fall asleep is the first to wake, as its caches are warm.
    sleeping: Vec<Thread>,
    /// Threads that were woken or started, and have yet to look for work.
    waking: usize,
    threads: usize,
    /// Calls of [`Pool::blocking`] that have not returned.
    blocked: usize,
}

struct Posted {
    id: u64,
    unit: Unit<'static>,
    poster: Thread,
    helpers: usize,
    /// 0 once no unit is left.
    max_helpers: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl Pool {
    pub const fn new() -> Self {
        Self(Mutex::new(State { posted: vec![], next_id: 0, sleeping: vec![], waking: 0, threads: 0, blocked: 0 }))
    }

    pub fn threads(&self) -> usize {
        self.state().threads
    }

    /// Calls `unit` until it returns false, here and on up to `max_helpers` other threads. A panic is passed on.
    pub fn run(&'static self, max_helpers: usize, unit: Unit) {
        // SAFETY: `withdrawal` outlives every use of the reference, as the module's comment shows.
        let erased = unsafe { std::mem::transmute::<Unit<'_>, Unit<'static>>(unit) };
        let poster = thread::current();
        let mut state = self.state();
        let id = state.next_id;
        state.next_id += 1;
        state.posted.insert(0, Posted { id, unit: erased, poster, helpers: 0, max_helpers, panic: None });
        let withdrawal = Withdrawal { pool: self, id };
        self.recruit(state);
        while unit() {}
        drop(withdrawal);
    }

    /// Lets another thread take this one's place during `wait`, which may take long and needs no core.
    pub fn blocking<T>(&'static self, wait: impl FnOnce() -> T) -> T {
        let mut state = self.state();
        state.blocked += 1;
        self.recruit(state);
        let outcome = catch_unwind(AssertUnwindSafe(wait));
        self.state().blocked -= 1;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes or starts threads for work that lacks helpers.
    fn recruit(&'static self, mut state: MutexGuard<State>) {
        let vacancies: usize = state.posted.iter().map(Posted::vacancies).sum();
        let wanted = vacancies.saturating_sub(state.waking).min(WAKE_FAN_OUT);
        let still_sleeping = state.sleeping.len().saturating_sub(wanted);
        let woken = state.sleeping.split_off(still_sleeping);
        let new = (wanted - woken.len()).min(state.max_threads().saturating_sub(state.threads));
        state.waking += woken.len() + new;
        state.threads += new;
        drop(state);

        woken.iter().for_each(Thread::unpark);
        for _ in 0..new {
            // With fewer threads than asked for, the work only takes longer.
            if thread::Builder::new().name("worker".into()).stack_size(STACK_BYTES).spawn(|| self.serve()).is_err() {
                let mut state = self.state();
                state.waking -= 1;
                state.threads -= 1;
            }
        }
    }

    /// The life of one thread.
    fn serve(&'static self) {
        let mut awake = Some(self.state());
        while let Some(mut state) = awake {
            state.waking -= 1;
            while let Some(at) = state.posted.iter().position(|posted| posted.vacancies() > 0) {
                state = self.help(state, at);
            }
            awake = self.sleep(state);
        }
    }

    /// Does one unit of the work at position `at`.
    fn help(&'static self, mut state: MutexGuard<State>, at: usize) -> MutexGuard<'static, State> {
        state.posted[at].helpers += 1;
        let Posted { id, unit, .. } = state.posted[at];
        state.posted[at..].rotate_left(1);
        self.recruit(state);
        let outcome = catch_unwind(AssertUnwindSafe(unit));

        let mut state = self.state();
        let at = state.position(id);
        let posted = &mut state.posted[at];
        posted.helpers -= 1;
        if !matches!(outcome, Ok(true)) {
            posted.max_helpers = 0;
            posted.panic = posted.panic.take().or(outcome.err());
        }
        if posted.max_helpers == 0 && posted.helpers == 0 {
            posted.poster.unpark();
        }
        state
    }

    /// Returns `None` if the thread is no longer needed.
    fn sleep(&'static self, mut state: MutexGuard<'static, State>) -> Option<MutexGuard<'static, State>> {
        let (own, since) = (thread::current(), Instant::now());
        state.sleeping.push(own.clone());
        while let Some(at) = state.sleeping.iter().position(|thread| thread.id() == own.id()) {
            let Some(left) = MAX_IDLE.checked_sub(since.elapsed()) else {
                state.sleeping.remove(at);
                state.threads -= 1;
                return None;
            };
            drop(state);
            thread::park_timeout(left);
            state = self.state();
        }
        Some(state)
    }
}

impl State {
    /// One for each core, or as many as the widest work asks for. More work at once does not make more threads.
    fn max_threads(&self) -> usize {
        self.posted.iter().map(|posted| posted.max_helpers).fold(crate::cores(), usize::max) + self.blocked
    }

    fn position(&self, id: u64) -> usize {
        self.posted.iter().position(|posted| posted.id == id).expect("work stays posted while it is being done")
    }
}

impl Posted {
    fn vacancies(&self) -> usize {
        self.max_helpers.saturating_sub(self.helpers)
    }
}

/// Takes posted work back when it is dropped, once its helpers have left.
struct Withdrawal {
    pool: &'static Pool,
    id: u64,
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        let posted = loop {
            let mut state = self.pool.state();
            let at = state.position(self.id);
            state.posted[at].max_helpers = 0;
            if state.posted[at].helpers == 0 {
                break state.posted.remove(at);
            }
            drop(state);
            thread::park();
        };
        if let Some(panic) = posted.panic
            && !thread::panicking()
        {
            resume_unwind(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    /// Posts a random tree of work, some of whose units panic, and checks each against what a plain loop would do.
    fn post_at_random(pool: &'static Pool, seed: u64, depth: usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (units, max_helpers, panicking) = (random.usize(..12), random.usize(..5), random.usize(..40));
        let (next, running) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let calls = Vec::from_iter((0..units).map(|_| AtomicUsize::new(0)));
        let unit = || {
            let at = next.fetch_add(1, SeqCst);
            let Some(calls) = calls.get(at) else { return false };
            assert!(running.fetch_add(1, SeqCst) <= max_helpers);
            thread::yield_now();
            if depth > 0 {
                post_at_random(pool, seed * 31 + at as u64, depth - 1);
            }
            calls.fetch_add(1, SeqCst);
            running.fetch_sub(1, SeqCst);
            at != panicking || resume_unwind(Box::new(at))
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| pool.run(max_helpers, &unit)));
        assert_eq!(running.load(SeqCst), 0, "a unit outlived its poster");
        let panicked = outcome.err().map(|panic| *panic.downcast::<usize>().unwrap());
        assert_eq!(panicked, (panicking < units).then_some(panicking));
        assert!(calls.iter().take(panicking + 1).all(|calls| calls.load(SeqCst) == 1));
    }

    #[test]
    fn fuzz_units_run_once_and_end_before_their_poster_returns() {
        static POOL: Pool = Pool::new();
        for seed in mr_fuzz::seeds() {
            thread::scope(|scope| {
                for poster in 0..8 {
                    scope.spawn(move || post_at_random(&POOL, seed * 8 + poster, 2));
                }
            });
        }
        assert!(POOL.threads() <= crate::cores().max(4));
    }

    #[test]
    fn threads_start_for_work_and_are_used_again() {
        static POOL: Pool = Pool::new();
        assert_eq!(POOL.threads(), 0);
        let helpers = crate::cores() + 20;
        for _ in 0..3 {
            let (all_at_once, left) = (Barrier::new(helpers + 1), AtomicUsize::new(helpers + 1));
            POOL.run(helpers, &|| {
                let has_unit = left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
                if has_unit {
                    all_at_once.wait();
                }
                has_unit
            });
            assert_eq!(POOL.threads(), helpers);
        }
    }
}

//! What the cost-based plan would have shuffled in a statement's joins, for advice.

use mr_core::settings::COST_BASED;
use mr_planner::chain::Chain;
use mr_planner::logical::Statement;
use mr_planner::rounds::{self, Mode};

use super::{Context, Executed};

/// Shuffling fewer rows takes about as long as planning the statement again.
const LEAST_SHUFFLED_ROWS: u64 = 100_000;

/// What a chain's joins send to reducers.
#[derive(Clone, Copy, Default)]
pub struct JoinShuffles {
    /// Tables, and results of earlier joins.
    pub sides: usize,
    pub estimated_rows: u64,
}

impl JoinShuffles {
    pub fn of(chain: &Chain) -> Self {
        let tables = chain.jobs.iter().flat_map(|planned| planned.shuffled_tables());
        tables.fold(Self::default(), |sum, table| Self {
            sides: sum.sides + 1,
            estimated_rows: sum.estimated_rows.saturating_add(table.estimated_rows),
        })
    }
}

/// No job runs. The statement has succeeded, so a failure here only costs the advice.
pub(super) fn cost_based(context: &Context, statement: &Statement, executed: &Executed) -> Option<JoinShuffles> {
    if context.settings.get(&COST_BASED) || executed.rows_shuffled_by_joins() < LEAST_SHUFFLED_ROWS {
        return None;
    }
    let mut settings = context.settings.clone();
    settings.set(COST_BASED.declaration.name, "true").ok()?;
    let context = Context { settings: &settings, ..context.clone() };
    let chain = rounds::plan_all(statement.clone(), context.options(Mode::Sketch)).ok()?;
    Some(JoinShuffles::of(&chain))
}

//! What the rules and choosers know about a statement, besides its plan.

use mr_core::Settings;
use mr_expr::Environment;

use crate::datasets::Datasets;
use crate::estimate::{Estimate, Estimator, Surveyor};
use crate::logical::Columns;
use crate::physical::Chooser;
use crate::tables::Tables;

/// What is loaded just to filter a scan may take this share of `skep.memory`.
const FILTER_MEMORY_SHARE: f64 = 1.0 / 16.0;

pub struct Context<'a> {
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub chooser: &'static dyn Chooser,
    pub tables: Tables<'a>,
    pub surveyor: Surveyor,
    pub datasets: Datasets,
    /// Without a join, files are surveyed only for EXPLAIN, so no choice may rest on estimates.
    pub has_joins: bool,
    /// Of a multi-insert's FROM clause.
    pub source: Option<Estimate>,
}

impl Context<'_> {
    pub fn estimator<'e>(&'e self, columns: &'e Columns) -> Estimator<'e> {
        let Self { tables, surveyor, datasets, source, .. } = self;
        Estimator { tables, surveyor, datasets, columns, source: source.as_ref() }
    }

    /// The most that a table may take in memory if it is to filter another.
    pub fn small_bytes(&self) -> f64 {
        self.settings.memory() as f64 * FILTER_MEMORY_SHARE
    }
}

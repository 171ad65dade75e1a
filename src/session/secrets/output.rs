//! The [`Output`] that a running statement talks to.

use mr_core::Result;
use mr_core::report::JobReport;

use super::Redactor;
use crate::execute::Executed;
use crate::session::{Failure, Finished, Listing, Output, QueryResult};

/// Masks messages, and passes data on as it is. Plans are masked where they are made, before EXPLAIN lays them out.
pub struct Redacting<'a> {
    pub output: &'a mut dyn Output,
    pub redactor: &'a Redactor,
}

impl Output for Redacting<'_> {
    fn starting(&mut self, statement: &str) -> Result<()> {
        self.output.starting(statement)
    }

    fn result(&mut self, result: QueryResult) -> Result<()> {
        self.output.result(result)
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.output.text(text)
    }

    fn listing(&mut self, listing: &Listing) -> Result<()> {
        self.output.listing(listing)
    }

    fn run_program(&mut self, command: &str) -> Result<(), Failure> {
        self.output.run_program(command)
    }

    fn warning(&mut self, message: &str) {
        self.output.warning(&self.redactor.text(message));
    }

    fn job_finished(&mut self, job: &JobReport) {
        self.output.job_finished(&self.redactor.job(job));
    }

    fn plan_finished(&mut self, plan: &Executed) {
        self.output.plan_finished(plan);
    }

    fn finished(&mut self, statement: Finished) -> Result<()> {
        self.output.finished(statement)
    }
}

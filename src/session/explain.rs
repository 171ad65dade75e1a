//! EXPLAIN and EXPLAIN ANALYZE, as text or as JSON.

use mr_core::{Error, Result};
use mr_planner::explain;
use mr_planner::rounds::Mode;
use mr_syntax::ast;

use super::sql::Running;
use crate::execute;
use crate::report::analyze;

impl Running<'_> {
    pub(super) fn explain(&mut self, explain: &ast::Explain) -> Result<Vec<String>> {
        if explain.subject == ast::ExplainSubject::Dependency {
            return Err(Error::invalid("skep has no EXPLAIN DEPENDENCY").with_help("use EXPLAIN, or --report"));
        }
        let statement = match self.bind_any_query(&explain.statement)? {
            Some(statement) => statement,
            None if explain.formatted => return Ok(vec![r#"{"jobs":[]}"#.into()]),
            None => return Ok(vec!["No jobs: the statement works on the catalog and its files.".into()]),
        };
        if explain.analyze {
            let mut executed = execute::rehearse(&self.context(&|_| {}), statement, Mode::Analyze, &mut |_, _| Ok(()))?;
            self.tell_of(&mut executed);
            let lines =
                if explain.formatted { vec![analyze::json(&executed).to_string()] } else { analyze::text(&executed) };
            (self.executed, self.has_shown_advice) = (Some(executed), true);
            return Ok(lines);
        }
        let mut chain = execute::plan(&self.context(&|_| {}), statement)?;
        self.redactor.mask_chain(&mut chain);
        chain.warnings.iter().for_each(|warning| self.output.get_mut().warning(warning));
        Ok(if explain.formatted { vec![explain::json(&chain).to_string()] } else { explain::text(&chain) })
    }
}

//! One SQL statement: parsed, then bound and run as jobs, explained, or handed to [`ddl`].

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use mr_core::report::{JobReport, Warning};
use mr_core::settings::{PRINT_HEADER, TIME_ZONE};
use mr_core::{Batch, ErrorKind, Result, Settings};
use mr_expr::Environment;
use mr_planner::bind::{self, Macro};
use mr_planner::logical::{self, Destination};
use mr_runtime::Rows;
use mr_syntax::{Command, Expanded, Span, ast, parse_command, parse_statement};

use super::failure::syntax_error;
use super::output::print_lines;
use super::{Failure, Finished, Heading, Listing, Output, QueryResult, Redactor, Session, Written, tuning};
use crate::ddl::Line;
use crate::execute::{self, Executed};
use crate::tune::Candidate;
use crate::{advice, ddl};
use mr_warehouse::{Transaction, Warehouse, paths};

/// A session in the middle of a statement.
pub(super) struct Running<'a> {
    session: &'a mut Session,
    /// Shared between the rows and the news of finished jobs.
    pub output: RefCell<&'a mut dyn Output>,
    pub redactor: &'a Redactor,
    environment: Environment,
    job_settings: OnceCell<Settings>,
    pub executed: Option<Executed>,
    pub has_shown_advice: bool,
    pub candidates: Vec<Candidate>,
}

impl Session {
    /// `text` is the statement as written, and the failure's span lies in it.
    pub(super) fn run_sql(
        &mut self,
        text: &str,
        sql: &Expanded,
        written: &Written,
        output: &mut dyn Output,
    ) -> Result<(), Failure> {
        let started = Instant::now();
        let warehouse = self.warehouse().clone();
        let environment = self.environment();
        let mut running = Running {
            job_settings: OnceCell::new(),
            redactor: written.redactor,
            session: self,
            output: RefCell::new(output),
            environment,
            executed: None,
            has_shown_advice: false,
            candidates: vec![],
        };
        let outcome = running.run(sql, text).map_err(|failure| Failure {
            error: running.session.with_other_database(failure.error, &sql.text),
            ..failure
        });
        warehouse.end_statement();

        let fetched = outcome.map_err(|mut failure| {
            if let Some(span) = failure.error.span() {
                failure.error =
                    failure.error.without_span().at(sql.original_span(Span::new(span.start, span.end)).range());
            }
            failure
        })?;
        let Running { executed, has_shown_advice, candidates, .. } = running;
        let advice = executed.as_ref().filter(|_| !has_shown_advice).map_or(vec![], advice::on);
        let finished =
            Finished { text: written.text.into(), elapsed: started.elapsed(), fetched, executed, advice, candidates };
        output.finished(finished).map_err(Failure::of_command)
    }

    fn environment(&self) -> Environment {
        // Hive's clock counts milliseconds.
        let milliseconds = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i128);
        Environment {
            time_zone: self.settings().get(&TIME_ZONE),
            now: milliseconds * 1_000_000,
            database: self.database.clone(),
            user: self.settings().caller().user(),
            seed: fastrand::u64(..),
        }
    }
}

impl Running<'_> {
    /// Returns the number of rows or lines in the result, if there is one.
    fn run(&mut self, sql: &Expanded, as_written: &str) -> Result<Option<u64>, Failure> {
        let parsed = parse_statement(&sql.text);
        let checked = self.session.check_variables_of_sql(&sql.text, parsed.as_ref().ok(), *self.output.get_mut());
        let statement = checked.and(parsed.map_err(syntax_error)).map_err(Failure::of_sql)?;
        let keeper = &self.session.configuration.secrets;
        keeper.refuse_storing(&statement, sql, as_written, self.redactor).map_err(Failure::of_sql)?;
        match &statement {
            _ if self.session.is_tuning && !tuning::is_harmless(&statement) => {
                self.tune(&statement, &self.redactor.statement(as_written)).map_err(Failure::of_sql)
            }
            ast::Statement::Query(_) | ast::Statement::Insert(_) => self.run_jobs(&statement).map_err(Failure::of_sql),
            ast::Statement::Explain(explain) => {
                self.explain(explain).and_then(|lines| self.print(&lines)).map_err(Failure::of_sql)
            }
            _ => self.run_ddl(&statement).map_err(|error| match error.kind() {
                ErrorKind::Invalid | ErrorKind::Io if query_of(&statement).is_none() => Failure::of_command(error),
                _ => Failure::of_sql(error),
            }),
        }
    }

    fn run_jobs(&mut self, statement: &ast::Statement) -> Result<Option<u64>> {
        let statement = self.binding(|context| bind::bind(context, statement))?;
        let heading = self.heading(&statement);
        let mut transaction = self.session.warehouse.begin(self.session.settings());
        let (mut executed, rows) = self.run_plan(statement, &mut transaction)?;
        let fetched = rows.as_ref().map(Rows::total);
        if let (Some(heading), Some(rows)) = (heading, rows) {
            self.deliver(heading, rows)?;
        }
        self.tell_of(&mut executed);
        self.session.check_cancelled()?;
        transaction.commit()?.iter().for_each(|warning| self.output.get_mut().warning(warning));
        self.executed = Some(executed);
        Ok(fetched)
    }

    fn deliver(&mut self, heading: Heading, rows: Rows) -> Result<()> {
        // A query writes nothing and has read all it needs, so a slow reader keeps nobody from the tables.
        self.session.warehouse.end_statement();
        self.output.get_mut().result(QueryResult { heading, rows, cancel: self.session.cancel_flag() })
    }

    fn run_ddl(&mut self, statement: &ast::Statement) -> Result<Option<u64>> {
        let mut lines = ddl::run(self, statement)?;
        self.session.warehouse.end_statement();
        self.redactor.mask_all(lines.iter_mut().flat_map(Line::cells_mut));
        if let ast::Statement::CreateMacro(create) = statement {
            self.session.configuration.secrets.note_macro(&create.name.name, self.redactor);
        }
        // LOAD DATA and ANALYZE may run jobs too, but have no plan of the user's to advise on.
        self.executed.take_if(|_| query_of(statement).is_none());
        let Some(listing) = Listing::of(statement, self.session.settings().get(&PRINT_HEADER)) else {
            return self.print(&Vec::from_iter(lines.iter().map(Line::to_string)));
        };
        let count = fetched(&lines);
        self.output.get_mut().listing(&listing.with_lines(lines)).map(|()| count)
    }

    /// The plan of a query, an INSERT, or the query in a CREATE TABLE AS.
    pub fn bind_any_query(&self, statement: &ast::Statement) -> Result<Option<logical::Statement>> {
        self.binding(|context| match (statement, query_of(statement)) {
            (_, Some(query)) => bind::bind_query(context, query).map(Some),
            (ast::Statement::Insert(insert), _) => bind::bind_insert(context, insert).map(Some),
            _ => Ok(None),
        })
    }

    pub fn print(&mut self, lines: &[String]) -> Result<Option<u64>> {
        self.session.warehouse.end_statement();
        print_lines(*self.output.get_mut(), lines).map(|()| fetched(lines))
    }

    fn heading(&self, statement: &logical::Statement) -> Option<Heading> {
        statement.sinks.iter().find_map(|sink| {
            let Destination::Rows { names, headers } = sink.destination.clone() else { return None };
            let types = sink.columns.iter().map(|id| statement.columns[*id].data_type.clone()).collect();
            Some(Heading { names, headers, types, is_printed: self.session.settings().get(&PRINT_HEADER) })
        })
    }

    fn binding<T>(&self, work: impl FnOnce(&bind::Context) -> Result<T>) -> Result<T> {
        work(&bind::Context {
            catalog: &self.session.warehouse,
            settings: self.session.settings(),
            environment: &self.environment,
            macros: &self.session.macros,
            added_files: &self.session.added_files,
            resolve_format: &ddl::file_format,
            resolve_path: &|path, is_local| match is_local {
                true => paths::resolve_local(path, self.session.settings()),
                false => paths::resolve(path, self.session.settings()),
            },
        })
    }

    pub fn context<'a>(&'a self, observer: &'a dyn Fn(&JobReport)) -> execute::Context<'a> {
        execute::Context {
            warehouse: &self.session.warehouse,
            storage: self.session.storage.clone(),
            settings: self.job_settings.get_or_init(|| self.session.settings_for_jobs()),
            environment: &self.environment,
            added_files: &self.session.added_files,
            cancel: self.session.cancel.clone(),
            progress: self.session.progress(),
            observer,
        }
    }

    fn run_plan(
        &self,
        statement: logical::Statement,
        transaction: &mut Transaction,
    ) -> Result<(Executed, Option<Rows>)> {
        let observer = |job: &JobReport| self.output.borrow_mut().job_finished(job);
        let mut result = None;
        let executed = execute::run(&self.context(&observer), statement, transaction, &mut |rows| result = Some(rows))?;
        Ok((executed, result))
    }

    /// Masks the secrets in a plan that has run, and passes it and its warnings on.
    pub fn tell_of(&self, executed: &mut Executed) {
        self.redactor.mask_executed(executed);
        let mut output = self.output.borrow_mut();
        executed.warnings.iter().chain(&job_warnings(&executed.reports)).for_each(|warning| output.warning(warning));
        output.plan_finished(executed);
    }
}

impl ddl::Context for Running<'_> {
    fn warehouse(&self) -> &Warehouse {
        &self.session.warehouse
    }

    fn settings(&self) -> &Settings {
        self.session.settings()
    }

    fn environment(&self) -> Environment {
        self.environment.clone()
    }

    fn use_database(&mut self, name: &str) {
        self.session.database = name.into();
    }

    fn macros(&mut self) -> &mut BTreeMap<String, Macro> {
        &mut self.session.macros
    }

    fn with_binder(&self, work: &mut dyn FnMut(&bind::Context) -> Result<()>) -> Result<()> {
        self.binding(work)
    }

    fn execute(&mut self, statement: logical::Statement, transaction: &mut Transaction) -> Result<Vec<Batch>> {
        let (mut executed, rows) = self.run_plan(statement, transaction)?;
        self.tell_of(&mut executed);
        self.executed = Some(executed);
        let mut batches = vec![];
        if let Some(rows) = rows {
            rows.for_each(|more| {
                batches.extend_from_slice(more);
                Ok(())
            })?;
        }
        Ok(batches)
    }

    fn next_statement(&self) -> Option<ast::Statement> {
        match parse_command(&self.session.next_piece, &|name| self.session.variable(name)) {
            Ok(Command::Sql(sql)) => parse_statement(&sql.text).ok(),
            _ => None,
        }
    }

    fn warn(&mut self, message: String) {
        self.output.get_mut().warning(&message);
    }
}

fn fetched<T>(lines: &[T]) -> Option<u64> {
    (!lines.is_empty()).then_some(lines.len() as u64)
}

/// The query of a SELECT or of a CREATE TABLE AS.
pub(super) fn query_of(statement: &ast::Statement) -> Option<&ast::Query> {
    match statement {
        ast::Statement::Query(query) => Some(query),
        ast::Statement::CreateTable(create) => create.query.as_ref(),
        _ => None,
    }
}

/// One line for each cause, in the words of its first case.
pub fn job_warnings(reports: &[JobReport]) -> Vec<String> {
    let mut merged: Vec<Warning> = vec![];
    for warning in reports.iter().flat_map(|report| &report.warnings) {
        match merged.iter_mut().find(|earlier| earlier.cause == warning.cause) {
            Some(earlier) => earlier.count += warning.count,
            None => merged.push(warning.clone()),
        }
    }
    merged.iter().map(Warning::to_string).collect()
}

//! The sources in a FROM clause: tables, views, subqueries, samples and lateral views.

use std::rc::Rc;
use std::sync::Arc;

use mr_core::scan::ScanColumn;
use mr_core::settings::{BUCKETING_VERSION, BucketingVersion};
use mr_core::{DataType, Error, ErrorKind, Result};
use mr_expr::{Expr, GeneratorCall};
use mr_syntax::Span;
use mr_syntax::ast::{self, Ident, SampleKind, SourceKind};

use super::expression::binary;
use super::join::Hints;
use super::limits::check_height;
use super::literal::int;
use super::names::Clause;
use super::query::renamed;
use super::scope::{Scope, ScopeColumn, Visibility};
use super::types::as_read;
use super::{At, Binder, Output, Relation, invalid};
use crate::catalog::Table;
use crate::logical::{JoinSide, Node, Plan, Sample, Scan};

/// The rows of a FROM clause, or of a part of one.
pub(super) struct Rows {
    pub plan: Plan,
    pub scope: Scope,
    /// How a join sees them.
    pub side: JoinSide,
}

impl Binder<'_> {
    pub(super) fn source(&mut self, source: &ast::Source, hints: &Hints) -> Result<Rows> {
        let rows = match &source.kind {
            SourceKind::Table(table) => self.table_source(table, hints)?,
            SourceKind::Subquery { query, alias, columns } => {
                let relation = renamed(self.query(query)?, columns)?;
                self.aliased(relation, None, alias.as_ref(), hints)
            }
            SourceKind::Joined(from) => self.nested(|binder| binder.joins(from, hints))?,
            SourceKind::UniqueJoin(inputs) => self.unique_join(inputs, hints)?,
            SourceKind::Shared => {
                let shared = self.shared_from.as_ref().ok_or_else(|| Error::internal("a branch has no shared FROM"))?;
                let plan = Plan::leaf(Node::Source { columns: shared.plan.output() });
                Rows { plan, scope: shared.scope.clone(), side: JoinSide::default() }
            }
        };
        self.spend(rows.scope.len()).at(source.span)?;
        source.lateral_views.iter().try_fold(rows, |rows, view| self.lateral_view(rows, view).at(view.span))
    }

    /// A query's columns under a table alias.
    pub(super) fn scope_of(&self, outputs: &[Output], database: Option<Rc<str>>, table: Option<Rc<str>>) -> Scope {
        let column = |output: &Output| ScopeColumn {
            database: database.clone(),
            ..ScopeColumn::new(table.clone(), &output.name, self.columns.expr(output.id))
        };
        outputs.iter().map(column).collect()
    }

    fn aliased(&self, relation: Relation, database: Option<Rc<str>>, alias: Option<&Ident>, hints: &Hints) -> Rows {
        let scope = self.scope_of(&relation.outputs, database, alias.map(|alias| alias.name.as_str().into()));
        Rows { plan: relation.plan, scope, side: alias.map_or_else(JoinSide::default, |alias| hints.side(&alias.name)) }
    }

    /// The table or view of this name.
    pub(super) fn table(&self, name: &ast::TableName) -> Result<Arc<Table>> {
        let database = name.database.as_ref().map_or(&self.database, |database| &database.name);
        let catalog = self.context.catalog;
        let table = match self.view {
            Some(_) => catalog.permanent_table(database, &name.table.name),
            None => catalog.table(database, &name.table.name),
        };
        table.at(name.span)?.ok_or_else(|| {
            let tables = catalog.table_names(database).unwrap_or_default();
            Error::new(
                ErrorKind::MissingTable,
                format!("there is no table `{}` in the database `{database}`", name.table),
            )
            .at(name.span.range())
            .suggest(&name.table.name, self.cte_names().chain(tables).filter(|known| *known != name.table.name))
        })
    }

    pub(super) fn table_source(&mut self, source: &ast::TableSource, hints: &Hints) -> Result<Rows> {
        let name = &source.name;
        let alias = source.alias.as_ref().unwrap_or(&name.table);
        let cte = if name.database.is_none() { self.cte(&name.table.name)? } else { None };
        let mut rows = if let Some(relation) = cte {
            self.aliased(relation, None, Some(alias), hints)
        } else {
            let table = self.table(name)?;
            let database = source.alias.is_none().then(|| table.database.as_str().into());
            let rows = match &table.view {
                Some(view) => {
                    let relation = self.view(&table, view).at(name.span)?;
                    self.aliased(relation, database, Some(alias), hints)
                }
                None => self.scan(table.clone(), database, &alias.name, hints),
            };
            Rows { scope: self.as_seen(source, &table, rows.scope), ..rows }
        };
        if !source.properties.is_empty() {
            let scan = as_scan(&mut rows.plan, "properties", name.span)?;
            Arc::make_mut(&mut scan.table).format.properties.extend(source.properties.iter().cloned());
        }
        match &source.sample {
            Some(sample) => self.sampled(rows, sample).at(sample.span),
            None => Ok(rows),
        }
    }

    fn scan(&mut self, table: Arc<Table>, database: Option<Rc<str>>, alias: &str, hints: &Hints) -> Rows {
        let stored =
            table.columns.iter().enumerate().map(|(n, field)| (&*field.name, &field.data_type, ScanColumn::Stored(n)));
        let partition = table.partition_columns.iter().enumerate();
        let partition = partition.map(|(n, field)| (&*field.name, &field.data_type, ScanColumn::Partition(n)));
        let virtual_columns = [
            ("input__file__name", &DataType::String, ScanColumn::FileName),
            ("block__offset__inside__file", &DataType::BigInt, ScanColumn::Offset),
        ];
        let table_alias: Rc<str> = alias.into();
        let (mut columns, mut scope) = (vec![], Scope::default());
        for (name, data_type, origin) in stored.chain(partition).chain(virtual_columns) {
            let is_virtual = matches!(origin, ScanColumn::FileName | ScanColumn::Offset);
            if is_virtual && scope.has_name(name) {
                continue;
            }
            let id = self.columns.add(name, as_read(data_type, &table.format));
            columns.push((id, origin));
            scope.push(ScopeColumn {
                database: database.clone(),
                visibility: if is_virtual { Visibility::ByName } else { Visibility::Plain },
                ..ScopeColumn::new(Some(table_alias.clone()), name, self.columns.expr(id))
            });
        }
        let plan =
            Plan::leaf(Node::Scan(Scan { table, alias: alias.into(), columns, sample: None, key_filters: vec![] }));
        Rows { plan, scope, side: hints.side(alias) }
    }

    fn sampled(&mut self, mut rows: Rows, sample: &ast::Sample) -> Result<Rows> {
        let scan = as_scan(&mut rows.plan, "TABLESAMPLE", sample.span)?;
        match &sample.kind {
            &SampleKind::Percent(percent) => scan.sample = Some(Sample::Percent(percent)),
            &SampleKind::Rows(count) => scan.sample = Some(Sample::Rows(count)),
            &SampleKind::Bytes(bytes) => scan.sample = Some(Sample::Bytes(bytes)),
            SampleKind::Bucket { bucket, out_of, on } => {
                let bucketing = scan.table.bucketing.as_ref();
                let keys = match bucketing {
                    _ if !on.is_empty() => {
                        self.in_scope(&mut rows.scope, Clause::Standalone, |binder| binder.exprs(on))?
                    }
                    Some(bucketing) => {
                        bucketing.columns.iter().map(|&n| self.columns.expr(scan.columns[n].0)).collect()
                    }
                    None => {
                        return Err(Error::invalid(format!("the table `{}` has no buckets", scan.table.name))
                            .with_help("say what to sample on, as in TABLESAMPLE (BUCKET 1 OUT OF 10 ON rand())"));
                    }
                };
                let version =
                    match bucketing.map_or(self.context.settings.get(&BUCKETING_VERSION), |known| known.version) {
                        BucketingVersion::One => 1,
                        BucketingVersion::Two => 2,
                    };
                let bucket_of = mr_expr::call("bucket_of", [vec![int(version), int((*out_of).into())], keys].concat())?;
                rows.plan = rows.plan.filtered(vec![binary("=", bucket_of, int(i64::from(*bucket) - 1))?]);
            }
        }
        Ok(rows)
    }

    fn lateral_view(&mut self, mut rows: Rows, view: &ast::LateralView) -> Result<Rows> {
        let mut call =
            self.in_scope(&mut rows.scope, Clause::LateralView, |binder| binder.generator_call(&view.function))?;
        let plan = self.attach_subqueries(rows.plan, call.args.iter_mut())?;
        let Relation { plan, outputs } = self.generate(plan, call, view.outer, &view.columns)?;
        check_height(&plan)?;
        rows.scope.extend(self.scope_of(&outputs, None, Some(view.alias.name.as_str().into())).into_columns());
        Ok(Rows { plan, ..rows })
    }

    /// The columns that `call` makes from `plan`'s rows, under `names` if there are any.
    pub(super) fn generate(
        &mut self,
        plan: Plan,
        call: GeneratorCall,
        outer: bool,
        names: &[Ident],
    ) -> Result<Relation> {
        if !names.is_empty() && names.len() != call.columns.len() {
            let message =
                format!("`{}` makes {} columns here, but {} are named", call.name, call.columns.len(), names.len());
            return Err(invalid(message, names[0].span.to(names[names.len() - 1].span)));
        }
        let output = |(position, field): (usize, &mr_core::Field)| {
            let name = names.get(position).map_or(field.name.to_lowercase(), |name| name.name.clone());
            Output { id: self.columns.add(&name, field.data_type.clone()), name, table: None }
        };
        let outputs: Vec<_> = call.columns.iter().enumerate().map(output).collect();
        let columns = outputs.iter().map(|output| output.id).collect();
        Ok(Relation { plan: plan.then(Node::Generate { call, outer, columns }), outputs })
    }
}

/// What a SELECT without FROM reads.
pub(super) fn one_row() -> Rows {
    let plan = Plan::leaf(Node::Values { columns: vec![], rows: vec![Vec::<Expr>::new()] });
    Rows { plan, scope: Scope::default(), side: JoinSide::default() }
}

fn as_scan<'p>(plan: &'p mut Plan, what: &str, span: Span) -> Result<&'p mut Scan> {
    match &mut plan.node {
        Node::Scan(scan) => Ok(scan),
        _ => Err(invalid(format!("only a table can have {what}, not a view or a CTE"), span)),
    }
}

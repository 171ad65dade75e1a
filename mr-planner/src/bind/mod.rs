//! Binding: from a syntax tree to a plan in which every name is a column id and every type is known.
//!
//! The plans are plain. A join has just the terms of its ON, a scan lists all its columns, and a filter stands where it
//! was written; making them fast is left to the rules. What has no node of its own is built from the others here:
//! subqueries become joins, and INTERSECT a union and an aggregate.
//!
//! [`select`] is the place to start. It binds the clauses of one SELECT to expressions over the FROM clause's columns.
//! An aggregate call, a window call or a subquery in them is set aside and a new column stands in for it. Then
//! [`group`], [`window`] and [`subquery`] add the nodes that compute those columns.

mod arrange;
mod calls;
mod copy;
mod decorrelate;
mod dialect;
mod expression;
mod from;
mod group;
mod grouping_sets;
mod insert;
mod join;
mod limits;
mod literal;
mod macros;
mod names;
mod partition;
mod query;
mod scope;
mod select;
mod set_operation;
mod subquery;
mod subquery_join;
mod table_values;
#[cfg(test)]
mod tests;
mod transform;
mod types;
mod view;
mod window;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use mr_core::scan::FileFormat;
use mr_core::{DataType, Error, Field, Result, Settings, Value};
use mr_expr::{Environment, Expr};
use mr_syntax::{Span, ast};

pub use self::insert::into_table;
pub use self::limits::STACK_BYTES;
pub use self::macros::Macro;
pub use self::partition::{partition_predicate, partition_value};
pub use self::types::data_type;
pub use self::view::define_view;
use crate::catalog::Catalog;
use crate::logical::{ColumnId, Columns, Destination, Node, Plan, Sink, Statement};
use crate::view::View;

/// Turns ROW FORMAT and STORED AS into a format that can hold these columns.
pub type ResolveFormat<'a> =
    dyn Fn(Option<&ast::RowFormat>, Option<&ast::FileFormat>, &[Field]) -> Result<FileFormat> + 'a;

/// What the session lends to the binder.
pub struct Context<'a> {
    pub catalog: &'a dyn Catalog,
    pub settings: &'a Settings,
    /// Its database is the one that unqualified table names belong to.
    pub environment: &'a Environment,
    pub macros: &'a BTreeMap<String, Macro>,
    /// The files from ADD FILE.
    pub added_files: &'a [String],
    pub resolve_format: &'a ResolveFormat<'a>,
    /// Makes a directory's path absolute. The flag is LOCAL.
    pub resolve_path: &'a dyn Fn(&str, bool) -> Result<String>,
}

/// Binds a query or an insert.
pub fn bind(context: &Context, statement: &ast::Statement) -> Result<Statement> {
    match statement {
        ast::Statement::Query(query) => {
            let mut statement = bind_query(context, query)?;
            dialect::trim_constant_decimals(&mut statement);
            if context.settings.get(&mr_core::settings::ESCAPE_LINE_ENDS) {
                dialect::escape_line_ends(&mut statement)?;
            }
            Ok(statement)
        }
        ast::Statement::Insert(insert) => bind_insert(context, insert),
        _ => Err(Error::invalid("only a query or an INSERT has a plan")),
    }
}

pub fn bind_query(context: &Context, query: &ast::Query) -> Result<Statement> {
    let mut binder = Binder::new(context);
    let Relation { plan, outputs } = binder.query(query)?;
    let names = outputs.iter().map(|output| output.name.clone()).collect();
    let headers = outputs.iter().map(|output| binder.header(output)).collect();
    let columns = outputs.iter().map(|output| output.id).collect();
    Ok(binder.finish(vec![Sink { plan, columns, destination: Destination::Rows { names, headers } }]))
}

pub fn bind_insert(context: &Context, insert: &ast::Insert) -> Result<Statement> {
    let mut binder = Binder::new(context);
    let sinks = binder.with_ctes(&insert.with, |binder| binder.insert(insert))?;
    Ok(binder.finish(sinks))
}

/// The value of an expression that reads no table, converted to `data_type`.
pub fn constant(context: &Context, expr: &ast::Expr, data_type: &DataType) -> Result<Value> {
    let bound = Binder::new(context).standalone(expr)?;
    let mut bound = mr_expr::cast(bound, data_type).at(expr.span)?;
    mr_expr::fold(&mut bound, context.environment);
    bound.as_literal().cloned().ok_or_else(|| invalid("this is not a constant", expr.span))
}

/// The state of binding one text: a statement, or a view that it reads.
struct Binder<'a> {
    /// With the settings and macros of the text.
    context: &'a Context<'a>,
    session: &'a Context<'a>,
    /// The view whose text this is.
    view: Option<&'a View>,
    columns: Columns,
    warnings: Vec<String>,
    /// The database of unqualified table names.
    database: String,
    /// The innermost WITH clause in sight.
    ctes: Option<Rc<query::With>>,
    views: view::Views,
    sources: view::Sources,
    called_macros: BTreeMap<String, Macro>,
    /// The SELECT being bound, last, after those whose columns it may refer to.
    blocks: Vec<names::Block>,
    /// By the column that stands in for each.
    subqueries: HashMap<ColumnId, subquery::Subquery>,
    /// The FROM clause of a multi-insert.
    shared_from: Option<from::Rows>,
    budget: limits::Budget,
}

/// A bound query. The plan may put out more columns than the query's `outputs`, among which an id may repeat.
struct Relation {
    plan: Plan,
    outputs: Vec<Output>,
}

struct Output {
    name: String,
    /// The alias that the column was selected through, which its header shows.
    table: Option<Rc<str>>,
    id: ColumnId,
}

impl<'a> Binder<'a> {
    fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            session: context,
            view: None,
            columns: Columns::default(),
            warnings: vec![],
            database: context.environment.database.clone(),
            ctes: None,
            views: view::Views::default(),
            sources: view::Sources::default(),
            called_macros: BTreeMap::new(),
            blocks: vec![],
            subqueries: HashMap::new(),
            shared_from: None,
            budget: limits::Budget::default(),
        }
    }

    fn finish(self, sinks: Vec<Sink>) -> Statement {
        let source = self.shared_from.map(|rows| rows.plan);
        Statement { columns: self.columns, shared: vec![], source, sinks, warnings: self.warnings }
    }

    fn header(&self, output: &Output) -> String {
        match &output.table {
            Some(table) if self.context.settings.get(&mr_core::settings::QUALIFIED_HEADERS) => {
                format!("{table}.{}", output.name)
            }
            _ => output.name.clone(),
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// A new column for the value of `expr`, named after it if it is a column itself.
    fn column_for(&mut self, expr: &Expr, otherwise: &str) -> ColumnId {
        let name = expr.as_column().map_or(otherwise, |id| &self.columns[id].name).to_owned();
        self.columns.add(name, expr.data_type.clone())
    }

    /// Project items that pass these columns on.
    fn passing(&self, ids: impl IntoIterator<Item = ColumnId>) -> Vec<(ColumnId, Expr)> {
        ids.into_iter().map(|id| (id, self.columns.expr(id))).collect()
    }

    /// Adds columns to those that `plan` puts out.
    fn extended(&self, plan: Plan, added: Vec<(ColumnId, Expr)>) -> Plan {
        if added.is_empty() {
            return plan;
        }
        let mut items = self.passing(plan.output());
        items.extend(added);
        plan.then(Node::Project(items))
    }
}

pub fn invalid(message: impl Into<String>, span: Span) -> Error {
    Error::invalid(message).at(span.range())
}

/// Points a failure at the text that caused it.
pub trait At {
    fn at(self, span: Span) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, span: Span) -> Self {
        self.map_err(|error| error.at(span.range()))
    }
}

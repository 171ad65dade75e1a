//! Views. A view is bound anew wherever it is used, but as at its CREATE: under the settings and macros of that time,
//! with the columns that its tables had then, and blind to its reader's temporary tables.

mod format_1;
mod settings;
mod sources;

use std::collections::{BTreeMap, HashSet};
use std::mem;

use mr_core::{Error, Field, Result};
use mr_syntax::ast;

pub(super) use self::settings::{settings_of_text, with_settings_of_text};
pub(super) use self::sources::Sources;
use super::macros::{self, Macro};
use super::{Binder, Context, Output, Relation, invalid};
use crate::catalog::Table;
use crate::view::{Dialect, Mention, View};

const REDEFINE: &str = "define it again with CREATE OR REPLACE VIEW";

/// The views that a statement has met, by full name.
#[derive(Default)]
pub(super) struct Views {
    /// Those being expanded, outermost first.
    open: Vec<String>,
    reached: HashSet<String>,
}

/// Binds `query` as the view `database.name`, and gives what to store and its columns.
pub fn define_view(
    context: &Context,
    database: &str,
    name: &str,
    query: &ast::Stored<ast::Query>,
) -> Result<(View, Vec<Field>)> {
    let mut binder = Binder::new(context);
    let outputs = binder.query(&query.tree)?.outputs;
    if binder.views.reached.contains(&format!("{database}.{name}")) {
        return Err(invalid(format!("the view `{name}` would read itself"), query.tree.span));
    }
    if let Some(temporary) = binder.sources.tables().find(|table| table.temporary) {
        let message = format!("a view cannot read the temporary table `{}`, which it would outlast", temporary.name);
        return Err(invalid(message, query.tree.span));
    }
    let (macros, called) = macros::to_texts(&binder.called_macros);
    let view = View {
        text: query.text.clone(),
        database: binder.database.clone(),
        sources: binder.sources.to_keep(),
        dialect: Some(Dialect { settings: settings_of_text(context.settings), macros: called }),
        macros,
    };
    let column = |output: Output| Field::new(output.name, binder.columns[output.id].data_type.clone());
    Ok((view, outputs.into_iter().map(column).collect()))
}

impl View {
    /// The tables that its text names, in order.
    pub fn mentions(&self, context: &Context) -> Result<Vec<Mention>> {
        Ok(Binder::new(context).expand(self)?.1.mentions.into_values().collect())
    }
}

impl Binder<'_> {
    pub(super) fn view(&mut self, table: &Table, view: &View) -> Result<Relation> {
        let name = table.full_name();
        if self.views.open.contains(&name) {
            return Err(Error::invalid(format!("the view `{name}` reads itself")));
        }
        self.views.reached.insert(name.clone());
        self.views.open.push(name.clone());
        let relation = self.expand(view).and_then(|(relation, sources)| match view.dialect {
            None if relation.outputs.len() > table.columns.len() => self.narrowed(relation, &sources, table, view),
            _ => Ok(relation),
        });
        self.views.open.pop();
        // The view's own text is not the statement's, so its spans mean nothing to the user.
        let in_view = |error: Error| {
            if self.views.open.is_empty() {
                error.without_span().context(format!("in the view `{name}`"))
            } else {
                error
            }
        };
        relation.and_then(|relation| as_declared(relation, table)).map_err(in_view)
    }

    /// Binds the view's text with a binder of its own, which knows no name of the statement's.
    fn expand(&mut self, view: &View) -> Result<(Relation, Sources)> {
        let query = mr_syntax::parse_query(&view.text).map_err(|error| Error::invalid(error.to_string()))?;
        let session = self.session;
        let (settings, macros): (_, BTreeMap<String, Macro>) = match &view.dialect {
            Some(dialect) => (
                with_settings_of_text(session.settings, &dialect.settings)?,
                macros::from_texts(session, &view.macros, &dialect.macros)?,
            ),
            None => (session.settings.clone(), session.macros.clone()),
        };
        let context = Context { settings: &settings, macros: &macros, ..*session };
        let mut inner = Binder { session, database: view.database.clone(), view: Some(view), ..Binder::new(&context) };
        self.swap_statement(&mut inner);
        let relation = inner.query(&query);
        self.swap_statement(&mut inner);
        Ok((relation?, inner.sources))
    }

    /// Hands over what belongs to the whole statement.
    fn swap_statement(&mut self, other: &mut Binder) {
        mem::swap(&mut self.columns, &mut other.columns);
        mem::swap(&mut self.warnings, &mut other.warnings);
        mem::swap(&mut self.budget, &mut other.budget);
        mem::swap(&mut self.views, &mut other.views);
    }
}

fn as_declared(Relation { plan, outputs }: Relation, view: &Table) -> Result<Relation> {
    if outputs.len() != view.columns.len() {
        let message = format!("its query now gives {} columns for its {}", outputs.len(), view.columns.len());
        return Err(Error::invalid(message).with_help(REDEFINE));
    }
    let named = |(column, output): (&Field, Output)| Output { name: column.name.clone(), table: None, id: output.id };
    Ok(Relation { plan, outputs: view.columns.iter().zip(outputs).map(named).collect() })
}

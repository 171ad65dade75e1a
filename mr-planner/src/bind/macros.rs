//! CREATE TEMPORARY MACRO: an expression with typed parameters, copied into each call.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use mr_core::{Error, Field, Result};
use mr_expr::Expr;
use mr_syntax::ast;

use super::names::Clause;
use super::scope::{Scope, ScopeColumn};
use super::view::{settings_of_text, with_settings_of_text};
use super::{Binder, Context, data_type, invalid};
use crate::view::{Dialect, MacroText};

/// The body is bound when the macro is defined, so it keeps the meaning that other macros had then.
#[derive(Clone, Debug)]
pub struct Macro(Arc<Definition>);

#[derive(Debug)]
struct Definition {
    parameters: Vec<Field>,
    /// Its columns are positions in `parameters`.
    body: Expr,
    /// With `settings` and `called`, what a view stores to bind the body again.
    text: String,
    settings: BTreeMap<String, String>,
    called: BTreeMap<String, Macro>,
}

impl Macro {
    pub fn define(context: &Context, definition: &ast::CreateMacro) -> Result<Self> {
        let names = definition.parameters.iter().map(|parameter| &parameter.name);
        if let Some(repeated) = names.duplicates_by(|name| &name.name).next() {
            return Err(invalid(format!("the macro has two parameters named `{repeated}`"), repeated.span));
        }
        let field = |written: &ast::ColumnDef| Ok(Field::new(&written.name.name, data_type(&written.data_type)?));
        let parameters = definition.parameters.iter().map(field).collect::<Result<_>>()?;
        Self::bind(context, parameters, &definition.body.tree, &definition.body.text)
    }

    fn bind(context: &Context, parameters: Vec<Field>, tree: &ast::Expr, text: &str) -> Result<Self> {
        let mut binder = Binder::new(context);
        let mut scope = Scope::default();
        for Field { name, data_type } in &parameters {
            let position = binder.columns.add(name, data_type.clone());
            scope.push(ScopeColumn::new(None, name, binder.columns.expr(position)));
        }
        let body = binder.in_scope(&mut scope, Clause::Standalone, |binder| binder.expr(tree))?;
        let settings = settings_of_text(context.settings);
        Ok(Self(Arc::new(Definition { parameters, body, text: text.into(), settings, called: binder.called_macros })))
    }
}

/// The texts of `macros` and of all that they call, and the positions of the former.
pub(super) fn to_texts(macros: &BTreeMap<String, Macro>) -> (Vec<MacroText>, Vec<usize>) {
    type Positions = HashMap<*const Definition, usize>;
    fn add(macros: &BTreeMap<String, Macro>, texts: &mut Vec<MacroText>, known: &mut Positions) -> Vec<usize> {
        let position = |(name, Macro(defined)): (&String, &Macro)| {
            if let Some(&position) = known.get(&Arc::as_ptr(defined)) {
                return position;
            }
            let dialect = Dialect { settings: defined.settings.clone(), macros: add(&defined.called, texts, known) };
            let (parameters, body) = (defined.parameters.clone(), defined.text.clone());
            known.insert(Arc::as_ptr(defined), texts.len());
            texts.push(MacroText { name: name.clone(), parameters, body, dialect });
            texts.len() - 1
        };
        macros.iter().map(position).collect()
    }
    let mut texts = vec![];
    let positions = add(macros, &mut texts, &mut Positions::new());
    (texts, positions)
}

/// The reverse of [`to_texts`].
pub(super) fn from_texts(session: &Context, texts: &[MacroText], wanted: &[usize]) -> Result<BTreeMap<String, Macro>> {
    let pick = |defined: &[(String, Macro)], positions: &[usize]| {
        let picked: Option<BTreeMap<_, _>> = positions.iter().map(|&position| defined.get(position).cloned()).collect();
        picked.ok_or_else(|| Error::invalid("the catalog lacks one of its macros"))
    };
    let mut defined = vec![];
    for MacroText { name, parameters, body, dialect } in texts {
        let settings = with_settings_of_text(session.settings, &dialect.settings)?;
        let context = Context { settings: &settings, macros: &pick(&defined, &dialect.macros)?, ..*session };
        let tree = mr_syntax::parse_expr(body).map_err(|error| Error::invalid(error.to_string()))?;
        defined.push((name.clone(), Macro::bind(&context, parameters.clone(), &tree, body)?));
    }
    pick(&defined, wanted)
}

impl Binder<'_> {
    pub(super) fn expand_macro(&mut self, name: &str, called: &Macro, args: Vec<Expr>) -> Result<Expr> {
        self.called_macros.insert(name.into(), called.clone());
        let Macro(called) = called;
        let types = || called.parameters.iter().map(|parameter| &parameter.data_type);
        if args.len() != called.parameters.len() {
            let expected = types().join(", ");
            return Err(Error::invalid(format!("the macro `{name}` takes ({expected}), not {} arguments", args.len())));
        }
        let args: Vec<_> = args.into_iter().zip(types()).map(|(arg, to)| mr_expr::cast(arg, to)).try_collect()?;
        for position in called.body.columns() {
            self.spend_on(&args[position])?;
        }
        let mut body = called.body.clone();
        body.replace(&mut |part| Some(args[part.as_column()?].clone()));
        self.spend_on(&body)?;
        Ok(body)
    }
}

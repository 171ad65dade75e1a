//! UNION, INTERSECT, EXCEPT and VALUES: rows from several places, brought to common types.
//!
//! INTERSECT and EXCEPT count how often each distinct row comes from each operand, and decide by the counts.

use itertools::Itertools;
use mr_core::{DataType, Result};
use mr_expr::Expr;
use mr_syntax::Span;
use mr_syntax::ast::{self, SetOperator};

use super::expression::{binary, only_if};
use super::literal::{bigint, int};
use super::names::Block;
use super::{At, Binder, Output, Relation, invalid};
use crate::logical::{ColumnId, Node, Plan};

/// The alias that Hive gives to a set operation, which headers show.
const ALIAS: &str = "_u1";

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        operands: &[ast::Query],
    ) -> Result<Relation> {
        let mut relations: Vec<_> = operands.iter().map(|operand| self.query(operand)).try_collect()?;
        let mut types = vec![DataType::Void; relations[0].outputs.len()];
        for (Relation { outputs, .. }, operand) in relations.iter().zip(operands) {
            if outputs.len() != types.len() {
                let message =
                    format!("this query has {} columns, but the first one has {}", outputs.len(), types.len());
                return Err(invalid(message, operand.span));
            }
            for (common, output) in types.iter_mut().zip(outputs) {
                widen(common, &self.columns[output.id].data_type, &output.name, operand.span)?;
            }
        }
        let mut relation = match operator {
            SetOperator::Union if all => self.union_all(relations, types)?,
            SetOperator::Union => self.union_all(relations, types).map(|united| self.distinct(united))?,
            SetOperator::Intersect | SetOperator::Except => {
                // All that EXCEPT subtracts counts as one operand.
                let last = if operator == SetOperator::Except { 1 } else { relations.len() - 1 };
                relations =
                    relations.into_iter().enumerate().map(|(n, relation)| self.tagged(relation, n.min(last))).collect();
                types.push(DataType::Int);
                let united = self.union_all(relations, types)?;
                self.by_counts(united, operator, all, last + 1)?
            }
        };
        relation.outputs.iter_mut().for_each(|output| output.table = Some(ALIAS.into()));
        Ok(relation)
    }

    fn union_all(&mut self, relations: Vec<Relation>, types: Vec<DataType>) -> Result<Relation> {
        let output = |(first, data_type): (&Output, &DataType)| Output {
            name: first.name.clone(),
            table: None,
            id: self.columns.add(&first.name, data_type.clone()),
        };
        let outputs: Vec<_> = relations[0].outputs.iter().zip(&types).map(output).collect();
        let (mut inputs, mut sources) = (vec![], vec![]);
        for relation in relations {
            let (mut ids, mut casts) = (vec![], vec![]);
            for (Output { id, name, .. }, data_type) in relation.outputs.into_iter().zip(&types) {
                if self.columns[id].data_type == *data_type {
                    ids.push(id);
                } else {
                    let converted = self.columns.add(name, data_type.clone());
                    casts.push((converted, mr_expr::cast(self.columns.expr(id), data_type)?));
                    ids.push(converted);
                }
            }
            inputs.push(self.extended(relation.plan, casts));
            sources.push(ids);
        }
        let columns = outputs.iter().map(|output| output.id).collect();
        Ok(Relation { plan: Plan { node: Node::Union { columns, sources }, inputs }, outputs })
    }

    pub(super) fn distinct(&mut self, Relation { plan, mut outputs }: Relation) -> Relation {
        let keys = self.as_keys(&mut outputs);
        Relation { plan: plan.then(Node::Aggregate { keys, calls: vec![] }), outputs }
    }

    /// The keys of an aggregate on all of `outputs`, which then name its results.
    fn as_keys(&mut self, outputs: &mut [Output]) -> Vec<(ColumnId, Expr)> {
        let key = |output: &mut Output| {
            let value = self.columns.expr(output.id);
            output.id = self.columns.add_like(output.id);
            (output.id, value)
        };
        outputs.iter_mut().map(key).collect()
    }

    /// Adds a last column that holds the operand's number.
    fn tagged(&mut self, Relation { plan, mut outputs }: Relation, number: usize) -> Relation {
        let id = self.columns.add("operand", DataType::Int);
        outputs.push(Output { name: "operand".into(), table: None, id });
        Relation { plan: self.extended(plan, vec![(id, int(number as i64))]), outputs }
    }

    fn by_counts(&mut self, tagged: Relation, operator: SetOperator, all: bool, operands: usize) -> Result<Relation> {
        let Relation { plan, mut outputs } = tagged;
        let tag = outputs.pop().map(|tag| self.columns.expr(tag.id)).expect("the last column is the tag");
        let (mut calls, mut counts) = (vec![], vec![]);
        for number in 0..operands {
            let is_from_here = only_if(binary("=", tag.clone(), int(number as i64))?, Expr::boolean(true))?;
            let id = self.columns.add("count", DataType::BigInt);
            calls.push((id, mr_expr::aggregate::call("count", vec![is_from_here], false)?));
            counts.push(self.columns.expr(id));
        }
        let copies = match operator {
            SetOperator::Intersect => mr_expr::call("least", counts)?,
            _ if all => mr_expr::call("-", counts)?,
            _ => only_if(binary("=", counts[1].clone(), bigint(0))?, bigint(1))?,
        };
        let keys = self.as_keys(&mut outputs);
        let mut plan =
            plan.then(Node::Aggregate { keys, calls }).filtered(vec![binary(">", copies.clone(), bigint(0))?]);
        if all {
            let call = mr_expr::generator::call("replicate_rows", vec![copies, Expr::boolean(true)])?;
            plan = self.generate(plan, call, false, &[])?.plan;
        }
        Ok(Relation { plan, outputs })
    }

    pub(super) fn values(&mut self, rows: &[Vec<ast::Expr>]) -> Result<Relation> {
        let bind_rows = |binder: &mut Self| rows.iter().map(|row| binder.exprs(row)).collect::<Result<Vec<_>>>();
        let mut bound = self.in_block(&mut Block::default(), bind_rows)?;
        let mut types = vec![DataType::Void; rows[0].len()];
        for (row, written) in bound.iter().zip(rows) {
            for ((common, value), written) in types.iter_mut().zip(row).zip(written) {
                widen(common, &value.data_type, "this value", written.span)?;
            }
        }
        for (row, written) in bound.iter_mut().zip(rows) {
            let cast = |(value, data_type)| mr_expr::cast(value, data_type);
            *row = row.drain(..).zip(&types).map(cast).try_collect().at(written[0].span)?;
        }
        Ok(self.values_of(bound, types))
    }

    pub(super) fn values_of(&mut self, rows: Vec<Vec<Expr>>, types: Vec<DataType>) -> Relation {
        let output = |(position, data_type): (usize, DataType)| {
            let name = format!("col{}", position + 1);
            Output { id: self.columns.add(&name, data_type), name, table: None }
        };
        let outputs: Vec<_> = types.into_iter().enumerate().map(output).collect();
        let columns = outputs.iter().map(|output| output.id).collect();
        Relation { plan: Plan::leaf(Node::Values { columns, rows }), outputs }
    }
}

/// Makes `common` a type that holds `next` as well.
fn widen(common: &mut DataType, next: &DataType, name: &str, span: Span) -> Result<()> {
    *common = mr_expr::common_type(common, next).ok_or_else(|| {
        invalid(format!("{name} is {next}, which does not go with the {common} above it"), span)
            .with_help("CAST one to the type of the other")
    })?;
    Ok(())
}

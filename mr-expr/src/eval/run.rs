//! One pass of a program over one batch.

use foldhash::HashMap;
use mr_core::column::{self, BooleanBuffer};
use mr_core::{Batch, Result};

use super::program::{Cost, Graph, Instruction, NodeId};
use crate::declare::{Args, Kernel, Operand};

/// Costly work is done on every row when more than this share needs it, since picking rows out is work too.
const DENSE_SHARE: f64 = 0.75;

pub struct Run<'a> {
    pub graph: &'a Graph,
    kernels: &'a mut [Kernel],
    batch: &'a Batch,
    /// The first is the whole batch, and each further one is some of the rows of the one before.
    scopes: Vec<Scope>,
}

#[derive(Default)]
struct Scope {
    /// Rows of the scope before. Unused in the first.
    picked: Vec<u32>,
    shared: HashMap<NodeId, Operand>,
}

/// The values of a node that was asked for some rows.
pub struct Partial {
    pub values: Operand,
    /// Whether `values` holds the rows asked for alone, or else all rows.
    pub is_packed: bool,
}

impl<'a> Run<'a> {
    pub fn new(graph: &'a Graph, kernels: &'a mut [Kernel], batch: &'a Batch) -> Self {
        Self { graph, kernels, batch, scopes: vec![Scope::default()] }
    }

    /// How many rows are being computed.
    pub fn rows(&self) -> usize {
        match &self.scopes[..] {
            [_, .., innermost] => innermost.picked.len(),
            _ => self.batch.rows(),
        }
    }

    pub fn value(&mut self, id: NodeId) -> Result<Operand> {
        let depth = self.scopes.len() - 1;
        if let Some(known) = self.known(id, depth) {
            return Ok(known);
        }
        let node = &self.graph.nodes[id];
        let value = match &node.instruction {
            Instruction::Input(_) | Instruction::Constant(_) => unreachable!("inputs and constants are always known"),
            Instruction::Apply { kernel, operands } => self.apply(id, *kernel, operands)?,
            Instruction::Connect { decisive } => self.connect(&node.args, *decisive)?,
            Instruction::Case => self.case(&node.args)?,
            Instruction::Coalesce => self.coalesce(&node.args)?,
        };
        self.keep(id, depth, &value);
        Ok(value)
    }

    /// Computes a node for the `needed` rows, of which there is at least one, and for the others only if that pays.
    pub fn value_among(&mut self, id: NodeId, needed: &BooleanBuffer) -> Result<Partial> {
        let node = &self.graph.nodes[id];
        let is_at_hand = node.is_shared && self.scopes.last().is_some_and(|scope| scope.shared.contains_key(&id));
        let on_all_rows = match node.cost {
            _ if is_at_hand => true,
            Cost::Cheap => true,
            Cost::Wasteful => needed.count_set_bits() as f64 > DENSE_SHARE * needed.len() as f64,
            Cost::Forbidden => needed.count_set_bits() == needed.len(),
        };
        if on_all_rows {
            return Ok(Partial { values: self.value(id)?, is_packed: false });
        }
        self.scopes.push(Scope { picked: needed.set_indices_u32().collect(), ..Scope::default() });
        let values = self.value(id);
        self.scopes.pop();
        Ok(Partial { values: values?, is_packed: true })
    }

    /// The node's value in the scope at `depth`, if it can be had without computing it.
    fn known(&mut self, id: NodeId, depth: usize) -> Option<Operand> {
        let node = &self.graph.nodes[id];
        match &node.instruction {
            Instruction::Constant(constant) => return Some(constant.clone()),
            Instruction::Input(position) if depth == 0 => {
                return Some(Operand::varying(self.batch.column(*position).clone()));
            }
            Instruction::Input(_) => {}
            _ if !node.is_shared => return None,
            _ => {}
        }
        if let Some(kept) = self.scopes[depth].shared.get(&id) {
            return Some(kept.clone());
        }
        let mut value = self.known(id, depth.checked_sub(1)?)?;
        if !value.is_constant {
            value.column = column::take(&value.column, &self.scopes[depth].picked);
        }
        self.keep(id, depth, &value);
        Some(value)
    }

    fn keep(&mut self, id: NodeId, depth: usize, value: &Operand) {
        if self.graph.nodes[id].is_shared {
            self.scopes[depth].shared.insert(id, value.clone());
        }
    }

    fn apply(&mut self, id: NodeId, kernel: usize, nodes: &[NodeId]) -> Result<Operand> {
        let operands: Vec<_> = nodes.iter().map(|&node| self.value(node)).collect::<Result<_>>()?;
        let (graph, rows) = (self.graph, self.rows());
        let describe = |row| graph.describe(id, nodes, &operands, row);
        let args = Args { operands: &operands, rows, describe: &describe, warnings: &graph.warnings };
        self.kernels[kernel](&args).map(Operand::varying)
    }
}

//! Expressions compiled for one task.

use std::cell::RefCell;

use foldhash::HashMap;
use itertools::Itertools;
use mr_core::report::Warning;
use mr_core::{ColumnExt, DataType, Error, Result, Value};

use super::repeats;
use crate::declare::{Args, Kernel, Operand};
use crate::{Environment, Expr, Op};

/// A position in [`Graph::nodes`].
pub type NodeId = usize;

pub struct Program {
    pub graph: Graph,
    /// Apart from the graph, because a kernel changes as it runs.
    pub kernels: Vec<Kernel>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub roots: Vec<NodeId>,
    pub column_names: Vec<String>,
    pub warnings: RefCell<Vec<Warning>>,
}

pub struct Node {
    pub instruction: Instruction,
    pub op: Op,
    pub args: Vec<NodeId>,
    pub data_type: DataType,
    /// The highest of this node and those below it.
    pub cost: Cost,
    /// Whether its value is wanted more than once, and so worth keeping.
    pub is_shared: bool,
}

pub enum Instruction {
    Input(usize),
    Constant(Operand),
    /// Applies a kernel to some or all of the node's arguments.
    Apply {
        kernel: usize,
        operands: Vec<NodeId>,
    },
    /// AND or OR, by the value that settles the whole.
    Connect {
        decisive: bool,
    },
    Case,
    Coalesce,
}

/// What it means to compute a node for rows that do not need it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// Less work than leaving them out.
    Cheap,
    Wasteful,
    /// It could fail on them, or use up random numbers.
    Forbidden,
}

impl Program {
    pub fn compile(exprs: &[Expr], environment: &Environment) -> Result<Self> {
        let program = Self { graph: Graph::default(), kernels: vec![] };
        let mut compiler = Compiler { program, known: HashMap::default(), groundwork: HashMap::default(), environment };
        compiler.program.graph.roots = exprs.iter().map(|expr| compiler.add(expr)).collect::<Result<_>>()?;
        let Graph { nodes, roots, .. } = &mut compiler.program.graph;
        let mut uses = vec![0; nodes.len()];
        nodes.iter().flat_map(|node| &node.args).chain(&*roots).for_each(|&used| uses[used] += 1);
        nodes.iter_mut().zip(uses).for_each(|(node, uses)| node.is_shared |= uses > 1);
        Ok(compiler.program)
    }
}

struct Compiler<'a> {
    program: Program,
    known: HashMap<(&'a Op, &'a DataType, Vec<NodeId>), NodeId>,
    /// By function and first argument.
    groundwork: HashMap<(&'a Op, NodeId), NodeId>,
    environment: &'a Environment,
}

impl<'a> Compiler<'a> {
    fn add(&mut self, expr: &'a Expr) -> Result<NodeId> {
        let args: Vec<_> = expr.args.iter().map(|arg| self.add(arg)).collect::<Result<_>>()?;
        let key = (&expr.op, &expr.data_type, args.clone());
        if let Some(&node) = self.known.get(&key) {
            return Ok(node);
        }
        let traits = expr.traits();
        let own_cost = match traits {
            _ if traits.can_fail || traits.varies => Cost::Forbidden,
            _ if traits.cheap => Cost::Cheap,
            _ => Cost::Wasteful,
        };
        let instruction = self.instruction(expr, &args)?;
        let nodes = &mut self.program.graph.nodes;
        let cost = args.iter().map(|&arg| nodes[arg].cost).fold(own_cost, Cost::max);
        nodes.push(Node {
            instruction,
            op: expr.op.clone(),
            args,
            data_type: expr.data_type.clone(),
            cost,
            is_shared: false,
        });
        if !traits.varies {
            self.known.insert(key, nodes.len() - 1);
        }
        Ok(nodes.len() - 1)
    }

    fn instruction(&mut self, expr: &'a Expr, args: &[NodeId]) -> Result<Instruction> {
        let kernel = match &expr.op {
            Op::Column(position) => return Ok(Instruction::Input(*position)),
            Op::Literal(value) => return Ok(Instruction::Constant(Operand::constant(value, &expr.data_type))),
            Op::And => return Ok(Instruction::Connect { decisive: false }),
            Op::Or => return Ok(Instruction::Connect { decisive: true }),
            Op::Case => return Ok(Instruction::Case),
            Op::Call(name) if name == "coalesce" => return Ok(Instruction::Coalesce),
            Op::Call(name) => self.prepare(name, expr)?,
            Op::Cast => {
                let convert = crate::cast::conversion(&expr.args[0].data_type, &expr.data_type)?;
                Box::new(move |args: &Args| Ok(convert(&args.column(0))))
            }
        };
        let absorbs_literals = expr.traits().absorbs_literals;
        let is_operand = |&at: &usize| at == 0 || !absorbs_literals || expr.args[at].as_literal().is_none();
        let mut operands: Vec<_> = (0..args.len()).filter(is_operand).map(|at| args[at]).collect();
        operands.extend(expr.traits().shares.map(|kernel| self.groundwork(&expr.op, args[0], kernel)));
        self.program.kernels.push(if repeats::may_pay(expr) { repeats::once_per_value(kernel) } else { kernel });
        Ok(Instruction::Apply { kernel: self.program.kernels.len() - 1, operands })
    }

    /// See [`crate::declare::Function::shares`].
    fn groundwork(&mut self, op: &'a Op, arg: NodeId, kernel: fn() -> Kernel) -> NodeId {
        let Program { graph: Graph { nodes, .. }, kernels } = &mut self.program;
        *self.groundwork.entry((op, arg)).or_insert_with(|| {
            let instruction = Instruction::Apply { kernel: kernels.len(), operands: vec![arg] };
            let cost = nodes[arg].cost.max(Cost::Wasteful);
            kernels.push(kernel());
            nodes.push(Node {
                instruction,
                op: op.clone(),
                args: vec![arg],
                data_type: DataType::Binary,
                cost,
                is_shared: true,
            });
            nodes.len() - 1
        })
    }

    fn prepare(&self, name: &str, call: &Expr) -> Result<Kernel> {
        let own_environment;
        let mut environment = self.environment;
        if call.traits().varies {
            // Two calls of `rand()` must not draw the same numbers, nor repeat those of a task with the next seed.
            let mut seeds = fastrand::Rng::with_seed(environment.seed);
            let seed =
                seeds.u64(..) ^ fastrand::Rng::with_seed(self.program.kernels.len() as u64).u64(..).rotate_left(32);
            own_environment = Environment { seed, ..environment.clone() };
            environment = &own_environment;
        }
        let kernel = call.function().and_then(|function| function.kernel(call, environment));
        kernel.unwrap_or_else(|| Err(Error::internal(format!("`{name}` was not resolved before it was evaluated"))))
    }
}

/// An error shows this much of an expression or a value.
const SHOWN_CHARACTERS: usize = 200;

impl Graph {
    /// Names a call that failed, with the values of its `operands` in `row`.
    pub fn describe(&self, call: NodeId, nodes: &[NodeId], operands: &[Operand], row: usize) -> String {
        let text = |node: NodeId| {
            let name = |column: usize| self.column_names.get(column).cloned().unwrap_or(format!("_col{column}"));
            shortened(self.expr(node).display(&name))
        };
        let varying = nodes.iter().zip(operands).filter(|(_, operand)| !operand.is_constant);
        let value = |(&node, operand): (&NodeId, &Operand)| {
            let mut value = operand.column.value_at(row);
            // A huge string would take long to quote. No character has more than four bytes.
            if let Value::Bytes(bytes) = &mut value {
                bytes.truncate(4 * (SHOWN_CHARACTERS + 1));
            }
            let value = crate::display::literal(&value, &self.nodes[node].data_type);
            format!("`{}` is {}", text(node), shortened(value))
        };
        match varying.map(value).join(" and ") {
            values if values.is_empty() => format!("cannot compute `{}`", text(call)),
            values => format!("cannot compute `{}` where {values}", text(call)),
        }
    }

    fn expr(&self, node: NodeId) -> Expr {
        let Node { op, args, data_type, .. } = &self.nodes[node];
        Expr { op: op.clone(), args: args.iter().map(|&arg| self.expr(arg)).collect(), data_type: data_type.clone() }
    }
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(SHOWN_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    text
}

//! A tree of joins, taken apart into its relations and the terms that connect them.
//!
//! Inner joins go in any order. A semi, anti or left join treats each left row by itself, so it may come anywhere after
//! the relations that its ON reads: its right side is a *dependent*.

use std::collections::HashMap;
use std::ops::BitOr;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::Expr;

use crate::estimate::Estimate;
use crate::logical::join_keys::equal_columns;
use crate::logical::terms::is_movable;
use crate::logical::{ColumnId, Columns, JoinKind, JoinSide, Node, Plan};

/// The search takes time in the cube of this. A larger tree is ordered in parts.
const MAX_RELATIONS: usize = 32;

/// Which of the graph's relations and dependents, a bit for each.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Members(u32);

pub struct Relation {
    pub plan: Plan,
    pub side: JoinSide,
    pub members: Members,
    pub estimate: Estimate,
}

pub struct Dependent {
    pub relation: Relation,
    pub kind: JoinKind,
    pub on: Vec<Expr>,
    pub needs: Members,
}

#[derive(Default)]
pub struct Graph {
    pub relations: Vec<Relation>,
    pub dependents: Vec<Dependent>,
    /// Those that are not yet in a join, with whose columns they read.
    pub terms: Vec<(Members, Expr)>,
    /// Columns that are all equal. With `a = b` and `b = c`, `a` may join `c` too.
    classes: Vec<Vec<(Members, ColumnId)>>,
    owners: HashMap<ColumnId, Members>,
}

/// Readies a plan that is no part of the graph, and estimates it.
type Prepare<'a> = &'a mut dyn FnMut(&mut Plan) -> Result<Estimate>;

impl Members {
    pub fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for Members {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub fn is_worth_ordering(plan: &Plan) -> bool {
    matches!(plan.node, Node::Join(_)) && (3..=MAX_RELATIONS).contains(&relation_count(plan))
}

/// How many of a node's first inputs belong to its graph. A join with a hint stays as it was written.
fn inputs_in_graph(plan: &Plan) -> usize {
    match &plan.node {
        Node::Join(join) if !join.on.iter().all(is_movable) => 0,
        Node::Join(join) if join.sides.iter().any(|side| side.map_join_hint || side.stream_hint) => 0,
        Node::Join(join) => match join.kind {
            JoinKind::Inner => 2,
            JoinKind::Left | JoinKind::Semi | JoinKind::Anti => 1,
            JoinKind::Right | JoinKind::Full => 0,
        },
        Node::Filter(predicate) if is_movable(predicate) => inputs_in_graph(&plan.inputs[0]).min(1),
        node if node.only_picks() => inputs_in_graph(&plan.inputs[0]).min(1),
        _ => 0,
    }
}

fn relation_count(plan: &Plan) -> usize {
    match inputs_in_graph(plan) {
        0 => 1,
        inner => plan.inputs[..inner].iter().map(relation_count).sum::<usize>() + plan.inputs.len() - inner,
    }
}

impl Graph {
    pub fn of(plan: Plan, columns: &Columns, prepare: Prepare) -> Result<Self> {
        let (mut graph, mut terms) = (Self::default(), vec![]);
        graph.add(plan, JoinSide::default(), &mut terms, prepare)?;
        for term in terms {
            match equal_columns(&term).filter(|&pair| graph.may_share_class(pair, columns)) {
                Some(pair) => graph.unite(pair),
                None => graph.terms.push((graph.owners_of(&term), term)),
            }
        }
        graph.apply_own_terms(columns)?;
        Ok(graph)
    }

    fn add(&mut self, mut plan: Plan, side: JoinSide, terms: &mut Vec<Expr>, prepare: Prepare) -> Result<()> {
        if inputs_in_graph(&plan) == 0 {
            let relation = self.relation(plan, side, prepare)?;
            self.relations.push(relation);
            return Ok(());
        }
        let first = plan.inputs.remove(0);
        let join = match plan.node {
            Node::Join(join) => join,
            node => {
                terms.extend(if let Node::Filter(predicate) = node { predicate.into_conjuncts() } else { vec![] });
                return self.add(first, side, terms, prepare);
            }
        };
        let ([left, right], second) = (join.sides, plan.inputs.remove(0));
        self.add(first, left, terms, prepare)?;
        if join.kind == JoinKind::Inner {
            terms.extend(join.on);
            return self.add(second, right, terms, prepare);
        }
        let needs = join.on.iter().fold(Members::default(), |needs, term| needs | self.owners_of(term));
        let relation = self.relation(second, right, prepare)?;
        self.dependents.push(Dependent { relation, kind: join.kind, on: join.on, needs });
        Ok(())
    }

    fn relation(&mut self, mut plan: Plan, side: JoinSide, prepare: Prepare) -> Result<Relation> {
        let (members, estimate) = (Members(1 << (self.relations.len() + self.dependents.len())), prepare(&mut plan)?);
        self.owners.extend(estimate.columns.keys().map(|&id| (id, members)));
        Ok(Relation { plan, side, members, estimate })
    }

    fn owners_of(&self, term: &Expr) -> Members {
        term.columns().iter().filter_map(|id| self.owners.get(id).copied()).fold(Members::default(), BitOr::bitor)
    }

    /// Equality carries from one pair to the next only among columns that are compared in one way.
    fn may_share_class(&self, pair: [ColumnId; 2], columns: &Columns) -> bool {
        let [a, b] = pair.map(|id| &columns[id].data_type);
        let is_inner = |id| self.relations.iter().any(|relation| relation.members == self.owners[id]);
        pair[0] != pair[1] && (a == b || (a.is_integer() && b.is_integer())) && pair.iter().all(is_inner)
    }

    fn unite(&mut self, pair: [ColumnId; 2]) {
        let known = self.classes.extract_if(.., |class| class.iter().any(|(_, id)| pair.contains(id))).concat();
        self.classes
            .push(known.into_iter().chain(pair.map(|id| (self.owners[&id], id))).unique_by(|(_, id)| *id).collect());
    }

    /// Filters each relation by the terms that read no other. That includes two of its columns in one class.
    fn apply_own_terms(&mut self, columns: &Columns) -> Result<()> {
        for relation in &mut self.relations {
            let covered = self.terms.extract_if(.., |(needs, _)| relation.members.covers(*needs));
            let mut own = covered.map(|(_, term)| term).collect_vec();
            for class in &self.classes {
                for (a, b) in class.iter().filter(|(owner, _)| *owner == relation.members).tuple_windows() {
                    own.push(equality(a.1, b.1, columns)?);
                }
            }
            own.iter().for_each(|term| relation.estimate.filter(term));
            relation.plan.rewrite(|plan| plan.filtered(own));
        }
        Ok(())
    }

    /// The ON of an inner join of two relations.
    pub fn terms_between(&self, left: Members, right: Members, columns: &Columns) -> Result<Vec<Expr>> {
        let mut on = vec![];
        for class in &self.classes {
            let first_in = |side: Members| class.iter().find(|(owner, _)| side.covers(*owner)).map(|(_, id)| *id);
            if let (Some(a), Some(b)) = (first_in(left), first_in(right)) {
                on.push(equality(a, b, columns)?);
            }
        }
        on.extend(self.terms.iter().filter(|(needs, _)| (left | right).covers(*needs)).map(|(_, term)| term.clone()));
        Ok(on)
    }
}

fn equality(a: ColumnId, b: ColumnId, columns: &Columns) -> Result<Expr> {
    mr_expr::call("=", columns.exprs(&[a, b]))
}

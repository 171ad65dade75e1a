//! What an ON condition implies about the order of one side's values and the other's.
//!
//! The result is a [`Test`] that every matching pair passes. What is not understood counts as passed, and the join
//! still evaluates the whole condition on the pairs that are left.

use mr_expr::{Expr, Op};

use super::difference;

/// Each bound costs memory for every indexed row, so the terms of a longer condition are left out.
const MOST_BOUNDS: usize = 64;

#[derive(Clone)]
pub(super) enum Test {
    /// A position in the list of bounds.
    Bound(usize),
    All(Vec<Test>),
    Any(Vec<Test>),
}

impl Test {
    pub fn bounds(&self) -> Vec<usize> {
        match self {
            Self::Bound(at) => vec![*at],
            Self::All(tests) | Self::Any(tests) => tests.iter().flat_map(Self::bounds).collect(),
        }
    }
}

const ALWAYS: Test = Test::All(vec![]);

/// `indexed > probe`, or one of its three kin. It does not hold if either is NULL.
pub(super) struct Bound {
    pub indexed: Expr,
    pub probe: Expr,
    pub is_above: bool,
    pub is_strict: bool,
    /// Half of an equality that a NULL on either side satisfies too, as in NOT IN.
    pub has_wildcard: bool,
}

impl Bound {
    pub fn compares_sides(&self) -> bool {
        !self.indexed.columns().is_empty() && !self.probe.columns().is_empty()
    }
}

/// `None` if nothing compares a value of the `indexed` columns with one of the others.
///
/// Most pairs differ, so `!=` counts only as a last resort, and if a row `needs_one_match`. It then keeps the rows of a
/// key that are all alike from trying each other.
pub(super) fn implied_by(
    condition: &Expr,
    indexed: &dyn Fn(usize) -> bool,
    needs_one_match: bool,
) -> Option<(Test, Vec<Bound>)> {
    let read = |reads_unequal| read_terms(condition, Reader { indexed, reads_unequal, bounds: vec![] });
    match read(false) {
        None if needs_one_match => read(true),
        found => found,
    }
}

fn read_terms(condition: &Expr, mut reader: Reader) -> Option<(Test, Vec<Bound>)> {
    let mut tests = vec![];
    // A term that can fail has to see all the pairs that the terms before it let through.
    for term in condition.clone().into_conjuncts().iter().take_while(|term| !term.can_fail()) {
        let before = reader.bounds.len();
        let test = reader.test(term, Outcome::TRUE);
        if reader.bounds.len() <= MOST_BOUNDS { tests.push(test) } else { reader.bounds.truncate(before) }
    }
    reader.bounds.iter().any(Bound::compares_sides).then(|| (all(tests), reader.bounds))
}

/// The values that a boolean expression is required to have.
#[derive(Clone, Copy)]
struct Outcome {
    truth: bool,
    or_null: bool,
}

impl Outcome {
    const TRUE: Self = Self { truth: true, or_null: false };

    /// The functions that test for each outcome.
    const TESTS: [(&str, Self); 4] = [
        ("istrue", Self::TRUE),
        ("isfalse", Self { truth: false, or_null: false }),
        ("isnotfalse", Self { truth: true, or_null: true }),
        ("isnottrue", Self { truth: false, or_null: true }),
    ];

    fn opposite(self) -> Self {
        Self { truth: !self.truth, or_null: !self.or_null }
    }
}

struct Reader<'a> {
    indexed: &'a dyn Fn(usize) -> bool,
    reads_unequal: bool,
    bounds: Vec<Bound>,
}

impl Reader<'_> {
    fn test(&mut self, expr: &Expr, wanted: Outcome) -> Test {
        if self.is_indexed(expr).is_some() {
            let is_wanted = |(_, it): &(_, Outcome)| (it.truth, it.or_null) == (wanted.truth, wanted.or_null);
            let (name, _) = Outcome::TESTS.into_iter().find(is_wanted).expect("each outcome has a test");
            return self.one_sided(name, &[expr]);
        }
        match (&expr.op, expr.args.as_slice()) {
            (Op::And | Op::Or, terms) => {
                let needs_all = (expr.op == Op::And) == wanted.truth;
                self.connect(needs_all, terms, |reader, term| reader.test(term, wanted))
            }
            (Op::Call(name), [inner]) if name == "not" => self.test(inner, Outcome { truth: !wanted.truth, ..wanted }),
            (Op::Call(name), [inner]) => match Outcome::TESTS.into_iter().find(|(test, _)| test == name) {
                Some((_, tested)) => self.test(inner, if wanted.truth { tested } else { tested.opposite() }),
                None => ALWAYS,
            },
            (Op::Call(name), [value, items @ ..]) if name == "in" => {
                self.connect(!wanted.truth, items, |reader, item| reader.comparison("=", value, item, wanted))
            }
            (Op::Call(name), [a, b]) => self.comparison(name, a, b, wanted),
            _ => ALWAYS,
        }
    }

    fn comparison(&mut self, name: &str, a: &Expr, b: &Expr, wanted: Outcome) -> Test {
        // A NULL inside such a value can make the comparison NULL, which no bound would tell.
        if a.data_type.is_nested() && wanted.or_null {
            return ALWAYS;
        }
        let before = self.bounds.len();
        // NaN has its place in the order, so `NOT a < b` is `a >= b`.
        let holds = match (name, wanted.truth) {
            ("<", true) | (">=", false) => self.less(a, b, true),
            ("<=", true) | (">", false) => self.less(a, b, false),
            (">", true) | ("<=", false) => self.less(b, a, true),
            (">=", true) | ("<", false) => self.less(b, a, false),
            ("=", true) | ("!=", false) => {
                let test = all(vec![self.less(a, b, false), self.less(b, a, false)]);
                self.bounds[before..].iter_mut().for_each(|bound| bound.has_wildcard = wanted.or_null);
                test
            }
            ("!=", true) | ("=", false) if self.reads_unequal => {
                let tests = vec![self.less(a, b, true), self.less(b, a, true)];
                self.any(tests, before)
            }
            _ => return ALWAYS,
        };
        if !wanted.or_null {
            return holds;
        }
        let tests = vec![holds, self.one_sided("isnull", &[a]), self.one_sided("isnull", &[b])];
        self.any(tests, before)
    }

    fn less(&mut self, low: &Expr, high: &Expr, is_strict: bool) -> Test {
        let is_extreme = |expr: &Expr| expr.is_call("greatest") || expr.is_call("least");
        match (self.is_indexed(low), self.is_indexed(high)) {
            (Some(low_is_indexed), Some(is_above)) if low_is_indexed != is_above => {
                let [indexed, probe] = if is_above { [high, low] } else { [low, high] }.map(Expr::clone);
                self.bound(Bound { indexed, probe, is_above, is_strict, has_wildcard: false })
            }
            // `greatest(a.start, b.start) <= least(a.end, b.end)` is one way to say that intervals overlap.
            (None, _) if is_extreme(low) => {
                self.connect(low.is_call("greatest"), &low.args, |reader, low| reader.less(low, high, is_strict))
            }
            (_, None) if is_extreme(high) => {
                self.connect(high.is_call("least"), &high.args, |reader, high| reader.less(low, high, is_strict))
            }
            (Some(_), Some(_)) => self.one_sided(if is_strict { "<" } else { "<=" }, &[low, high]),
            _ => match difference::restate(low, high, &|expr| self.is_indexed(expr)) {
                Some(restated) => self.test(&restated, Outcome::TRUE),
                None => ALWAYS,
            },
        }
    }

    /// A call that reads one side alone is a bound too: its result is at least TRUE.
    fn one_sided(&mut self, name: &str, args: &[&Expr]) -> Test {
        let Ok(call) = mr_expr::call(name, args.iter().copied().cloned().collect()) else { return ALWAYS };
        let Some(is_above) = self.is_indexed(&call) else { return ALWAYS };
        let [indexed, probe] = if is_above { [call, Expr::boolean(true)] } else { [Expr::boolean(true), call] };
        self.bound(Bound { indexed, probe, is_above, is_strict: false, has_wildcard: false })
    }

    fn bound(&mut self, bound: Bound) -> Test {
        if bound.indexed.data_type.layout() != bound.probe.data_type.layout() {
            return ALWAYS;
        }
        self.bounds.push(bound);
        Test::Bound(self.bounds.len() - 1)
    }

    fn connect(&mut self, needs_all: bool, parts: &[Expr], mut test: impl FnMut(&mut Self, &Expr) -> Test) -> Test {
        let before = self.bounds.len();
        let tests = parts.iter().map(|part| test(self, part)).collect();
        if needs_all { all(tests) } else { self.any(tests, before) }
    }

    /// The bounds from `first_bound` on are those of `tests`.
    fn any(&mut self, tests: Vec<Test>, first_bound: usize) -> Test {
        if tests.iter().any(is_always) {
            self.bounds.truncate(first_bound);
            return ALWAYS;
        }
        Test::Any(tests)
    }

    /// Whether `expr` is a value of an indexed row, or else of a probing row. `None` if it is neither.
    fn is_indexed(&self, expr: &Expr) -> Option<bool> {
        let columns = expr.columns();
        let indexed = columns.iter().filter(|&&column| (self.indexed)(column)).count();
        (expr.is_deterministic() && (indexed == 0 || indexed == columns.len())).then_some(indexed > 0)
    }
}

fn all(mut tests: Vec<Test>) -> Test {
    tests.retain(|test| !is_always(test));
    if tests.len() == 1 { tests.remove(0) } else { Test::All(tests) }
}

fn is_always(test: &Test) -> bool {
    matches!(test, Test::All(tests) if tests.is_empty())
}

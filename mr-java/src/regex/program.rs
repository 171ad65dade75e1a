//! A pattern as instructions for the backtracker.
//!
//! Registers `2n` and `2n + 1` hold the start and end of group `n`. Those after the groups are scratch space.

use std::ops::Range;

use memchr::memmem::Finder;
use regex_syntax::hir::ClassUnicode;

use super::tree::{Anchor, Case, Node};
use crate::text::char_at;

#[derive(Clone, Debug)]
pub struct Program {
    pub ops: Vec<Op>,
    pub register_count: usize,
    /// The bytes that a match can start with; `None` if it may be empty. Non-ASCII bytes are all in or all out.
    pub first_bytes: Option<Box<[bool; 256]>>,
    /// The text that every match starts with, if that is more than a byte.
    pub prefix: Option<Finder<'static>>,
    pub starts_anchored: bool,
}

/// Unless it says otherwise, an instruction continues with the next one or fails.
#[derive(Clone, Debug)]
pub enum Op {
    Byte(u8),
    Bytes(Box<[u8]>),
    Run(Box<Run>),
    Assert(Anchor),
    /// Goes on, and comes back to `otherwise` on failure.
    Fork {
        otherwise: usize,
    },
    Jump(usize),
    /// Notes the start of a group in a scratch register, since a back-reference must still see the previous round.
    Open {
        scratch: usize,
    },
    Close {
        scratch: usize,
        group: usize,
    },
    /// Register `counter` counts the rounds of a loop, and the one after it holds where the latest round began.
    ResetLoop {
        counter: usize,
    },
    /// Chooses between another round, which comes next, and `exit`.
    Loop {
        counter: usize,
        min: usize,
        max: usize,
        lazy: bool,
        exit: usize,
    },
    BeginRound {
        counter: usize,
    },
    BackReference {
        group: usize,
        case: Case,
    },
    /// Runs the instructions up to their own `Accept` as a pattern of their own, then continues at `next`.
    Inner {
        kind: Inner,
        next: usize,
    },
    Accept,
}

#[derive(Clone, Copy, Debug)]
pub enum Inner {
    Atomic,
    Ahead { negated: bool },
    Behind { negated: bool, min_chars: usize, max_chars: usize },
}

/// Between `min` and `max` characters of one set: the common loop, which needs no bookkeeping for each round.
#[derive(Clone, Debug)]
pub struct Run {
    pub set: CharSet,
    pub min: usize,
    pub max: usize,
    pub lazy: bool,
    /// The ASCII byte that must come next, if known. Other places to stop are not worth trying.
    pub followed_by: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct CharSet {
    /// False for every non-ASCII byte.
    pub ascii: [bool; 256],
    class: ClassUnicode,
}

impl CharSet {
    fn new(class: &ClassUnicode) -> Self {
        let mut ascii = [false; 256];
        for range in class.iter().filter(|range| range.start().is_ascii()) {
            ascii[range.start() as usize..=(range.end() as usize).min(0x7F)].fill(true);
        }
        Self { ascii, class: class.clone() }
    }

    /// The position after the character at `position`, if that is a member.
    #[inline]
    pub fn step(&self, text: &[u8], position: usize) -> Option<usize> {
        let byte = *text.get(position)?;
        if byte.is_ascii() {
            return self.ascii[usize::from(byte)].then_some(position + 1);
        }
        let (character, len) = char_at(text, position)?;
        let ranges = self.class.ranges();
        let candidate = ranges.get(ranges.partition_point(|range| range.end() < character))?;
        (candidate.start() <= character).then_some(position + len)
    }

    /// The position after the members that stand at `position`, or after the first `most` of them.
    #[inline(always)]
    pub fn pass(&self, text: &[u8], mut position: usize, most: usize) -> usize {
        let mut taken = 0;
        loop {
            let room = &text[position..][..(most - taken).min(text.len() - position)];
            let ascii = room.iter().position(|&byte| !self.ascii[usize::from(byte)]).unwrap_or(room.len());
            (position, taken) = (position + ascii, taken + ascii);
            match self.step(text, position) {
                Some(after) if taken < most => (position, taken) = (after, taken + 1),
                _ => return position,
            }
        }
    }
}

impl Run {
    /// The first match from `start` on, for the run that [`Program::lone_run`] gives.
    #[inline]
    pub fn find(&self, text: &[u8], mut start: usize) -> Option<Range<usize>> {
        loop {
            start += text[start..].iter().position(|&byte| self.set.ascii[usize::from(byte)] | !byte.is_ascii())?;
            match self.set.step(text, start) {
                Some(next) => return Some(start..self.set.pass(text, next, self.max - 1)),
                None => start += char_at(text, start)?.1,
            }
        }
    }
}

impl Program {
    /// The whole pattern, if it is like `[,;]` or `\s+`. Such a one has no choices to go back on.
    #[inline]
    pub fn lone_run(&self) -> Option<&Run> {
        let [Op::Run(run), Op::Accept] = &self.ops[..] else { return None };
        (run.min == 1 && !run.lazy).then_some(run)
    }

    /// `group_count` includes group 0.
    pub fn compile(tree: &Node, group_count: usize) -> Self {
        let mut first_bytes = Box::new([false; 256]);
        let may_be_empty = mark_first_bytes(tree, &mut first_bytes);
        let mut compiler = Compiler { ops: Vec::new(), group_count, register_count: 2 * group_count };
        compiler.emit(tree);
        let Compiler { mut ops, register_count, .. } = compiler;
        ops.push(Op::Accept);
        note_following_bytes(&mut ops);
        let first = ops.iter().find(|op| !matches!(op, Op::Open { .. }));
        let starts_anchored = matches!(first, Some(Op::Assert(Anchor::Start)));
        let prefix = if let Some(Op::Bytes(bytes)) = first { Some(Finder::new(bytes).into_owned()) } else { None };
        Self { ops, register_count, prefix, first_bytes: (!may_be_empty).then_some(first_bytes), starts_anchored }
    }
}

/// Returns whether `node` can match without taking a byte.
fn mark_first_bytes(node: &Node, bytes: &mut [bool; 256]) -> bool {
    let mut mark = |first: char, last: char| {
        let last = if last.is_ascii() { last as usize } else { 0xFF };
        bytes[(first as usize).min(0x80)..=last].fill(true);
    };
    match node {
        Node::Literal(text) => text.chars().next().map(|first| mark(first, first)).is_none(),
        Node::Class(class) => {
            class.iter().for_each(|range| mark(range.start(), range.end()));
            false
        }
        Node::BackReference { .. } => {
            mark(char::MIN, char::MAX);
            true
        }
        Node::Anchor(_) | Node::Look { .. } => true,
        Node::Sequence(nodes) => nodes.iter().all(|node| mark_first_bytes(node, bytes)),
        Node::Alternatives(nodes) => nodes.iter().filter(|node| mark_first_bytes(node, bytes)).count() > 0,
        Node::Group { body, .. } | Node::Atomic(body) => mark_first_bytes(body, bytes),
        Node::Repeat { body, min, .. } => mark_first_bytes(body, bytes) || *min == 0,
    }
}

fn note_following_bytes(ops: &mut [Op]) {
    let mut following = None;
    for op in ops.iter_mut().rev() {
        following = match op {
            Op::Byte(byte) => Some(*byte),
            Op::Bytes(bytes) => bytes.first().copied().filter(u8::is_ascii),
            Op::Open { .. } | Op::Close { .. } => following,
            Op::Run(run) => {
                run.followed_by = following;
                None
            }
            _ => None,
        };
    }
}

struct Compiler {
    ops: Vec<Op>,
    group_count: usize,
    register_count: usize,
}

impl Compiler {
    fn emit(&mut self, node: &Node) {
        match node {
            Node::Literal(text) => self.ops.push(match text.as_bytes() {
                &[byte] => Op::Byte(byte),
                bytes => Op::Bytes(bytes.into()),
            }),
            Node::Class(class) => self.emit_run(class, 1, 1, false),
            Node::Anchor(anchor) => self.ops.push(Op::Assert(*anchor)),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.emit(node)),
            Node::Alternatives(nodes) => self.emit_alternatives(&nodes.iter().collect::<Vec<_>>()),
            Node::Group { index, body } => {
                let scratch = self.allocate(1);
                self.ops.push(Op::Open { scratch });
                self.emit(body);
                self.ops.push(Op::Close { scratch, group: *index });
            }
            Node::Repeat { body, min, max, lazy } => self.emit_repeat(body, *min, max.unwrap_or(usize::MAX), *lazy),
            Node::Atomic(body) => self.emit_inner(Inner::Atomic, body),
            Node::Look { body, behind: false, negated } => self.emit_inner(Inner::Ahead { negated: *negated }, body),
            Node::Look { body, behind: true, negated } => {
                let (min_chars, max_chars) = body.length_bounds();
                self.emit_inner(Inner::Behind { negated: *negated, min_chars, max_chars }, body);
            }
            // Java accepts a reference to a group that does not exist. It never matches.
            Node::BackReference { index, .. } if *index >= self.group_count => {
                self.emit(&Node::Class(ClassUnicode::empty()));
            }
            Node::BackReference { index, case } => self.ops.push(Op::BackReference { group: *index, case: *case }),
        }
    }

    fn emit_run(&mut self, class: &ClassUnicode, min: usize, max: usize, lazy: bool) {
        self.ops.push(Op::Run(Box::new(Run { set: CharSet::new(class), min, max, lazy, followed_by: None })));
    }

    fn emit_alternatives(&mut self, branches: &[&Node]) {
        let Some((last, others)) = branches.split_last() else { return };
        let mut jumps = Vec::new();
        for branch in others {
            let fork = self.reserve();
            self.emit(branch);
            jumps.push(self.reserve());
            self.ops[fork] = Op::Fork { otherwise: self.ops.len() };
        }
        self.emit(last);
        for jump in jumps {
            self.ops[jump] = Op::Jump(self.ops.len());
        }
    }

    fn emit_repeat(&mut self, body: &Node, min: usize, max: usize, lazy: bool) {
        match body {
            Node::Class(class) => self.emit_run(class, min, max, lazy),
            Node::Literal(text) if text.len() == 1 => {
                self.emit_run(&super::class::of(&[text.as_bytes()[0].into()]), min, max, lazy);
            }
            _ if (min, max, lazy) == (0, 1, false) => self.emit_alternatives(&[body, &Node::empty()]),
            _ => {
                let counter = self.allocate(2);
                self.ops.push(Op::ResetLoop { counter });
                let head = self.reserve();
                self.ops.push(Op::BeginRound { counter });
                self.emit(body);
                self.ops.push(Op::Jump(head));
                self.ops[head] = Op::Loop { counter, min, max, lazy, exit: self.ops.len() };
            }
        }
    }

    fn emit_inner(&mut self, kind: Inner, body: &Node) {
        let head = self.reserve();
        self.emit(body);
        self.ops.push(Op::Accept);
        self.ops[head] = Op::Inner { kind, next: self.ops.len() };
    }

    /// Makes room for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.ops.push(Op::Accept);
        self.ops.len() - 1
    }

    fn allocate(&mut self, registers: usize) -> usize {
        self.register_count += registers;
        self.register_count - registers
    }
}

//! The classic chooser: the joins of the tuning articles, decided by settings and by the sizes of files.

use mr_core::settings::{AUTO_CONVERT_JOIN, NO_CONDITIONAL_TASK, NO_CONDITIONAL_TASK_SIZE, SMALL_TABLE_SIZE};
use mr_core::{Result, Settings};

use super::chooser::{Choice, Chooser, OpenJoin};
use crate::context::Context;
use crate::estimate::Estimated;
use crate::explain::bytes;
use crate::logical::{LEFT, Node, RIGHT};

pub struct Classic;

/// What `hive.mapjoin.smalltable.filesize` is compared with.
#[derive(Clone, Copy, PartialEq)]
enum Size {
    /// Of the files after partition pruning, or of an earlier job's output.
    Bytes(u64),
    /// An earlier job's output, in EXPLAIN.
    Unmeasured,
    /// It comes out of a shuffle.
    Shuffled,
}

impl Chooser for Classic {
    /// A side that comes out of a shuffle ends its job at this join anyway, so measuring it adds none.
    fn sides_to_measure(&self, join: &OpenJoin) -> Result<Vec<usize>> {
        let settings = join.context.settings;
        let converts = settings.get(&AUTO_CONVERT_JOIN);
        let is_useful = |side: usize| (converts && join.can_be_small(side)) || join.would_filter_other(side);
        let mut sides: Vec<_> = [LEFT, RIGHT].into_iter().filter(|&side| is_useful(side)).collect();
        if sides.is_empty() || join.forced_choice().is_some() {
            return Ok(vec![]);
        }
        let sizes = sizes(join)?;
        let shares_shuffle = sizes[LEFT] == Size::Shuffled && join.follows_join_on_same_key();
        let very_small = small_limit(settings).min(settings.get(&NO_CONDITIONAL_TASK_SIZE).0);
        let is_settled = converts && smallest_side(join, sizes).is_some_and(|(size, _)| size <= very_small);
        sides.retain(|&side| {
            sizes[side] == Size::Shuffled && !is_settled && !(shares_shuffle && (converts || side == LEFT))
        });
        Ok(sides)
    }

    fn choose(&self, join: &OpenJoin) -> Result<Choice> {
        let settings = join.context.settings;
        if !settings.get(&AUTO_CONVERT_JOIN) {
            return Ok(Choice::Merge { why: "no map join: hive.auto.convert.join is false".into() });
        }
        let (sizes, limit, names) = (sizes(join)?, small_limit(settings), join.names());
        let side_that_is =
            |size: Size| [RIGHT, LEFT].into_iter().find(|&side| join.can_be_small(side) && sizes[side] == size);
        let why = match (smallest_side(join, sizes), side_that_is(Size::Unmeasured), side_that_is(Size::Shuffled)) {
            (Some((size, small)), ..) if size <= limit => {
                let why = format!("{} is at most {}", bytes(size), bytes(limit));
                return Ok(Choice::Map { small, why, bytes: Some(size) });
            }
            (_, Some(side), _) => {
                format!("becomes a map join at run time if {} is at most {}", names[side], bytes(limit))
            }
            (Some((size, side)), ..) => format!(
                "no map join: {} has {}, and hive.mapjoin.smalltable.filesize is {}",
                names[side],
                bytes(size),
                bytes(limit)
            ),
            (None, None, Some(side)) => format!("no map join: the size of {} is not known", names[side]),
            (None, None, None) => "no map join: a full outer join preserves both sides".into(),
        };
        Ok(Choice::Merge { why })
    }

    fn fall_back(&self, _: &OpenJoin) -> Choice {
        Choice::Merge { why: "no map join: its table did not fit in memory".into() }
    }

    /// Below this a join takes some hundredths of a second, and its shuffle shows what a cluster's would: all the rows.
    fn least_rows_to_aggregate_early(&self) -> f64 {
        1e6
    }
}

fn small_limit(settings: &Settings) -> u64 {
    settings.get(&SMALL_TABLE_SIZE).0.max(unconditional_size(settings).unwrap_or(0))
}

/// `hive.auto.convert.join.noconditionaltask.size`, if the user has set it.
pub fn unconditional_size(settings: &Settings) -> Option<u64> {
    (settings.is_set(&NO_CONDITIONAL_TASK_SIZE) && settings.get(&NO_CONDITIONAL_TASK))
        .then(|| settings.get(&NO_CONDITIONAL_TASK_SIZE).0)
}

/// The smaller of the sides that can be small and whose size is known.
fn smallest_side(join: &OpenJoin, sizes: [Size; 2]) -> Option<(u64, usize)> {
    let sized = |side: usize| match sizes[side] {
        Size::Bytes(size) if join.can_be_small(side) => Some((size, side)),
        _ => None,
    };
    [RIGHT, LEFT].into_iter().filter_map(sized).min_by_key(|(size, _)| *size)
}

fn sizes(join: &OpenJoin) -> Result<[Size; 2]> {
    Ok([size(&join.sides[LEFT], join.context)?, size(&join.sides[RIGHT], join.context)?])
}

fn size(plan: &Estimated, context: &Context) -> Result<Size> {
    if let Some(selection) = &plan.selection {
        return context.tables.bytes(selection).map(Size::Bytes);
    }
    Ok(match &plan.plan.node {
        Node::Values { columns, rows } => Size::Bytes((rows.len() * columns.len() * 8) as u64),
        Node::Dataset { id, .. } => context.datasets[*id].bytes().map_or(Size::Unmeasured, Size::Bytes),
        Node::Filter(_) | Node::Project(_) | Node::Partial { .. } => size(&plan.inputs[0], context)?,
        Node::Expand { .. } | Node::Generate { .. } | Node::Script { .. } => size(&plan.inputs[0], context)?,
        Node::Union { .. } => plan.inputs.iter().try_fold(Size::Bytes(0), |all, input| -> Result<Size> {
            Ok(match (all, size(input, context)?) {
                (Size::Bytes(earlier), Size::Bytes(more)) => Size::Bytes(earlier + more),
                (Size::Shuffled, _) | (_, Size::Shuffled) => Size::Shuffled,
                _ => Size::Unmeasured,
            })
        })?,
        // A map join counts as the side that it streams.
        Node::Join(_) => {
            let (join, settings) = (OpenJoin::new(plan, context), context.settings);
            let sizes = sizes(&join)?;
            let converted = smallest_side(&join, sizes)
                .filter(|&(size, _)| settings.get(&AUTO_CONVERT_JOIN) && size <= small_limit(settings));
            match (join.forced_choice(), converted) {
                (Some(Choice::Map { small, .. }), _) | (_, Some((_, small))) => sizes[1 - small],
                _ => Size::Shuffled,
            }
        }
        _ => Size::Shuffled,
    })
}

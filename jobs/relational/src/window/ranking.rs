//! The functions of a row's position. They take no notice of a frame.

use itertools::izip;
use mr_core::{ColumnExt, DataType, Error, Result, column};
use mr_expr::{Arguments, FunctionDoc};

use super::function::{Computation, WindowFunction};
use super::segment::{Block, Segment, Span};

/// The documentation of a function, with its results for the values 5, 7, 7 and 9.
macro_rules! doc {
    ($name:literal, $parameter:literal = $argument:literal, $description:literal, $results:literal) => {
        FunctionDoc {
            names: &[$name],
            signature: concat!($name, "(", $parameter, ") OVER (...)"),
            description: $description,
            examples: &[(
                concat!(
                    "select ",
                    $name,
                    "(",
                    $argument,
                    ") over (order by x) from (select explode(array(5, 7, 7, 9)) x) t"
                ),
                $results,
            )],
        }
    };
}

pub(super) const FUNCTIONS: &[WindowFunction] = &[
    WindowFunction {
        doc: doc!("row_number", "" = "", "The row's position in its partition, from 1.", "1\n2\n3\n4"),
        resolve: |args| no_arguments(args, DataType::Int),
        start: |_, _| {
            Ok(Box::new(|_, block| {
                let positions = block.rows.rows().zip(block.partitions());
                Ok(column::ints(positions.map(|(row, partition)| (row - partition.start) as i64 + 1).collect(), None))
            }))
        },
    },
    WindowFunction {
        doc: doc!("rank", "" = "", "The position of the first row that ties with this one.", "1\n2\n2\n4"),
        resolve: |args| no_arguments(args, DataType::Int),
        start: |_, _| {
            Ok(Box::new(|_, block| {
                let ranks = standings(block).map(|(partition, peers)| (peers.start - partition.start) as i64 + 1);
                Ok(column::ints(ranks.collect(), None))
            }))
        },
    },
    WindowFunction {
        doc: doc!("dense_rank", "" = "", "Like `rank`, but with no gap after a tie.", "1\n2\n2\n3"),
        resolve: |args| no_arguments(args, DataType::Int),
        start: |_, _| Ok(dense_rank()),
    },
    WindowFunction {
        doc: doc!(
            "percent_rank",
            "" = "",
            "The share of the partition's other rows that sort before this one.",
            "0.0\n0.3333333333333333\n0.3333333333333333\n1.0"
        ),
        resolve: |args| no_arguments(args, DataType::Double),
        start: |_, _| Ok(share(|partition, peers| (peers.start - partition.start, (partition.len() - 1).max(1)))),
    },
    WindowFunction {
        doc: doc!(
            "cume_dist",
            "" = "",
            "The share of the partition's rows that do not sort after this one.",
            "0.25\n0.75\n0.75\n1.0"
        ),
        resolve: |args| no_arguments(args, DataType::Double),
        start: |_, _| Ok(share(|partition, peers| (peers.end - partition.start, partition.len()))),
    },
    WindowFunction {
        doc: doc!(
            "ntile",
            "tiles" = "3",
            "Cuts the partition into even tiles, the larger ones first, and gives the number of the row's tile.",
            "1\n1\n2\n3"
        ),
        resolve: |args| {
            args.arity(1..=1)?;
            args.expect_integer(0).map(|()| DataType::Int)
        },
        start: |call, _| Ok(ntile(call.args[0])),
    },
];

fn no_arguments(args: &Arguments, data_type: DataType) -> Result<DataType> {
    args.arity(0..=0).map(|()| data_type)
}

/// Each row's partition and peers.
fn standings(block: &Block) -> impl Iterator<Item = (Span, Span)> {
    block.partitions().iter().copied().zip(block.peers().iter().copied())
}

fn dense_rank() -> Computation {
    let mut rank = 0;
    Box::new(move |_, block| {
        let ranks = block.rows.rows().zip(standings(block)).map(|(row, (partition, peers))| {
            rank = rank * i64::from(row != partition.start) + i64::from(row == peers.start);
            rank
        });
        Ok(column::ints(ranks.collect(), None))
    })
}

fn share(fraction: impl Fn(Span, Span) -> (usize, usize) + 'static) -> Computation {
    Box::new(move |_, block| {
        let fractions = standings(block).map(|(partition, peers)| fraction(partition, peers));
        Ok(column::floats(fractions.map(|(part, whole)| part as f64 / whole as f64).collect(), None))
    })
}

fn ntile(argument: usize) -> Computation {
    Box::new(move |segment: &mut Segment, block| {
        // As in Hive, a partition's first row says how many tiles it has.
        let tiles = segment.gather(argument, block.partitions().iter().map(|partition| Some(partition.start)))?;
        let numbers = izip!(block.rows.rows(), block.partitions(), tiles.ints()).map(|(row, partition, tiles)| {
            let Some(tiles @ 1..) = tiles else {
                let given = tiles.map_or("NULL".into(), |tiles| tiles.to_string());
                return Err(Error::data(format!("ntile needs at least 1 tile, not {given}")));
            };
            let (position, rows) = ((row - partition.start) as i64, partition.len() as i64);
            let (size, larger) = (rows / tiles, rows % tiles);
            Ok(1 + if position < larger * (size + 1) { position / (size + 1) } else { (position - larger) / size })
        });
        Ok(column::ints(numbers.collect::<Result<_>>()?, None))
    })
}

//! The table functions that make rows of their own arguments.

use mr_core::{Batch, ColumnExt, DataType, Field, Result, column};

use super::{Generated, Generator, Shape, TableFunction};
use crate::{Arguments, FunctionDoc, GeneratorCall};

/// `stack` builds all its rows for a batch at once, so it refuses to add more than this many that hold only NULLs.
const MOST_EMPTY_ROWS: usize = 1000;

pub(super) const FUNCTIONS: &[TableFunction] = &[
    TableFunction {
        doc: FunctionDoc {
            names: &["stack"],
            signature: "stack(rows, value, ...)",
            description: "Lays the values out in a constant number of rows, and fills up with NULLs.",
            examples: &[("select stack(2, 'a', 1, 'b')", "a\t1\nb\tNULL")],
        },
        resolve: resolve_stack,
        generator: stack,
    },
    TableFunction {
        doc: FunctionDoc {
            names: &["replicate_rows"],
            signature: "replicate_rows(count, value, ...)",
            description: "A row of all the arguments, `count` times.",
            examples: &[("select replicate_rows(2, 'a')", "2\ta\n2\ta")],
        },
        resolve: |args| {
            args.arity(2..)?;
            args.expect_integer(0)?;
            Ok((0..args.count()).map(|position| numbered(position, args.data_type(position).clone())).collect())
        },
        generator: |_| {
            Box::new(|args| {
                let counts = args.column(0).ints().iter().map(|count| count.unwrap_or(0).max(0) as u64);
                Ok(Generated { rows: args.clone(), shape: Shape::Copies(counts.collect()) })
            })
        },
    },
];

fn numbered(position: usize, data_type: DataType) -> Field {
    Field::new(format!("col{position}"), data_type)
}

fn resolve_stack(args: &mut Arguments) -> Result<Vec<Field>> {
    args.arity(2..)?;
    let (rows, values) = (args.integer(0, 1)? as usize, args.count() - 1);
    if rows > values + MOST_EMPTY_ROWS {
        return Err(args.error(format!("has too few values for {rows} rows")));
    }
    let width = values.div_ceil(rows);
    (0..width).map(|column| Ok(numbered(column, args.unify((1 + column..=values).step_by(width))?))).collect()
}

fn stack(call: &GeneratorCall) -> Generator {
    let height = call.parameters[0].as_int().unwrap_or(1) as usize;
    let fields = call.columns.clone();
    Box::new(move |args| {
        let picks: Vec<_> = (0..args.rows()).flat_map(|row| (0..height).map(move |level| (level, row))).collect();
        let columns = fields.iter().enumerate().map(|(position, field)| {
            let nulls = column::nulls(&field.data_type, args.rows());
            let levels = (0..height).map(|level| args.columns().get(level * fields.len() + position).unwrap_or(&nulls));
            column::interleave(levels, &picks)
        });
        let runs = (0..args.rows()).map(|row| ((row * height) as u32, height as u32));
        let rows = Batch::new(columns.collect::<Result<_>>()?, picks.len());
        Ok(Generated { rows, shape: Shape::Runs(runs.collect()) })
    })
}

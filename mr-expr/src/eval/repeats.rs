//! A function of strings runs once for each value that a batch repeats, as from a dictionary.

use itertools::Itertools;
use mr_core::Layout;
use mr_core::column::{self, RepeatFinder, Repeats};

use crate::Expr;
use crate::declare::{Args, Kernel, Operand};

/// Whether a call takes long enough for the look, and gives equal results for equal arguments.
pub fn may_pay(call: &Expr) -> bool {
    let traits = call.traits();
    let has_strings = call.args.iter().chain([call]).any(|expr| expr.data_type.layout() == Layout::Bytes);
    has_strings && !traits.cheap && !traits.varies && !call.data_type.is_nested()
}

pub fn once_per_value(mut kernel: Kernel) -> Kernel {
    let mut finder = RepeatFinder::default();
    Box::new(move |args| {
        let varying = args.operands.iter().filter(|operand| !operand.is_constant);
        let columns = varying.map(|operand| operand.column.clone()).collect_vec();
        let Some(Repeats { firsts, codes }) = finder.find(&columns) else { return kernel(args) };
        let of_firsts = |operand: &Operand| match operand.is_constant {
            true => operand.clone(),
            false => Operand::varying(column::take(&operand.column, &firsts)),
        };
        let (operands, warnings) = (args.operands.iter().map(of_firsts).collect_vec(), Default::default());
        let describe = |code: usize| (args.describe)(firsts[code] as usize);
        let values =
            kernel(&Args { operands: &operands, rows: firsts.len(), describe: &describe, warnings: &warnings })?;
        // A warning counts rows, so it must see them all.
        if warnings.into_inner().is_empty() { Ok(column::take(&values, &codes)) } else { kernel(args) }
    })
}

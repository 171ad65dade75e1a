//! Rules on the physical plan. They change no job's shape, only what its operators do.

pub mod cascade_sets;
pub mod narrow_columns;
pub mod scan_filters;
pub mod top_rows;

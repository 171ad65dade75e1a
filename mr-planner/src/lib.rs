//! From a syntax tree to a chain of jobs.
//!
//! ```text
//! syntax tree ─ bind → plan ─ rules → better plan ─ compile → jobs
//! ```
//!
//! The planner does no I/O: tables and sizes come through [`catalog::Catalog`].

pub mod bind;
pub mod catalog;
pub mod chain;
pub mod compile;
pub mod explain;
mod partitions;
pub mod plan;
pub mod rules;
pub mod view;

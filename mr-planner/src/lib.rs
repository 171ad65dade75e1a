//! From a syntax tree to a chain of jobs.
//!
//! ```text
//! syntax tree ─ bind → logical plan ─ rules → better plan ─ lower → physical plan ─ stages → jobs
//!                                       ↑                                                     │
//!                                       └───────────── the measured rows of a part ───────────┘
//! ```
//!
//! [`rounds`] drives that loop, and is the place to start reading. The planner does no I/O: tables and their statistics
//! come through [`catalog::Catalog`].

pub mod bind;
pub mod catalog;
pub mod chain;
mod context;
mod datasets;
mod estimate;
pub mod explain;
pub mod logical;
mod physical;
pub mod rounds;
mod stages;
mod tables;
pub mod view;

pub use physical::is_cost_based;
pub use physical::read_back::null_twin;
pub use stages::merge_files::{merge_small_files, number_merged_files};

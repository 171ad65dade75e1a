//! Syntax tree to bound plan to a chain of jobs.

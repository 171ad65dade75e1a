//! Whole jobs, run through the public API.

mod chains;
mod faults;
mod files;
mod harness;
mod shuffle;

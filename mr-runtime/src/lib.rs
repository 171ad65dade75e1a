//! Runs jobs: splits, tasks, shuffle and spill.

//! Expressions, casts and functions, evaluated on batches.

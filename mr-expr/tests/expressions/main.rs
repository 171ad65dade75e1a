//! Expressions written as HiveQL, and what they give. [`support`] explains the notation.

mod arithmetic;
mod casts;
mod collections;
mod comparisons;
mod dates;
mod evaluation;
mod functions;
mod strings;
mod support;

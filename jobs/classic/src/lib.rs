//! Word count and other jobs written on the public API.

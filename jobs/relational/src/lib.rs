//! The mappers and reducers that query plans are made of.

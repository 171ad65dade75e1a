//! The mappers and reducers that query plans are made of. Nothing here knows SQL text or the catalog.

pub mod generate;
pub mod join;
pub mod operator;
pub mod script;
#[cfg(test)]
mod test_task;
pub mod window;

//! The vocabulary of jobs: types, batches, mappers, reducers and settings.
//!
//! Nothing here opens a file or knows a query. Read it in this order:
//!
//! - [`DataType`], [`Value`], [`column`] and [`Batch`]: what rows are;
//! - [`key`]: how rows are hashed, compared and sorted;
//! - [`job`]: a job as a plain value, and [`task`]: the code that it names;
//! - [`record`]: the same code, written one record at a time;
//! - [`settings`]: every `set` name, with its default.

mod batch;
pub mod column;
mod error;
pub mod job;
pub mod key;
mod memory;
pub mod panics;
pub mod progress;
pub mod record;
pub mod report;
pub mod scan;
pub mod settings;
pub mod statistics;
pub mod task;
pub mod text;
mod types;
mod value;
pub mod vector;
pub mod wire;

pub use batch::{BATCH_ROWS, Batch};
pub use column::{Column, ColumnExt};
pub use error::{Error, ErrorKind, Result};
pub use memory::{MemoryPool, Reservation, SharedMemory};
pub use settings::Settings;
pub use types::{DataType, Field, Layout};
pub use value::Value;

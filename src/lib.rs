//! Hive without the cluster.
//!
//! [`Session`] runs HiveQL. [`job`] runs MapReduce jobs of your own, and has the `skep` command.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let mut session = skep::Session::in_folder(folder.path());
//! session.print("create table pages (id int, title string); insert into pages values (1, 'home'), (2, 'cart');")?;
//!
//! assert_eq!(session.print("select title from pages order by id")?, "home\ncart\n");
//!
//! let batches = session.query("select count(*) as pages from pages")?;
//! assert_eq!(batches[0].schema().field(0).name(), "pages");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod cli;
mod conf;
mod ddl;
mod execute;
pub mod job;
mod report;
pub mod session;
mod tune;

pub use mr_core::settings::Caller;
pub use mr_core::{Batch, DataType, Error, ErrorKind, Settings};
pub use mr_runtime::Engine;
pub use session::{Cursor, Failure, Output, Script, Session};

/// For this repository's tests. It may change at any time.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::{main_with, run_program};
    pub use crate::ddl::function_docs;
    pub use mr_warehouse::{Waiter, Warehouse};
}

/// Makes the manual's Rust examples into tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

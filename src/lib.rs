//! Hive without the cluster.
//!
//! [`Session`] runs HiveQL. The `skep` command is [`cli`] on top of one.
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

pub mod advice;
pub mod cli;
mod conf;
pub mod ddl;
pub mod execute;
pub mod job;
pub mod report;
pub mod session;
pub mod tune;
pub mod warehouse;

pub use mr_core::settings::Caller;
pub use mr_core::{Batch, DataType, Error, ErrorKind, Settings};
pub use mr_runtime::Engine;
pub use session::{Cursor, Failure, Output, Script, Session};

/// Makes the manual's Rust examples into tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;

//! What happens to a script before the SQL parser sees it: splitting, commands and variables.

mod command;
mod dfs;
mod split;
mod swallowed;
mod variables;

pub use command::{Command, parse_command};
pub use dfs::DfsWord;
pub use split::{Piece, is_complete, split_script};
pub use swallowed::swallowed_statement;
pub use variables::{Expanded, MAX_EXPANSION, substitute};

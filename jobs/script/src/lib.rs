//! A user's program inside a task, which reads and writes lines. TRANSFORM and streaming jobs both run theirs here.
//!
//! `command` starts it in its `environment`, `process` moves the lines, and `stderr` hears its counters and its last words.

mod command;
mod environment;
mod input;
mod process;
mod stderr;
mod unpacked;

pub use input::asks_for_input;
pub use process::Process;
pub use unpacked::Unpacked;

pub struct Script<'a> {
    pub command: &'a str,
    /// The paths of files that the program finds in its working folder.
    pub files: &'a [String],
    /// For its environment, beside the settings.
    pub variables: &'a [(String, String)],
    /// How the user adds to `files`, for a message.
    pub adding_files: &'static str,
    /// Whether an exit status other than 0 is an error.
    pub checks_status: bool,
}

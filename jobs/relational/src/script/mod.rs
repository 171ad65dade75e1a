//! TRANSFORM: rows through a user's program, as lines of text.

use mr_core::scan::FileFormat;
use mr_core::{DataType, Field};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptSpec {
    pub command: String,
    /// The files from ADD FILE, which the program finds in its working folder.
    pub files: Vec<String>,
    pub input_types: Vec<DataType>,
    /// How rows are written to the program and read back: delimited text, by default with tabs.
    pub input_format: FileFormat,
    /// Whether arrays, maps and structs are written as JSON, as they are when the input has no ROW FORMAT.
    pub nested_as_json: bool,
    pub output_format: FileFormat,
    pub output_columns: Vec<Field>,
}

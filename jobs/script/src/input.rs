//! Whether a script asks which file it is reading.
//!
//! Such a script has to start afresh for each file. Any other runs once for a task, so that it may count or sort the
//! rows of many small files, and costs no process for each.

use std::fs;
use std::path::Path;

use mr_core::Result;
use mr_core::task::Task;

/// Part of the old and the new name of each variable that describes the input.
const VARIABLES: &[u8] = b"map_input_";

/// A larger file is taken for data.
const MAX_CODE_BYTES: u64 = 16 << 20;

/// How far an added folder is searched. Links may lead in circles.
const MAX_DEPTH: usize = 4;

/// Whether the variables are mentioned by the command, by a file that it names, or by one of the added `files`.
pub fn asks_for_input(command: &str, files: &[String], task: &Task) -> Result<bool> {
    let added = files.iter().map(|file| task.added_file(file)).collect::<Result<Vec<_>>>()?;
    let caller = task.settings().caller();
    let search_path = Vec::from_iter(std::env::split_paths(&caller.variable("PATH").unwrap_or_default()));
    let words = command.split(|letter: char| letter.is_whitespace() || "'\";|&<>()=".contains(letter));
    let mut named =
        words.flat_map(|word| search_path.iter().map(move |folder| folder.join(word)).chain([caller.locate(word)]));
    Ok(mentions(command.as_bytes())
        || added.iter().any(|file| holds_mention(file.as_ref(), MAX_DEPTH))
        || named.any(|file| holds_mention(&file, 0)))
}

fn mentions(code: &[u8]) -> bool {
    memchr::memmem::find(code, VARIABLES).is_some()
}

fn holds_mention(path: &Path, depth: usize) -> bool {
    match fs::metadata(path) {
        Ok(file) if file.is_file() => file.len() <= MAX_CODE_BYTES && fs::read(path).is_ok_and(|code| mentions(&code)),
        Ok(folder) if folder.is_dir() && depth > 0 => {
            fs::read_dir(path).into_iter().flatten().flatten().any(|entry| holds_mention(&entry.path(), depth - 1))
        }
        _ => false,
    }
}

//! Files that tests keep up to date.

use std::path::Path;
use std::{env, fs};

/// Compares `actual` with the file, and describes the first difference. With `SKEP_UPDATE=1` it rewrites the file.
pub fn compare_with_file(path: &Path, actual: &str) -> Result<(), String> {
    let expected = fs::read_to_string(path).unwrap_or_default();
    if expected == actual {
        return Ok(());
    }
    if env::var_os("SKEP_UPDATE").is_some() {
        return fs::write(path, actual).map_err(|cause| format!("cannot write {}: {cause}", path.display()));
    }
    let same = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
    let show = |sign: &str, text: &str, from: usize, count: usize| -> String {
        text.lines().skip(from).take(count).map(|line| format!("{sign} {line}\n")).collect()
    };
    Err(format!(
        "{}:{} differs; if that is right, run again with SKEP_UPDATE=1\n{}{}{}",
        path.display(),
        same + 1,
        show(" ", &expected, same.saturating_sub(5), same.min(5)),
        show("-", &expected, same, 8),
        show("+", actual, same, 8),
    ))
}

//! Starting a script as Hive does: without a shell, in a folder that holds the added files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use mr_core::settings::Caller;
use mr_core::task::Task;
use mr_core::{Error, Result};
use tempfile::TempDir;

use crate::{Script, environment};

/// The system's error for a program that has no `#!` line. Java then gives the file to `sh`.
const NOT_A_PROGRAM: i32 = 8;

/// A file that was just copied is busy while another thread's new child still shares its handle.
const BUSY_RETRIES: usize = 200;

/// Cuts at spaces outside quotes. As in Hive, a quote also ends a word, and nothing is escaped.
fn split(command: &str) -> Vec<&str> {
    let mut quote = None;
    let ends_word = |letter: char| match quote {
        None => {
            quote = matches!(letter, '\'' | '"').then_some(letter);
            quote.is_some() || letter == ' '
        }
        Some(open) => quote.take_if(|_| letter == open).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).collect()
}

/// The running script, with pipes for all three streams, and its working folder.
pub fn start(script: &Script, task: &Task) -> Result<(Child, TempDir)> {
    let words = split(script.command);
    let Some((program, args)) = words.split_first() else {
        return Err(Error::invalid("the script's command is empty"));
    };
    let folder = working_folder(task)?;
    for file in script.files {
        add_file(Path::new(&task.added_file(file)?), folder.path(), program)
            .map_err(|error| Error::io(format!("cannot use the added file {file}"), error))?;
    }

    let program = locate(program, folder.path(), task.settings().caller());
    let spawn = |program: &Path, first: Option<&Path>| {
        let mut command = Command::new(program);
        command.args(first).args(args).current_dir(&folder);
        environment::prepare(&mut command, task, folder.path());
        command.envs(script.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    let mut retries = 0..BUSY_RETRIES;
    let child = loop {
        match spawn(&program, None) {
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy && retries.next().is_some() => {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(error) if error.raw_os_error() == Some(NOT_A_PROGRAM) => break spawn("sh".as_ref(), Some(&program)),
            outcome => break outcome,
        }
    };
    let child = child.map_err(|error| {
        Error::invalid(format!("cannot run the script `{}`: {error}", script.command))
            .with_help(format!("name a program on PATH, or one that {} has added", script.adding_files))
    })?;
    Ok((child, folder))
}

pub fn working_folder(task: &Task) -> Result<TempDir> {
    // A script's paths must hold in its working folder too.
    let parent = std::path::absolute(task.scratch_folder()?);
    let private = PermissionsExt::from_mode(0o700);
    parent
        .and_then(|parent| tempfile::Builder::new().prefix("skep-script-").permissions(private).tempdir_in(parent))
        .map_err(|error| Error::io("cannot make a folder for a script", error))
}

/// Links to the file. Hadoop also makes added files executable, so a script that is not gets a copy that is.
fn add_file(file: &Path, folder: &Path, program: &str) -> io::Result<()> {
    let name = file.file_name().ok_or(ErrorKind::InvalidFilename)?;
    let (metadata, link) = (fs::metadata(file)?, folder.join(name));
    // Of two files with one name the later wins. Copying over the earlier link would write to the user's file.
    if link.symlink_metadata().is_ok() {
        fs::remove_file(&link)?;
    }
    let has_interpreter = || {
        let mut start = [0; 2];
        File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
    };
    let is_executable = metadata.permissions().mode() & 0o100 != 0;
    if metadata.is_file() && !is_executable && (Path::new(program).file_name() == Some(name) || has_interpreter()) {
        fs::copy(file, &link)?;
        return fs::set_permissions(&link, PermissionsExt::from_mode(0o700));
    }
    symlink(std::path::absolute(file)?, link)
}

/// An added file comes first. Any other relative path starts at the working folder, and a bare name is left to PATH.
fn locate(program: &str, folder: &Path, caller: &Caller) -> PathBuf {
    match folder.join(program) {
        added if added.is_file() => added,
        _ if program.contains('/') => std::path::absolute(caller.locate(program)).unwrap_or_else(|_| program.into()),
        _ => program.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commands_split_as_in_hive() {
        assert_eq!(super::split(r#"a  'b "c' "d'e"f '' $g"#), ["a", "b \"c", "d'e", "f", "$g"]);
    }
}

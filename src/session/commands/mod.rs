//! The commands that are not SQL: SET, RESET, SOURCE, ADD, `!` and `quit`.

mod files;
mod jars;
mod set;

use std::path::Path;

use mr_core::{Error, Result};
use mr_syntax::Command;

pub(super) use self::files::Download;
use super::output::print_lines;
use super::{Failure, Output, Script, Session, Written};

/// Far more than scripts need, and reached at once by one that sources itself.
const MAX_SOURCE_DEPTH: usize = 64;

impl Session {
    pub(super) fn run_command(
        &mut self,
        command: Command,
        written: &Written,
        output: &mut dyn Output,
    ) -> Result<(), Failure> {
        self.check_command(&command).map_err(Failure::of_command)?;
        let outcome = match command {
            Command::Set { name, value } => self.run_set(&name, &value, written.text, output),
            Command::ShowSetting(name) => self.configuration.show(&name).and_then(|line| print_lines(output, &[line])),
            Command::ListSettings { all } => print_lines(output, &self.configuration.list(all)),
            Command::Reset { names, to_defaults } => self.configuration.reset(&names, to_defaults),
            Command::AddFiles(files) => files.iter().try_for_each(|file| self.add_file(file)),
            Command::ListFiles(files) => self.added_among(&files).and_then(|files| print_lines(output, &files)),
            Command::DeleteFiles(files) => {
                self.added_among(&files).map(|files| self.added_files.retain(|added| !files.contains(added)))
            }
            Command::AddJars(jars) => self.add_jars(&jars),
            Command::ListJars(jars) => {
                let mut added = self.jars_among(&jars);
                written.redactor.mask_all(&mut added);
                print_lines(output, &added)
            }
            Command::DeleteJars(jars) => self.delete_jars(&jars),
            Command::Dfs(words) => self.run_dfs(&words, output),
            Command::Shell(command) => {
                let ran = output.run_program(&command);
                return self.check_cancelled().map_err(Failure::of_command).and(ran);
            }
            Command::Quit => {
                self.has_quit = true;
                Ok(())
            }
            Command::Sql(_) | Command::Source(_) => Err(Error::internal("a statement was taken for a command")),
        };
        outcome.map_err(Failure::of_command)
    }

    /// Fails if the settings forbid the command.
    fn check_command(&self, command: &Command) -> Result<()> {
        match command {
            Command::Set { name, .. } => self.check_allowed("set").and(self.check_unrestricted(name)),
            Command::ShowSetting(_) | Command::ListSettings { .. } => self.check_allowed("set"),
            Command::Reset { names, .. } => {
                self.check_allowed("reset").and(names.iter().try_for_each(|name| self.check_unrestricted(name)))
            }
            Command::AddFiles(_) | Command::AddJars(_) => self.check_allowed("add"),
            Command::ListFiles(_) | Command::ListJars(_) => self.check_allowed("list"),
            Command::DeleteFiles(_) | Command::DeleteJars(_) => self.check_allowed("delete"),
            Command::Dfs { .. } => self.check_allowed("dfs"),
            Command::Sql(_) | Command::Source(_) | Command::Shell(_) | Command::Quit => Ok(()),
        }
    }

    pub(super) fn read_sourced(&self, path: &str, output: &mut dyn Output) -> Result<Script> {
        if self.source_depth == MAX_SOURCE_DEPTH {
            let message = format!("SOURCE nests more than {MAX_SOURCE_DEPTH} deep");
            return Err(Error::invalid(message).with_help(format!("check whether {path} sources itself")));
        }
        self.read_script(Path::new(path), output)
    }

    pub(super) fn run_sourced(&mut self, script: &Script, output: &mut dyn Output) -> Result<(), Failure> {
        self.source_depth += 1;
        let outcome = self.run_pieces(script, output);
        self.source_depth -= 1;
        outcome
    }
}

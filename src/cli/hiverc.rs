//! The scripts that run first: those of `-i`, or else the site's `.hiverc` and the user's.

use std::path::Path;

use mr_core::settings::Refusal;
use mr_syntax::{Command, ast, parse_command, parse_statement, split_script};

use super::args::Cli;
use super::console::Console;
use super::startup::Startup;
use super::{read_script, run_file};
use crate::session::{During, Failure, Output, Script, Session};

/// Past it, SOURCE is left to the session, which reports a file that sources itself.
const MAX_SOURCE_DEPTH: usize = 16;

pub fn run_all(cli: &Cli, startup: &Startup, session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let mut inherited = Inherited { startup, session, console, is_sites: true };
    if cli.inherited.init.is_empty() && cli.common.init.is_empty() {
        startup.site_rc().map_or(Ok(()), |file| inherited.run(&file, MAX_SOURCE_DEPTH))?;
        inherited.is_sites = false;
        return startup.user_rc().map_or(Ok(()), |file| inherited.run(&file, MAX_SOURCE_DEPTH));
    }
    cli.inherited.init.iter().try_for_each(|file| inherited.run(file, MAX_SOURCE_DEPTH))?;
    cli.common.init.iter().try_for_each(|file| run_file(file, session, console))
}

/// Runs a script that the command line did not name, and that may have been written for a cluster.
struct Inherited<'a> {
    startup: &'a Startup,
    session: &'a mut Session,
    console: &'a mut Console,
    /// The user cannot mend the site's script, so what skep lacks is left out of it. A statement that needs one of its
    /// Java functions then fails by itself.
    is_sites: bool,
}

impl Inherited<'_> {
    fn run(&mut self, file: &Path, depth: usize) -> Result<(), Failure> {
        let script = read_script(file, self.session, self.console)?;
        let (mut outcome, mut line, mut counted) = (Ok(()), 1, 0);
        for piece in split_script(&script.text) {
            line += script.text[counted..piece.offset].matches('\n').count();
            counted = piece.offset;
            outcome = self.run_statement(
                &Script { first_line: line, is_lossy: script.is_lossy, ..Script::new(&script.name, piece.text) },
                depth,
            );
            if self.session.stops_after(&outcome) {
                break;
            }
        }
        outcome
    }

    fn run_statement(&mut self, statement: &Script, depth: usize) -> Result<(), Failure> {
        let lacking = match parse_command(&statement.text, &|name| self.session.variable(name)) {
            Ok(Command::Set { name, value }) => {
                let name = name.strip_prefix("hiveconf:").unwrap_or(&name);
                if self.startup.leaves_out(name, &value) {
                    return Ok(());
                }
                // As in `hive-site.xml`, it fails only the statements that it matters to.
                if Refusal::of(name, &value).is_some() {
                    return self.session.set(name, &value).map_err(|error| self.console.fail(error, During::Command));
                }
                None
            }
            Ok(Command::Source(file)) if depth > 0 && Path::new(&file).is_file() => {
                return self.run(Path::new(&file), depth - 1);
            }
            _ if !self.is_sites => None,
            Ok(Command::AddJars(_)) => return Ok(()),
            Ok(Command::Sql(sql)) => match parse_statement(&sql.text) {
                Ok(ast::Statement::Use(database)) if self.is_only_on_cluster(&database.name) => {
                    Some(format!("this warehouse has no database `{}`", database.name))
                }
                parsed => parsed.err().map(|error| error.message),
            },
            parsed => parsed.err().map(|error| error.message),
        };
        let Some(cause) = lacking else { return self.session.run(statement, self.console) };
        self.console.warning(&format!("{}:{} is left out: {cause}", statement.name, statement.first_line));
        Ok(())
    }

    fn is_only_on_cluster(&mut self, database: &str) -> bool {
        self.startup.is_isolated && matches!(self.session.warehouse().database(database), Ok(None))
    }
}

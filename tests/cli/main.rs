//! Tests of the real binary.

mod cluster;
mod dfs;
mod flags;
mod formats;
mod hadoop;
mod jobs;
mod permissions;
mod report;
mod secrets;
mod settings;
mod signals;
mod site;
mod statuses;
mod terminal;
mod tuning;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A query that would run for hours.
const ENDLESS: &str = "select count(*) from n a, n b, n c, n d where a.x + b.x + c.x + d.x < 0";

/// A fresh home folder, which is also the working folder and holds the default warehouse.
struct Home(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        fs::create_dir(home.path("tmp")).unwrap();
        home
    }

    /// With a table `n` of the numbers `x` from 0 to 1999.
    fn with_numbers() -> Self {
        let home = Self::new();
        home.write("n.txt", &(0..2000).map(|x| format!("{x}\n")).collect::<String>());
        home.print(&["-e", "create table n (x int); load data local inpath 'n.txt' into table n"]);
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn command_for(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("HOME", self.0.path()).env("TMPDIR", self.path("tmp"));
        command.env_remove("XDG_DATA_HOME").env_remove("NO_COLOR").env_remove("SKEP_LOG");
        command.env_remove("HADOOP_CONF_DIR").env_remove("HIVE_CONF_DIR").env_remove("HIVE_OPTS");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command_for(env!("CARGO_BIN_EXE_skep").as_ref());
        command.args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// The stdout of a run that must succeed.
    fn print(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        ran.stdout
    }

    fn report(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::{ENDLESS, Home, Ran};

fn first_line(stream: impl Read) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

/// With the exit status of each.
const SIGNALS: [(Signal, i32); 2] = [(Signal::SIGINT, 130), (Signal::SIGTERM, 143)];

fn interrupt(child: Child, signal: Signal) -> Ran {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
fn a_closed_pipe_ends_the_script_quietly() {
    let home = Home::with_numbers();
    let script = "set hive.cli.errors.ignore=true; select a.x from n a join n b on a.x % 10 = b.x % 10; drop table n";
    let mut child = home.command(&["-S", "-e", script]).spawn().unwrap();
    first_line(child.stdout.take().unwrap());
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.status, ran.stderr.as_str()), (141, ""));
    assert_eq!(home.print(&["-e", "show tables"]), "n\n");
}

#[test]
fn a_long_insert_shows_progress_and_a_signal_undoes_it() {
    let home = Home::with_numbers();
    for (signal, status) in SIGNALS {
        let mut child =
            home.command(&["-e", &format!("insert overwrite table n {ENDLESS}; drop table n")]).spawn().unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(messages.any(|line| line.starts_with("Job ") && line.contains("rows/s")));
        assert_eq!(interrupt(child, signal).status, status);
        assert_eq!(messages.last().unwrap(), "Cancelled");
        assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
        assert_eq!(home.print(&["-e", "select count(*) from n"]), "2000\n");
    }
}

#[test]
fn statements_on_stdin_run_as_they_arrive_until_a_signal() {
    let home = Home::new();
    for (signal, status) in SIGNALS {
        let mut child = home.command(&["-S"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"select 1;\n").unwrap();
        assert_eq!(first_line(child.stdout.as_mut().unwrap()), "1");
        assert_eq!(interrupt(child, signal).status, status);
    }
}

#[test]
fn a_wait_is_announced_and_ends_when_the_holder_is_killed() {
    let home = Home::with_numbers();
    let mut reader = home.command(&["-e", ENDLESS]).spawn().unwrap();
    let mut progress = BufReader::new(reader.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.contains("rows/s")));

    let mut writer = home.command(&["-S", "-e", "drop table n"]).spawn().unwrap();
    let said = first_line(writer.stderr.as_mut().unwrap());
    reader.kill().and_then(|()| reader.wait()).unwrap();
    assert!(writer.wait().unwrap().success() && said.contains("default.n"), "{said}");
    assert_eq!(home.print(&["-e", "show tables"]), "");
}

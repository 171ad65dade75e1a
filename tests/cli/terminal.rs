//! The shell, through a pseudo-terminal.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use nix::errno::Errno;
use nix::pty::{Winsize, openpty};

use crate::{ENDLESS, Home};

/// Only so that a broken shell fails the test instead of hanging it.
const PATIENCE: Duration = Duration::from_secs(120);

const UP: &str = "\x1b[A";

struct Terminal {
    shell: Child,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    /// What has been shown since the last text that was expected.
    unread: Vec<u8>,
}

impl Terminal {
    fn open(home: &Home) -> Self {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        let mut command = home.command(&[]);
        command.env("TERM", "xterm").stdin(pty.slave);
        // SAFETY: `login_tty` only makes system calls, which is allowed between fork and exec.
        unsafe {
            command.pre_exec(|| Errno::result(nix::libc::login_tty(0)).map(drop).map_err(Into::into));
        }
        let (keyboard, (show, screen)) = (File::from(pty.master), channel());
        let mut display = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut block = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut block) {
                show.send(block[..length].to_vec()).ok();
            }
        });
        Self { shell: command.spawn().unwrap(), keyboard, screen, unread: vec![] }
    }

    fn expect(&mut self, text: &str) -> &mut Self {
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|shown| shown == text.as_bytes()) {
                self.unread.drain(..at + text.len());
                return self;
            }
            match self.screen.recv_timeout(PATIENCE) {
                Ok(more) => self.unread.extend(more),
                Err(_) => panic!("no {text:?} in {:?}", String::from_utf8_lossy(&self.unread)),
            }
        }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Types at the next prompt.
    fn enter(&mut self, keys: &str) -> &mut Self {
        // The editor turns bracketed paste on each time it starts to read.
        self.expect("\x1b[?2004h").press(keys)
    }

    fn leave(&mut self, keys: &str) {
        assert!(self.enter(keys).shell.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.shell.kill().and_then(|()| self.shell.wait()).ok();
    }
}

#[test]
fn a_statement_spans_lines_is_coloured_and_gives_a_table() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home);
    terminal.enter("select '首页;' as title,\r  42 as n;\r").expect("\x1b[1;32mselect\x1b[0m");
    terminal.expect("| title |  n |\r\n").expect("| 首页; | 42 |\r\n").expect("OK");
    // The second statement is typed before the first has run.
    terminal.enter("selec 1;\rselect 6 + 7 as n;\r").expect("FAILED").expect("| 13 |");
    terminal.enter("create database ods; use ods;\r").expect("skep (ods)> ").press("quit\r");
    assert!(terminal.shell.wait().unwrap().success());
}

#[test]
fn tab_completes_tables_columns_functions_and_settings() {
    let home = Home::new();
    let mut terminal = Terminal::open(&home);
    terminal.enter("create table visits as select -7 as duration;\r").expect("OK");
    terminal.enter("select negat\t(dura\t) as d from visi\t;\r").expect("| 7 |");
    terminal.enter("show tables;\r").expect("| visits   |");
    terminal.enter("help\r").expect("describe TABLE;");
    terminal.enter("set hive.groupby.sk\t;\r").expect("hive.groupby.skewindata=false");
    terminal.leave("\x04");
}

#[test]
fn history_lasts_but_holds_no_secret() {
    let home = Home::new();
    let mut first = Terminal::open(&home);
    first.enter("select 6 *\r7 as n;\r").expect("| 42 |");
    first.enter("set fs.s3a.secret.key=hunter2;\r").leave("\x04");
    Terminal::open(&home).enter(UP).press("\r").expect("| 42 |").leave("exit;\r");
}

#[test]
fn ctrl_c_drops_the_line_or_cancels_the_query_and_keeps_the_shell() {
    let home = Home::with_numbers();
    let mut terminal = Terminal::open(&home);
    terminal.enter("select half a thought\x03");
    terminal.enter(&format!("{ENDLESS};\r")).expect("rows/s").press("\x03").expect("Cancelled");
    // One key of a join, whose pairs are all rejected.
    let many = "(select a.x from n a, n b where b.x < 100)";
    terminal.enter(&format!("select count(*) from {many} l, {many} r where l.x + r.x < 0;\r"));
    terminal.expect("Job 3 (join) reduce").press("\x03").expect("Cancelled");
    terminal.enter("select count(*) as n from n;\r").expect("| 2000 |").leave("\x04");
}

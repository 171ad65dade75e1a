//! Sessions that share a process.

use std::process::Command;
use std::sync::{Arc, Barrier, mpsc};
use std::{env, thread};

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use mr_storage::LocalDisk;
use skep::{Batch, Engine, Error, Output, Script};

use crate::{Site, session_in};

const NUMBERS: &str = "create table t as select n from (select posexplode(split(space(199999), ' ')) as (n, blank)) x";

#[test]
fn a_cursor_that_is_not_fetched_blocks_nobody_and_keeps_its_rows() {
    for memory in ["1g", "16k"] {
        let mut site = Site::new(&format!("{NUMBERS}; set skep.memory={memory}"));
        let mut cursor = site.session.execute("select n from t").unwrap();
        let first = cursor.next().unwrap();

        let mut other = session_in(&site.top, Arc::new(LocalDisk));
        assert_eq!(other.print("insert overwrite table t select 7; select n from t; drop table t").unwrap(), "7\n");
        drop(site.session);

        let batches = Vec::from_iter([first].into_iter().chain(cursor).map(Result::unwrap));
        let numbers = batches.iter().flat_map(|batch| batch["n"].as_primitive::<Int32Type>().values());
        assert!(numbers.copied().eq(0..200_000));
    }
}

#[test]
fn an_output_that_stalls_blocks_nobody() {
    /// Says when its first rows have come, and takes no more until the channel closes.
    struct Stalling(mpsc::Sender<()>, mpsc::Receiver<()>);
    impl Output for Stalling {
        fn rows(&mut self, _: &Batch) -> Result<(), Error> {
            self.0.send(()).ok();
            self.1.recv().ok();
            Ok(())
        }
    }
    let mut site = Site::new(NUMBERS);
    let mut other = session_in(&site.top, Arc::new(LocalDisk));
    let ((stalled, has_stalled), (resume, resumed)) = (mpsc::channel(), mpsc::channel());
    let script = Script::new("reader", "select n from t");
    let reader = thread::spawn(move || site.session.run(&script, &mut Stalling(stalled, resumed)).map(|()| site.top));
    has_stalled.recv().unwrap();
    assert_eq!(other.print("drop table t; show tables").unwrap(), "");
    drop(resume);
    reader.join().unwrap().unwrap();
}

#[test]
fn eight_sessions_share_one_budget_and_the_threads() {
    // The engine is the process's, so the test runs itself again where no other test does.
    const ALONE: &str = "SKEP_TEST_ALONE";
    if env::var_os(ALONE).is_none() {
        let mut again = Command::new(env::current_exe().unwrap());
        let ran = again.args(["--exact", thread::current().name().unwrap()]).env(ALONE, "1").output().unwrap();
        let printed = String::from_utf8_lossy(&ran.stdout);
        return assert!(printed.contains(" 1 passed"), "{printed}");
    }
    const MEMORY: usize = 32 << 20;
    let settings = format!("set skep.memory={MEMORY}; set skep.threads=2; set mapred.max.split.size=200000");
    let site = Site::new(&format!("{settings}; {NUMBERS}"));
    assert!(Engine::shared().threads() <= 1);

    // Each result takes most of one session's pool, and all of them are held at once.
    let all_have_rows = Barrier::new(8);
    let read = || {
        let mut session = session_in(&site.top, Arc::new(LocalDisk));
        let cursor = session.execute(&format!("{settings}; select n, lpad(n, 30, '0') from t order by n desc"));
        all_have_rows.wait();
        let batches = Vec::from_iter(cursor.unwrap().map(Result::unwrap));
        let numbers = batches.iter().flat_map(|batch| batch["n"].as_primitive::<Int32Type>().values());
        assert!(numbers.copied().eq((0..200_000).rev()));
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(read))));
    assert!((MEMORY / 4..=MEMORY / 2).contains(&Engine::shared().peak_pool_bytes()));
    // Reducers that read spills have a spare thread each.
    assert!((1..=mr_threads::cores().max(3)).contains(&Engine::shared().threads()));
}

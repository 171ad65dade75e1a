//! The promises of `docs/reliability.md` that take a whole statement to test, and that are not the warehouse's.

mod fuzz;
mod limits;
#[cfg(target_os = "linux")]
mod memory;
mod retries;
mod sessions;

use std::sync::Arc;

use mr_core::Settings;
use mr_storage::{LocalDisk, Storage};
use skep::session::Session;
use tempfile::TempDir;

/// A session on a warehouse of its own. Scripts call the folder around the warehouse `${top}`.
struct Site {
    session: Session,
    top: TempDir,
}

impl Site {
    fn new(script: &str) -> Self {
        let top = tempfile::tempdir().unwrap();
        let mut site = Self { session: session_in(&top, Arc::new(LocalDisk)), top };
        site.run(script);
        site
    }

    /// What a script prints, without the last line end.
    #[track_caller]
    fn run(&mut self, script: &str) -> String {
        self.session.print(script).unwrap_or_else(|failure| panic!("{failure}")).trim_end().into()
    }

    #[track_caller]
    fn assert_refused(&mut self, script: &str, words: &str) {
        let Err(failure) = self.session.print(script) else { panic!("expected an error with `{words}`") };
        assert!(failure.error.message().contains(words), "{failure}");
    }
}

fn session_in(top: &TempDir, storage: Arc<dyn Storage>) -> Session {
    let top = top.path().to_str().unwrap();
    let mut settings = Settings::default();
    settings.set("hive.metastore.warehouse.dir", &format!("{top}/warehouse")).unwrap();
    settings.set("hive.exec.dynamic.partition.mode", "nonstrict").unwrap();
    let mut session = Session::with_storage(storage, settings);
    session.set("hivevar:top", top).unwrap();
    session
}

/// `pattern` for each of `0..count`, with that number in place of `#`.
fn repeated(pattern: &str, separator: &str, count: usize) -> String {
    Vec::from_iter((0..count).map(|number| pattern.replace('#', &number.to_string()))).join(separator)
}

//! `dfs`, where it needs a home folder, links or modes. `testdata/golden/session/dfs*.hql` have its everyday use.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::{Home, Ran};

/// The working folder is `~/work`, and the warehouse `~/site/wh`.
fn run(home: &Home, script: &str) -> Ran {
    let warehouse = format!("hive.metastore.warehouse.dir={}", home.path("site/wh").display());
    let mut command = home.command(&["-S", "--hiveconf", &warehouse, "-d", "none=", "-e", script]);
    command.current_dir(home.path("work")).output().unwrap().into()
}

fn print(home: &Home, script: &str) -> String {
    let ran = run(home, script);
    assert_eq!(ran.status, 0, "{script}: {}", ran.stderr);
    ran.stdout
}

fn refuses(home: &Home, script: &str, reason: &str) {
    let ran = run(home, script);
    assert!(ran.status == 1 && ran.stderr.contains(reason), "{script}: {ran:?}");
}

fn furnished() -> Home {
    let home = Home::new();
    for name in ["thesis", "work/script.hql", "work/a.tmp", "data/day=1/f", "data/day=2/f"] {
        home.write(name, "x\n");
    }
    print(&home, "create table t as select 1 x");
    home
}

fn assert_is_whole(home: &Home) {
    assert_eq!(print(home, "select * from t; dfs -cat ~/thesis script.hql ~/data/*/f"), "1\nx\nx\nx\nx\n");
}

#[test]
fn a_protected_place_is_not_removed_moved_or_emptied() {
    let home = furnished();
    for command in ["-rm -r -skipTrash @", "-rm -r -f @", "-mv @ ~/data"] {
        for (path, reason) in [
            ("~", "it holds"),
            (".", "the working folder"),
            ("*", "the working folder"),
            ("*.*", "the working folder"),
            ("~/[a-z]*", "matches everything"),
            ("~/*/*", "matches everything"),
            ("~/si*", "the warehouse"),
            ("~/site/wh/*", "the warehouse"),
            ("~/site/wh/.skep", "catalog"),
            ("~/site/wh/.s*/*.sqlite", "catalog"),
        ] {
            refuses(&home, &format!("dfs {}", command.replace('@', path)), reason);
        }
    }
    refuses(&home, "dfs -chmod -R 700 ~", "it holds");
    print(&home, "dfs -rm *.tmp");
    assert!(!home.path("work/a.tmp").exists());
    assert_is_whole(&home);
}

#[test]
fn the_catalog_is_not_written() {
    let home = furnished();
    let catalog = print(&home, "dfs -ls -C ~/site/wh/.skep/*.sqlite");
    let name = catalog.trim().rsplit('/').next().unwrap();
    home.write(&format!("backup/.skep/{name}"), "old");
    for command in ["-put -f a.tmp @", "-getmerge ~/data/*/f @", "-appendToFile a.tmp @", "-moveFromLocal -f a.tmp @"] {
        refuses(&home, &format!("dfs {}", command.replace('@', catalog.trim())), "catalog");
    }
    refuses(&home, "dfs -cp -f ~/backup/* ~/site/wh", "catalog");
    assert_is_whole(&home);
}

#[test]
fn an_empty_variable_does_not_widen_a_removal() {
    let home = furnished();
    for path in ["~/data/${none}", "~/data/${none}/", "~/data/${none}/*", "~/data/day=${none}*", "~/data/${none}/day=1"]
    {
        refuses(&home, &format!("dfs -rm -r {path}"), "an empty variable");
        refuses(&home, &format!("dfs -mv {path} ."), "an empty variable");
    }
    refuses(&home, "dfs -mv a.tmp ~/data ${none}", "an empty variable");
    print(&home, "dfs -rm ${none} a${none}.tmp");
    assert!(!home.path("work/a.tmp").exists());
    assert_is_whole(&home);
}

#[test]
fn a_glob_or_a_recursion_does_not_reach_behind_a_link() {
    let home = furnished();
    symlink(home.path("data"), home.path("site/wh/linked")).unwrap();
    home.write("work/new/linked/day=1/f", "new\n");
    for command in [
        "-rm -r ~/site/wh/linked/*",
        "-rm -r ~/site/wh/l*/day=1",
        "-mv ~/site/wh/linked/day=* new",
        "-chmod -R 700 ~/site/wh/linked",
        "-cp -f new/linked ~/site/wh",
    ] {
        refuses(&home, &format!("dfs {command}"), "which is a link to");
    }
    symlink(home.path("thesis"), home.path("work/f")).unwrap();
    print(&home, "dfs -cp -f new/linked/day=1/f .; dfs -rm -r ~/site/wh/link*");
    assert_is_whole(&home);

    symlink("..", home.path("work/new/up")).unwrap();
    refuses(&home, "dfs -du -s .", "leads back to");
}

#[test]
fn what_is_private_stays_private() {
    let home = furnished();
    for (name, mode) in [("data/day=1/f", 0o600), ("data/day=2", 0o700), ("work/a.tmp", 0o600)] {
        fs::set_permissions(home.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    print(&home, "dfs -cp ~/data copy; dfs -getmerge ~/data/*/f all; dfs -put -f ~/thesis a.tmp");
    let modes = ["copy/day=1/f", "copy/day=2", "all", "a.tmp"].map(|name| home.path("work").join(name));
    assert_eq!(modes.map(|path| fs::metadata(path).unwrap().mode() & 0o777), [0o600, 0o700, 0o600, 0o600]);
}

#[test]
fn a_file_that_changes_during_a_statement_may_only_grow() {
    let query = |change: &str| {
        let home = furnished();
        home.write("work/s/f", "1\n2\n");
        home.write("work/change.sh", &format!("cd '{}'; {change}; cat", home.path("work").display()));
        let script = "create external table s (n int) location 's'; add file change.sh;
                      select sum(n) from (select x from (select transform(x) using 'sh change.sh' as x from t) u group by x) v
                      cross join s";
        let ran = run(&home, script);
        if ran.stderr.contains("was replaced while it was being read") { None } else { Some(ran.stdout) }
    };
    assert_eq!(query("echo 3 >>s/f").as_deref(), Some("3\n"));
    for change in ["printf '3\\n4\\n' >new; mv new s/f", "seq 3 9 >s/f", ": >s/f"] {
        assert_eq!(query(change), None, "{change}");
    }
}

//! Which folders and files make a table's rows, and what happens when they are not as the catalog says.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::Site;

#[test]
fn a_folder_that_has_vanished_is_an_error() {
    let site = Site::new(
        "create table t as select 1 n; create table empty (n int);
         create table days (n int) partitioned by (day int); insert into days partition (day) values (1, 1), (2, 2)",
    );
    fs::remove_dir_all(site.path("warehouse/t")).unwrap();
    fs::remove_dir_all(site.path("warehouse/days/day=1")).unwrap();
    for statement in
        ["select * from t", "analyze table t compute statistics", "alter table t rename to u", "select * from days"]
    {
        site.assert_refused(statement, "is missing");
    }
    assert_eq!(site.run("select * from empty; select n from days where day = 2"), "2\n");
    assert_eq!(site.run("insert overwrite table t select 3; select * from t"), "3\n");
    fs::remove_dir_all(site.path("warehouse/days")).unwrap();
    site.assert_refused("msck repair table days sync partitions", "is missing");
}

#[test]
fn a_lost_catalog_is_an_error_but_a_folder_that_never_had_one_is_adopted() {
    let losses: [fn(&Site) -> std::io::Result<()>; 3] = [
        |site| fs::remove_file(site.path("warehouse/.skep/catalog.sqlite")),
        |site| fs::write(site.path("warehouse/.skep/catalog.sqlite"), ""),
        |site| fs::remove_dir_all(site.path("warehouse/.skep")),
    ];
    for lose in losses {
        let site = Site::new("create table t as select 1 n");
        lose(&site).unwrap();
        site.assert_refused("show tables", "is missing or empty");
        site.assert_refused("create table if not exists t (n int)", "is missing or empty");
        fs::remove_dir_all(site.path("warehouse/.skep")).ok();
        fs::remove_dir(site.path("warehouse/.skep-warehouse")).unwrap();
        assert_eq!(site.run("create table t (n int); select * from t"), "1\n");
    }
}

#[test]
fn a_link_doubles_no_rows() {
    let site = Site::new(
        "create external table t (n int) location '${top}/d';
         create external table days (n int) partitioned by (day string) location '${top}/d'",
    );
    site.write("d/day=mon/f", "1\n");
    site.write("elsewhere/f", "2\n");
    for (target, link) in [
        ("d/day=mon", "d/day=latest"),
        ("d/day=mon/f", "d/a"),
        ("d", "d/day=mon/up"),
        ("elsewhere", "d/x"),
        ("elsewhere/f", "d/y"),
    ] {
        symlink(site.path(target), site.path(link)).unwrap();
    }
    assert_eq!(site.run("select * from t order by n"), "1\n2\n");
    site.assert_refused("msck repair table days; select * from days", "lies above its table's folder");
    fs::remove_file(site.path("d/day=mon/up")).unwrap();
    assert_eq!(site.run("select * from days"), "1\tmon\n");
}

#[test]
fn a_transactional_tables_folders_are_neither_read_nor_replaced() {
    for folder in ["base_0000002", "delta_0000003_0000003_0000", "delete_delta_0000004_0000004"] {
        let site = Site::new("create external table t (n int) location '${top}/d'");
        site.write("d/base_20240101/f", "1\n");
        assert_eq!(site.run("select * from t"), "1\n");
        site.write(&format!("d/{folder}/000000_0"), "2\n");
        for statement in ["select * from t", "insert into t values (3)", "insert overwrite table t select 3"] {
            site.assert_refused(statement, "belongs to a transactional table");
        }
    }
}

#[test]
fn folders_with_equal_values_are_one_partition() {
    let by_repair = "create table t (n int) partitioned by (m int); msck repair table t";
    let by_type =
        "create table t (n int) partitioned by (m string); msck repair table t; alter table t partition column (m int)";
    for script in [by_repair, by_type] {
        let site = Site::new("");
        for (folder, row) in [("m=01", "1\n"), ("m=1", "2\n"), ("m=02", "4\n")] {
            site.write(&format!("warehouse/t/{folder}/f"), row);
        }
        site.run(script);
        assert_eq!(
            site.run("msck repair table t; show partitions t; select sum(n) from t where m = 1"),
            "m=1\nm=2\n3\n"
        );
        site.assert_refused("alter table t add partition (m='002')", "already has");
        site.assert_refused("alter table t partition (m=1) rename to partition (m=3)", "several folders");
        assert_eq!(site.copy().run("alter table t drop partition (m=1); select sum(n) from t"), "4\n");
        assert_eq!(site.copy().run("truncate table t partition (m=1); select sum(n) from t"), "4\n");
        site.run("insert overwrite table t partition (m) values (10, 1), (20, 2)");
        assert_eq!(site.run("msck repair table t; select * from t order by m"), "10\t1\n20\t2\n");
    }
}

#[test]
fn a_value_that_does_not_fit_its_partition_column_is_refused() {
    let site =
        Site::new("create table t (n int) partitioned by (m int); create table s (n int) partitioned by (m string)");
    site.write("warehouse/t/m=1.5/f", "1\n");
    site.assert_refused("msck repair table t", "'1.5' cannot be a value");
    assert_eq!(site.run("set hive.msck.path.validation=skip; msck repair table t; show partitions t"), "");
    site.assert_refused(
        "alter table s add partition (m='x'); alter table s partition column (m int)",
        "'x' cannot be a value",
    );
}

#[test]
fn what_replaces_a_private_file_or_is_made_from_one_is_private() {
    let site = Site::new(
        "create table t as select 1 n; create table buckets (n int) clustered by (n) into 2 buckets;
         insert overwrite directory '${top}/out' select 1",
    );
    site.write("private", "1\n");
    for file in site.files("") {
        fs::set_permissions(site.path(&file), PermissionsExt::from_mode(0o600)).unwrap();
    }
    site.run(
        "insert overwrite table t select 2; load data local inpath '${top}/private' into table buckets;
         insert overwrite directory '${top}/out' select 2",
    );
    let modes = site.files("").into_iter().map(|file| fs::metadata(site.path(&file)).unwrap().mode() & 0o777);
    assert_eq!(modes.collect::<Vec<_>>(), [0o600; 5]);
}

#[test]
fn a_folder_with_the_log_of_delta_lake_or_hudi_is_transactional() {
    for log in ["_delta_log", ".hoodie"] {
        let site = Site::new(
            "create external table t (n int) location '${top}/d'; create table u (n int);
             create external table days (n int) partitioned by (p int) location '${top}/d'",
        );
        site.write(&format!("d/{log}/0.json"), "{}");
        site.write("d/p=1/f", "1\n");
        for statement in [
            "select * from t",
            "insert overwrite table t select 1",
            "msck repair table days",
            "load data local inpath '${top}/d' into table u",
        ] {
            site.assert_refused(statement, "belongs to a transactional table");
        }
    }
}

#[test]
fn a_load_takes_a_file_once_though_a_link_to_it_matches_too() {
    let site = Site::new("create table t (n int)");
    site.write("in/monday", "1\n");
    std::os::unix::fs::symlink("monday", site.path("in/latest")).unwrap();
    assert_eq!(site.run("load data local inpath '${top}/in/*' into table t; select * from t"), "1\n");
}

#[test]
fn both_zeros_are_one_partition() {
    let site =
        Site::new("create table t (n int) partitioned by (p double); insert into t values (1, '-0.0'), (2, '0')");
    assert_eq!(site.run("show partitions t"), "p=0.0\n");
}

#[test]
fn what_replaces_a_private_file_is_private() {
    use std::os::unix::fs::PermissionsExt;
    for statement in
        ["insert overwrite table t select * from t", "load data inpath '${top}/new' overwrite into table t"]
    {
        let site = Site::new("create table t (n int)");
        for (name, mode) in [("warehouse/t/deep/f", 0o600), ("new", 0o644)] {
            site.write(name, "1\n");
            std::fs::set_permissions(site.path(name), PermissionsExt::from_mode(mode)).unwrap();
        }
        site.run(statement);
        let [file] = &site.files("")[..].iter().filter(|name| *name != "new").cloned().collect::<Vec<_>>()[..] else {
            panic!("{:?}", site.files(""))
        };
        assert_eq!(site.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{statement}");
    }
}

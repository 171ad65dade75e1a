//! What is stored, and that it stays readable.

use std::fs;
use std::path::Path;

use crate::{Site, copy_folder};

/// A copy of a stored sample, whose script is beside it in `testdata`.
fn copy_of(name: &str) -> Site {
    let site = Site::new("");
    copy_folder(&Path::new("testdata").join(name), &site.path("warehouse"));
    site
}

fn sample() -> Site {
    copy_of("warehouse-format-1")
}

#[test]
fn the_stored_sample_opens_wherever_it_is() {
    let site = sample();
    assert_eq!(site.run("show databases; show tables in shop"), "default\nshop\nbig_orders\norders\n");
    assert_eq!(
        site.run("select * from shop.orders order by id"),
        "1\t9.50\t[\"new\"]\t{\"a\":{\"x\":1}}\t2013-10-11\t北京\n2\t120.00\tNULL\tNULL\t2013-10-12\ta/b\n"
    );
    assert_eq!(site.run("select * from shop.big_orders"), "2\n");
    assert_eq!(
        site.run("insert into users (id) values (3); select * from users order by id"),
        "1\tAda\n2\tBo\n3\tnobody\n"
    );
}

#[test]
fn format_1_reads_the_same_in_any_zone_before_and_after_its_upgrade() {
    const TIMES: &str = "0001-01-01\t0001-01-01 00:00:00\n1500-06-01\t1500-06-01 12:00:00\n\
        1899-12-31\t1899-12-31 23:59:59.5\n1988-04-17\t1988-04-17 02:30:00\n2020-07-01\t2020-07-01 12:00:00\n";
    let site = copy_of("warehouse-format-1-shanghai");
    for zone in ["Asia/Shanghai", "America/Los_Angeles", "UTC"] {
        for (query, rows) in [
            ("select * from times", TIMES),
            ("select * from times_orc", TIMES),
            ("select * from times_parquet", TIMES),
            ("select count(*) from times_orc where d = '1500-06-01' and t = '1500-06-01 12:00:00'", "1\n"),
            ("select length(s) from lz4", "500000\n"),
            ("select count(*) from by_time where t = timestamp '2020-07-01 12:00:00'", "1\n"),
            ("select count(*) from by_code a join by_code b on a.code = b.code", "2\n"),
            ("select * from widened", "\tNULL\nx\tNULL\ny\t1\n"),
            ("select id, x, a from renamed", "1\ta1\tb1\n"),
            ("select * from piped", "1\t2\t1\n"),
            ("select * from labelled", "1\tKim\tweb\n"),
        ] {
            let settings = format!("set hive.local.time.zone={zone}; set hive.optimize.bucketmapjoin.sortedmerge=true");
            assert_eq!(site.run(&format!("{settings}; {query}")), rows, "{query} in {zone}");
        }
        site.run("drop table if exists kept; create table if not exists new (n int)");
    }
    assert_eq!(site.files("warehouse/kept"), ["000000_0"]);

    site.run("alter table staff change name name string first; alter table staff add columns (n int)");
    site.run("alter table widened change n n int first; insert into widened values (2, 'z')");
    assert_eq!(site.run("select * from labelled"), "1\tKim\tweb\n");
    assert_eq!(site.run("alter table renamed change a a string first; select a, x from renamed"), "b1\ta1\n");
    assert_eq!(site.run("select s, n from widened"), "\tNULL\nx\tNULL\ny\t1\nz\t2\n");
}

#[test]
fn format_2_keeps_its_moved_columns_and_its_views() {
    let site = copy_of("warehouse-format-2");
    for (query, rows) in [
        ("select given, last, born from people order by born", "Ada\tKing\t1500-06-01\nGrace\tHopper\t1906-12-09\n"),
        ("select first, last from everyone where town = 'Oslo'", "Ada\tKing\n"),
        ("select * from notes order by id", "old\t1\tNULL\nnew\t2\t5\n"),
        ("select * from loud order by note", "NEW!\t1\nOLD!\t1\n"),
        ("select * from stamps order by t", "1899-12-31 23:59:59.5\n2020-07-01 12:00:00\n"),
        ("insert into notes values ('last', 3, 1); select sum(id) from notes", "6\n"),
    ] {
        assert_eq!(site.run(query), rows, "{query}");
    }
}

#[test]
fn the_samples_unfinished_commit_is_finished() {
    let site = sample();
    assert_eq!(site.files("warehouse/unfinished"), [".skep-staging-sample/new", "old"]);
    assert_eq!(site.run("select * from unfinished"), "2\n");
    assert_eq!(site.files("warehouse/unfinished"), ["000000_0"]);
    assert!(site.litter().is_empty());
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let site = sample();
    let catalog = site.path("warehouse/.skep/catalog.sqlite");
    rusqlite::Connection::open(&catalog).unwrap().pragma_update(None, "user_version", 3).unwrap();
    let everything = || (crate::entries_below(&site.top), fs::read(&catalog).unwrap());
    let before = everything();
    site.assert_refused("drop table users", "has format 3");
    site.assert_refused("select * from users", "has format 3");
    assert!(before == everything());
}

#[test]
fn a_query_without_tables_touches_no_warehouse() {
    let site = Site::new("select 1");
    assert!(!site.path("warehouse").exists());
}

#[test]
fn show_create_table_makes_the_same_table_again() {
    let site = Site::new(
        r"create table parent (id int);
          create external table `a ``b` (
            `select` int not null comment 'it\'s; a \\ $\u007Bx}',
            d string default 'x',
            s struct<`from`:array<decimal(5,2)>, b:map<string, char(3)>>,
            primary key (`select`) disable,
            foreign key (`select`) references parent(id) disable)
          comment '表\n二'
          partitioned by (`日` date comment 'day')
          clustered by (`select`) sorted by (d desc) into 4 buckets
          skewed by (d) on ('a', 'b')
          row format delimited fields terminated by '\002' escaped by '\\' null defined as ''
          tblproperties ('k'='v\t');
          create view v (x comment 'y') comment 'z' as select d from `a ``b`",
    );
    for (kind, name) in [("view", "v"), ("table", "`a ``b`")] {
        let (show, describe) =
            (format!("show create table {name}"), format!("describe {name}; show tblproperties {name}"));
        let (statement, described) = (site.run(&show), site.run(&describe));
        site.run(&format!("drop {kind} {name}; {statement}"));
        assert_eq!((site.run(&show), site.run(&describe)), (statement, described));
    }
}

#[test]
fn a_clusters_create_statement_finds_its_folder_below_the_root() {
    let site = Site::new("create database shop");
    site.write("cluster/apps/hive/shop.db/orders/day=1/000000_0", "7\n");
    site.write("cluster/users/000000_0", "8\n");
    site.assert_refused("create table users (n int) location 'hdfs:///users'", "names no cluster");
    site.run(&format!(
        "set skep.fs.root={};
        create table shop.orders (n int) partitioned by (day int) location 'hdfs://cluster/apps/hive/shop.db/orders';
        create table users (n int) location '/users';
        msck repair table shop.orders",
        site.path("cluster").display()
    ));
    assert_eq!(site.run("select * from shop.orders join users"), "7\t1\t8\n");
}

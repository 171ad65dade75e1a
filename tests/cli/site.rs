//! `HIVE_CONF_DIR`, `HIVE_OPTS`, and keeping away from the cluster that they describe.

use crate::{Home, Ran};

const LOCAL: &str = "-Dhive.metastore.warehouse.dir=local";

fn configuration(properties: &[(&str, &str)]) -> String {
    let property =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>");
    format!("<configuration>{}</configuration>", properties.iter().map(property).collect::<String>())
}

fn run(home: &Home, options: &str, arguments: &[&str]) -> Ran {
    let mut command = home.command(&[&["-S"], arguments].concat());
    command.env("HIVE_CONF_DIR", home.path("conf")).env("HIVE_OPTS", options).output().unwrap().into()
}

#[test]
fn each_source_of_settings_overrides_the_one_before() {
    let home = Home::new();
    home.write("conf/core-site.xml", &configuration(&[("a", "core"), ("b", "core"), ("early", "${b}-${d}")]));
    home.write("conf/hive-site.xml", &configuration(&[("b", "site"), ("c", "site"), ("d", "site")]));
    home.write("conf/.hiverc", "set e=site; set f=site;");
    home.write(".hiverc", "set f=user;");
    let script = "set a; set b; set c; set d; set e; set f; set early; select '${v}'";
    let ran = run(&home, " -hiveconf c=opts\t-Dd=opts --hivevar v=1 ", &["-Dd=flag", "-e", script]);
    assert_eq!(ran.stdout, "a=core\nb=site\nc=opts\nd=flag\ne=site\nf=user\nearly=site-flag\n1\n", "{ran:?}");

    home.write("other/.hiverc", "set f=other; set a=other;");
    assert_eq!(run(&home, "", &["--config", "other", "-e", "set a; set b"]).stdout, "a=other\nb is undefined\n");
    assert_eq!(run(&home, "-i /dev/null", &["-e", "set e"]).stdout, "e is undefined\n");
    let ran = run(&home, "--nonsense", &["-e", "select 1"]);
    assert!(ran.status == 1 && ran.stderr.contains("HIVE_OPTS"), "{ran:?}");
}

#[test]
fn another_catalog_fails_the_statements_that_would_use_it() {
    for (name, value) in [
        ("javax.jdo.option.ConnectionURL", "jdbc:mysql://metastore.invalid/hive"),
        ("hive.security.authorization.enabled", "true"),
    ] {
        let home = Home::new();
        home.write("conf/more.xml", &configuration(&[(name, value)]));
        let include = r#"<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="more.xml"/>"#;
        home.write("conf/hive-site.xml", &format!("<configuration>{include}</configuration>"));
        let is_refused = |ran: Ran| ran.status != 0 && ran.stderr.contains(&format!("`{name}` cannot be obeyed"));

        assert_eq!(run(&home, "", &["-e", "select 1"]).stdout, "1\n");
        for statement in ["create table t (x int)", "select * from t", "show tables"] {
            assert!(is_refused(run(&home, "", &["-e", statement])), "{name}: {statement}");
        }
        assert!(!home.path(".local").exists());
        assert!(is_refused(home.run(&["-e", &format!("set {name}={value}")])));
        assert!(is_refused(home.run(&[LOCAL, &format!("-D{name}={value}"), "-e", "show tables"])));
        assert_eq!(run(&home, "", &["-e", &format!("set {name}=; show databases")]).stdout, "default\n");
    }
}

#[test]
fn a_metastore_that_is_down_is_an_error_and_never_a_reason_to_go_local() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (home, uri) = (Home::new(), format!("thrift://{closed}"));
    home.write("conf/hive-site.xml", &configuration(&[("hive.metastore.uris", &uri)]));
    assert_eq!(run(&home, "", &["-e", "select 1"]).stdout, "1\n");
    for statement in ["create table t (x int)", "select * from t", "show tables"] {
        // The environment cannot isolate itself.
        let ran = run(&home, LOCAL, &["-e", statement]);
        assert!(ran.status != 0 && ran.stderr.contains(&format!("cannot reach the metastore: {uri}")), "{ran:?}");
    }
    assert!(!home.path("local").exists() && !home.path(".local/share/skep/warehouse").exists());

    let ran = home.run(&[LOCAL, "-e", &format!("set hive.metastore.uris={uri}")]);
    assert!(ran.status != 0 && ran.stderr.contains("a script cannot leave a local warehouse"), "{ran:?}");
    assert!(run(&home, "", &["-Dskep.fs.root=copy", "-e", "show tables"]).stderr.contains("skep.fs.root would put"));
}

#[test]
fn a_local_warehouse_on_the_command_line_isolates_the_run() {
    let home = Home::new();
    let site = [
        ("hive.metastore.uris", "thrift://metastore.invalid:9083"),
        ("hive.metastore.warehouse.dir", "production"),
        ("hive.metastore.warehouse.external.dir", "production"),
        ("hive.create.as.insert.only", "true"),
        ("hive.cli.print.header", "true"),
    ];
    home.write("conf/hive-site.xml", &configuration(&site));
    home.write("conf/.hiverc", "use sales; source conf/more.hql;");
    home.write(
        "conf/more.hql",
        "set hive.metastore.warehouse.dir=production; set fs.defaultFS=hdfs://cluster.invalid;",
    );
    home.write(".hiverc", "set hiveconf:hive.metastore.warehouse.dir=production;");
    let options = "-Dhive.metastore.warehouse.dir=production -Dhive.metastore.uris=thrift://other.invalid";

    let script = "create table m as select 1 x; create external table e (x int); select x from m";
    let ran = run(&home, options, &[LOCAL, "-e", script]);
    assert_eq!(ran.stdout, "x\n1\n", "{ran:?}");
    assert!(home.path("local/m").exists() && home.path("local/e").exists());
    assert_eq!(run(&home, options, &["demo", "--clicks", "100"]).status, 0);
    assert!(!home.path("production").exists());

    assert!(ran.stderr.contains(".hiverc:1 is left out: this warehouse has no database `sales`"), "{ran:?}");
    run(&home, options, &[LOCAL, "-e", "create database sales"]);
    assert_eq!(run(&home, options, &[LOCAL, "-e", "select current_database() d"]).stdout, "d\nsales\n");
    let remote = "-Dhive.exec.scratchdir=s3a://production.invalid/tmp";
    assert_eq!(run(&home, remote, &[LOCAL, "-e", "set hive.exec.scratchdir"]).stdout, "hive.exec.scratchdir=\n");
}

#[test]
fn hadoops_files_lie_beneath_hives_and_isolation_leaves_out_their_file_system() {
    let home = Home::new();
    let core = r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
        <property><name>fs.default.name</name><value>hdfs://${dfs.nameservices}</value></property>
        <property><name>a</name><value>${env.SKEP_UNSET:-core}</value><final>true</final></property>
        <property><name>fs.s3a.retry.limit</name><value>${fs.s3a.attempts.maximum}</value></property>
        <xi:include href="hdfs-site.xml"><xi:fallback><property name="c" value="fallback"/></xi:fallback></xi:include>
    </configuration>"#;
    home.write("hadoop/core-site.xml", core);
    home.write("hadoop/hdfs-site.xml", &configuration(&[("dfs.nameservices", "cluster.invalid"), ("b", "hdfs")]));
    home.write("conf/hive-site.xml", &configuration(&[("a", "hive"), ("b", "hive")]));
    let run = |arguments: &[&str]| {
        let mut command = home.command(&[&["-S", "--config", "conf"], arguments].concat());
        let ran = Ran::from(command.env("HADOOP_CONF_DIR", home.path("hadoop")).output().unwrap());
        assert_eq!(ran.stderr, "");
        ran.stdout
    };
    let cluster = "fs.defaultFS=hdfs://cluster.invalid\n";
    assert_eq!(
        run(&["-e", "set a; set b; set c; set fs.defaultFS"]),
        format!("a=core\nb=hive\nc is undefined\n{cluster}")
    );
    assert_eq!(run(&["-e", "create table t as select 1; select * from t"]), "1\n");
    assert_eq!(run(&[LOCAL, "-e", "insert overwrite directory 'out' select 2; dfs -cat out/*"]), "2\n");
    assert_eq!(run(&[LOCAL, "-Dfs.defaultFS=hdfs://cluster.invalid", "-e", "set fs.defaultFS"]), cluster);
}

#[test]
fn what_a_site_has_for_java_does_not_stop_other_statements() {
    let home = Home::new();
    let site = [
        ("hive.execution.engine", "mr3"),
        ("hive.exec.pre.hooks", "org.apache.hadoop.hive.ql.hooks.ATSHook"),
        ("javax.jdo.option.ConnectionURL", "jdbc:derby:;databaseName=metastore_db;create=true"),
        ("hive.script.serde", "com.example.Rows"),
        ("mapred.output.compression.codec", "com.hadoop.compression.lzo.LzopCodec"),
    ];
    home.write("conf/hive-site.xml", &configuration(&site));
    home.write("conf/.hiverc", "add jar /opt/udfs.jar;\ncreate temporary function f as 'com.example.F';\nset a=1;");
    let ran = run(&home, "", &["-e", "create table t as select ${hiveconf:a} x; select x from t"]);
    assert!(ran.stdout == "1\n" && ran.stderr.contains(".hiverc:2 is left out"), "{ran:?}");
    assert!(run(&home, "", &["-e", "select transform(1) using 'cat'"]).stderr.contains("`hive.script.serde` cannot"));
}

#[test]
fn a_bad_value_in_a_site_names_its_file_and_can_be_overridden() {
    let home = Home::new();
    home.write("conf/hive-site.xml", &configuration(&[("hive.mapred.mode", "strcit")]));
    let ran = run(&home, "", &["-e", "select 1"]);
    assert!(ran.status == 1 && ran.stderr.contains("hive-site.xml: `hive.mapred.mode` takes"), "{ran:?}");
    assert_eq!(run(&home, "", &["-Dhive.mapred.mode=strict", "-e", "select 1"]).stdout, "1\n");
}

//! Settings of Hive and Hadoop that would change rows, where data goes or who may read it, and that skep cannot obey.
//!
//! A site's configuration holds hundreds of settings, so one of these fails only the statements that it matters to, and
//! only at a value that asks for something else than skep does anyway.

use super::choices::{is_among, without_package};
use super::{Settings, items};
use crate::{Error, Result};

/// The statements that a setting matters to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those that use tables or databases.
    Catalog,
    /// The same, unless they are in Hive's metastore, whose server obeys the setting.
    OwnCatalog,
    /// The same, if they are.
    Metastore,
    NewManagedTable,
    Load,
    /// SHOW and DESCRIBE.
    Listing,
    /// Those that read a table's files.
    Scan,
    /// TABLESAMPLE by size.
    Sample,
    Transform,
    /// Those that write rows to files.
    Write,
    /// Those that return rows.
    Fetch,
    /// Those that store or print the name of a column that has no alias.
    UnnamedColumn,
}

struct Unsupported {
    names: &'static [&'static str],
    scope: Scope,
    /// What skep has none of.
    lacking: &'static str,
    /// An empty value always is.
    is_harmless: fn(&str) -> bool,
}

const fn unsupported(
    scope: Scope,
    lacking: &'static str,
    names: &'static [&'static str],
    is_harmless: fn(&str) -> bool,
) -> Unsupported {
    Unsupported { names, scope, lacking, is_harmless }
}

/// Hooks that only keep a log, are Hive's default, or check the permissions of files, as the system does for skep.
const HARMLESS_HOOKS: &str = "ATSHook HiveProtoLoggingHook PreExecutePrinter DefaultMetaStoreFilterHookImpl \
    AuthorizationPreEventListener";

fn are_harmless_hooks(classes: &str) -> bool {
    items(classes).all(|class| is_among(HARMLESS_HOOKS, without_package(class)))
}

const UNSUPPORTED: &[Unsupported] = &[
    unsupported(Scope::Metastore, "TLS for the metastore", &["hive.metastore.use.SSL", "metastore.use.SSL"], is_false),
    unsupported(Scope::Metastore, "compact protocol", &["hive.metastore.thrift.compact.protocol.enabled"], is_false),
    unsupported(Scope::Catalog, "client for Glue or the like", &["hive.metastore.client.factory.class"], |class| {
        without_package(class) == "SessionHiveMetaStoreClientFactory"
    }),
    unsupported(Scope::OwnCatalog, "client for a metastore's database", &["javax.jdo.option.ConnectionURL"], |url| {
        // Embedded Derby is Hive's default, whose place skep's own catalog takes.
        url.starts_with("jdbc:derby:") && !url.starts_with("jdbc:derby://")
    }),
    unsupported(Scope::Catalog, "catalog but one", &["metastore.catalog.default"], |name| name == "hive"),
    unsupported(Scope::Catalog, "grants or roles", &["hive.security.authorization.enabled"], is_false),
    unsupported(
        Scope::Catalog,
        "Java hooks, which might forbid a statement",
        &["hive.exec.pre.hooks", "hive.semantic.analyzer.hook", "hive.metastore.filter.hook"],
        are_harmless_hooks,
    ),
    unsupported(
        Scope::OwnCatalog,
        "Java hooks, which might forbid a statement",
        &["hive.metastore.pre.event.listeners"],
        are_harmless_hooks,
    ),
    unsupported(
        Scope::OwnCatalog,
        "pattern for partition values",
        &["hive.metastore.partition.name.whitelist.pattern"],
        never,
    ),
    unsupported(
        Scope::NewManagedTable,
        "transactional tables",
        &["hive.create.as.insert.only", "hive.create.as.acid", "metastore.create.as.acid"],
        is_false,
    ),
    unsupported(Scope::Load, "way to give loaded files to another user", &["hive.load.data.owner"], never),
    unsupported(Scope::Listing, "such format for SHOW and DESCRIBE", &["hive.ddl.output.format"], |format| {
        format.eq_ignore_ascii_case("text")
    }),
    unsupported(
        Scope::Scan,
        "Java filters for files",
        &["mapreduce.input.pathFilter.class", "mapred.input.pathFilter.class"],
        never,
    ),
    unsupported(
        Scope::Scan,
        "way to skip long lines",
        &["mapreduce.input.linerecordreader.line.maxlength", "mapred.linerecordreader.maxlength"],
        |bytes| bytes == "2147483647",
    ),
    unsupported(Scope::Scan, "Java partitioners", &["hive.mapred.partitioner"], |class| {
        without_package(class) == "DefaultHivePartitioner"
    }),
    unsupported(Scope::Scan, "encryption for spills", &["mapreduce.job.encrypted-intermediate-data"], is_false),
    unsupported(Scope::Sample, "seed for samples by size", &["hive.sample.seednumber"], |seed| seed == "0"),
    unsupported(Scope::Transform, "wrapper for scripts", &["hive.exec.script.wrapper"], never),
    unsupported(
        Scope::Transform,
        "other default for the rows of scripts",
        &["hive.script.serde", "hive.script.recordreader", "hive.script.recordwriter"],
        |class| is_among("LazySimpleSerDe TextRecordReader TextRecordWriter", without_package(class)),
    ),
    unsupported(Scope::Write, "test mode, which samples rows and renames targets", &["hive.test.mode"], is_false),
    unsupported(Scope::Fetch, "other SerDe for results", &["hive.fetch.output.serde"], |class| {
        without_package(class) == "DelimitedJSONSerDe"
    }),
    unsupported(
        Scope::UnnamedColumn,
        "column names made from calls",
        &["hive.autogen.columnalias.prefix.includefuncname"],
        is_false,
    ),
];

fn never(_: &str) -> bool {
    false
}

fn is_false(value: &str) -> bool {
    value.eq_ignore_ascii_case("false")
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    UNSUPPORTED.iter().flat_map(|setting| setting.names).copied()
}

/// A value that skep cannot obey.
pub struct Refusal {
    pub scope: Scope,
    pub error: Error,
}

impl Scope {
    /// Whether its settings describe a cluster's own tables, and so say nothing about a warehouse in a local folder.
    pub fn is_of_cluster(self) -> bool {
        matches!(self, Self::Catalog | Self::OwnCatalog | Self::Metastore | Self::NewManagedTable | Self::Load)
    }
}

impl Refusal {
    pub fn of(name: &str, value: &str) -> Option<Self> {
        let &Unsupported { scope, lacking, is_harmless, .. } =
            UNSUPPORTED.iter().find(|setting| setting.names.contains(&name))?;
        if value.is_empty() || is_harmless(value) {
            return None;
        }
        let mut help = format!("to go on without it, use `set {name}=;` or `--hiveconf {name}=`");
        if scope.is_of_cluster() {
            help += ". A local `--hiveconf hive.metastore.warehouse.dir=FOLDER` leaves out all such settings of a site";
        }
        // The value stays out, as a URL may hold a password.
        let error = Error::invalid(format!("`{name}` cannot be obeyed: skep has no {lacking}")).with_help(help);
        Some(Self { scope, error })
    }
}

impl Settings {
    /// Fails if a setting that matters to `scope` asks for what skep cannot do.
    pub fn check_supported(&self, scope: Scope) -> Result<()> {
        let settings = UNSUPPORTED.iter().filter(|setting| setting.scope == scope);
        let refusal =
            settings.flat_map(|setting| setting.names).find_map(|name| Refusal::of(name, self.values.get(*name)?));
        refusal.map_or(Ok(()), |refusal| Err(refusal.error))
    }
}

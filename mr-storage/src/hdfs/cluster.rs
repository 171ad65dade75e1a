//! The client of one name service, and calls to it that do not wait for servers that are gone.

use std::collections::btree_map::{BTreeMap, Entry};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{Either, join_all, select};
use hadoop_native::security::user::User;
use hdfs_native::{Client, ClientBuilder, HdfsError};
use mr_core::settings::{UMASK, items};
use mr_core::{Error, Result, Settings};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::errors;
use crate::remote::runtime;
use crate::{join, lock};

const DEFAULT_PORT: u16 = 8020;

/// The client retries for minutes, as a failover needs. After so long, and then again and again, skep looks whether
/// there is any NameNode to fail over to.
const PATIENCE: Duration = Duration::from_secs(2);

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

pub struct Cluster {
    pub authority: String,
    client: Client,
    /// Each as `host:port`.
    name_nodes: Vec<String>,
    /// Whether DataNodes want a key from the NameNode.
    encrypts_transfers: bool,
}

/// A path in a cluster, with the URL that messages call it by.
#[derive(Clone)]
pub struct Inode {
    pub cluster: Arc<Cluster>,
    pub path: String,
    pub url: String,
}

pub fn client_settings(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let is_read =
        |name: &str| ["dfs.", "hadoop.", "ipc.", "fs.permissions."].iter().any(|start| name.starts_with(start));
    settings.changed().filter(move |(name, value)| is_read(name) && !value.is_empty())
}

fn uses_kerberos(settings: &Settings) -> bool {
    settings.text("hadoop.security.authentication").is_some_and(|method| method.eq_ignore_ascii_case("kerberos"))
}

/// Under Kerberos the ticket says who that is. Otherwise it is the caller, or else this process's account.
fn user(settings: &Settings) -> String {
    let named = if uses_kerberos(settings) { None } else { settings.caller().named_user() };
    let known = User::get_user_info(named, uses_kerberos(settings));
    known.effective_user.or(known.real_user).unwrap_or_default()
}

/// The path of the user's folder in a cluster.
pub fn home(settings: &Settings) -> String {
    join(settings.text("dfs.user.home.dir.prefix").unwrap_or("/user"), &user(settings))
}

/// Those of a name service in HA, or else the one that the authority stands for.
fn name_nodes(authority: &str, settings: &Settings) -> (Vec<String>, bool) {
    let address = |name: &str| settings.text(&format!("dfs.namenode.rpc-address.{name}"));
    let ids = items(settings.text(&format!("dfs.ha.namenodes.{authority}")).unwrap_or_default());
    let with_port = |host: &str| match host.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']')) {
        true => host.to_owned(),
        false => format!("{host}:{DEFAULT_PORT}"),
    };
    let in_ha = Vec::from_iter(ids.filter_map(|id| address(&format!("{authority}.{id}"))).map(with_port));
    if in_ha.is_empty() { (vec![with_port(address(authority).unwrap_or(authority))], false) } else { (in_ha, true) }
}

impl Cluster {
    /// Contacts nothing yet.
    ///
    /// Under Kerberos all sessions share a client, as they share the ticket, and it is never dropped. A client closes its
    /// connections in the background, and the Kerberos library aborts a process that exits meanwhile.
    pub fn connect(authority: &str, settings: &Settings) -> Result<Arc<Self>> {
        type Key = (String, Vec<String>);
        static SHARED: Mutex<BTreeMap<Key, Arc<Cluster>>> = Mutex::new(BTreeMap::new());
        if !uses_kerberos(settings) {
            return Self::new(authority, settings).map(Arc::new);
        }
        let key =
            (authority.into(), client_settings(settings).map(|(name, value)| format!("{name}={value}")).collect());
        Ok(match lock(&SHARED).entry(key) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(Self::new(authority, settings)?.into()).clone(),
        })
    }

    fn new(authority: &str, settings: &Settings) -> Result<Self> {
        let (name_nodes, is_ha) = name_nodes(authority, settings);
        let mut config = Vec::from_iter(client_settings(settings).map(|(name, value)| (name.into(), value.into())));
        let mut define = |name: &str, value: String| config.push((name.to_owned(), value));
        // The client takes fewer spellings of these than Hadoop does.
        define(UMASK.declaration.name, format!("{:03o}", settings.get(&UMASK).map_or(0o022, |umask| umask.0)));
        define("hadoop.security.authentication", if uses_kerberos(settings) { "kerberos" } else { "simple" }.into());
        define(&format!("dfs.ha.namenodes.{authority}"), itertools::join(0..name_nodes.len(), ","));
        for (id, address) in name_nodes.iter().enumerate() {
            define(&format!("dfs.namenode.rpc-address.{authority}.{id}"), address.clone());
        }
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}", if is_ha { authority } else { &name_nodes[0] }))
            // Or it would read HADOOP_CONF_DIR itself, behind the session's back.
            .with_config_dir("/dev/null")
            .with_config(config)
            .with_io_runtime(runtime()?.handle().clone());
        if !uses_kerberos(settings) {
            builder = builder.with_user(user(settings));
        }
        let client = builder.build().map_err(|cause| Error::invalid(cause.to_string()))?;
        let encrypts_transfers = settings.text("dfs.encrypt.data.transfer") == Some("true");
        Ok(Self { authority: authority.into(), client, name_nodes, encrypts_transfers })
    }

    /// A cluster goes by its name service, and by the address of each NameNode.
    pub fn is_same(&self, other: &Self) -> bool {
        self.name_nodes.iter().any(|address| other.name_nodes.contains(address))
    }

    /// Ends once no NameNode takes a connection, with what each said.
    async fn outage(&self) -> String {
        let failure = async |address: &String| match timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(_)) => None,
            Ok(Err(cause)) => Some(format!("{address}: {cause}")),
            Err(_) => Some(format!("{address}: timed out")),
        };
        loop {
            sleep(PATIENCE).await;
            let failures: Option<Vec<_>> = join_all(self.name_nodes.iter().map(failure)).await.into_iter().collect();
            if let Some(failures) = failures {
                return failures.join("; ");
            }
        }
    }
}

impl Inode {
    pub fn client(&self) -> &Client {
        &self.cluster.client
    }

    /// Waits for a request that may need a NameNode.
    pub fn call<T>(&self, verb: &str, request: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        runtime()?.block_on(self.watch(verb, request))
    }

    pub async fn watch<T>(&self, verb: &str, request: impl Future<Output = hdfs_native::Result<T>>) -> Result<T> {
        match select(pin!(request), pin!(self.cluster.outage())).await {
            Either::Left((answer, _)) => answer.map_err(|cause| self.error(verb, cause)),
            Either::Right((failures, _)) => Err(errors::unreachable(verb, &self.url, &failures)),
        }
    }

    pub fn error(&self, verb: &str, cause: HdfsError) -> Error {
        let may_be_of_key = self.cluster.encrypts_transfers && errors::is_hang_up(&cause);
        let error = errors::describe(verb, &self.url, cause);
        if may_be_of_key { error.with_help(errors::NEGATIVE_KEY) } else { error }
    }

    /// Whether the NameNode's own `fs.trash.interval` is above 0, which counts whatever a client's is.
    pub fn server_has_trash(&self) -> Result<bool> {
        // The client tells only by refusing to use the trash. It leaves the trash itself where it is.
        self.call("remove", async {
            match self.client().trash(".Trash").await {
                Err(HdfsError::TrashNotEnabled) => Ok(false),
                answer => answer.map(|_| true),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_is_a_name_service_or_a_host() {
        let mut settings = Settings::default();
        settings.set("dfs.ha.namenodes.ha", "a, b").unwrap();
        for (name, address) in [("ha.a", "one:1"), ("ha.b", "two"), ("single", "three:3")] {
            settings.set(&format!("dfs.namenode.rpc-address.{name}"), address).unwrap();
        }
        let found = ["ha", "single", "host", "host:9", "[::1]"].map(|name| name_nodes(name, &settings).0.join(" "));
        assert_eq!(found, ["one:1 two:8020", "three:3", "host:8020", "host:9", "[::1]:8020"]);
    }
}

//! The settings that a session starts with: the site's files, then `HIVE_OPTS`, then the command line.
//!
//! A run whose command line names a local warehouse and no metastore is *isolated*: whatever else says where tables
//! and files are, it uses that folder and local paths. So tests stay off production on a machine that is set up for it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use mr_core::settings::{
    DEFAULT_FILE_SYSTEM, EXTERNAL_WAREHOUSE_FOLDER, LOCAL_SCRATCH_FOLDER, METASTORE_URIS, Refusal, SCRATCH_FOLDER,
    UMASK, WAREHOUSE_FOLDER,
};
use mr_core::{Error, Result, Settings};
use mr_storage::path::{is_url, resolve_local};

use super::args::{Cli, Command};
use super::site::{self, HADOOP_FILES, HIVE_FILES, Property};
use crate::session::{Output, Session};

const SITE_VARIABLE: &str = "HIVE_CONF_DIR";
const HADOOP_SITE_VARIABLE: &str = "HADOOP_CONF_DIR";
const RC_FILE: &str = ".hiverc";

pub struct Startup {
    /// The folder of `--config` or `HIVE_CONF_DIR`.
    site: Option<PathBuf>,
    /// The folder of `HADOOP_CONF_DIR`.
    hadoop_site: Option<PathBuf>,
    pub is_isolated: bool,
    is_demo: bool,
}

impl Startup {
    pub fn new(cli: &Cli, output: &mut dyn Output) -> Result<Self> {
        let is_demo = matches!(cli.command, Some(Command::Demo { .. }));
        let flag = |name| cli.common.hiveconf.iter().rfind(|(set, _)| Settings::present_name(set) == name);
        let is_local_warehouse = flag(WAREHOUSE_FOLDER.declaration.name).is_some_and(|(_, folder)| is_local(folder));
        let names_metastore = flag(METASTORE_URIS.declaration.name).is_some_and(|(_, uris)| !uris.is_empty());
        let is_isolated = is_demo || (is_local_warehouse && !names_metastore);

        let mut from_variable = |variable| {
            let folder =
                PathBuf::from(env::var_os(variable).filter(|name| cli.reads_environment() && !name.is_empty())?);
            if !folder.is_dir() {
                output.warning(&format!("{variable} names {}, which is not a folder", folder.display()));
                return None;
            }
            Some(folder)
        };
        let site = match &cli.common.config {
            Some(folder) if site::files(folder, HIVE_FILES).next().is_none() && !folder.join(RC_FILE).exists() => {
                return Err(Error::invalid(format!("there is no hive-site.xml in {}", folder.display())));
            }
            Some(folder) => Some(folder.clone()),
            None => from_variable(SITE_VARIABLE),
        };
        Ok(Self { site, hadoop_site: from_variable(HADOOP_SITE_VARIABLE), is_isolated, is_demo })
    }

    pub fn settings(&self, cli: &Cli, output: &mut dyn Output) -> Result<Settings> {
        let (inherited, own) = (&cli.inherited.hiveconf, &cli.common.hiveconf);
        let mut settings = self.site_settings(inherited.iter().chain(own))?;
        for (name, value) in inherited.iter().filter(|(name, value)| !self.leaves_out(name, value)) {
            if let Err(slip) = Settings::check_name(name) {
                output.warning(&slip.to_string());
            }
            settings.set(name, value).map_err(|error| error.context("HIVE_OPTS"))?;
        }
        for (name, value) in own {
            Session::vet_setting(name, value, output)?;
            settings.set(name, value)?;
        }
        Ok(settings)
    }

    /// Names that skep does not know get no warning, since a cluster's file has hundreds.
    fn site_settings<'a>(&self, flags: impl Iterator<Item = &'a (String, String)>) -> Result<Settings> {
        let mut properties = BTreeMap::<_, Property>::new();
        let hadoop_files = self.hadoop_site.iter().flat_map(|folder| site::files(folder, HADOOP_FILES));
        for file in hadoop_files.chain(self.site.iter().flat_map(|folder| site::files(folder, HIVE_FILES))) {
            for property in site::read(&file)? {
                let name = Settings::present_name(&property.name).to_owned();
                if properties.get(&name).is_none_or(|earlier| !earlier.is_final) {
                    properties.insert(name, property);
                }
            }
        }
        let flags: BTreeMap<_, _> = flags.map(|(name, value)| (Settings::present_name(name), value)).collect();
        let is_cluster = properties.values().any(|Property { name, value, .. }| is_of_cluster(name, value));
        let local_only = [&SCRATCH_FOLDER.declaration, &LOCAL_SCRATCH_FOLDER.declaration, &UMASK.declaration];

        // As in all of Hadoop's files, `${name}` is a system property or another setting.
        let system = Session::new(Settings::default());
        let variable = |name: &str| {
            if let Some(value) = variable_or_default(name) {
                return Some(value);
            }
            let setting = Settings::present_name(name.strip_prefix("hiveconf:").unwrap_or(name));
            let prefixed = name.strip_prefix("env.").map_or(format!("system:{name}"), |name| format!("env:{name}"));
            (system.variable(name).or_else(|| system.variable(&prefixed)))
                .filter(|_| !name.starts_with("hiveconf:"))
                .or_else(|| flags.get(setting).copied().or(properties.get(setting).map(|set| &set.value)).cloned())
        };
        let mut settings = Settings::default();
        for (name, Property { value, file, .. }) in &properties {
            let value = mr_syntax::substitute(value, &variable).map_or(value.clone(), |expanded| expanded.text);
            // Hadoop reads an empty value as none.
            if value.is_empty()
                || flags.contains_key(name.as_str())
                || self.leaves_out(name, &value)
                || (self.is_isolated && is_cluster && local_only.iter().any(|setting| setting.name == name))
            {
                continue;
            }
            // Another release of Hive may have more values for a setting that has no effect anyway.
            if let Err(error) = settings.set(name, &value)
                && Settings::is_obeyed(name)
                // It stands for one of Hadoop's defaults, which skep does not have.
                && !value.starts_with("${")
            {
                return Err(error.context(file.display()).with_help(format!("`--hiveconf {name}=…` overrides it")));
            }
        }
        Ok(settings)
    }

    /// Whether isolation keeps the environment from setting this.
    pub fn leaves_out(&self, name: &str, value: &str) -> bool {
        let places = [WAREHOUSE_FOLDER.declaration.name, EXTERNAL_WAREHOUSE_FOLDER.declaration.name];
        let is_remote_scratch = name == SCRATCH_FOLDER.declaration.name && !is_local(value);
        self.is_isolated
            && (places.contains(&Settings::present_name(name)) || is_remote_scratch || is_of_cluster(name, value))
    }

    pub fn site_rc(&self) -> Option<PathBuf> {
        self.site.as_deref().and_then(rc_in)
    }

    /// The demo shows skep's defaults.
    pub fn user_rc(&self) -> Option<PathBuf> {
        if self.is_demo { None } else { rc_in(&dirs::home_dir()?) }
    }
}

fn rc_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(RC_FILE)).filter(|file| file.is_file())
}

/// Hadoop 3's `${env.NAME:-default}`, and `${env.NAME-default}`, which keeps an empty value.
fn variable_or_default(expression: &str) -> Option<String> {
    let (name, default) = expression.strip_prefix("env.")?.split_once('-')?;
    let value = match name.strip_suffix(':') {
        Some(name) => env::var(name).ok().filter(|value| !value.is_empty()),
        None => env::var(name).ok(),
    };
    Some(value.unwrap_or_else(|| default.into()))
}

fn is_local(folder: &str) -> bool {
    resolve_local(folder, &Settings::default()).is_ok_and(|path| !is_url(&path))
}

fn is_of_cluster(name: &str, value: &str) -> bool {
    let is_default_file_system = Settings::present_name(name) == DEFAULT_FILE_SYSTEM.declaration.name;
    is_of_clusters_catalog(name, value) || (is_default_file_system && !value.is_empty() && !is_local(value))
}

fn is_of_clusters_catalog(name: &str, value: &str) -> bool {
    (Settings::present_name(name) == METASTORE_URIS.declaration.name && !value.is_empty())
        || Refusal::of(name, value).is_some_and(|refusal| refusal.scope.is_of_cluster())
}

/// For a run that uses only files, and so has no business with a cluster's catalog or its warehouse.
pub fn without_clusters_catalog(mut settings: Settings) -> Settings {
    let all = settings.clone();
    let names = Vec::from_iter(all.changed().filter(|(name, value)| is_of_clusters_catalog(name, value)));
    if !names.is_empty() || !is_local(&all.get(&WAREHOUSE_FOLDER)) {
        settings.reset(WAREHOUSE_FOLDER.declaration.name);
    }
    names.iter().for_each(|(name, _)| settings.reset(name));
    settings
}

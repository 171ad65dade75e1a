//! The settings that a session starts with: the site's files, then `HIVE_OPTS`, then the command line.
//!
//! A run whose command line names a local warehouse is *isolated*: whatever else says where tables and files are, it
//! uses that folder and local paths. So tests stay off production on a machine that is set up for it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use mr_core::settings::{
    Caller, EXTERNAL_WAREHOUSE_FOLDER, LOCAL_SCRATCH_FOLDER, Refusal, SCRATCH_FOLDER, UMASK, WAREHOUSE_FOLDER,
};
use mr_core::{Error, Result, Settings};
use mr_storage::path::{is_url, resolve};

use super::args::{Cli, Command};
use super::site::{self, Property};
use crate::session::{Output, Session};

const SITE_VARIABLE: &str = "HIVE_CONF_DIR";
const RC_FILE: &str = ".hiverc";

pub struct Startup {
    /// The folder of `--config` or `HIVE_CONF_DIR`.
    site: Option<PathBuf>,
    pub is_isolated: bool,
    is_demo: bool,
}

impl Startup {
    pub fn new(cli: &Cli, output: &mut dyn Output) -> Result<Self> {
        let is_demo = matches!(cli.command, Some(Command::Demo { .. }));
        let warehouse = cli
            .common
            .hiveconf
            .iter()
            .rfind(|(name, _)| Settings::present_name(name) == WAREHOUSE_FOLDER.declaration.name);
        let is_isolated = is_demo || warehouse.is_some_and(|(_, folder)| is_local(folder));

        let named = env::var_os(SITE_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let site = match (&cli.common.config, named) {
            (Some(folder), _) if site::files(folder).next().is_none() && !folder.join(RC_FILE).exists() => {
                return Err(Error::invalid(format!("there is no hive-site.xml in {}", folder.display())));
            }
            (Some(folder), _) => Some(folder.clone()),
            (None, _) if !cli.reads_environment() => None,
            (None, Some(folder)) if !folder.is_dir() => {
                output.warning(&format!("{SITE_VARIABLE} names {}, which is not a folder", folder.display()));
                None
            }
            (None, named) => named,
        };
        Ok(Self { site, is_isolated, is_demo })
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
        let mut properties = BTreeMap::new();
        for file in self.site.iter().flat_map(|folder| site::files(folder)) {
            for property in site::read(&file)? {
                properties.insert(Settings::present_name(&property.name).to_owned(), property);
            }
        }
        let flags: BTreeMap<_, _> = flags.map(|(name, value)| (Settings::present_name(name), value)).collect();
        let is_cluster = properties.values().any(|Property { name, value, .. }| is_of_cluster(name, value));
        let local_only = [&SCRATCH_FOLDER.declaration, &LOCAL_SCRATCH_FOLDER.declaration, &UMASK.declaration];

        // As in all of Hadoop's files, `${name}` is a system property or another setting.
        let system = Session::new(Settings::default());
        let variable = |name: &str| {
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

fn is_local(folder: &str) -> bool {
    !folder.starts_with("hdfs:") && resolve(folder, &Caller::default()).is_ok_and(|path| !is_url(&path))
}

fn is_of_cluster(name: &str, value: &str) -> bool {
    Refusal::of(name, value).is_some_and(|refusal| refusal.scope.is_of_cluster())
}

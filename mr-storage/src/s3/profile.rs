//! A profile of AWS's own tools, from `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;
use std::fs;

use mr_core::settings::Caller;
use mr_core::{Error, Result};

/// With one of these, a profile's own keys are not those that its requests are signed with.
const FETCHING: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "credential_process"];

#[derive(Default)]
pub struct Profile {
    /// What `AWS_PROFILE` says.
    named: Option<String>,
    /// `None` if neither file has it.
    values: Option<BTreeMap<String, String>>,
}

/// The values under one of these headings. Those that are indented below a name without a value belong to that name.
fn section(text: &str, headings: &[String]) -> Option<BTreeMap<String, String>> {
    let (mut values, mut is_inside, mut is_nested) = (None, false, false);
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if let Some((heading, _)) = line.trim().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, is_nested) = (headings.contains(&itertools::join(heading.split_whitespace(), " ")), false);
            if is_inside {
                values.get_or_insert_with(BTreeMap::new);
            }
        } else if let Some((name, value)) = line.split_once('=')
            && is_inside
            && !(is_nested && line.starts_with([' ', '\t']))
        {
            is_nested = value.trim().is_empty();
            values.get_or_insert_default().insert(name.trim().to_ascii_lowercase(), value.trim().into());
        }
    }
    values
}

impl Profile {
    pub fn read(caller: &Caller) -> Self {
        let variable = |name| caller.variable(name).filter(|value| !value.is_empty());
        let named = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
        let name = named.as_deref().unwrap_or("default");
        let read = |override_variable, file, headings: &[String]| {
            let usual = || Some(caller.home()?.join(".aws").join(file));
            let path = variable(override_variable).map(|path| caller.locate(path)).or_else(usual)?;
            section(&fs::read_to_string(path).ok()?, headings)
        };
        let config = read("AWS_CONFIG_FILE", "config", &[format!("profile {name}"), name.into()]);
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials", &[name.into()]);
        let values = config.into_iter().chain(credentials).reduce(|all, later| all.into_iter().chain(later).collect());
        Self { named, values }
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.values.as_ref()?.get(name).filter(|value| !value.is_empty()).cloned()
    }

    pub fn keys(&self) -> [Option<String>; 3] {
        ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"].map(|name| self.get(name))
    }

    /// Fails unless [`Self::keys`] are what AWS's tools would use.
    pub fn check_usable(&self) -> Result<()> {
        let name = self.named.as_deref().unwrap_or("default");
        if self.named.is_some() && self.values.is_none() {
            return Err(Error::invalid(format!("there is no AWS profile called `{name}`")));
        }
        match FETCHING.iter().find(|way| self.get(way).is_some()) {
            Some(way) => Err(Error::invalid(format!("skep cannot get the keys of the AWS profile `{name}` by {way}"))
                .with_help("run `eval \"$(aws configure export-credentials --format env)\"`")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read_from_both_files() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir(home.path().join(".aws")).unwrap();
        let config =
            "[default]\nregion=a\n[profile  ci]\nregion = b\ns3 =\n  region = c\n[profile admin]\nrole_arn = x";
        fs::write(home.path().join(".aws/config"), config).unwrap();
        fs::write(home.path().join(".aws/credentials"), "[ci]\n# old\naws_access_key_id = k=\n").unwrap();
        let read = |name| {
            Profile::read(
                &Caller::default().with_variables([("HOME", home.path().to_str().unwrap()), ("AWS_PROFILE", name)]),
            )
        };
        assert_eq!(["", "ci"].map(|name| read(name).get("region").unwrap()), ["a", "b"]);
        assert_eq!(read("ci").keys(), [Some("k=".into()), None, None]);
        assert_eq!(
            ["", "ci", "admin", "typo"].map(|name| read(name).check_usable().is_ok()),
            [true, true, false, false]
        );
    }
}

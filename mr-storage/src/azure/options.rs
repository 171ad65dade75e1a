//! Where an account is and who skep is to it, from Hadoop's settings and else from Azure's environment variables.

use mr_core::settings::{AZURE_ENDPOINT, AZURE_KEY, AZURE_SAS_TOKEN, AZURE_TLS};
use mr_core::{Error, Result, Settings};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use reqwest::Url;

use crate::object::http::{bad_endpoint, parse_endpoint};

/// They would change who can read new blobs, and skep cannot obey them.
const UNSUPPORTED: [&str; 2] =
    ["fs.azure.encryption.encoded.client-provided-key", "fs.azure.encryption.context.provider.type"];

const CLIENT_SECRET: &str = "fs.azure.account.oauth2.client.secret";

pub struct Options<'a> {
    pub account: &'a str,
    container: &'a str,
    /// What follows `account.dfs.` or `account.blob.`.
    domain: &'a str,
    settings: &'a Settings,
}

impl<'a> Options<'a> {
    pub fn new(container: &'a str, host: &'a str, settings: &'a Settings) -> Self {
        let (account, rest) = host.split_once('.').unwrap_or((host, "core.windows.net"));
        let domain = rest.strip_prefix("dfs.").or(rest.strip_prefix("blob.")).unwrap_or(rest);
        Self { account, container, domain, settings }
    }

    fn text(&self, name: &str) -> Option<String> {
        self.settings.text(name).map(str::trim).filter(|text| !text.is_empty()).map(String::from)
    }

    /// The value of `name` with the account's host after it.
    fn of_account(&self, name: &str) -> Option<String> {
        let Self { account, domain, .. } = self;
        let hosts = [format!("{account}.dfs.{domain}"), format!("{account}.blob.{domain}"), (*account).into()];
        hosts.iter().find_map(|host| self.text(&format!("{name}.{host}")))
    }

    /// As in Hadoop, the account's own setting comes before the general one.
    fn get(&self, name: &str) -> Option<String> {
        self.of_account(name).or_else(|| self.text(name))
    }

    /// The first of the variables, or else `field` of the connection string, unless they are another account's.
    fn variable(&self, names: &[&str], field: &str) -> Option<String> {
        let first = |names: &[&str]| {
            names.iter().find_map(|name| self.settings.caller().variable(name).filter(|value| !value.is_empty()))
        };
        let connection = first(&["AZURE_STORAGE_CONNECTION_STRING"]).unwrap_or_default();
        let part = |name: &str| {
            connection.split(';').find_map(|part| Some(part.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        let is_ours = |account: Option<String>| account.is_none_or(|account| account == self.account);
        let own = first(names).filter(|_| is_ours(first(&["AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"])));
        own.or_else(|| part(field).filter(|_| is_ours(part("AccountName"))))
    }

    /// The account's key and a shared access signature, both from one source.
    fn keys(&self) -> [Option<String>; 2] {
        let token = self.of_account(&format!("fs.azure.sas.{}", self.container));
        match [self.get(AZURE_KEY.declaration.name), token.or_else(|| self.get(AZURE_SAS_TOKEN.declaration.name))] {
            [None, None] => [
                self.variable(&["AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"], "AccountKey"),
                self.variable(&["AZURE_STORAGE_SAS_TOKEN"], "SharedAccessSignature"),
            ],
            set => set,
        }
    }

    pub fn secrets(&self) -> Vec<String> {
        let [key, token] = self.keys();
        // A request spells the signature in its own way.
        let signature = |token: &str| {
            let url = Url::parse(&format!("sas:?{}", token.trim_start_matches('?'))).ok()?;
            let plain = url.query_pairs().find(|(name, _)| name == "sig")?.1;
            Some(Url::parse_with_params("sas:", [("sig", plain)]).ok()?.query()?.to_owned())
        };
        [key, token.as_deref().and_then(signature), token, self.get(CLIENT_SECRET)].into_iter().flatten().collect()
    }

    /// The URL below which the account's containers lie.
    pub fn address(&self) -> Result<Url> {
        let endpoint = self.get(AZURE_ENDPOINT.declaration.name);
        let Some(endpoint) = endpoint.or_else(|| self.variable(&["AZURE_STORAGE_ENDPOINT"], "BlobEndpoint")) else {
            return parse_endpoint(&format!("{}.blob.{}", self.account, self.domain), true);
        };
        let mut url = parse_endpoint(&endpoint, self.settings.get(&AZURE_TLS))?;
        // An emulator has the account in the path.
        let lacks_account = url.path() == "/" && url.domain().is_none_or(|domain| !domain.contains('.'));
        url.path_segments_mut()
            .map_err(|()| bad_endpoint())?
            .pop_if_empty()
            .extend(lacks_account.then_some(self.account));
        Ok(url)
    }

    /// Always tells the client which kind of credential to use, or it would ask the machine's metadata service.
    pub fn sign(&self, builder: MicrosoftAzureBuilder) -> Result<MicrosoftAzureBuilder> {
        if let Some(name) = UNSUPPORTED.iter().find(|name| self.get(name).is_some()) {
            return Err(Error::invalid(format!("skep cannot obey `{name}`")));
        }
        match (self.get("fs.azure.account.auth.type").as_deref(), self.keys()) {
            (Some("OAuth"), _) => self.sign_by_oauth(builder),
            (None | Some("SharedKey"), [Some(key), _]) => {
                Ok(builder.with_credential_type("access_key").with_access_key(key))
            }
            (None | Some("SAS"), [_, Some(token)]) => {
                Ok(builder.with_credential_type("sas_token").with_config(AzureConfigKey::SasKey, token))
            }
            (None | Some("SharedKey" | "SAS"), _) => {
                Err(Error::invalid(format!("no key is set for the account {}", self.account)).with_help(format!(
                    "set fs.azure.account.key.{}.dfs.{} or fs.azure.sas.fixed.token, or export AZURE_STORAGE_KEY",
                    self.account, self.domain
                )))
            }
            (Some(other), _) => Err(Error::invalid(format!("skep cannot sign in to Azure by {other}"))
                .with_help("fs.azure.account.auth.type takes SharedKey, SAS or OAuth")),
        }
    }

    fn sign_by_oauth(&self, builder: MicrosoftAzureBuilder) -> Result<MicrosoftAzureBuilder> {
        let needed = |name: &str| self.get(name).ok_or_else(|| Error::invalid(format!("OAuth needs `{name}`")));
        let (provider, client) = (needed("fs.azure.account.oauth.provider.type")?, "fs.azure.account.oauth2.client.id");
        match provider.rsplit('.').next() {
            Some("ClientCredsTokenProvider") => {
                let endpoint = needed("fs.azure.account.oauth2.client.endpoint")?;
                let parts = endpoint.split_once("/oauth2/").and_then(|(before, _)| before.rsplit_once('/'));
                let (authority, tenant) = parts.ok_or_else(|| {
                    Error::invalid("OAuth needs an endpoint such as https://host/TENANT/oauth2/token")
                })?;
                let builder = builder.with_credential_type("client_secret").with_authority_host(authority);
                Ok(builder.with_client_secret_authorization(needed(client)?, needed(CLIENT_SECRET)?, tenant))
            }
            Some("MsiTokenProvider") => {
                let builder = self.get(client).into_iter().fold(builder, MicrosoftAzureBuilder::with_client_id);
                let endpoint = self.get("fs.azure.account.oauth2.msi.endpoint");
                Ok(endpoint
                    .into_iter()
                    .fold(builder, MicrosoftAzureBuilder::with_msi_endpoint)
                    .with_credential_type("managed_identity"))
            }
            _ => Err(Error::invalid(format!("skep cannot get tokens from {provider}"))
                .with_help("it has ClientCredsTokenProvider and MsiTokenProvider")),
        }
    }
}

#[cfg(test)]
mod tests {
    use mr_core::settings::Caller;

    use super::*;

    /// `pairs` serve as settings and as environment variables.
    fn with<T>(pairs: &[(&str, &str)], look: impl Fn(&Options) -> T) -> T {
        let mut settings = Settings::default().with_caller(Caller::default().with_variables(pairs.iter().copied()));
        pairs.iter().for_each(|(name, value)| settings.set(name, value).unwrap());
        look(&Options::new("logs", "shop.dfs.core.windows.net", &settings))
    }

    #[test]
    fn an_account_has_one_address() {
        let address = |pairs: &[(&str, &str)]| with(pairs, |options| options.address().unwrap().to_string());
        assert_eq!(address(&[]), "https://shop.blob.core.windows.net/");
        assert_eq!(address(&[("fs.azure.abfs.endpoint", "127.0.0.1:9")]), "https://127.0.0.1:9/shop");
        let connection = "AccountName=shop;BlobEndpoint=http://localhost:9/shop/";
        assert_eq!(address(&[("AZURE_STORAGE_CONNECTION_STRING", connection)]), "http://localhost:9/shop");
    }

    #[test]
    fn keys_are_the_accounts_own_and_are_never_looked_for_unasked() {
        let key = |pairs: &[(&str, &str)]| with(pairs, |options| options.keys()[0].clone());
        assert_eq!(
            key(&[("fs.azure.account.key", "a"), ("fs.azure.account.key.shop.blob.core.windows.net", "b")]).unwrap(),
            "b"
        );
        assert_eq!(key(&[("AZURE_STORAGE_KEY", "c")]).unwrap(), "c");
        assert_eq!(key(&[("AZURE_STORAGE_KEY", "c"), ("AZURE_STORAGE_ACCOUNT", "other")]), None);
        let refusal = with(&[], |options| options.sign(MicrosoftAzureBuilder::new()).unwrap_err());
        assert_eq!(refusal.message(), "no key is set for the account shop");
        let secrets = with(&[("fs.azure.sas.fixed.token", "?sv=1&sig=a%2fb=")], |options| options.secrets());
        assert_eq!(secrets[0], "sig=a%2Fb%3D");
    }
}

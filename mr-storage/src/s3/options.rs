//! How to reach a bucket, from Hadoop's settings and else from AWS's environment variables.

use std::sync::Arc;

use mr_core::settings::{
    S3_ACCESS_KEY, S3_CREDENTIALS_PROVIDER, S3_ENCRYPTION, S3_ENCRYPTION_KEY, S3_ENDPOINT, S3_PART_SIZE, S3_PATH_STYLE,
    S3_REGION, S3_RETRIES, S3_SECRET_KEY, S3_SESSION_TOKEN, S3_TLS, Setting, SettingValue,
};
use mr_core::{Error, Result, Settings};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential};
use object_store::{ClientConfigKey, RetryConfig, StaticCredentialProvider};
use reqwest::Url;

pub const PREFIX: &str = "fs.s3a.";

/// S3 refuses a smaller part, unless it is the last.
const MIN_PART_BYTES: usize = 5 << 20;

/// Words in the class names of the providers that ask the machine's or the container's metadata service.
const METADATA_PROVIDERS: [&str; 5] =
    ["InstanceProfile", "IAMInstance", "Container", "DefaultAWSCredentialsProviderChain", "DefaultCredentialsProvider"];

pub struct Options<'a> {
    pub bucket: &'a str,
    pub settings: &'a Settings,
    /// Looks up an environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Debug, PartialEq)]
enum Identity {
    Keys(AwsCredential),
    Anonymous,
    /// The client fetches temporary keys itself.
    Fetched,
}

impl Options<'_> {
    /// As in Hadoop, `fs.s3a.bucket.NAME.x` comes before `fs.s3a.x`.
    fn get<T: SettingValue>(&self, setting: &Setting<T>) -> Result<T> {
        let names = [&setting.declaration.name].into_iter().chain(setting.declaration.aliases);
        let mut own_names = names.map(|name| format!("{PREFIX}bucket.{}.{}", self.bucket, &name[PREFIX.len()..]));
        match own_names.find_map(|name| Some((self.settings.text(&name)?, name))) {
            Some((text, name)) => {
                T::parse(text).ok_or_else(|| Error::invalid(format!("`{name}` takes {}", T::EXPECTED)))
            }
            None => Ok(self.settings.get(setting)),
        }
    }

    fn text(&self, setting: &Setting<String>) -> Option<String> {
        self.get(setting).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn first_variable(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| (self.variable)(name).filter(|value| !value.is_empty()))
    }

    /// The access key, the secret key and the session token, all from one source.
    fn keys(&self) -> [Option<String>; 3] {
        match [&S3_ACCESS_KEY, &S3_SECRET_KEY, &S3_SESSION_TOKEN].map(|setting| self.text(setting)) {
            [None, None, _] => ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
                .map(|name| self.first_variable(&[name])),
            keys => keys,
        }
    }

    pub fn secrets(&self) -> Vec<String> {
        self.keys().into_iter().chain([self.text(&S3_ENCRYPTION_KEY)]).flatten().collect()
    }

    pub fn part_bytes(&self) -> Result<usize> {
        Ok((self.get(&S3_PART_SIZE)?.0 as usize).max(MIN_PART_BYTES))
    }

    fn identity(&self) -> Result<Identity> {
        let providers = self.text(&S3_CREDENTIALS_PROVIDER).unwrap_or_default();
        let has_role =
            self.first_variable(&["AWS_WEB_IDENTITY_TOKEN_FILE"]).and(self.first_variable(&["AWS_ROLE_ARN"]));
        if self.keys().iter().flatten().any(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid("a key holds a space or a character that is not ASCII"));
        }
        match self.keys() {
            _ if providers.contains("AssumedRole") => Err(Error::invalid("skep cannot assume a role")
                .with_help("set the role's temporary keys, with fs.s3a.session.token")),
            _ if providers.split(',').next().is_some_and(|first| first.contains("Anonymous")) => {
                Ok(Identity::Anonymous)
            }
            [Some(key_id), Some(secret_key), token] => Ok(Identity::Keys(AwsCredential { key_id, secret_key, token })),
            [Some(_), None, _] => Err(Error::invalid("an access key is set, but no secret key")),
            [None, Some(_), _] => Err(Error::invalid("a secret key is set, but no access key")),
            _ if has_role.is_some() || METADATA_PROVIDERS.iter().any(|word| providers.contains(word)) => {
                Ok(Identity::Fetched)
            }
            _ if providers.contains("Anonymous") => Ok(Identity::Anonymous),
            _ => Err(Error::invalid("no keys are set for S3").with_help(
                "set fs.s3a.access.key and fs.s3a.secret.key, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; \
                 for a public bucket or the machine's own role, set fs.s3a.aws.credentials.provider",
            )),
        }
    }

    /// The address that is not AWS's own, if there is one, and whether the bucket's name goes in the host's.
    fn endpoint(&self) -> Result<(Option<Url>, bool)> {
        // A name with dots would not match the certificate.
        let may_be_host = !self.get(&S3_PATH_STYLE)? && !self.bucket.contains(['.', '_']);
        let set = self.text(&S3_ENDPOINT);
        let Some(text) =
            set.clone().or_else(|| self.first_variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]))
        else {
            return Ok((None, may_be_host));
        };
        let scheme = if self.get(&S3_TLS)? { "https" } else { "http" };
        let url = Url::parse(&if text.contains("://") { text } else { format!("{scheme}://{text}") }).ok();
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
        // The text is not shown, as it may hold a password.
        let bad = || Error::invalid("the endpoint is not an address such as https://host:port");
        let mut url = url.filter(|url| ["http", "https"].contains(&url.scheme()) && is_plain(url)).ok_or_else(bad)?;
        let domain = url.domain().filter(|domain| set.is_some() && may_be_host && domain.contains('.'));
        let host = domain.map(|domain| format!("{}.{domain}", self.bucket));
        if host.is_some() {
            url.set_host(host.as_deref()).map_err(|_| bad())?;
        }
        Ok((Some(url), host.is_some()))
    }

    fn region(&self, endpoint: Option<&Url>) -> Result<Option<String>> {
        let in_endpoint = || {
            let labels = endpoint?.domain()?.split_once(".amazonaws.com")?.0;
            Some(labels.rsplit('.').next()?.trim_start_matches("s3-").to_owned()).filter(|last| last.contains('-'))
        };
        let region = self.text(&S3_REGION).or_else(in_endpoint);
        match region.or_else(|| self.first_variable(&["AWS_REGION", "AWS_DEFAULT_REGION"])) {
            Some(region) if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) => {
                Err(Error::invalid(format!("`{region}` is not the name of a region")))
            }
            region => Ok(region),
        }
    }

    fn encrypted(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        let by_server = |builder: AmazonS3Builder, kind| {
            Ok(builder.with_config("aws_server_side_encryption".parse().map_err(Error::internal)?, kind))
        };
        match (self.text(&S3_ENCRYPTION).as_deref(), self.text(&S3_ENCRYPTION_KEY)) {
            (None, _) => Ok(builder),
            (Some("AES256"), _) => by_server(builder, "AES256"),
            (Some("SSE-KMS"), None) => by_server(builder, "aws:kms"),
            (Some("SSE-KMS"), Some(key)) => Ok(builder.with_sse_kms_encryption(key)),
            (Some("SSE-C"), Some(key)) => Ok(builder.with_ssec_encryption(key)),
            (Some(other), _) => Err(Error::invalid(format!("skep cannot encrypt objects with {other}"))
                .with_help("it has AES256, SSE-KMS and, given fs.s3a.encryption.key, SSE-C")),
        }
    }

    pub fn builder(&self) -> Result<AmazonS3Builder> {
        let (endpoint, is_bucket_in_host) = self.endpoint()?;
        let retries = RetryConfig { max_retries: self.get(&S3_RETRIES)? as usize, ..RetryConfig::default() };
        let mut builder = AmazonS3Builder::from_env()
            .with_bucket_name(self.bucket)
            .with_virtual_hosted_style_request(is_bucket_in_host)
            .with_retry(retries)
            // The usual 30 seconds for a whole request are too few for the copy of a large object.
            .with_config(Key::Client(ClientConfigKey::Timeout), "1h")
            .with_config(Key::Client(ClientConfigKey::ReadTimeout), "200s");
        if let Some(region) = self.region(endpoint.as_ref())? {
            builder = builder.with_region(region);
        }
        if let Some(url) = endpoint {
            builder = builder.with_allow_http(url.scheme() == "http");
            builder = builder.with_config(Key::S3Endpoint, url.as_str().trim_end_matches('/'));
        }
        self.encrypted(match self.identity()? {
            Identity::Keys(keys) => builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys))),
            Identity::Anonymous => builder.with_skip_signature(true),
            Identity::Fetched => builder,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `pairs` holds settings, without their prefix, and environment variables.
    fn with<T>(pairs: &[(&str, &str)], look: impl Fn(&Options) -> T) -> T {
        let mut settings = Settings::default();
        pairs.iter().for_each(|(name, value)| settings.set(&format!("{PREFIX}{name}"), value).unwrap());
        let variable = |wanted: &str| pairs.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).into());
        look(&Options { bucket: "logs", settings: &settings, variable: &variable })
    }

    #[test]
    fn keys_come_from_one_source_and_are_never_looked_for_unasked() {
        let identity = |pairs: &[(&str, &str)]| with(pairs, |options| options.identity());
        let keys = |id: &str, secret: &str| {
            Identity::Keys(AwsCredential { key_id: id.into(), secret_key: secret.into(), token: None })
        };
        let variables = [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")];
        assert_eq!(identity(&variables).unwrap(), keys("a", "b"));
        let set =
            [("access.key", "c"), ("secret.key", "d"), ("bucket.logs.secret.key", "e"), ("AWS_SESSION_TOKEN", "f")];
        assert_eq!(identity(&[&variables[..], &set].concat()).unwrap(), keys("c", "e"));

        assert_eq!(identity(&[]).unwrap_err().message(), "no keys are set for S3");
        let provider = |class| identity(&[("aws.credentials.provider", class)]).unwrap();
        assert_eq!(provider("org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"), Identity::Anonymous);
        assert_eq!(provider("com.amazonaws.auth.InstanceProfileCredentialsProvider"), Identity::Fetched);
    }

    #[test]
    fn endpoints_are_spelt_as_in_hadoop() {
        let address =
            |pairs: &[(&str, &str)]| with(pairs, |options| options.endpoint().map(|(url, _)| url.unwrap().to_string()));
        assert_eq!(address(&[("endpoint", "store.example")]).unwrap(), "https://logs.store.example/");
        assert_eq!(
            address(&[("endpoint", "store.example"), ("path.style.access", "true")]).unwrap(),
            "https://store.example/"
        );
        assert_eq!(
            address(&[("endpoint", "127.0.0.1:9"), ("connection.ssl.enabled", "false")]).unwrap(),
            "http://127.0.0.1:9/"
        );
        assert_eq!(address(&[("AWS_ENDPOINT_URL", "http://store.example")]).unwrap(), "http://store.example/");
        assert!(
            !address(&[("endpoint", "https://me:hidden@store.example")]).unwrap_err().to_string().contains("hidden")
        );

        let region = |endpoint| {
            with(&[("endpoint", endpoint)], |options| options.region(options.endpoint().unwrap().0.as_ref()).unwrap())
        };
        assert_eq!(region("s3.eu-west-1.amazonaws.com").as_deref(), Some("eu-west-1"));
        assert_eq!(region("s3.amazonaws.com"), None);
    }
}

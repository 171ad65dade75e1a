//! Who skep is to a bucket.

use std::sync::Arc;

use mr_core::settings::{S3_ACCESS_KEY, S3_CREDENTIALS_PROVIDER, S3_SECRET_KEY, S3_SESSION_TOKEN, items};
use mr_core::{Error, Result};
use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsCredential};

use super::options::Options;

/// Words in the class names of the providers that ask the machine's or the container's metadata service.
const METADATA_PROVIDERS: [&str; 5] =
    ["InstanceProfile", "IAMInstance", "Container", "DefaultAWSCredentialsProviderChain", "DefaultCredentialsProvider"];

/// The same of those whose keys skep has too, from settings or from variables.
const OTHER_PROVIDERS: [&str; 7] =
    ["SimpleAWS", "BasicAWS", "TemporaryAWS", "EnvironmentVariable", "Profile", "WebIdentity", "Anonymous"];

#[derive(Debug, PartialEq)]
pub enum Identity {
    Keys(AwsCredential),
    Anonymous,
    /// The client fetches temporary keys itself.
    Fetched,
}

fn is_known(providers: &str) -> bool {
    METADATA_PROVIDERS.iter().chain(&OTHER_PROVIDERS).any(|word| providers.contains(word))
}

fn reads_profile(provider: &str) -> bool {
    let class = provider.rsplit('.').next().unwrap_or(provider);
    class.starts_with("Profile") || class.starts_with("Default")
}

impl Identity {
    pub fn sign(self, builder: AmazonS3Builder) -> AmazonS3Builder {
        match self {
            Self::Keys(keys) => builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys))),
            Self::Anonymous => builder.with_skip_signature(true),
            Self::Fetched => builder,
        }
    }
}

impl Options<'_> {
    /// The access key, the secret key and the session token, all from one source.
    pub fn keys(&self) -> [Option<String>; 3] {
        match [&S3_ACCESS_KEY, &S3_SECRET_KEY, &S3_SESSION_TOKEN].map(|setting| self.text(setting)) {
            [None, None, _] => ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]
                .map(|name| self.first_variable(&[name])),
            keys => keys,
        }
    }

    pub fn identity(&self) -> Result<Identity> {
        let providers = self.text(&S3_CREDENTIALS_PROVIDER).unwrap_or_default();
        let has_role =
            self.first_variable(&["AWS_WEB_IDENTITY_TOKEN_FILE"]).and(self.first_variable(&["AWS_ROLE_ARN"]));
        let mut keys = self.keys();
        let takes_profile = providers.is_empty() || items(&providers).any(reads_profile);
        if matches!(keys, [None, None, _]) && has_role.is_none() && takes_profile {
            self.profile.check_usable()?;
            keys = self.profile.keys();
        }
        if keys.iter().flatten().any(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid("a key holds a space or a character that is not ASCII"));
        }
        match keys {
            _ if providers.contains("AssumedRole") => Err(Error::invalid("skep cannot assume a role")
                .with_help("set the role's temporary keys, with fs.s3a.session.token")),
            _ if !providers.is_empty() && !is_known(&providers) => {
                Err(Error::invalid(format!("skep cannot get keys from {providers}"))
                    .with_help("reset fs.s3a.aws.credentials.provider, and set the keys themselves"))
            }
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
                "set fs.s3a.access.key and fs.s3a.secret.key, export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                 or run `aws configure`; \
                 for a public bucket or the machine's own role, set fs.s3a.aws.credentials.provider",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::options::tests::with;
    use super::*;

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
        let custom = identity(&[variables[0], variables[1], ("aws.credentials.provider", "com.example.Vault")]);
        assert_eq!(custom.unwrap_err().message(), "skep cannot get keys from com.example.Vault");
    }
}

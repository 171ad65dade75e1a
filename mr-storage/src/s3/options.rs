//! How to reach a bucket, from Hadoop's settings and else from AWS's environment variables and profile.

use mr_core::settings::{
    S3_ENCRYPTION, S3_ENCRYPTION_KEY, S3_ENDPOINT, S3_PART_SIZE, S3_PATH_STYLE, S3_PROXY_HOST, S3_PROXY_PASSWORD,
    S3_PROXY_PORT, S3_PROXY_TLS, S3_PROXY_USER, S3_REGION, S3_TLS, Setting, SettingValue,
};
use mr_core::{Error, Result, Settings};
use object_store::ClientOptions;
use object_store::aws::AmazonS3Builder;
use reqwest::Url;

use super::profile::Profile;
use crate::object::http::{bad_endpoint, client_options, parse_endpoint};

const PREFIX: &str = "fs.s3a.";

/// S3 refuses a smaller part, unless it is the last.
const MIN_PART_BYTES: usize = 5 << 20;

pub struct Options<'a> {
    pub bucket: &'a str,
    pub settings: &'a Settings,
    /// Looks up an environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    pub profile: &'a Profile,
}

impl Options<'_> {
    pub fn own_name(&self, name: &str) -> String {
        name.replacen(PREFIX, &format!("{PREFIX}bucket.{}.", self.bucket), 1)
    }

    /// As in Hadoop, `fs.s3a.bucket.NAME.x` comes before `fs.s3a.x`.
    pub fn get<T: SettingValue>(&self, setting: &Setting<T>) -> Result<T> {
        let names = [&setting.declaration.name].into_iter().chain(setting.declaration.aliases);
        let mut own_names = names.map(|name| self.own_name(name));
        match own_names.find_map(|name| Some((self.settings.text(&name)?, name))) {
            Some((text, name)) => {
                T::parse(text).ok_or_else(|| Error::invalid(format!("`{name}` takes {}", T::EXPECTED)))
            }
            None => Ok(self.settings.get(setting)),
        }
    }

    pub fn text(&self, setting: &Setting<String>) -> Option<String> {
        self.get(setting).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn first_variable(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| (self.variable)(name).filter(|value| !value.is_empty()))
    }

    pub fn secrets(&self) -> Vec<String> {
        self.keys()
            .into_iter()
            .chain(self.profile.keys())
            .chain([self.text(&S3_ENCRYPTION_KEY), self.text(&S3_PROXY_PASSWORD)])
            .flatten()
            .collect()
    }

    pub fn part_bytes(&self) -> Result<usize> {
        Ok((self.get(&S3_PART_SIZE)?.0 as usize).max(MIN_PART_BYTES))
    }

    /// The address that is not AWS's own, if there is one, and whether the bucket's name goes in the host's.
    fn endpoint(&self) -> Result<(Option<Url>, bool)> {
        // A name with dots would not match the certificate.
        let may_be_host = !self.get(&S3_PATH_STYLE)? && !self.bucket.contains(['.', '_']);
        let set = self.text(&S3_ENDPOINT);
        let variable = self.first_variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let Some(text) = set.clone().or(variable).or_else(|| self.profile.get("endpoint_url")) else {
            return Ok((None, may_be_host));
        };
        let mut url = parse_endpoint(&text, self.get(&S3_TLS)?)?;
        let domain = url.domain().filter(|domain| set.is_some() && may_be_host && domain.contains('.'));
        let host = domain.map(|domain| format!("{}.{domain}", self.bucket));
        if host.is_some() {
            url.set_host(host.as_deref()).map_err(|_| bad_endpoint())?;
        }
        Ok((Some(url), host.is_some()))
    }

    fn region(&self, endpoint: Option<&Url>) -> Result<Option<String>> {
        let in_endpoint = || {
            let labels = endpoint?.domain()?.split_once(".amazonaws.com")?.0;
            Some(labels.rsplit('.').next()?.trim_start_matches("s3-").to_owned()).filter(|last| last.contains('-'))
        };
        let region = self.text(&S3_REGION).or_else(in_endpoint);
        match region
            .or_else(|| self.first_variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]))
            .or_else(|| self.profile.get("region"))
        {
            Some(region) if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) => {
                Err(Error::invalid(format!("`{region}` is not the name of a region")))
            }
            region => Ok(region),
        }
    }

    pub fn encrypted(&self, builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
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

    /// The URL below which the bucket's keys lie, and its region.
    pub fn address(&self) -> Result<(Url, String)> {
        let (endpoint, is_bucket_in_host) = self.endpoint()?;
        let (bucket, region) = (self.bucket, self.region(endpoint.as_ref())?.unwrap_or_else(|| "us-east-1".into()));
        let address = match (endpoint, is_bucket_in_host) {
            (Some(endpoint), true) => endpoint.into(),
            (Some(endpoint), false) => format!("{}/{bucket}", endpoint.as_str().trim_end_matches('/')),
            (None, true) => format!("https://{bucket}.s3.{region}.amazonaws.com"),
            (None, false) => format!("https://s3.{region}.amazonaws.com/{bucket}"),
        };
        Ok((Url::parse(&address).map_err(|cause| Error::invalid(format!("{address} is no address: {cause}")))?, region))
    }

    pub fn client(&self, address: &Url) -> Result<ClientOptions> {
        let client = client_options(address);
        let Some(host) = self.text(&S3_PROXY_HOST) else { return Ok(client) };
        let scheme = if self.get(&S3_PROXY_TLS)? { "https" } else { "http" };
        let port = self.text(&S3_PROXY_PORT).map(|port| format!(":{port}")).unwrap_or_default();
        let bad = || Error::invalid("fs.s3a.proxy.host and fs.s3a.proxy.port are not a host's name and a port");
        let mut proxy =
            Url::parse(&format!("{scheme}://{host}{port}")).ok().filter(|url| url.path() == "/").ok_or_else(bad)?;
        // The address escapes every other character itself.
        let [user, password] =
            [&S3_PROXY_USER, &S3_PROXY_PASSWORD].map(|part| Some(self.text(part)?.replace('%', "%25")));
        proxy
            .set_username(&user.unwrap_or_default())
            .and(proxy.set_password(password.as_deref()))
            .map_err(|()| bad())?;
        Ok(client.with_proxy_url(proxy))
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// `pairs` holds settings, without their prefix, and environment variables.
    pub fn with<T>(pairs: &[(&str, &str)], look: impl Fn(&Options) -> T) -> T {
        let mut settings = Settings::default();
        pairs.iter().for_each(|(name, value)| settings.set(&format!("{PREFIX}{name}"), value).unwrap());
        let variable = |wanted: &str| pairs.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).into());
        look(&Options { bucket: "logs", settings: &settings, variable: &variable, profile: &Profile::default() })
    }

    #[test]
    fn a_bucket_has_one_address() {
        let address = |pairs: &[(&str, &str)]| with(pairs, |options| options.address().unwrap().0.to_string());
        assert_eq!(address(&[]), "https://logs.s3.us-east-1.amazonaws.com/");
        assert_eq!(
            address(&[("AWS_REGION", "eu-west-1"), ("path.style.access", "true")]),
            "https://s3.eu-west-1.amazonaws.com/logs"
        );
        assert_eq!(address(&[("endpoint", "http://127.0.0.1:9/s3/")]), "http://127.0.0.1:9/s3/logs");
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

//! Connecting to a bucket in S3, or in a store that speaks its protocol.

mod identity;
mod options;
mod policy;
mod profile;
mod service;

use std::sync::Arc;

use mr_core::settings::{S3_REQUESTER_PAYS, S3_RETRIES};
use mr_core::{Error, Result, Settings};
use object_store::RetryConfig;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpConnector, ReqwestConnector};

use self::identity::Identity;
use self::options::Options;
use self::profile::Profile;
use self::service::S3;
use crate::object::http::Http;
use crate::object::{Bucket, describe};

pub fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
        // The URL is not shown, as old ones had the keys before the bucket's name.
        return Err(Error::invalid("an S3 location does not start with the name of a bucket")
            .with_help("write s3://bucket/path, and set the keys as fs.s3a.access.key and fs.s3a.secret.key"));
    }
    Ok(())
}

/// What `AmazonS3Builder::from_env` makes of the process's variables, from the session's.
fn builder_from_variables(settings: &Settings) -> AmazonS3Builder {
    let own = settings.environment().filter(|(name, _)| name.starts_with("AWS_"));
    let options = own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)));
    options.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

pub fn connect(name: &str, settings: &Settings) -> Result<Bucket> {
    let variable = |name: &str| settings.caller().variable(name);
    let options = Options { bucket: name, settings, variable: &variable, profile: &Profile::read(settings.caller()) };
    options.refuse_unsupported()?;
    let secrets = options.secrets();
    let invalid = |cause: object_store::Error| Error::invalid(describe(&cause, &secrets));
    let ((address, region), identity) = (options.address()?, options.identity()?);
    let (retries, requester_pays) = (options.get(&S3_RETRIES)? as usize, options.get(&S3_REQUESTER_PAYS)?);
    let (client, headers) = (options.client(&address)?, options.creation_headers()?);
    // The client adds nothing to the address of a bucket that it takes to be named in the host.
    let builder = builder_from_variables(settings)
        .with_bucket_name(name)
        .with_config(Key::S3Endpoint, address.as_str().trim_end_matches('/'))
        .with_virtual_hosted_style_request(true)
        .with_region(&region)
        .with_request_payer(requester_pays)
        .with_retry(RetryConfig { max_retries: retries, ..RetryConfig::default() })
        .with_client_options(client.clone());
    let is_anonymous = identity == Identity::Anonymous;
    let builder = options.encrypted(identity.sign(builder))?;
    let store = builder.clone().build().map_err(invalid)?;
    let creator = match headers.is_empty() {
        true => store.clone(),
        false => {
            let builder = builder.with_client_options(client.clone().with_default_headers(headers));
            builder.with_credentials(store.credentials().clone()).build().map_err(invalid)?
        }
    };
    let http = Http { client: ReqwestConnector::default().connect(&client).map_err(invalid)?, retries };
    let credentials = (!is_anonymous).then(|| store.credentials().clone());
    let service = Box::new(S3 { http, address, region, credentials, requester_pays });
    Ok(Bucket {
        store: Arc::new(store),
        creator: Arc::new(creator),
        service,
        part_bytes: options.part_bytes()?,
        secrets,
    })
}

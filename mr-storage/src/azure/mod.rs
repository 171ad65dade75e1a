//! Connecting to a container in Azure, as `abfs://container@account.dfs.core.windows.net` names it.
//!
//! All four schemes go to the account's Blob service, which also serves accounts with a hierarchical namespace.

mod options;
mod service;

use std::sync::Arc;

use mr_core::settings::AZURE_RETRIES;
use mr_core::{Error, Result, Settings};
use object_store::RetryConfig;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpConnector, ReqwestConnector};

use self::options::Options;
use self::service::Azure;
use crate::object::http::{Http, bad_endpoint, client_options};
use crate::object::{Bucket, describe};

/// A blob can have 50,000 blocks, which makes 400 GB.
const BLOCK_BYTES: usize = 8 << 20;

pub fn check_authority(authority: &str) -> Result<()> {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-$".contains(&byte))
    };
    match authority.split_once('@') {
        Some((container, host)) if is_name(container) && is_name(host) => Ok(()),
        _ => Err(Error::invalid("an Azure location does not start with a container and an account")
            .with_help("write abfs://container@account.dfs.core.windows.net/path")),
    }
}

pub fn connect(authority: &str, settings: &Settings) -> Result<Bucket> {
    let (container, host) = authority.split_once('@').unwrap_or_default();
    let options = Options::new(container, host, settings);
    let (mut address, secrets) = (options.address()?, options.secrets());
    let invalid = |cause: object_store::Error| Error::invalid(describe(&cause, &secrets));
    let (client, retries) = (client_options(&address), settings.get(&AZURE_RETRIES) as usize);
    let builder = MicrosoftAzureBuilder::new()
        .with_account(options.account)
        .with_container_name(container)
        .with_endpoint(address.to_string())
        .with_retry(RetryConfig { max_retries: retries, ..RetryConfig::default() })
        .with_client_options(client.clone());
    let store = Arc::new(options.sign(builder)?.build().map_err(invalid)?);
    address.path_segments_mut().map_err(|()| bad_endpoint())?.push(container);
    let http = Http { client: ReqwestConnector::default().connect(&client).map_err(invalid)?, retries };
    let service = Azure { http, address, account: options.account.into(), credentials: store.credentials().clone() };
    Ok(Bucket { creator: store.clone(), store, service: Box::new(service), part_bytes: BLOCK_BYTES, secrets })
}

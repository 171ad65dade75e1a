//! Jobs and tasks as bytes, for another thread or process of the same binary. Users never store these.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    bincode::serde::encode_to_vec(value, bincode::config::standard()).map_err(Error::internal)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let (value, _) = bincode::serde::decode_from_slice(bytes, bincode::config::standard()).map_err(Error::internal)?;
    Ok(value)
}

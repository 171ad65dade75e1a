//! Thrift's binary protocol and transports, as Hive's servers speak them.
//!
//! No code is generated. A message is a tree of [`Value`]s whose fields go by number, so a record keeps the fields
//! that its reader has never heard of, and a [`Patch`] changes the others.

mod binary;
mod client;
mod gssapi;
mod patch;
mod sasl;
mod transport;
mod value;

pub use client::{CallError, Client};
pub use patch::Patch;
pub use transport::Transport;
pub use value::{Kind, Struct, Value};

fn malformed(what: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, what.into())
}

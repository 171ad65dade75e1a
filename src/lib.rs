//! Hive without the cluster.

pub mod execute;
pub mod warehouse;

//! Hive without the cluster.

pub mod warehouse;

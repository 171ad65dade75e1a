//! Hive without the cluster.

pub mod ddl;
pub mod execute;
pub mod warehouse;

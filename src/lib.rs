//! Hive without the cluster.

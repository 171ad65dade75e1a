//! Hashes as functions: Hive's, and the shuffle's own.

use mr_core::settings::BucketingVersion;
use mr_core::{DataType, Error, Result, Value, column};
use mr_java::Zone;

use super::dates::local_zone;
use crate::declare::{Args, Call, Function, Registry};
use crate::hash::{as_instants, holds_timestamps};
use crate::{Environment, Expr, hive_hash};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["hash"], "hash(a, …)", "The hash that buckets a table whose `bucketing_version` is 1.")
        .examples(&[("hash(1)", "1"), ("hash('hive')", "3202928"), ("hash(1, 'hive')", "3202959")])
        .hashes(BucketingVersion::One);
    registry
        .add(&["murmur_hash"], "murmur_hash(a, …)", "The hash that buckets a table whose `bucketing_version` is 2.")
        .examples(&[("murmur_hash(1)", "1321152925"), ("murmur_hash(1, 'hive')", "308445832")])
        .hashes(BucketingVersion::Two);
    registry
        .add(&["bucket_of"], "bucket_of(version, count, a, …)", "The bucket that a key belongs in, from 0.")
        .hidden()
        .sees_nulls()
        .resolve(resolve_bucket_of)
        .prepare_with_environment(|call, environment| {
            let (version, count) = bucketing(&call.args)?;
            let hasher = Hasher::new(call, 2, version, environment)?;
            Ok(Box::new(move |args| {
                let bucket = |hash: i32| i64::from((hash & i32::MAX).cast_unsigned() % count);
                Ok(column::ints(hasher.hash(args).into_iter().map(bucket).collect(), None))
            }))
        });
}

impl Function {
    fn hashes(&mut self, version: BucketingVersion) {
        self.sees_nulls().resolve(|call| call.returns(DataType::Int)).prepare_with_environment(
            move |call, environment| {
                let hasher = Hasher::new(call, 0, version, environment)?;
                Ok(Box::new(move |args| Ok(column::ints(hasher.hash(args).into_iter().map(i64::from).collect(), None))))
            },
        );
    }
}

fn resolve_bucket_of(call: Call) -> Result<Expr> {
    call.arity(2..)?;
    bucketing(&call.args)?;
    call.returns(DataType::Int)
}

fn bucketing(args: &[Expr]) -> Result<(BucketingVersion, u32)> {
    let number = |at: usize| args[at].as_literal().and_then(Value::as_int).and_then(|value| u32::try_from(value).ok());
    match (number(0), number(1)) {
        (Some(1), Some(count @ 1..)) => Ok((BucketingVersion::One, count)),
        (Some(2), Some(count @ 1..)) => Ok((BucketingVersion::Two, count)),
        _ => Err(Error::invalid("buckets need a constant version of 1 or 2, and a constant count above 0")),
    }
}

/// Hashes a call's arguments from `first` on.
struct Hasher {
    first: usize,
    types: Vec<DataType>,
    version: BucketingVersion,
    /// Present if the hash depends on it.
    zone: Option<Zone>,
}

impl Hasher {
    fn new(call: &Expr, first: usize, version: BucketingVersion, environment: &Environment) -> Result<Self> {
        let types: Vec<_> = call.args[first..].iter().map(|arg| arg.data_type.clone()).collect();
        let needs_zone = version == BucketingVersion::One && types.iter().any(holds_timestamps);
        Ok(Self { first, types, version, zone: needs_zone.then(|| local_zone(environment)).transpose()? })
    }

    fn hash(&self, args: &Args) -> Vec<i32> {
        let mut hashes = vec![0; args.rows];
        for (position, data_type) in (self.first..).zip(&self.types) {
            let values = args.column(position);
            let values = self.zone.as_ref().map(|zone| as_instants(&values, data_type, zone)).unwrap_or(values);
            hive_hash(&values, data_type, self.version, &mut hashes);
        }
        hashes
    }
}

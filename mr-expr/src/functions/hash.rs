//! Hashes as functions: Hive's, and the shuffle's own.

use mr_core::key::hash_rows;
use mr_core::settings::BucketingVersion;
use mr_core::{DataType, Error, Result, Value, column};

use crate::declare::{Args, Call, Function, Registry};
use crate::{Expr, SLOT_BITS, hive_hash};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["hash"], "hash(a, …)", "The hash that buckets a table whose `bucketing_version` is 1.")
        .examples(&[("hash(1)", "1"), ("hash('hive')", "3202928"), ("hash(1, 'hive')", "3202959")])
        .hashes(BucketingVersion::One)
        .resolve(resolve_hash);
    registry
        .add(&["murmur_hash"], "murmur_hash(a, …)", "The hash that buckets a table whose `bucketing_version` is 2.")
        .examples(&[("murmur_hash(1)", "1321152925"), ("murmur_hash(1, 'hive')", "308445832")])
        .hashes(BucketingVersion::Two);
    registry
        .add(&["bucket_of"], "bucket_of(version, count, a, …)", "The bucket that a key belongs in, from 0.")
        .hidden()
        .sees_nulls()
        .resolve(resolve_bucket_of)
        .prepare(|call| {
            let (version, count) = bucketing(&call.args)?;
            let types = types(call);
            Ok(Box::new(move |args| {
                let bucket = |hash: i32| i64::from((hash & i32::MAX).cast_unsigned() % count);
                Ok(column::ints(hash_args(args, &types, 2, version).into_iter().map(bucket).collect(), None))
            }))
        });
    registry
        .add(&["slot_of"], "slot_of(a, …)", "One of a few thousand numbers, the same for equal keys.")
        .hidden()
        .sees_nulls()
        .resolve(|call| call.returns(DataType::Int))
        .prepare(|_| {
            let mut hashes = vec![];
            Ok(Box::new(move |args| {
                let keys: Vec<_> = (0..args.operands.len()).map(|position| args.column(position)).collect();
                hash_rows(&keys, args.rows, &mut hashes);
                // The top bits, as the shuffle and the hash tables go by the others.
                Ok(column::ints(hashes.iter().map(|hash| (hash >> (64 - SLOT_BITS)).cast_signed()).collect(), None))
            }))
        });
}

impl Function {
    fn hashes(&mut self, version: BucketingVersion) -> &mut Self {
        self.sees_nulls().resolve(|call| call.returns(DataType::Int)).prepare(move |call| {
            let types = types(call);
            Ok(Box::new(move |args| {
                Ok(column::ints(hash_args(args, &types, 0, version).into_iter().map(i64::from).collect(), None))
            }))
        })
    }
}

/// Hive hashes the instant that a timestamp is in the local zone. Buckets here do not, so that no setting moves a row.
fn resolve_hash(mut hash: Call) -> Result<Expr> {
    for position in 0..hash.args.len() {
        if *hash.data_type(position) == DataType::Timestamp {
            hash.change(position, |time| crate::call("local_to_utc", vec![time]))?;
        }
    }
    hash.returns(DataType::Int)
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

fn types(call: &Expr) -> Vec<DataType> {
    call.args.iter().map(|arg| arg.data_type.clone()).collect()
}

/// The hash of the arguments from `first` on.
fn hash_args(args: &Args, types: &[DataType], first: usize, version: BucketingVersion) -> Vec<i32> {
    let mut hashes = vec![0; args.rows];
    for (position, data_type) in types.iter().enumerate().skip(first) {
        hive_hash(&args.column(position), data_type, version, &mut hashes);
    }
    hashes
}

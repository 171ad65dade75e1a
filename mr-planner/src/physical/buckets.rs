//! What a table's buckets allow: reading only some of them, and joining without a shuffle.

use itertools::Itertools;
use mr_core::key::Order;
use mr_core::scan::ScanColumn;
use mr_core::settings::BucketingVersion;
use mr_core::{DataType, Result, Value};
use mr_expr::{Environment, Expr, Op};

use crate::catalog::FileGroup;
use crate::logical::join_keys::is_held_one_way;
use crate::logical::{ColumnId, Scan};

/// A bucketed table's layout in a scan's ids. A column that the scan does not read is `None`.
#[derive(Clone)]
pub struct Buckets {
    pub table: String,
    pub count: u32,
    pub version: BucketingVersion,
    pub columns: Vec<Option<ColumnId>>,
    pub sorted_by: Vec<(Option<ColumnId>, Order)>,
    /// Why some files only claim to be buckets, if any do.
    pub doubt: Option<String>,
}

/// The bucket of a row whose bucketing columns are `keys`.
pub fn bucket_of(version: BucketingVersion, count: u32, keys: Vec<Expr>) -> Result<Expr> {
    let int = |value: i64| Expr::literal(Value::Int(value), DataType::Int);
    mr_expr::call("bucket_of", [int(version_number(version)), int(count.into())].into_iter().chain(keys).collect())
}

fn version_number(version: BucketingVersion) -> i64 {
    match version {
        BucketingVersion::One => 1,
        BucketingVersion::Two => 2,
    }
}

impl Buckets {
    pub fn of(scan: &Scan, groups: &[FileGroup]) -> Option<Self> {
        let bucketing = scan.table.bucketing.as_ref()?;
        let id =
            |position| scan.columns.iter().find(|(_, read)| *read == ScanColumn::Stored(position)).map(|(id, _)| *id);
        let is_trusted = |group: &FileGroup| group.files.iter().all(|file| file.bucket.is_some() || file.bytes == 0);
        let table = &scan.table.name;
        let doubt = match bucketing.unstable_key(&scan.table.columns, &scan.table.format) {
            _ if groups.iter().all(is_trusted) => None,
            Some(key) => Some(format!("the format of {table} may read `{}` back as another value", key.name)),
            None => Some(format!("{table} has files that skep did not bucket; rewrite it with INSERT OVERWRITE")),
        };
        Some(Self {
            table: table.clone(),
            count: bucketing.count,
            version: bucketing.version,
            columns: bucketing.columns.iter().map(|&position| id(position)).collect(),
            sorted_by: bucketing.sorted_by.iter().map(|key| (id(key.column), key.order)).collect(),
            doubt,
        })
    }

    /// For each bucket, whether it may hold a row for which `terms` hold. `None` if they do not tell.
    pub fn wanted_by(&self, terms: &[Expr], environment: &Environment) -> Option<Vec<bool>> {
        terms.iter().find_map(|term| self.sampled_by(term)).or_else(|| self.holding_keys(terms, environment))
    }

    /// TABLESAMPLE (BUCKET x OUT OF y) is the filter `bucket_of(version, y, columns…) = x - 1`.
    fn sampled_by(&self, term: &Expr) -> Option<Vec<bool>> {
        let [call, wanted] = term.args.as_slice() else { return None };
        let [version, out_of, keys @ ..] = call.args.as_slice() else { return None };
        let [version, out_of, wanted] = [version, out_of, wanted].map(|expr| expr.as_literal()?.as_int());
        let is_same_hash = version? == version_number(self.version)
            && self.columns.iter().all(Option::is_some)
            && keys.iter().map(Expr::as_column).eq(self.columns.iter().copied());
        let count = i64::from(self.count);
        let shared = (1..=count).rfind(|divisor| count % divisor == 0 && out_of.is_some_and(|of| of % divisor == 0))?;
        let wanted = wanted.filter(|_| term.is_call("=") && call.is_call("bucket_of") && is_same_hash)?;
        Some((0..count).map(|bucket| bucket % shared == wanted % shared).collect())
    }

    /// When the terms list the values of every bucketing column, only those values' buckets can match.
    fn holding_keys(&self, terms: &[Expr], environment: &Environment) -> Option<Vec<bool>> {
        let values_of = |column: &Option<ColumnId>| terms.iter().find_map(|term| listed_values(term, (*column)?));
        let values: Vec<_> = self.columns.iter().map(values_of).collect::<Option<_>>()?;
        // With far more keys than buckets, every bucket is wanted anyway.
        values.iter().try_fold(1usize, |keys, values| keys.checked_mul(values.len())).filter(|&keys| keys <= 10_000)?;
        let mut wanted = vec![false; self.count as usize];
        for key in values.into_iter().multi_cartesian_product() {
            let mut bucket = bucket_of(self.version, self.count, key).ok()?;
            mr_expr::fold(&mut bucket, environment);
            wanted[bucket.as_literal()?.as_int()? as usize] = true;
        }
        Some(wanted)
    }
}

/// The values that `term` allows `column`, as literals of the column's own type, on which the hash depends.
/// Doubles do not qualify: `0.0` and `-0.0` are equal and hash apart.
fn listed_values(term: &Expr, column: ColumnId) -> Option<Vec<Expr>> {
    if term.op == Op::Or {
        return term
            .args
            .iter()
            .map(|term| listed_values(term, column))
            .collect::<Option<Vec<_>>>()
            .map(|all| all.concat());
    }
    let (key, values) = term.args.split_first().filter(|_| term.is_call("=") || term.is_call("in"))?;
    let is_exact = key.as_column() == Some(column) && is_held_one_way(&key.data_type);
    let literal = |value: &Expr| Some(Expr::literal(value.as_literal()?.clone(), key.data_type.clone()));
    values.iter().map(literal).collect::<Option<_>>().filter(|_| is_exact)
}

/// How buckets relate to a join's keys, which it names by their places in the condition.
#[derive(Clone)]
pub struct Layout {
    pub count: u32,
    version: BucketingVersion,
    hashed: Vec<(usize, DataType)>,
    /// The keys in the order that the files are sorted by, or why they are not.
    pub sorted: Result<Vec<(usize, Order)>, String>,
}

impl Layout {
    /// Of one side of a join, or why it does not qualify.
    pub fn of(buckets: Option<&Buckets>, keys: &[Expr], name: &str) -> Result<Self, String> {
        let buckets = buckets.ok_or_else(|| format!("{name} is not a bucketed table"))?;
        let table = &buckets.table;
        if let Some(doubt) = &buckets.doubt {
            return Err(doubt.clone());
        }
        let key_of = |column: Option<usize>| keys.iter().position(|key| column.is_some() && key.as_column() == column);
        let hashed = buckets.columns.iter().map(|&column| key_of(column).map(|key| (key, keys[key].data_type.clone())));
        let hashed: Vec<_> =
            hashed.collect::<Option<_>>().ok_or_else(|| format!("{table} is not bucketed on the join key"))?;
        if let Some((_, data_type)) = hashed.iter().find(|(_, data_type)| !is_held_one_way(data_type)) {
            return Err(format!("equal values of type {data_type} may be in different buckets of {table}"));
        }
        let sorted =
            buckets.sorted_by.iter().map_while(|&(column, order)| Some((key_of(column)?, order))).collect_vec();
        let covers_keys = sorted.len() == keys.len() && sorted.iter().map(|(key, _)| key).all_unique();
        let sorted = covers_keys.then_some(sorted).ok_or_else(|| format!("{table} is not sorted on the join key"));
        Ok(Self { count: buckets.count, version: buckets.version, hashed, sorted })
    }

    /// What two sides have in common.
    pub fn with(self, other: Self) -> Result<Self, String> {
        let (fewer, more) = (self.count.min(other.count), self.count.max(other.count));
        if !more.is_multiple_of(fewer) {
            return Err(format!("{more} buckets are not a multiple of {fewer}"));
        }
        if self.version != other.version {
            return Err("the tables have different values of bucketing_version".into());
        }
        if self.hashed != other.hashed {
            return Err("the tables are bucketed on different keys, or on keys of different types".into());
        }
        let agree =
            |own: Vec<_>| (own == other.sorted?).then_some(own).ok_or("the tables are sorted differently".into());
        Ok(Self { count: fewer, sorted: self.sorted.and_then(agree), ..self })
    }

    /// The same layout, for a condition whose keys have been put in `order`.
    pub fn permuted(mut self, order: &[usize]) -> Self {
        let moved = |key: &mut usize| *key = order.iter().position(|old| old == key).expect("a permutation");
        self.hashed.iter_mut().for_each(|(key, _)| moved(key));
        self.sorted.iter_mut().flatten().for_each(|(key, _)| moved(key));
        self
    }
}

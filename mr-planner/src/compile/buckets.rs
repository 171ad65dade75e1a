//! What a table's buckets allow: reading only some of them, and joining without a shuffle.

use itertools::Itertools;
use mr_core::key::Order;
use mr_core::scan::ScanColumn;
use mr_core::settings::BucketingVersion;
use mr_core::{DataType, Result, Value};
use mr_expr::{Expr, Op};

use super::Compiler;
use crate::catalog::FileGroup;
use crate::plan::{ColumnId, Scan};

/// A bucketed table's layout in a scan's ids. A column that the scan does not read is `None`.
#[derive(Clone)]
pub(super) struct Buckets {
    pub table: String,
    pub count: u32,
    pub version: BucketingVersion,
    pub columns: Vec<Option<ColumnId>>,
    pub sorted_by: Vec<(Option<ColumnId>, Order)>,
    /// Why some files only claim to be buckets, if any do.
    pub doubt: Option<String>,
}

/// The bucket of a row whose bucketing columns are `keys`.
pub(super) fn bucket_of(version: BucketingVersion, count: u32, keys: Vec<Expr>) -> Result<Expr> {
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
    pub fn wanted_by(&self, terms: &[Expr], compiler: &Compiler) -> Option<Vec<bool>> {
        terms.iter().find_map(|term| self.sampled_by(term)).or_else(|| self.holding_keys(terms, compiler))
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
    fn holding_keys(&self, terms: &[Expr], compiler: &Compiler) -> Option<Vec<bool>> {
        let values_of = |column: &Option<ColumnId>| terms.iter().find_map(|term| listed_values(term, (*column)?));
        let values: Vec<_> = self.columns.iter().map(values_of).collect::<Option<_>>()?;
        // With far more keys than buckets, every bucket is wanted anyway.
        values.iter().try_fold(1usize, |keys, values| keys.checked_mul(values.len())).filter(|&keys| keys <= 10_000)?;
        let mut wanted = vec![false; self.count as usize];
        for key in values.into_iter().multi_cartesian_product() {
            let mut bucket = bucket_of(self.version, self.count, key).ok()?;
            mr_expr::fold(&mut bucket, compiler.options.environment);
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
    let is_exact = key.as_column() == Some(column) && has_exact_hash(&key.data_type);
    let literal = |value: &Expr| Some(Expr::literal(value.as_literal()?.clone(), key.data_type.clone()));
    values.iter().map(literal).collect::<Option<_>>().filter(|_| is_exact)
}

/// Whether equal values of the type always have equal hashes.
pub(super) fn has_exact_hash(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Float | DataType::Double) && !data_type.is_nested()
}

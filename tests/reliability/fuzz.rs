//! Queries with words and values swapped at random. Each is parsed, bound, compiled and run as far as it gets, and
//! must give rows or an error that blames the query.
//!
//! No word here can write outside the warehouse or start a program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use itertools::Itertools;
use mr_core::ErrorKind;

use crate::Site;

const QUERIES_PER_SEED: usize = 300;

const TABLES: &str = "
    create table t (i int, b bigint, f double, d decimal(38,10), s string, c char(3), y binary, o boolean, day date,
        at timestamp, a array<int>, m map<string,int>, r struct<x:int,z:string>)
        partitioned by (p int) clustered by (i) sorted by (i) into 2 buckets;
    insert into t partition (p)
    select n, n * 4611686018427387903, n / 3, n * 1234567890123456789012345678.5, concat('é', n), n, binary('x'), n > 0,
        date_add('9999-12-29', n), timestamp '0001-01-01 00:00:00.000000001', array(n, null), map('k', n),
        named_struct('x', n, 'z', ''), coalesce(n, 0) % 2
    from (select explode(array(-2, 0, 1, 1, null)) n) numbers;
    create table u like t;
    create view v as select i, count(*) n from t group by i;
    create temporary macro twice(x int) x * 2;";

/// Words are divided by spaces.
const QUERIES: &[&str] = &[
    "select i , sum ( b ) , count ( distinct s ) , max ( f ) from t where p = 1 group by i having avg ( d ) > 0",
    "select s , o , grouping ( s ) , grouping__id , count ( * ) from t group by s , o with cube order by 1 desc",
    "select /*+ mapjoin ( w ) */ t.i , w.s from t left join t w on t.i = w.b and w.o right join v on v.i <=> t.i",
    "select * from t full join u using ( i , s ) left semi join v on v.n = t.b order by i nulls last limit 1 , 2",
    "select i from t where not exists ( select 1 from t w where w.i < t.i ) or b not in ( select n from v )",
    "select ( select max ( w.d ) from t w where w.s = t.s and w.f > t.f ) , twice ( i ) from t sort by 1",
    "select lag ( s , 1 , 'x' ) over w , rank ( ) over w , ntile ( 2 ) over w from t window w as ( order by i )",
    "select sum ( d ) over ( partition by o order by f range between 1 preceding and 2 following ) from t",
    "select first_value ( a , true ) over ( order by day desc rows between 2 following and 3 following ) from t",
    "select e.k , e.w , r.x , a [ 0 ] , m [ 'k' ] from t lateral view outer explode ( m ) e as k , w",
    "with w as ( select i , s from t ) select * from w union all select b , c from u except select 1 , 'x'",
    "select distinct case i when 1 then s else c end , cast ( f as decimal ( 5 , 2 ) ) from t cluster by 1",
    "select i div 2 , - b % 3 , d * d / f , ~ i & 1 , s || c , at + interval '1' day , day - day from t",
    "select count ( * ) from t tablesample ( bucket 1 out of 2 on i ) where i between 0 and 1 and s like '_%'",
    "select percentile_approx ( f , 0.5 , 10 ) , collect_set ( r ) , corr ( i , f ) from t group by a , m",
    "from t insert overwrite table u partition ( p ) select * where i in ( 1 , 2 ) and p = 9",
];

const VALUES: &str = "i b f d s c y o day at a m r p null true 0 1 -1 2147483647 -2147483648 9223372036854775807 127Y \
    1.5 1e308 99999999999999999999999999999999999999 '' 'é' '%' '(' '2020-02-30' 'UTC' array() array(null) map() \
    cast('NaN'\tas\tdouble) cast(null\tas\tstring) (-b-1) array(s,c) array(a) struct(f,r) unhex('ff')";

#[test]
fn fuzz_queries_give_rows_or_blame_the_query() {
    let mut site = Site::new(TABLES);
    let functions = mr_expr::catalog();
    let words = QUERIES.iter().flat_map(|query| query.split(' ')).unique().collect_vec();
    let values = VALUES.split(' ').collect_vec();
    for query in QUERIES {
        site.run(query);
    }
    for seed in mr_fuzz::seeds() {
        let mut random = Rng::with_seed(seed);
        let call = |random: &mut Rng| {
            let function = random.choice(&functions).unwrap();
            let count = random.usize(..=function.signature.split(',').count()).max(random.usize(..3));
            format!("{}({})", function.names[0], (0..count).map(|_| random.choice(&values).unwrap()).join(", "))
        };
        let mut faults = vec![];
        for _ in 0..QUERIES_PER_SEED {
            let mut query = random.choice(QUERIES).unwrap().split(' ').map(String::from).collect_vec();
            for _ in 0..random.usize(1..3) {
                let places = query.iter().positions(|word| values.contains(&word.as_str())).collect_vec();
                let (any, value) = (random.usize(1..query.len()), random.choice(places).unwrap_or(1));
                match random.u8(..8) {
                    0 => query[any] = random.choice(&words).unwrap().to_string(),
                    1 => drop(query.remove(any)),
                    2 => query[value] = call(&mut random),
                    _ => query[value] = random.choice(&values).unwrap().to_string(),
                }
            }
            // `replicate_rows` may rightly make billions of rows, which `print` would hold.
            let query =
                if random.bool() { query.join(" ") } else { format!("select {} from t limit 999", call(&mut random)) };
            match catch_unwind(AssertUnwindSafe(|| site.session.print(&query))) {
                Ok(Err(failure)) if matches!(failure.error.kind(), ErrorKind::Internal | ErrorKind::Panic) => {
                    faults.push(format!("{query}: {}", failure.error.message()));
                }
                Ok(_) => {}
                Err(_) => faults.push(format!("{query}: panic")),
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}

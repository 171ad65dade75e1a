-- EXPLAIN shows the constant arguments of aggregate, window and table functions.
create table t (x int, words array<string>);
explain select percentile(x, array(0.1, 0.9)), percentile_approx(x, 0.5, 100), context_ngrams(words, array('a', null), 3) from t;
explain select lag(x, 2, -1) over (order by x), first_value(x, true) over (order by x) from t;
explain select stack(2, x, -x) from t;

//! The most frequent sequences of words, estimated by forgetting the rare ones whenever there are too many.

use foldhash::HashMap;
use itertools::Itertools;
use mr_core::{Column, ColumnExt, DataType, Field, Result, Value, wire};

use super::summary::{Summary, in_summaries};
use super::{Accumulator, Aggregate};
use crate::{AggregateCall, Arguments, FunctionDoc};

/// However few n-grams are asked for, Hive tracks this many.
const LEAST_TRACKED: usize = 1000;

/// A rough size for one tracked n-gram.
const NGRAM_BYTES: usize = 160;

pub(super) const FUNCTIONS: &[Aggregate] = &[
    Aggregate {
        doc: FunctionDoc {
            names: &["ngrams"],
            signature: "ngrams(words, n, k[, precision])",
            description: "Estimates the `k` most frequent sequences of `n` words. `words` is an array of strings, or \
                          an array of such arrays. At least `k * precision` sequences are tracked.",
            examples: &[(
                "select ngrams(split('to be or not to be', ' '), 2, 1)",
                r#"[{"ngram":["to","be"],"estfrequency":2.0}]"#,
            )],
        },
        resolve: |args| resolve(args, |args| args.integer(1, 1).map(drop)),
        accumulator: |call| ngrams(call, integer(call, 0), vec![]),
    },
    Aggregate {
        doc: FunctionDoc {
            names: &["context_ngrams"],
            signature: "context_ngrams(words, context, k[, precision])",
            description: "Like `ngrams`, for the words that fill the NULL gaps in the array `context`.",
            examples: &[(
                "select context_ngrams(split('to be or not to be', ' '), array('or', null), 1)",
                r#"[{"ngram":["not"],"estfrequency":1.0}]"#,
            )],
        },
        resolve: |args| {
            resolve(args, |args| match args.parameter(1, &DataType::array(DataType::String))? {
                Value::List(context) if context.contains(&Value::Null) => Ok(()),
                _ => Err(args.error("needs a NULL in its context, to mark the word to count")),
            })
        },
        accumulator: |call| {
            let context = call.parameters[0].as_list().unwrap_or_default();
            ngrams(call, context.len(), context.to_vec())
        },
    },
];

fn resolve(args: &mut Arguments, second: fn(&mut Arguments) -> Result<()>) -> Result<DataType> {
    args.arity(3..=4)?;
    let words = DataType::array(DataType::String);
    if *args.data_type(0) != words && *args.data_type(0) != DataType::array(words.clone()) {
        return Err(args.wrong_type(0, "array<string> or array<array<string>>"));
    }
    second(args)?;
    (2..args.count()).try_for_each(|position| args.integer(position, 1).map(drop))?;
    let fields = [Field::new("ngram", words), Field::new("estfrequency", DataType::Double)];
    Ok(DataType::array(DataType::Struct(fields.into())))
}

fn integer(call: &AggregateCall, parameter: usize) -> usize {
    call.parameters.get(parameter).and_then(Value::as_int).unwrap_or(1) as usize
}

fn ngrams(call: &AggregateCall, length: usize, context: Vec<Value>) -> Box<dyn Accumulator> {
    let wanted = integer(call, 1);
    let tracked = (wanted * integer(call, 2)).max(LEAST_TRACKED);
    in_summaries(call, Ngrams { length, context, wanted, tracked })
}

type Ngram = Vec<Option<Vec<u8>>>;
type Counts = HashMap<Ngram, u64>;

struct Ngrams {
    length: usize,
    /// The word that each position must hold. Where it is NULL or missing, any word is counted.
    context: Vec<Value>,
    wanted: usize,
    tracked: usize,
}

/// The `count` most frequent, with ties in the order of their words.
fn most_frequent(counts: &Counts, count: usize) -> impl Iterator<Item = (&Ngram, &u64)> {
    counts.iter().sorted_unstable_by(|a, b| b.1.cmp(a.1).then_with(|| a.0.cmp(b.0))).take(count)
}

impl Ngrams {
    fn count(&self, counts: &mut Counts, ngram: Ngram, times: u64) {
        *counts.entry(ngram).or_default() += times;
        if counts.len() > 2 * self.tracked {
            *counts = most_frequent(counts, self.tracked).map(|(ngram, &times)| (ngram.clone(), times)).collect();
        }
    }

    fn add_words(&self, counts: &mut Counts, words: &[Value]) {
        if matches!(words.iter().find(|word| !word.is_null()), None | Some(Value::List(_))) {
            return words.iter().filter_map(Value::as_list).for_each(|sentence| self.add_words(counts, sentence));
        }
        let is_gap = |at: usize| self.context.get(at).is_none_or(Value::is_null);
        for window in words.windows(self.length) {
            if (0..self.length).all(|at| is_gap(at) || window[at] == self.context[at]) {
                let filling = (0..self.length).filter(|&at| is_gap(at));
                self.count(counts, filling.map(|at| window[at].as_bytes().map(Vec::from)).collect(), 1);
            }
        }
    }
}

impl Summary for Ngrams {
    type State = Counts;

    fn add(&self, counts: &mut Counts, argument: &Column, row: usize) {
        self.add_words(counts, argument.value_at(row).as_list().unwrap_or_default());
    }

    fn save(&self, counts: &Counts, out: &mut Vec<u8>) -> Result<()> {
        out.extend(wire::encode(&most_frequent(counts, usize::MAX).collect_vec())?);
        Ok(())
    }

    fn merge(&self, counts: &mut Counts, saved: &[u8]) -> Result<()> {
        wire::decode::<Vec<(Ngram, u64)>>(saved)?
            .into_iter()
            .for_each(|(ngram, times)| self.count(counts, ngram, times));
        Ok(())
    }

    fn result(&self, counts: &Counts) -> Value {
        let entry = |(ngram, &times): (&Ngram, &u64)| {
            let words = ngram.iter().map(|word| word.clone().map_or(Value::Null, Value::Bytes));
            Value::Struct(vec![Value::List(words.collect()), Value::Float(times as f64)])
        };
        if counts.is_empty() {
            Value::Null
        } else {
            Value::List(most_frequent(counts, self.wanted).map(entry).collect())
        }
    }

    fn memory(counts: &Counts) -> usize {
        counts.len() * NGRAM_BYTES
    }
}

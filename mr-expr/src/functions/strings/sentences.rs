//! `sentences`, which finds boundaries much as Java's `BreakIterator` does for languages that put spaces between words.

use std::sync::LazyLock;

use arrow_buffer::OffsetBuffer;
use mr_core::DataType::{self, String};
use mr_core::column::{self, PartBuilder};
use mr_core::{Column, ColumnExt, Result};
use mr_java::regex::{Groups, Regex};

use crate::declare::{Args, Registry, rows};
use crate::functions::bad_value;
use crate::utf8;

/// `!` and `?` always end a sentence. A full stop does not when a small letter or a digit is next.
static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| {
    let closers = r#"\p{Pe}\p{Pf}"'"#;
    let certain = format!(r"[!?。！？][!?。！？.．{closers}]*+\s*+|\u0964\s*+|\u2029");
    let full_stop = format!(r"[.．][.．{closers}]*+(?:\s\s++|\s(?![\p{{Ll}}\d])|(?=\p{{Ps}}+\p{{L}}))");
    Regex::new(&format!("{certain}|{full_stop}")).expect("the pattern is valid")
});

/// A run of one East Asian script, or letters and digits with the punctuation that may stand inside a word or a number.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    let letters = r"[\p{L}\p{M}&&[^\u3005\u3041-\u30ff\u4e00-\u9fa5]]++";
    let word = format!(r#"{letters}(?:[\p{{Pd}}\p{{Pc}}\u00ad"'.]{letters})*+"#);
    let number = r#"\p{N}++(?:["',.]\p{N}++)*+"#;
    let scripts = r"[\u3005\u4e00-\u9fa5]+|[\u30a1-\u30ff]+|[\u3041-\u309f\u30fc]+";
    let pattern = format!(r"{scripts}|(?:[\p{{Sc}}#.](?=\p{{N}}))?(?:{word}|{number})++(?:(?<=\p{{N}})[%&‰])?");
    Regex::new(&pattern).expect("the pattern is valid")
});

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["sentences"],
            "sentences(text[, language[, country]])",
            "An array of sentences, each an array of its words. The rules are the same for every language.",
        )
        .examples(&[("sentences('Bees hum. Don\\'t they?')", r#"[["Bees","hum"],["Don't","they"]]"#)])
        .resolve(|mut call| {
            call.arity(1..=3)?;
            call.coerce_all(&String)?;
            call.args.truncate(1);
            call.returns(DataType::array(DataType::array(String)))
        })
        .columns(split);
}

fn split(args: &Args) -> Result<Column> {
    let (texts, nulls) = (args.column(0), args.nulls());
    let (mut words, mut word_counts) = (PartBuilder::new(texts.bytes(), args.rows), vec![]);
    let (mut groups, mut ends) = (Groups::default(), vec![]);
    let offsets = rows::lists(args, nulls.as_ref(), |row| {
        let text = texts.bytes().value(row);
        ends.clear();
        ends.push(0);
        SENTENCE_END.find_each(text, &mut groups, |found| ends.push(found.end)).map_err(bad_value)?;
        ends.push(text.len());
        ends.dedup();
        for bounds in ends.windows(2) {
            let (sentence, mut count) = (&text[bounds[0]..bounds[1]], 0);
            let add = |found| {
                let word: &[u8] = &sentence[found];
                if utf8::decoded(word).next().is_some_and(|(first, _)| first.is_alphanumeric()) {
                    words.push(row, word);
                    count += 1;
                }
            };
            WORD.find_each(sentence, &mut groups, add).map_err(bad_value)?;
            word_counts.push(count);
        }
        Ok(ends.len() - 1)
    })?;
    Ok(column::list(offsets, column::list(OffsetBuffer::from_lengths(word_counts), words.finish(), None), nulls))
}

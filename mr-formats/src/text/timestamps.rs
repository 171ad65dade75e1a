//! The `timestamp.formats` property: further forms in which a TIMESTAMP column may be written.
//!
//! Hive reads these with Joda-Time, which is stricter than the `SimpleDateFormat` that [`DatePattern`] follows: all of
//! the text must fit, nothing rolls over, and `.SSS` is a fraction and not a count.

use std::sync::Arc;

use mr_core::scan::FileFormat;
use mr_core::text::delimited::Syntax;
use mr_core::text::{parse_decimal, parse_integer};
use mr_core::{Error, Result};
use mr_java::Zone;
use mr_java::date_pattern::DatePattern;

pub const PROPERTY: &str = "timestamp.formats";

const NANOS_PER_MILLI: i64 = 1_000_000;

enum Form {
    Millis,
    /// The pattern is without its fraction.
    Pattern {
        pattern: DatePattern,
        has_fraction: bool,
        has_zone: bool,
    },
}

pub fn with_timestamp_formats(syntax: Syntax, format: &FileFormat) -> Result<Syntax> {
    let Some(list) = format.property(PROPERTY) else { return Ok(syntax) };
    let list = list.replace("\\,", "\0");
    let forms = list.split(',').map(|form| Form::new(&form.replace('\0', ","))).collect::<Result<Vec<_>>>()?;
    let utc = Zone::utc();
    let parser = move |text: &[u8]| {
        let millis = forms.iter().find_map(|form| form.parse(text, &utc))?;
        Some(i128::from(millis) * i128::from(NANOS_PER_MILLI))
    };
    Ok(Syntax { timestamp_parser: Some(Arc::new(parser)), ..syntax })
}

impl Form {
    fn new(form: &str) -> Result<Self> {
        if form.eq_ignore_ascii_case("millis") {
            return Ok(Self::Millis);
        }
        let whole = form.split_once(".S").map(|(before, after)| [before, after.trim_start_matches('S')].concat());
        let pattern = DatePattern::new(whole.as_deref().unwrap_or(form))
            .map_err(|error| Error::invalid(format!("{PROPERTY}: {error}")))?;
        let has_zone = form.split('\'').step_by(2).any(|unquoted| unquoted.contains(['z', 'Z', 'X']));
        Ok(Self::Pattern { pattern, has_fraction: whole.is_some(), has_zone })
    }

    fn parse(&self, text: &[u8], utc: &Zone) -> Option<i64> {
        let Self::Pattern { pattern, has_fraction, has_zone } = self else { return parse_integer(text) };
        let (mut text, mut fraction) = (text.to_vec(), 0);
        if *has_fraction {
            let point = memchr::memrchr(b'.', &text)?;
            let end = point + 1 + text[point + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            fraction = parse_decimal(&text[point..end.min(point + 4)], 3, 3)? as i64;
            text.drain(point..end);
        }
        let millis = pattern.parse(&text, utc)?;

        // What rolled over or was left unread shows when the time is written again.
        let mut again = vec![];
        pattern.format(millis.div_euclid(1000), (millis.rem_euclid(1000) * NANOS_PER_MILLI) as u32, utc, &mut again);
        let outline = |text: &[u8]| {
            let pieces = text.chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
            let pieces = pieces.map(|piece| piece[0].to_ascii_lowercase());
            pieces.filter(|&byte| byte != b'0').collect::<Vec<_>>()
        };
        (*has_zone || outline(&again) == outline(&text)).then(|| millis.checked_add(fraction))?
    }
}

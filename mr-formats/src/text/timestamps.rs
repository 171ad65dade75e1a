//! The `timestamp.formats` property: further forms in which a TIMESTAMP column may be written.

use std::sync::Arc;

use mr_core::scan::FileFormat;
use mr_core::text::delimited::Syntax;
use mr_core::text::parse_integer;
use mr_core::{Error, Result};
use mr_java::Zone;
use mr_java::date_pattern::DatePattern;

pub const PROPERTY: &str = "timestamp.formats";

const NANOS_PER_MILLI: i128 = 1_000_000;

pub fn with_timestamp_formats(syntax: Syntax, format: &FileFormat) -> Result<Syntax> {
    let Some(list) = format.property(PROPERTY) else { return Ok(syntax) };
    let compile = |pattern: &str| {
        let compiled = (!pattern.eq_ignore_ascii_case("millis")).then(|| DatePattern::new(&pattern.replace('\0', ",")));
        compiled.transpose().map_err(|error| Error::invalid(format!("{PROPERTY}: {error}")))
    };
    let patterns = list.replace("\\,", "\0").split(',').map(compile).collect::<Result<Vec<_>>>()?;
    let zone = Zone::utc();
    let parser = move |text: &[u8]| {
        let millis = patterns.iter().find_map(|pattern| match pattern {
            None => parse_integer(text),
            Some(pattern) => pattern.parse(text, &zone),
        });
        millis.map(|millis| i128::from(millis) * NANOS_PER_MILLI)
    };
    Ok(Syntax { timestamp_parser: Some(Arc::new(parser)), ..syntax })
}

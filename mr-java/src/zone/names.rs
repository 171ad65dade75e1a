//! Zones as they appear in dates: English names and numeric offsets.
//!
//! Only widely used zones have names here. The others print as `GMT+05:45`, which parses back to the same instant.

use super::Zone;
use crate::text::{strip_prefix_ignoring_case, value_of_digits, write_padded};

/// Abbreviation, full name and minutes ahead of UTC. The first use of an abbreviation is its default meaning.
type Name = (&'static str, &'static str, i32);

const NAMES: &[Name] = &[
    ("UTC", "Coordinated Universal Time", 0),
    ("GMT", "Greenwich Mean Time", 0),
    ("PST", "Pacific Standard Time", -480),
    ("PDT", "Pacific Daylight Time", -420),
    ("MST", "Mountain Standard Time", -420),
    ("MDT", "Mountain Daylight Time", -360),
    ("CST", "Central Standard Time", -360),
    ("CDT", "Central Daylight Time", -300),
    ("EST", "Eastern Standard Time", -300),
    ("EDT", "Eastern Daylight Time", -240),
    ("AST", "Atlantic Standard Time", -240),
    ("ADT", "Atlantic Daylight Time", -180),
    ("NST", "Newfoundland Standard Time", -210),
    ("NDT", "Newfoundland Daylight Time", -150),
    ("AKST", "Alaska Standard Time", -540),
    ("AKDT", "Alaska Daylight Time", -480),
    ("HST", "Hawaii Standard Time", -600),
    ("BRT", "Brasilia Time", -180),
    ("BRST", "Brasilia Summer Time", -120),
    ("ART", "Argentine Time", -180),
    ("BST", "British Summer Time", 60),
    ("WET", "Western European Time", 0),
    ("WEST", "Western European Summer Time", 60),
    ("CET", "Central European Time", 60),
    ("CEST", "Central European Summer Time", 120),
    ("EET", "Eastern European Time", 120),
    ("EEST", "Eastern European Summer Time", 180),
    ("MSK", "Moscow Standard Time", 180),
    ("WAT", "Western African Time", 60),
    ("CAT", "Central African Time", 120),
    ("SAST", "South Africa Standard Time", 120),
    ("EAT", "Eastern African Time", 180),
    ("IST", "Israel Standard Time", 120),
    ("IDT", "Israel Daylight Time", 180),
    ("IST", "India Standard Time", 330),
    ("IST", "Irish Summer Time", 60),
    ("GST", "Gulf Standard Time", 240),
    ("PKT", "Pakistan Time", 300),
    ("ICT", "Indochina Time", 420),
    ("WIB", "West Indonesia Time", 420),
    ("CST", "China Standard Time", 480),
    ("CDT", "China Daylight Time", 540),
    ("HKT", "Hong Kong Time", 480),
    ("SGT", "Singapore Time", 480),
    ("JST", "Japan Standard Time", 540),
    ("KST", "Korea Standard Time", 540),
    ("AWST", "Australian Western Standard Time", 480),
    ("ACST", "Australian Central Standard Time (South Australia)", 570),
    ("ACDT", "Australian Central Daylight Time (South Australia)", 630),
    ("AEST", "Australian Eastern Standard Time (New South Wales)", 600),
    ("AEDT", "Australian Eastern Daylight Time (New South Wales)", 660),
    ("NZST", "New Zealand Standard Time", 720),
    ("NZDT", "New Zealand Daylight Time", 780),
];

/// Zones that Java abbreviates and the database does not.
const ABBREVIATIONS: &[(&str, &[&str])] = &[
    ("EST", &["EST"]),
    ("MST", &["MST"]),
    ("HST", &["HST"]),
    ("America/Sao_Paulo", &["BRT", "BRST"]),
    ("America/Argentina/Buenos_Aires", &["ART"]),
    ("Asia/Dubai", &["GST"]),
    ("Asia/Bangkok", &["ICT"]),
    ("Asia/Ho_Chi_Minh", &["ICT"]),
    ("Asia/Singapore", &["SGT"]),
];

impl Zone {
    /// Appends the name in use at the instant `utc`.
    pub(crate) fn write_name(&self, utc: i64, in_full: bool, out: &mut Vec<u8>) {
        let period = self.period_at(utc);
        let own = [&*period.abbreviation];
        let candidates = ABBREVIATIONS.iter().find(|entry| entry.0 == self.id()).map_or(&own[..], |entry| entry.1);
        match NAMES.iter().find(|name| name.2 * 60 == period.offset && candidates.contains(&name.0)) {
            Some((short, full, _)) => out.extend_from_slice(if in_full { full } else { short }.as_bytes()),
            None if !in_full && own[0].bytes().all(|byte| byte.is_ascii_alphabetic()) => {
                out.extend_from_slice(own[0].as_bytes());
            }
            None => {
                out.extend_from_slice(b"GMT");
                write_offset(period.offset, Some(":"), out);
            }
        }
    }

    /// Reads a name from the start of `text`, and returns its offset and the remaining text.
    ///
    /// This zone's own meaning comes first: in Shanghai, `CST` is not Chicago's.
    pub(crate) fn parse_name<'t>(&self, text: &'t [u8]) -> Option<(i32, &'t [u8])> {
        let is_own = |(short, _, minutes): &Name| {
            // A zone's last two periods are its present standard and summer time.
            self.periods.iter().rev().take(2).any(|own| own.offset == minutes * 60 && *own.abbreviation == **short)
        };
        let found = NAMES.iter().filter_map(|name| {
            let rest = strip_prefix_ignoring_case(text, name.1).or_else(|| strip_prefix_ignoring_case(text, name.0))?;
            Some((name, rest))
        });
        found.min_by_key(|(name, rest)| (rest.len(), !is_own(name))).map(|(name, rest)| (name.2 * 60, rest))
    }
}

/// Appends the sign and hours, and with a `separator` the minutes too.
pub fn write_offset(seconds: i32, separator: Option<&str>, out: &mut Vec<u8>) {
    let minutes = u64::from(seconds.unsigned_abs() / 60);
    out.push(if seconds < 0 { b'-' } else { b'+' });
    write_padded(minutes / 60, 2, out);
    if let Some(separator) = separator {
        out.extend_from_slice(separator.as_bytes());
        write_padded(minutes % 60, 2, out);
    }
}

pub fn split_sign(text: &[u8]) -> Option<(i32, &[u8])> {
    match text {
        [b'+', rest @ ..] => Some((1, rest)),
        [b'-', rest @ ..] => Some((-1, rest)),
        _ => None,
    }
}

/// In seconds; `None` unless both are digits and within a day.
pub fn offset_from_digits(hours: &[u8], minutes: &[u8]) -> Option<i32> {
    if !hours.iter().chain(minutes).all(u8::is_ascii_digit) {
        return None;
    }
    let (hours, minutes) = (value_of_digits(hours), value_of_digits(minutes));
    (hours < 24 && minutes < 60).then(|| (hours * 3600 + minutes * 60) as i32)
}

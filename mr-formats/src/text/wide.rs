//! A `field.delim` outside ASCII.
//!
//! Hive keeps only the character's low byte: `þ` is 0xFE. Its files have that byte between fields, and everyone else's
//! have the character. So each line is read by whichever it shows, and the character is written.

use memchr::memmem::Finder;
use mr_core::scan::FileFormat;
use mr_core::text::delimited::property::{FIELD_SEPARATOR, OLD_FIELD_SEPARATOR};
use mr_core::text::delimited::{Encoder, Syntax};
use mr_core::text::quote_for_message;
use mr_core::{Error, Field, Result};

use super::EncodeRows;

pub struct WideSeparator {
    character: Finder<'static>,
    byte: u8,
}

/// The first character of a separator, unless that is ASCII or, like U+FFFE, can only stand for its low byte.
pub fn wide_character(separator: &str) -> Option<char> {
    separator.chars().next().filter(|character| !character.is_ascii() && !('\u{fff0}'..='\u{ffff}').contains(character))
}

impl WideSeparator {
    pub fn of(format: &FileFormat, columns: &[Field]) -> Result<Option<Self>> {
        let declared = format.property(FIELD_SEPARATOR).or(format.property(OLD_FIELD_SEPARATOR));
        let Some(character) = declared.and_then(wide_character) else { return Ok(None) };
        let character = Finder::new(&character.to_string()).into_owned();
        Ok(Some(Self { character, byte: Syntax::new(format, columns)?.separators[0] }))
    }

    /// The character, unless the line has the byte where text would not.
    pub fn of_line(&self, line: &[u8]) -> Option<&Finder<'static>> {
        let has_byte = line.contains(&self.byte)
            && match self.byte {
                0x80.. => line.utf8_chunks().any(|chunk| chunk.invalid().contains(&self.byte)),
                b' '.. => self.character.find(line).is_none(),
                _ => true,
            };
        (!has_byte).then_some(&self.character)
    }

    pub fn encoder(self, encoder: Encoder, is_export: bool) -> EncodeRows {
        let encoder = encoder.with_separator(self.character.needle());
        Box::new(move |batch, out| {
            let start = out.len();
            encoder.encode(batch, out)?;
            match out[start..].split(|&byte| byte == b'\n').find(|line| !is_export && self.of_line(line).is_none()) {
                None => Ok(()),
                Some(line) => {
                    let (line, byte) = (quote_for_message(line), quote_for_message(&[self.byte]));
                    Err(Error::data(format!(
                        "the row {line} holds {byte}, which Hive takes for this table's separator"
                    ))
                    .with_help("choose a separator in ASCII, or store as ORC"))
                }
            }
        })
    }
}

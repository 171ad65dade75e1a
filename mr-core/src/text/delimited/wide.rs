//! A separator outside ASCII.
//!
//! Hive keeps only the character's low byte: `þ` is 0xFE. Its files have that byte between fields, and everyone else's
//! have the character. So each line, or nested value, is cut at whichever it shows, and the character is written.

use memchr::memmem::Finder;

#[derive(Clone)]
pub struct WideSeparator {
    character: Finder<'static>,
    byte: [u8; 1],
}

impl WideSeparator {
    /// `None` if the first character is ASCII or, like U+FFFE, can only stand for its low byte.
    pub fn new(declared: &str) -> Option<Self> {
        let is_wide = |character: &char| !character.is_ascii() && !('\u{fff0}'..='\u{ffff}').contains(character);
        let character = declared.chars().next().filter(is_wide)?;
        Some(Self {
            character: Finder::new(&character.to_string()).into_owned(),
            byte: [declared.encode_utf16().next()? as u8],
        })
    }

    pub(super) fn character(&self) -> &[u8] {
        self.character.needle()
    }

    /// Whether `text` has the byte where other text would not.
    pub(super) fn shows_byte(&self, text: &[u8]) -> bool {
        let [byte] = self.byte;
        text.contains(&byte)
            && match byte {
                0x80.. => text.utf8_chunks().any(|chunk| chunk.invalid().contains(&byte)),
                b' '.. => self.character.find(text).is_none(),
                _ => true,
            }
    }

    /// What separates the parts of `text`.
    pub(super) fn of(&self, text: &[u8]) -> &[u8] {
        if self.shows_byte(text) { &self.byte } else { self.character() }
    }
}

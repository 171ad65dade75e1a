//! `serialization.encoding`: files in another encoding than UTF-8.
//!
//! The whole stream is converted before it is cut into lines, so no half of a character passes for a separator. Bytes
//! that are not valid text go through unchanged, in both directions. UTF-16 has no room for them, so there they fail.

use std::io::{self, Read};

use encoding_rs::{DecoderResult, EncoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use mr_core::scan::FileFormat;
use mr_core::text::quote_for_message;
use mr_core::{Error, Result};

use super::stream::{Pieces, Stream};

pub const PROPERTY: &str = "serialization.encoding";

const PIECE_BYTES: usize = 64 << 10;

/// A decoder reports a malformed sequence at most this many bytes after its start.
const LOOKBACK: usize = 8;

#[derive(Clone, Copy)]
pub enum Charset {
    /// Apart, because the web's encodings take this name for windows-1252, and Java does not.
    Latin1,
    Utf16 {
        is_big_endian: bool,
        writes_bom: bool,
    },
    Other(&'static Encoding),
}

impl Charset {
    pub fn of(format: &FileFormat) -> Result<Option<Self>> {
        let Some(name) = format.property(PROPERTY) else { return Ok(None) };
        let plain_name = name.trim().to_ascii_lowercase().replace(['-', '_'], "");
        let label = match &plain_name[..] {
            "utf8" | "usascii" | "ascii" => return Ok(None),
            "iso88591" | "latin1" => return Ok(Some(Self::Latin1)),
            "utf16" | "utf16be" | "utf16le" => {
                let (is_big_endian, writes_bom) = (plain_name != "utf16le", plain_name == "utf16");
                return Ok(Some(Self::Utf16 { is_big_endian, writes_bom }));
            }
            "cp936" | "ms936" => "gbk",
            "cp932" => "shift_jis",
            "cp949" | "ms949" => "euc-kr",
            "cp950" | "ms950" => "big5",
            _ => name,
        };
        match Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible()) {
            Some(encoding) => Ok((encoding != UTF_8).then_some(Self::Other(encoding))),
            None => Err(Error::invalid(format!("skep does not have the encoding '{name}'")).with_help(
                "it has UTF-8, UTF-16, GBK, Big5, Shift_JIS, EUC-KR, ISO-8859-1, windows-1252 and their kin",
            )),
        }
    }

    /// The same text in UTF-8. A byte order mark overrules the declared encoding.
    pub fn decode(self, mut input: Stream) -> Stream {
        let mut decoder = match self {
            Self::Latin1 => None,
            Self::Utf16 { is_big_endian, .. } => Some(if is_big_endian { UTF_16BE } else { UTF_16LE }.new_decoder()),
            Self::Other(encoding) => Some(encoding.new_decoder()),
        };
        let (mut raw, mut is_done) = (vec![], false);
        Pieces::stream(move |text| {
            if is_done {
                return Ok(false);
            }
            raw.drain(..raw.len().saturating_sub(LOOKBACK));
            let mut at = raw.len();
            is_done = input.by_ref().take(PIECE_BYTES as u64).read_to_end(&mut raw)? < PIECE_BYTES;
            // No encoding takes more than three bytes of UTF-8 for one of its own.
            text.resize(3 * (raw.len() + LOOKBACK), 0);
            let mut length = 0;
            match &mut decoder {
                None => length = encoding_rs::mem::convert_latin1_to_utf8(&raw[at..], text),
                Some(decoder) => loop {
                    let (result, read, written) =
                        decoder.decode_to_utf8_without_replacement(&raw[at..], &mut text[length..], is_done);
                    (at, length) = (at + read, length + written);
                    let DecoderResult::Malformed(count, after) = result else { break };
                    if !decoder.encoding().is_ascii_compatible() {
                        return Err(io::Error::other("it is not valid UTF-16"));
                    }
                    let (count, end) = (usize::from(count), at - usize::from(after));
                    text[length..][..count].copy_from_slice(&raw[end - count..end]);
                    length += count;
                },
            }
            text.truncate(length);
            Ok(true)
        })
    }

    /// What a file starts with, in UTF-8.
    pub fn preamble(self) -> &'static str {
        if matches!(self, Self::Utf16 { writes_bom: true, .. }) { "\u{feff}" } else { "" }
    }

    /// `text` holds whole lines.
    pub fn encode(self, text: &[u8]) -> Result<Vec<u8>> {
        let lacking = |what: &[u8]| {
            Error::data(format!("the table's {PROPERTY} has no place for {}", quote_for_message(what)))
                .with_help("write to a table in UTF-8, or replace it with regexp_replace")
        };
        let lacking_character = |character: char| lacking(character.to_string().as_bytes());
        let mut out = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            let mut valid = chunk.valid();
            match self {
                Self::Latin1 => {
                    for character in valid.chars() {
                        out.push(character.try_into().map_err(|_| lacking_character(character))?);
                    }
                }
                Self::Utf16 { .. } if !chunk.invalid().is_empty() => return Err(lacking(chunk.invalid())),
                Self::Utf16 { is_big_endian: true, .. } => out.extend(valid.encode_utf16().flat_map(u16::to_be_bytes)),
                Self::Utf16 { .. } => out.extend(valid.encode_utf16().flat_map(u16::to_le_bytes)),
                Self::Other(encoding) => {
                    let mut encoder = encoding.new_encoder();
                    while !valid.is_empty() {
                        out.reserve(valid.len() + LOOKBACK);
                        match encoder.encode_from_utf8_to_vec_without_replacement(valid, &mut out, false) {
                            (EncoderResult::Unmappable(character), _) => return Err(lacking_character(character)),
                            (_, read) => valid = &valid[read..],
                        }
                    }
                }
            }
            out.extend_from_slice(chunk.invalid());
        }
        Ok(out)
    }
}

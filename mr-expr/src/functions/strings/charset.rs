//! Text as bytes in other character sets, and bytes as Base64.

use encoding_rs::Encoding;
use mr_core::DataType::{Binary, String};
use mr_core::{Error, Result, text};

use crate::declare::{Compiled, Registry};
use crate::{kernel, rows, utf8};

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["encode"],
            "encode(text, charset)",
            "The bytes of `text` in a character set, such as 'UTF-16LE' or 'GBK'.",
        )
        .examples(&[("hex(encode('é', 'ISO-8859-1'))", "E9"), ("hex(encode('蜂', 'UTF-16'))", "FEFF8702")])
        .takes(&[String, String])
        .returns(Binary)
        .can_fail()
        .prepare(|call| {
            let mut charset = Compiled::new(&call.args[1], Charset::named)?;
            Ok(kernel!(|out, text: &[u8], name: &[u8]| -> Result<()> {
                let encoded = charset.get(name)?.encode(&std::string::String::from_utf8_lossy(text), out);
                encoded.ok_or_else(|| Error::data("the character set lacks one of the characters"))
            }))
        });
    registry
        .add(&["decode"], "decode(bytes, charset)", "The text that `bytes` stand for in a character set.")
        .examples(&[("decode(unhex('B7E4'), 'GBK')", "蜂"), ("decode(unhex('FFFE6100'), 'UTF-16')", "a")])
        .takes(&[Binary, String])
        .returns(String)
        .can_fail()
        .prepare(|call| {
            let mut charset = Compiled::new(&call.args[1], Charset::named)?;
            Ok(kernel!(|out, bytes: &[u8], name: &[u8]| -> Result<()> {
                let decoded = charset.get(name)?.decode(bytes, out);
                decoded.ok_or_else(|| Error::data("the bytes are not valid in that character set"))
            }))
        });
    registry
        .add(&["base64"], "base64(bytes)", "A binary or a string in Base64.")
        .examples(&[("base64(binary('hive'))", "aGl2ZQ==")])
        .rows(rows!(|out, bytes: &[u8]| { text::write_base64(bytes, out) }));
    registry
        .add(&["unbase64"], "unbase64(text)", "The bytes that Base64 stands for. Other characters are skipped.")
        .examples(&[("string(unbase64('aGl2 ZQ'))", "hive")])
        .rows(rows!(|out, text: &[u8]| { text::read_base64(text, out) }))
        .returns(Binary);
}

#[derive(Clone, Copy)]
enum Charset {
    /// A byte for each character up to this one. The web's tables take both of these sets for Windows-1252.
    Bytes(char),
    /// `is_marked` text starts with a byte order mark.
    Utf16 {
        is_big_endian: bool,
        is_marked: bool,
    },
    Other(&'static Encoding),
}

impl Charset {
    fn named(name: &[u8]) -> Result<Self> {
        let plain: Vec<_> =
            name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect();
        Ok(match &plain[..] {
            b"usascii" | b"ascii" => Self::Bytes('\x7f'),
            b"iso88591" | b"latin1" => Self::Bytes('\u{ff}'),
            b"utf16" | b"unicode" => Self::Utf16 { is_big_endian: true, is_marked: true },
            b"utf16be" => Self::Utf16 { is_big_endian: true, is_marked: false },
            b"utf16le" => Self::Utf16 { is_big_endian: false, is_marked: false },
            _ => {
                let known = Encoding::for_label(name).filter(|encoding| encoding.output_encoding() == *encoding);
                let unknown = || Error::invalid(format!("there is no character set {}", text::quote_for_message(name)));
                Self::Other(known.ok_or_else(unknown)?)
            }
        })
    }

    fn encode(self, text: &str, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Bytes(last) => text.chars().try_for_each(|each| (each <= last).then(|| out.push(each as u8))),
            Self::Utf16 { is_big_endian, is_marked } => {
                let units = (is_marked && !text.is_empty()).then_some(0xFEFF).into_iter().chain(text.encode_utf16());
                out.extend(units.flat_map(if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes }));
                Some(())
            }
            Self::Other(encoding) => {
                let (bytes, _, lacks_some) = encoding.encode(text);
                (!lacks_some).then(|| out.extend_from_slice(&bytes))
            }
        }
    }

    fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
        let (encoding, bytes) = match (self, bytes) {
            (Self::Bytes(last), _) => {
                let mut characters = bytes.iter().map(|&byte| char::from(byte));
                return characters.try_for_each(|each| (each <= last).then(|| utf8::push(each, out)));
            }
            (Self::Utf16 { is_marked: true, .. }, [0xFE, 0xFF, rest @ ..]) => (encoding_rs::UTF_16BE, rest),
            (Self::Utf16 { is_marked: true, .. }, [0xFF, 0xFE, rest @ ..]) => (encoding_rs::UTF_16LE, rest),
            (Self::Utf16 { is_big_endian: true, .. }, _) => (encoding_rs::UTF_16BE, bytes),
            (Self::Utf16 { .. }, _) => (encoding_rs::UTF_16LE, bytes),
            (Self::Other(encoding), _) => (encoding, bytes),
        };
        out.extend_from_slice(encoding.decode_without_bom_handling_and_without_replacement(bytes)?.as_bytes());
        Some(())
    }
}

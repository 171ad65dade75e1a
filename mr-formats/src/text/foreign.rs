//! Files in a text table that are something else, and would be read as rows of nonsense.

use mr_core::{Error, Result};

use crate::source::Split;

const CONVERT: &str = "skep cannot read that format, so convert it to text, ORC or Parquet";
const UNPACK: &str = "unpack it, or use gzip or zstd";

/// The codecs that skep lacks and whose files have no sign of their own.
const UNSIGNED_CODECS: [(&str, &str); 3] = [(".lzo_deflate", "LZO"), (".lzma", "LZMA"), (".br", "Brotli")];

/// What a file is, and what to do about it.
type Verdict = (&'static str, &'static str);

pub fn refuse_name(path: &str) -> Result<()> {
    match UNSIGNED_CODECS.iter().find(|(extension, _)| path.ends_with(extension)) {
        Some((_, codec)) => Err(refusal(path, (&format!("compressed with {codec}"), UNPACK))),
        None => Ok(()),
    }
}

/// Fails if `head`, with which a file's text starts, shows it to be something else.
pub fn refuse_content(split: &Split, head: &[u8]) -> Result<()> {
    // Text may well start with ORC or PAR1, but will not also end so.
    let ends_with = |magic: &[u8], trailing: u64| -> Result<bool> {
        let Some(at) = split.file.bytes().checked_sub(magic.len() as u64 + trailing) else { return Ok(false) };
        let mut tail = vec![0; magic.len()];
        split.file.read_at(at, &mut tail)?;
        Ok(tail == magic && head.contains(&0))
    };
    let verdict = match head {
        [b'O', b'R', b'C', ..] if ends_with(b"ORC", 1)? => Some(("an ORC file", "declare the table STORED AS ORC")),
        [b'P', b'A', b'R', b'1', ..] if ends_with(b"PAR1", 0)? => {
            Some(("a Parquet file", "declare the table STORED AS PARQUET"))
        }
        _ => recognise(head),
    };
    verdict.map_or(Ok(()), |verdict| Err(refusal(split.path, verdict)))
}

/// The formats that their first bytes are enough to tell.
pub fn recognise(head: &[u8]) -> Option<Verdict> {
    Some(match head {
        [b'S', b'E', b'Q', 6, ..] => ("a SequenceFile", CONVERT),
        [b'R', b'C', b'F', 1, 0 | 1, ..] if head.contains(&0) => ("an RCFile", CONVERT),
        [b'O', b'b', b'j', 1, ..] if memchr::memmem::find(head, b"avro.").is_some() => ("an Avro file", CONVERT),
        [0x1f, 0x8b, 8, ..] => ("compressed with gzip", "its name must end in .gz"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with zstd", "its name must end in .zst"),
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => {
            ("compressed with bzip2", "its name must end in .bz2")
        }
        _ if head.starts_with(b"\xff\x06\0\0sNaPpY") => ("compressed with Snappy", "its name must end in .snappy"),
        _ if head.starts_with(b"\x89LZO\0\r\n\x1a\n") => ("compressed with LZO", UNPACK),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("compressed with the lz4 tool", UNPACK),
        [0x1f, 0x9d, 0x89..=0x90, ..] => ("compressed with compress", UNPACK),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("compressed with xz", UNPACK),
        [b'7', b'z', 0xbc, 0xaf, 0x27, 0x1c, ..] => ("a 7-Zip archive", UNPACK),
        [b'R', b'a', b'r', b'!', 0x1a, 7, ..] => ("a RAR archive", UNPACK),
        _ if matches!(head.get(256..263), Some(b"\0ustar\0" | b"\0ustar ")) => ("a tar archive", "unpack it"),
        [b'P', b'K', 3, 4, ..] => ("a ZIP archive or a spreadsheet", "unpack it, or save the sheet as CSV"),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("a spreadsheet", "save the sheet as CSV"),
        _ => return None,
    })
}

fn refusal(path: &str, (kind, fix): (&str, &str)) -> Error {
    Error::data(format!("{path} is {kind}, but the table is stored as text")).with_help(fix)
}

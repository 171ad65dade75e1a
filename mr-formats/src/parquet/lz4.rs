//! Parquet's codec LZ4, as Hadoop frames it. All lengths are four bytes, big-endian.
//!
//! ```text
//! page  = block*
//! block = expanded-length (length lz4-data)*
//! ```
//!
//! Hadoop cuts a long block into pieces that fit its buffer, and reads no longer piece. The library reads only pages
//! of one piece, so skep does this itself.

use std::io::Read;

use lz4_flex::block::{DecompressError, decompress_into};
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

/// Fits Hadoop's buffer of 256 KB even if it does not shrink. Arrow reads only blocks of one piece.
const BLOCK_BYTES: usize = 240 << 10;

/// Keeps most pages to one block, which is all that some readers take.
pub const PAGE_BYTES: usize = 128 << 10;

/// A byte of LZ4 yields no more than this many.
const MOST_GROWTH: usize = 255;

pub fn expand_page(mut page: Page) -> Result<Page> {
    let expanded = |body: &[u8]| expand(body).ok_or_else(|| ParquetError::General("a page is not valid LZ4".into()));
    match &mut page {
        Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => *buf = expanded(buf)?.into(),
        Page::DataPageV2 { is_compressed: false, .. } => {}
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            let parts = buf.split_at_checked(*def_levels_byte_len as usize + *rep_levels_byte_len as usize);
            let (levels, values) = parts.ok_or_else(|| ParquetError::General("a page is cut short".into()))?;
            *buf = [levels, &expanded(values)?].concat().into();
        }
    }
    Ok(page)
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut out = vec![];
    // An empty page, such as the dictionary of a column of NULLs, is still a block.
    for start in (0..bytes.len().max(1)).step_by(BLOCK_BYTES) {
        let block = &bytes[start..bytes.len().min(start + BLOCK_BYTES)];
        let packed = lz4_flex::block::compress(block);
        out.extend([block.len(), packed.len()].map(|length| (length as u32).to_be_bytes()).as_flattened());
        out.extend(packed);
    }
    out
}

/// Early versions of the Rust and C++ libraries gave this codec's name to LZ4's own frames, and to bare data.
fn expand(bytes: &[u8]) -> Option<Vec<u8>> {
    expand_blocks(bytes).or_else(|| expand_frames(bytes)).or_else(|| expand_bare(bytes))
}

fn expand_blocks(mut bytes: &[u8]) -> Option<Vec<u8>> {
    fn take_length(bytes: &mut &[u8]) -> Option<usize> {
        Some(u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize)
    }
    let mut out = vec![];
    while !bytes.is_empty() {
        let expanded = take_length(&mut bytes).filter(|length| *length <= bytes.len().saturating_mul(MOST_GROWTH))?;
        let mut filled = out.len();
        out.resize(filled + expanded, 0);
        // An empty block may have an empty piece, or none.
        while filled < out.len() || (expanded == 0 && !bytes.is_empty()) {
            let length = take_length(&mut bytes)?;
            filled += decompress_into(bytes.split_off(..length)?, &mut out[filled..]).ok()?;
        }
    }
    Some(out)
}

fn expand_frames(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut out = vec![];
    lz4_flex::frame::FrameDecoder::new(bytes).read_to_end(&mut out).ok().filter(|length| *length > 0).map(|_| out)
}

fn expand_bare(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut out = vec![0; 4 * bytes.len()];
    loop {
        match decompress_into(bytes, &mut out) {
            Ok(length) => {
                out.truncate(length);
                return Some(out);
            }
            Err(DecompressError::OutputTooSmall { .. }) if out.len() < bytes.len() * MOST_GROWTH => {
                out.resize(4 * out.len(), 0);
            }
            Err(_) => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn every_framing_expands() {
        let page: Vec<u8> = (0..600_000u32).map(|n| (n / 700) as u8).collect();
        let length = |bytes: &[u8]| (bytes.len() as u32).to_be_bytes().to_vec();
        let in_pieces = |size| {
            let pieces = page.chunks(size).map(lz4_flex::block::compress).flat_map(|piece| [length(&piece), piece]);
            [length(&page)].into_iter().chain(pieces).collect::<Vec<_>>().concat()
        };
        let mut frames = lz4_flex::frame::FrameEncoder::new(vec![]);
        frames.write_all(&page).unwrap();
        let bare = lz4_flex::block::compress(&page);
        for packed in [compress(&page), in_pieces(261_100), in_pieces(page.len()), frames.finish().unwrap(), bare] {
            assert!(expand(&packed).is_some_and(|expanded| expanded == page));
        }
        assert_eq!([expand(&compress(&[])), expand(&[0; 4])], [Some(vec![]), Some(vec![])]);
        assert_eq!(expand(&compress(&page)[..100]), None);
    }

    #[test]
    fn noise_stays_within_hadoops_buffer() {
        let mut random = fastrand::Rng::with_seed(1);
        let packed = compress(&(0..1 << 20).map(|_| random.u8(..)).collect::<Vec<_>>());
        assert!(packed.as_chunks().0[..2].iter().all(|length| u32::from_be_bytes(*length) <= 256 << 10));
    }
}

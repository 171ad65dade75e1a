//! Where the streams of a stripe are, and its indexes.

use std::cell::OnceCell;
use std::ops::Range;

use mr_core::Result;
use prost::Message;

use super::decode::Stream;
use super::frame::Framing;
use super::proto::{ColumnEncoding, RowIndex, RowIndexEntry, StreamKind, StripeFooter, StripeInformation};
use crate::columnar::{Input, corrupt};

/// A stripe up to this size is read in one go, as is a stream up to a quarter of it. Each read costs as much as copying
/// 10 KB, and a stream takes at least two.
const SMALL_STRIPE_BYTES: u64 = 64 << 10;

pub struct Stripe {
    input: Input,
    framing: Framing,
    footer: StripeFooter,
    pub rows: usize,
    /// The rows in each group of the indexes, or 0 if those are not to be used.
    pub stride: usize,
    /// For each type.
    streams: Vec<Vec<(StreamKind, Range<u64>)>>,
    row_indexes: Vec<OnceCell<Vec<RowIndexEntry>>>,
}

pub fn read_message<M: Message + Default>(input: &Input, framing: Framing, place: Range<u64>) -> Result<M> {
    let input = input.holding(place.start, place.end - place.start)?;
    M::decode(Stream::new(input, framing, place).into_bytes()?).map_err(corrupt)
}

impl Stripe {
    pub fn read(
        input: &Input,
        framing: Framing,
        about: &StripeInformation,
        types: usize,
        stride: usize,
    ) -> Result<Self> {
        let footer_start = about.offset().saturating_add(about.index_length()).saturating_add(about.data_length());
        let end = footer_start.saturating_add(about.footer_length());
        let bytes = input.checked(about.offset(), end - about.offset())? as u64;
        let input = if bytes <= SMALL_STRIPE_BYTES { input.holding(about.offset(), bytes)? } else { input.clone() };
        let footer: StripeFooter = read_message(&input, framing, footer_start..end)?;
        if footer.columns.len() < types {
            return Err(corrupt("a stripe lacks columns"));
        }
        let (mut streams, mut offset) = (vec![vec![]; types], about.offset());
        for each in &footer.streams {
            let place = offset..offset.saturating_add(each.length());
            offset = place.end;
            if let Ok(kind) = StreamKind::try_from(each.kind.unwrap_or_default())
                && let Some(own) = streams.get_mut(each.column() as usize)
            {
                own.push((kind, place));
            }
        }
        if offset > footer_start {
            return Err(corrupt("a stripe's streams are longer than the stripe"));
        }
        let (rows, row_indexes) = (about.number_of_rows() as usize, vec![OnceCell::new(); types]);
        Ok(Self { input, framing, footer, rows, stride: if rows > stride { stride } else { 0 }, streams, row_indexes })
    }

    pub fn writer_zone(&self) -> Option<&str> {
        self.footer.writer_timezone.as_deref().filter(|id| !id.is_empty())
    }

    pub fn encoding(&self, number: u32) -> ColumnEncoding {
        self.footer.columns[number as usize]
    }

    /// A stream that is left out is empty.
    fn place(&self, number: u32, kind: StreamKind) -> Range<u64> {
        let found = self.streams[number as usize].iter().find(|(own, _)| *own == kind);
        found.map_or(0..0, |(_, place)| place.clone())
    }

    /// Those of the type's values, and not its indexes.
    pub fn data_places(&self, number: u32) -> impl Iterator<Item = Range<u64>> {
        use StreamKind::*;
        [Present, Data, Length, DictionaryData, Secondary].into_iter().map(move |kind| self.place(number, kind))
    }

    pub fn has_stream(&self, number: u32, kind: StreamKind) -> bool {
        !self.place(number, kind).is_empty()
    }

    pub fn stream(&self, number: u32, kind: StreamKind) -> Result<Stream> {
        let place = self.place(number, kind);
        let input = match place.end - place.start {
            bytes if bytes > 0 && bytes <= SMALL_STRIPE_BYTES / 4 => self.input.holding(place.start, bytes)?,
            _ => self.input.clone(),
        };
        Ok(Stream::new(input, self.framing, place))
    }

    pub fn message<M: Message + Default>(&self, number: u32, kind: StreamKind) -> Result<M> {
        read_message(&self.input, self.framing, self.place(number, kind))
    }

    /// The rows of each group of the indexes. Without those, the stripe is one group.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let stride = if self.stride == 0 { self.rows.max(1) } else { self.stride };
        (0..self.rows).step_by(stride).map(move |start| start..self.rows.min(start.saturating_add(stride)))
    }

    /// An entry for each group, or none at all.
    pub fn row_index(&self, number: u32) -> Result<&[RowIndexEntry]> {
        let known = &self.row_indexes[number as usize];
        if known.get().is_none() && self.stride > 0 {
            let RowIndex { entries } = self.message(number, StreamKind::RowIndex)?;
            known.get_or_init(|| if entries.len() == self.groups().len() { entries } else { vec![] });
        }
        Ok(known.get().map_or(&[], Vec::as_slice))
    }
}

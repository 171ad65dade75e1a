//! Rows in a fixed order, in memory or in spill files. Datasets and the shuffle's sorted runs are both this.
//!
//! A run's rows never change, though those in memory may be evicted to a file. Cloning or slicing a run copies no rows.
//! Its memory and files are freed with the last run that uses them.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use mr_core::key::{SortKey, compare_rows, count_while};
use mr_core::task::Batches;
use mr_core::{BATCH_ROWS, Batch, Reservation, Result};
use mr_storage::Storage;
use serde::{Deserialize, Serialize};

use crate::narrowed::Narrowed;
use crate::scheduler::lock;
use crate::spill::{Fetched, Segment};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pieces: Vec<Piece>,
}

/// Some rows of a body, and at least one.
#[derive(Clone, Serialize, Deserialize)]
struct Piece {
    body: Arc<Body>,
    rows: Range<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct Body(Mutex<Arc<Place>>);

#[derive(Serialize, Deserialize)]
enum Place {
    Held {
        batch: Narrowed,
        bytes: usize,
        #[serde(skip)]
        _reservation: Option<Reservation>,
    },
    Spilled(Segment),
}

/// A place in a sorted run: just before the rows that have some key, or just after them.
pub struct Bound<'a> {
    /// The run's order, or its first columns.
    pub order: &'a [SortKey],
    /// One row, with a column for each of `order`.
    pub key: &'a Batch,
    pub after_equal_rows: bool,
}

impl Run {
    /// `bytes` is the batch's [`Batch::memory_size`].
    pub fn held(batch: Batch, bytes: usize, reservation: Option<Reservation>) -> Self {
        Self::narrowed(Narrowed::unchanged(batch), bytes, reservation)
    }

    /// `bytes` is what the rows take once they are read.
    pub fn narrowed(batch: Narrowed, bytes: usize, reservation: Option<Reservation>) -> Self {
        Self::whole(Place::Held { batch, bytes, _reservation: reservation })
    }

    pub fn spilled(segment: Segment) -> Self {
        Self::whole(Place::Spilled(segment))
    }

    fn whole(place: Place) -> Self {
        let (rows, body) = (0..place.size().0, Arc::new(Body(Arc::new(place).into())));
        Self { pieces: Vec::from_iter((!rows.is_empty()).then_some(Piece { body, rows })) }
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Arc<Body>> {
        self.pieces.iter().map(|piece| &piece.body)
    }

    pub fn append(&mut self, later: Run) {
        self.pieces.extend(later.pieces);
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn rows(&self) -> usize {
        self.pieces.iter().map(|piece| piece.rows.len()).sum()
    }

    /// About what the rows take once they are in memory.
    pub fn bytes(&self) -> usize {
        let share = |piece: &Piece| {
            let (rows, bytes) = piece.body.place().size();
            (bytes as u128 * piece.rows.len() as u128 / rows as u128) as usize
        };
        self.pieces.iter().map(share).sum()
    }

    /// Whether any of the rows are in a file.
    pub fn is_spilled(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(*piece.body.place(), Place::Spilled(_)))
    }

    /// The most memory that reading one batch takes, which is none if the run is in memory.
    pub fn block_bytes(&self) -> usize {
        let largest = |piece: &Piece| match &*piece.body.place() {
            Place::Held { .. } => 0,
            Place::Spilled(segment) => segment.largest_read(),
        };
        self.pieces.iter().map(largest).max().unwrap_or(0)
    }

    pub fn slice(&self, rows: Range<usize>) -> Run {
        let mut pieces = vec![];
        let mut start = 0;
        for piece in &self.pieces {
            let end = start + piece.rows.len();
            let place = |row: usize| piece.rows.start + row.clamp(start, end) - start;
            let rows = place(rows.start)..place(rows.end);
            if !rows.is_empty() {
                pieces.push(Piece { body: piece.body.clone(), rows });
            }
            start = end;
        }
        Run { pieces }
    }

    /// Consecutive slices that [`Self::read`] gives in so many `batches` each, but for the last.
    pub fn chunks(&self, batches: usize) -> impl Iterator<Item = Run> {
        let (mut starts, mut before) = (vec![], 0);
        for Piece { body, rows } in &self.pieces {
            let own = match &*body.place() {
                Place::Held { .. } => Vec::from_iter(rows.clone().step_by(BATCH_ROWS)),
                Place::Spilled(segment) => {
                    let later = segment.block_starts().filter(|row| (rows.start + 1..rows.end).contains(row));
                    std::iter::once(rows.start).chain(later).collect()
                }
            };
            starts.extend(own.into_iter().map(|row| before + row - rows.start));
            before += rows.len();
        }
        let cuts = Vec::from_iter(starts.into_iter().step_by(batches).chain([before]));
        (1..cuts.len()).map(move |next| self.slice(cuts[next - 1]..cuts[next]))
    }

    /// How many rows of a sorted run come before `bound`. This reads one block, or a few if the run is a slice.
    pub fn position(&self, bound: &Bound, storage: &dyn Storage) -> Result<usize> {
        // From the back, as a piece that starts after the bound knows so without reading.
        for (at, piece) in self.pieces.iter().enumerate().rev() {
            let position = match &*piece.body.place() {
                Place::Held { batch, .. } => bound.position(&batch.batch(), bound.order),
                Place::Spilled(segment) => segment.position(bound, storage)?,
            };
            if position > piece.rows.start {
                let earlier: usize = self.pieces[..at].iter().map(|piece| piece.rows.len()).sum();
                return Ok(earlier + position.min(piece.rows.end) - piece.rows.start);
            }
        }
        Ok(0)
    }

    /// The rows, in batches of the usual size that are never empty.
    pub fn read(self, storage: &dyn Storage) -> Batches<'_> {
        self.read_at_most(BATCH_ROWS, storage)
    }

    /// The same in batches of up to `size` rows, as far as they are in one piece.
    pub fn read_at_most(self, size: usize, storage: &dyn Storage) -> Batches<'_> {
        Box::new(self.pieces.into_iter().flat_map(move |Piece { body, mut rows }| {
            let mut fetched = Fetched::default();
            std::iter::from_fn(move || {
                let wanted = (!rows.is_empty()).then(|| rows.clone())?;
                let batch = match &*body.place() {
                    Place::Held { batch, .. } => Ok(batch.slice(wanted.start..wanted.start + wanted.len().min(size))),
                    Place::Spilled(segment) => segment.read_first_block(wanted, &mut fetched, storage),
                };
                rows.start += batch.as_ref().map_or(rows.len(), Batch::rows);
                Some(batch)
            })
        }))
    }
}

impl FromIterator<Run> for Run {
    fn from_iter<I: IntoIterator<Item = Run>>(runs: I) -> Self {
        Self { pieces: runs.into_iter().flat_map(|run| run.pieces).collect() }
    }
}

impl Body {
    fn place(&self) -> Arc<Place> {
        lock(&self.0).clone()
    }

    /// The rows, if they are in memory.
    pub fn held(&self) -> Option<Batch> {
        match &*self.place() {
            Place::Held { batch, .. } => Some(batch.batch()),
            Place::Spilled(_) => None,
        }
    }

    /// Frees the memory of rows that `segment` now has.
    pub fn move_to(&self, segment: Segment) {
        *lock(&self.0) = Arc::new(Place::Spilled(segment));
    }
}

impl Place {
    /// Rows and bytes.
    fn size(&self) -> (usize, usize) {
        match self {
            Self::Held { batch, bytes, .. } => (batch.rows(), *bytes),
            Self::Spilled(segment) => (segment.rows(), segment.bytes()),
        }
    }
}

impl Bound<'_> {
    /// How many rows of `sorted` come before the bound. `order` says where `sorted` has the key's columns.
    pub fn position(&self, sorted: &Batch, order: &[SortKey]) -> usize {
        let key_order = key_order(self.order);
        count_while(sorted.rows(), |row| match compare_rows(sorted, row, order, self.key, 0, &key_order) {
            Ordering::Equal => self.after_equal_rows,
            other => other.is_lt(),
        })
    }
}

/// `order`, for a batch that holds just its columns.
pub fn key_order(order: &[SortKey]) -> Vec<SortKey> {
    order.iter().enumerate().map(|(column, key)| SortKey { column, order: key.order }).collect()
}

pub fn key_columns(order: &[SortKey]) -> Vec<usize> {
    order.iter().map(|key| key.column).collect()
}

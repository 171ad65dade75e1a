//! Merging sorted streams, a window at a time.
//!
//! A heap would compare and copy row by row. This merge looks some rows ahead in every stream instead, and takes the
//! least key that it sees there as a bound. No row that is still unseen can come before the bound, so the rows up to it
//! are the next ones: a window, small enough to radix-sort in the cache.
//!
//! ```text
//! stream 0    1 4 6│8        looking four rows ahead, the keys are 8, 7 and 9, so the bound is 7
//! stream 1    2 2 5 7│
//! stream 2    3│7 9 9        its 7 waits, as stream 1 may have more
//! ```
//!
//! Rows with equal keys come out in the order of their streams. Even when one key fills every stream, a window holds
//! only rows that were looked at.

use std::collections::VecDeque;
use std::ops::Range;

use mr_core::column::prefetch_strings;
use mr_core::key::{Comparator, SortKey, compare_rows, count_while, sort_rows};
use mr_core::task::Batches;
use mr_core::{BATCH_ROWS, Batch, Result};

use crate::buffer::joined;

/// The most batches of one stream that are in memory at once.
pub const BATCHES_PER_STREAM: usize = 2;

/// A window that stays in the L2 cache while it is sorted.
const WINDOW_ROWS: usize = 32 << 10;
const WINDOW_BYTES: usize = 2 << 20;

/// Finding and slicing a stream's piece costs as much as sorting some dozens of rows, so windows grow past the cache
/// before pieces shrink below this.
const MIN_PIECE_ROWS: usize = 256;

/// The rows of each stream from which the size of a row is estimated.
const GAUGED_ROWS: usize = 64;

/// Merges streams that are each in `order`, with windows that fit `memory`. No batch of the result is empty.
pub fn merge<'a>(streams: Vec<Batches<'a>>, order: &'a [SortKey], memory: usize) -> Batches<'a> {
    if order.is_empty() || streams.len() == 1 {
        return Box::new(streams.into_iter().flatten().flat_map(|batch| match batch {
            Ok(batch) => batch.chunks(2 * BATCH_ROWS).map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }));
    }
    let cursors = streams.into_iter().map(|stream| Cursor { stream: Some(stream), batches: VecDeque::new(), rows: 0 });
    let mut merge = Merge { cursors: cursors.collect(), order, memory, window_rows: 0, lookahead: 1 };
    let mut window = Window::InOrder(vec![].into_iter());
    Box::new(std::iter::from_fn(move || {
        loop {
            if let Some(batch) = window.next_batch() {
                return Some(Ok(batch));
            }
            match merge.next_window().transpose()? {
                Ok(next) => window = next,
                Err(error) => return Some(Err(error)),
            }
        }
    }))
}

struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    order: &'a [SortKey],
    memory: usize,
    /// The size to aim for, or 0 before any row has been seen.
    window_rows: usize,
    /// Adapts until windows have that size: streams that overlap all add to a window, others take turns.
    lookahead: usize,
}

impl Merge<'_> {
    fn next_window(&mut self) -> Result<Option<Window>> {
        let lengths = loop {
            self.cursors.iter_mut().try_for_each(|cursor| cursor.fill(self.lookahead))?;
            self.cursors.retain(|cursor| cursor.rows > 0);
            if self.cursors.is_empty() {
                return Ok(None);
            }
            if self.window_rows == 0 {
                self.choose_window_size();
                continue;
            }
            let lengths = self.piece_lengths();
            let rows: usize = lengths.iter().sum();
            if rows > 2 * self.window_rows && self.lookahead > 1 {
                self.lookahead = (self.lookahead * self.window_rows / rows).max(1);
                continue;
            }
            if rows < self.window_rows / 2 {
                self.lookahead = (2 * self.lookahead).min(self.window_rows);
            }
            break lengths;
        };
        let mut pieces = vec![];
        self.cursors.iter_mut().zip(lengths).for_each(|(cursor, rows)| cursor.advance(rows, &mut pieces));
        Window::new(pieces, self.order).map(Some)
    }

    fn choose_window_size(&mut self) {
        let firsts = self
            .cursors
            .iter()
            .map(|cursor| cursor.row(0).0)
            .map(|first| first.slice(0..first.rows().min(GAUGED_ROWS)));
        let (rows, bytes) =
            firsts.fold((0, 0), |(rows, bytes), first| (rows + first.rows(), bytes + first.memory_size()));
        let row_bytes = (bytes / rows).max(1);
        let wanted = WINDOW_ROWS.min(WINDOW_BYTES / row_bytes).max(self.cursors.len() * MIN_PIECE_ROWS);
        // A window may come out twice as large, and sorting it takes as much again.
        self.window_rows = wanted.min(self.memory / 4 / row_bytes).max(self.cursors.len());
        self.lookahead = self.window_rows / self.cursors.len();
    }

    /// How many rows each stream adds to the next window.
    fn piece_lengths(&self) -> Vec<usize> {
        let seen = |cursor: &Cursor| cursor.rows.min(self.lookahead);
        let compare = |a: (&Batch, usize), b: (&Batch, usize)| compare_rows(a.0, a.1, self.order, b.0, b.1, self.order);
        // A stream whose end is in sight hides nothing, and so sets no bound. Of equal keys, the first stream's is least.
        let unfinished = self.cursors.iter().enumerate().filter(|(_, it)| it.stream.is_some() || it.rows > seen(it));
        let last_seen = unfinished.map(|(at, cursor)| (at, cursor.row(seen(cursor) - 1)));
        let Some((bounding, bound)) = last_seen.min_by(|a, b| compare(a.1, b.1)) else {
            return self.cursors.iter().map(seen).collect();
        };
        let length = |(at, cursor): (usize, &Cursor)| {
            let mut inside = 0;
            for (batch, rows) in &cursor.batches {
                let comparator = Comparator::new(batch, self.order, bound.0, self.order);
                let is_inside = |row| comparator.compare(rows.start + row, bound.1).then(at.cmp(&bounding)).is_le();
                let seen_here = rows.len().min(seen(cursor) - inside);
                // Galloping reads few rows but those that the window will take anyway.
                let steps = (0..).map(|step| (MIN_PIECE_ROWS << step) - MIN_PIECE_ROWS);
                let end = steps.take_while(|&row| row < seen_here).find(|&row| !is_inside(row)).unwrap_or(seen_here);
                let count = count_while(end, is_inside);
                inside += count;
                if count < rows.len() {
                    break;
                }
            }
            inside
        };
        self.cursors.iter().enumerate().map(length).collect()
    }
}

/// The next rows of one stream.
struct Cursor<'a> {
    /// Dropped at its end, which frees what it holds.
    stream: Option<Batches<'a>>,
    /// Each with the rows that are left of it.
    batches: VecDeque<(Batch, Range<usize>)>,
    rows: usize,
}

impl Cursor<'_> {
    fn fill(&mut self, lookahead: usize) -> Result<()> {
        while self.rows <= lookahead && self.batches.len() < BATCHES_PER_STREAM {
            let Some(batch) = self.stream.as_mut().and_then(Iterator::next).transpose()? else {
                self.stream = None;
                break;
            };
            if !batch.is_empty() {
                let rows = 0..batch.rows();
                self.rows += rows.len();
                self.batches.push_back((batch, rows));
            }
        }
        Ok(())
    }

    fn row(&self, mut row: usize) -> (&Batch, usize) {
        for (batch, rows) in &self.batches {
            if row < rows.len() {
                return (batch, rows.start + row);
            }
            row -= rows.len();
        }
        unreachable!("only rows that were read are looked at")
    }

    /// Moves the next `count` rows to `pieces`.
    fn advance(&mut self, mut count: usize, pieces: &mut Vec<Batch>) {
        self.rows -= count;
        while count > 0
            && let Some((batch, rows)) = self.batches.front_mut()
        {
            let taken = count.min(rows.len());
            pieces.push(batch.slice(rows.start..rows.start + taken));
            rows.start += taken;
            count -= taken;
            self.batches.pop_front_if(|(_, rows)| rows.start == rows.end);
        }
    }
}

enum Window {
    InOrder(std::vec::IntoIter<Batch>),
    /// Gathered a batch at a time, so that the reducer finds each batch in the cache.
    Sorted {
        rows: Batch,
        order: Vec<u32>,
        given: usize,
    },
}

impl Window {
    fn new(mut pieces: Vec<Batch>, order: &[SortKey]) -> Result<Self> {
        let in_order = |pair: &[Batch]| compare_rows(&pair[0], pair[0].rows() - 1, order, &pair[1], 0, order).is_le();
        if !pieces.windows(2).all(in_order) {
            pieces.iter().flat_map(Batch::columns).for_each(prefetch_strings);
            let rows = Batch::concat(&pieces)?;
            return Ok(Self::Sorted { order: sort_rows(&rows, order), rows, given: 0 });
        }
        if pieces.iter().map(Batch::rows).sum::<usize>() < pieces.len() * BATCH_ROWS / 4 {
            pieces = vec![joined(pieces)?];
        }
        Ok(Self::InOrder(Vec::from_iter(pieces.iter().flat_map(|piece| piece.chunks(BATCH_ROWS))).into_iter()))
    }

    fn next_batch(&mut self) -> Option<Batch> {
        match self {
            Self::InOrder(batches) => batches.next(),
            Self::Sorted { rows, order, given } => {
                let next = order[*given..].chunks(BATCH_ROWS).next()?;
                *given += next.len();
                Some(rows.take(next))
            }
        }
    }
}

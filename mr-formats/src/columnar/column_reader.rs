//! Reading one column, a chunk of rows at a time, through the file's picker if it has one and otherwise its decoder.

use std::cell::RefCell;
use std::ops::Range;

use mr_core::{BATCH_ROWS, Column, Result, column};

use super::conversion::Conversion;
use super::losses::Misfit;
use super::{ColumnarFile, Convert, Decoder, Picker, Timekeeping, corrupt};
use crate::filters::Codes;

/// A decoder this far behind starts anew. That reads its dictionary again, which costs about as much as these rows.
const SEEK_ROWS: usize = 16 * BATCH_ROWS;

/// Some rows of a group.
#[derive(Default)]
pub struct Chunk {
    pub group: usize,
    pub group_rows: usize,
    pub rows: Range<usize>,
}

pub struct ColumnReader {
    /// Among the file's columns.
    pub position: usize,
    pub conversion: Conversion,
    pub misfits: Vec<Misfit>,
    open: Option<OpenColumn>,
}

/// The column in the current group.
struct OpenColumn {
    timekeeping: Timekeeping,
    picker: Option<Box<dyn Picker>>,
    decoder: Option<Decoder>,
    /// What `decoder` gave for the last chunk.
    array: Option<Column>,
}

impl ColumnReader {
    pub fn new(position: usize, conversion: Conversion) -> Self {
        Self { position, conversion, misfits: vec![], open: None }
    }

    pub fn end_group(&mut self) {
        self.open = None;
    }

    pub fn read(&mut self, file: &mut dyn ColumnarFile, chunk: &Chunk, picked: Option<&[u32]>) -> Result<Column> {
        let open = OpenColumn::get(&mut self.open, file, chunk.group, self.position)?;
        if let Some(column) =
            open.pick(&self.conversion, |picker, convert| picker.pick(chunk.rows.clone(), picked, convert))?
        {
            return Ok(column);
        }
        open.picker = None;
        let array = open.decode(file, chunk, self.position)?;
        let array = picked.map_or_else(|| array.clone(), |picked| column::take(array, picked));
        Ok(self.conversion.apply(&array, None, &open.timekeeping, &mut self.misfits))
    }

    pub fn dictionary(
        &mut self,
        file: &mut dyn ColumnarFile,
        chunk: &Chunk,
        picked: Option<&[u32]>,
    ) -> Result<Option<Column>> {
        let open = OpenColumn::get(&mut self.open, file, chunk.group, self.position)?;
        open.pick(&self.conversion, |picker, convert| picker.dictionary(chunk.rows.clone(), picked, convert))
    }

    /// Only after [`Self::dictionary`] has given one.
    pub fn codes(&mut self, chunk: &Chunk, picked: Option<&[u32]>) -> Result<Vec<Codes>> {
        let picker = self.open.as_mut().and_then(|open| open.picker.as_mut());
        picker.expect("a picker has given the dictionary").codes(chunk.rows.clone(), picked)
    }
}

impl OpenColumn {
    fn get<'a>(
        open: &'a mut Option<Self>,
        file: &mut dyn ColumnarFile,
        group: usize,
        position: usize,
    ) -> Result<&'a mut Self> {
        Ok(match open {
            Some(open) => open,
            None => {
                let (timekeeping, picker) = (file.timekeeping(group)?, file.picker(group, position)?);
                open.insert(Self { timekeeping, picker, decoder: None, array: None })
            }
        })
    }

    /// A picker converts the values of a dictionary and not rows, so it cannot count the rows that do not fit. At the
    /// first such value it makes way for the decoder.
    fn pick<T>(
        &mut self,
        conversion: &Conversion,
        pick: impl FnOnce(&mut dyn Picker, Convert) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Some(picker) = &mut self.picker else { return Ok(None) };
        let misfits = RefCell::new(vec![]);
        let convert = |array: &Column| conversion.apply(array, None, &self.timekeeping, &mut misfits.borrow_mut());
        let picked = pick(picker.as_mut(), &convert)?;
        if misfits.into_inner().is_empty() {
            return Ok(picked);
        }
        self.picker = None;
        Ok(None)
    }

    fn decode(&mut self, file: &mut dyn ColumnarFile, chunk: &Chunk, position: usize) -> Result<&Column> {
        let is_near = |decoder: &Decoder| !decoder.can_seek || chunk.rows.start < decoder.next_row + SEEK_ROWS;
        let decoder = match self.decoder.take().filter(is_near) {
            Some(decoder) => decoder,
            None => file.decoder(chunk.group, position, chunk.rows.start)?,
        };
        let decoder = self.decoder.insert(decoder);
        let miscounted = || corrupt("the footer gives another number of rows");
        let mut arrays = vec![];
        while decoder.next_row < chunk.rows.end {
            let expected = BATCH_ROWS.min(chunk.group_rows - decoder.next_row);
            let array =
                decoder.arrays.next().transpose()?.filter(|array| array.len() == expected).ok_or_else(miscounted)?;
            decoder.next_row += expected;
            arrays.extend((decoder.next_row > chunk.rows.start).then_some(array));
        }
        if !arrays.is_empty() {
            self.array =
                Some(arrow_select::concat::concat(&Vec::from_iter(arrays.iter().map(AsRef::as_ref))).map_err(corrupt)?);
        }
        self.array.as_ref().ok_or_else(miscounted)
    }
}

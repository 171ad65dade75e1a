//! Work on the list columns behind ARRAY and MAP.

use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::OffsetBuffer;

use crate::key::{compare_values, hash_rows};
use crate::{Column, ColumnExt, column};

/// The positions of each row's items.
pub fn ranges(lists: &Column) -> impl Iterator<Item = Range<usize>> {
    lists.lists().offsets().windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

/// The row that each item belongs to.
pub fn owners(lists: &Column) -> Vec<u32> {
    let mut owners = Vec::with_capacity(lists.lists().values().len());
    ranges(lists).zip(0..).for_each(|(items, row)| owners.extend(items.map(|_| row)));
    owners
}

/// The same lists over only their own items. A slice of a column keeps all of the original's.
pub fn trimmed(column: &Column) -> Column {
    let lists = column.lists();
    let (start, end) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
    if end - start == lists.values().len() {
        return column.clone();
    }
    let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
    column::list(offsets, lists.values().slice(start, end - start), lists.nulls().cloned())
}

/// Lists of the same lengths, whose items are what `change` makes of all the items.
pub fn map_items(column: &Column, change: impl FnOnce(&Column) -> Column) -> Column {
    let column = trimmed(column);
    column::list(column.lists().offsets().clone(), change(column.lists().values()), column.nulls().cloned())
}

/// The same lists, with an empty one in place of NULL.
pub fn null_as_empty(column: &Column) -> Column {
    if column.null_count() == 0 {
        return column.clone();
    }
    let kept = || ranges(column).enumerate().map(|(row, items)| if column.is_null(row) { 0..0 } else { items });
    let items: Vec<_> = kept().flatten().map(|item| item as u32).collect();
    let offsets = OffsetBuffer::from_lengths(kept().map(|items| items.len()));
    column::list(offsets, column::take(column.lists().values(), &items), None)
}

/// Makes maps of lists of entries. As in Java's `LinkedHashMap`, a repeated key keeps its first place and last value.
pub fn with_distinct_keys(maps: &Column) -> Column {
    let maps = trimmed(maps);
    let [keys, values] = maps.lists().values().structs().columns() else { unreachable!("an entry has two fields") };
    let mut hashes = vec![];
    hash_rows(std::slice::from_ref(keys), keys.len(), &mut hashes);

    // An open-addressed table of positions in `kept_keys`. Slots left by earlier rows count as free.
    let longest = maps.lists().offsets().lengths().max().unwrap_or(0);
    let mut slots = vec![None::<u32>; (4 * longest).next_power_of_two()];
    let mask = slots.len() - 1;
    let (mut kept_keys, mut kept_values, mut offsets) = (Vec::<u32>::new(), vec![], vec![0]);
    for entries in ranges(&maps) {
        let first = kept_keys.len() as u32;
        'entries: for entry in entries {
            let mut slot = hashes[entry] as usize & mask;
            while let Some(kept) = slots[slot].filter(|&kept| kept >= first) {
                let key = kept_keys[kept as usize] as usize;
                if hashes[key] == hashes[entry] && compare_values(keys, key, keys, entry).is_eq() {
                    kept_values[kept as usize] = entry as u32;
                    continue 'entries;
                }
                slot = (slot + 1) & mask;
            }
            slots[slot] = Some(kept_keys.len() as u32);
            kept_keys.push(entry as u32);
            kept_values.push(entry as u32);
        }
        offsets.push(kept_keys.len() as i32);
    }
    if kept_keys.len() == keys.len() {
        return maps;
    }
    let entries = column::structure(vec![column::take(keys, &kept_keys), column::take(values, &kept_values)], None);
    column::list(OffsetBuffer::new(offsets.into()), entries, maps.nulls().cloned())
}

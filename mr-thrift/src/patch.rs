//! The difference between two versions of a record, to be applied to a third.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Kind, Struct, Value};

/// Changes to the fields of a struct. Applying it twice does no more than applying it once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch(BTreeMap<i16, Edit>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Edit {
    Set(Value),
    Unset,
    Struct(Patch),
    /// Of a map from text to text. `None` removes an entry.
    Entries(BTreeMap<String, Option<String>>),
}

impl Patch {
    /// Structs and maps of text differ part by part, and other values as a whole.
    pub fn between(old: &Struct, new: &Struct) -> Self {
        let edit = |&field: &i16| match (old.0.get(&field), new.0.get(&field)) {
            (old, new) if old == new => None,
            (_, None) => Some(Edit::Unset),
            (Some(Value::Struct(old)), Some(Value::Struct(new))) => Some(Edit::Struct(Self::between(old, new))),
            (_, Some(Value::Map(Kind::String, Kind::String, _))) => {
                let (old, new) = (old.text_map(field), new.text_map(field));
                let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key));
                Some(Edit::Entries(changed.map(|key| (key.clone(), new.get(key).cloned())).collect()))
            }
            (_, Some(value)) => Some(Edit::Set(value.clone())),
        };
        let fields: BTreeSet<_> = old.0.keys().chain(new.0.keys()).collect();
        Self(fields.into_iter().filter_map(|field| Some((*field, edit(field)?))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn changes(&self, field: i16) -> bool {
        self.0.contains_key(&field)
    }

    pub fn apply(&self, mut record: Struct) -> Struct {
        for (&field, edit) in &self.0 {
            let value = match edit {
                Edit::Set(value) => value.clone(),
                Edit::Unset => {
                    record.0.remove(&field);
                    continue;
                }
                Edit::Struct(patch) => patch.apply(record.inner(field).clone()).into(),
                Edit::Entries(changes) => {
                    let mut entries = record.text_map(field);
                    entries.retain(|key, _| !changes.contains_key(key));
                    entries.extend(changes.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
                    Value::text_map(entries)
                }
            };
            record.0.insert(field, value);
        }
        record
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(name: &str, location: &str, properties: &[(&str, &str)]) -> Struct {
        let inner = Struct::new().with(1, location);
        Struct::new().with(1, name).with(2, inner).with(3, Value::text_map(properties.iter().copied()))
    }

    #[test]
    fn what_a_patch_does_not_change_survives_it() {
        let old = record("t", "/old", &[("gone", "1"), ("kept", "1")]).with(4, true);
        let patch = Patch::between(&old, &record("t", "/new", &[("added", "1"), ("kept", "1")]));

        let unknown = |record: Struct| record.clone().with(2, record.inner(2).clone().with(9, 5)).with(20, 6);
        let theirs = unknown(record("u", "/old", &[("gone", "1"), ("kept", "2"), ("theirs", "1")]).with(4, true));
        let patched = patch.apply(theirs);
        assert_eq!(patched, unknown(record("u", "/new", &[("added", "1"), ("kept", "2"), ("theirs", "1")])));
        assert_eq!(patch.apply(patched.clone()), patched);
        assert!(Patch::between(&old, &old).is_empty());
    }
}

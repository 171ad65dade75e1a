//! What a message is made of.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A value's type, with its code on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Bool = 2,
    Byte = 3,
    Double = 4,
    I16 = 6,
    I32 = 8,
    I64 = 10,
    String = 11,
    Struct = 12,
    Map = 13,
    Set = 14,
    List = 15,
}

/// A collection names the kind of its items, as an empty one must on the wire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Bool(bool),
    Byte(i8),
    Double(f64),
    I16(i16),
    I32(i32),
    I64(i64),
    Text(String),
    /// A string that is not UTF-8.
    Binary(Vec<u8>),
    Struct(Struct),
    Map(Kind, Kind, Vec<(Value, Value)>),
    Set(Kind, Vec<Value>),
    List(Kind, Vec<Value>),
}

/// Fields by number. To the getters, one of another type is as good as absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Struct(pub BTreeMap<i16, Value>);

impl Value {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Byte(_) => Kind::Byte,
            Self::Double(_) => Kind::Double,
            Self::I16(_) => Kind::I16,
            Self::I32(_) => Kind::I32,
            Self::I64(_) => Kind::I64,
            Self::Text(_) | Self::Binary(_) => Kind::String,
            Self::Struct(_) => Kind::Struct,
            Self::Map(..) => Kind::Map,
            Self::Set(..) => Kind::Set,
            Self::List(..) => Kind::List,
        }
    }

    pub fn texts<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        Self::List(Kind::String, texts.into_iter().map(|text| text.as_ref().into()).collect())
    }

    pub fn structs(structs: impl IntoIterator<Item = Struct>) -> Self {
        Self::List(Kind::Struct, structs.into_iter().map(Self::Struct).collect())
    }

    pub fn text_map<T: AsRef<str>>(entries: impl IntoIterator<Item = (T, T)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.as_ref().into(), value.as_ref().into()));
        Self::Map(Kind::String, Kind::String, entries.collect())
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_struct(&self) -> Option<&Struct> {
        if let Self::Struct(fields) = self { Some(fields) } else { None }
    }

    /// Those of a list or a set.
    pub fn items(&self) -> &[Value] {
        if let Self::List(_, items) | Self::Set(_, items) = self { items } else { &[] }
    }

    pub fn to_texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::as_text).map(String::from).collect()
    }
}

impl Struct {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, field: i16, value: impl Into<Value>) -> Self {
        self.0.insert(field, value.into());
        self
    }

    /// Leaves the field unset for `None`.
    pub fn with_optional(self, field: i16, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.with(field, value),
            None => self,
        }
    }

    pub fn text(&self, field: i16) -> Option<&str> {
        self.0.get(&field)?.as_text()
    }

    pub fn integer(&self, field: i16) -> Option<i64> {
        match *self.0.get(&field)? {
            Value::Byte(number) => Some(number.into()),
            Value::I16(number) => Some(number.into()),
            Value::I32(number) => Some(number.into()),
            Value::I64(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_true(&self, field: i16) -> bool {
        self.0.get(&field) == Some(&Value::Bool(true))
    }

    /// An unset one has no fields.
    pub fn inner(&self, field: i16) -> &Struct {
        static UNSET: Struct = Struct(BTreeMap::new());
        self.0.get(&field).and_then(Value::as_struct).unwrap_or(&UNSET)
    }

    pub fn items(&self, field: i16) -> &[Value] {
        self.0.get(&field).map_or(&[], Value::items)
    }

    pub fn texts(&self, field: i16) -> Vec<String> {
        self.0.get(&field).map_or(vec![], Value::to_texts)
    }

    pub fn structs(&self, field: i16) -> impl Iterator<Item = &Struct> {
        self.items(field).iter().filter_map(Value::as_struct)
    }

    pub fn text_map(&self, field: i16) -> BTreeMap<String, String> {
        let Some(Value::Map(_, _, entries)) = self.0.get(&field) else { return BTreeMap::new() };
        entries.iter().filter_map(|(key, value)| Some((key.as_text()?.into(), value.as_text()?.into()))).collect()
    }
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),+) => {
        $(impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        })+
    };
}

conversions!(bool => Bool, i16 => I16, i32 => I32, i64 => I64, &str => Text, &String => Text, String => Text, Struct => Struct);

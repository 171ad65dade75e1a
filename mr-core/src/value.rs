//! One value: a literal, a partition's value, a key in a report. Rows never travel this way; see [`crate::Batch`].

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::{DataType, Layout};

/// One variant per [`Layout`]. The [`DataType`] beside a value says what it means.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Wide(i128),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Struct(Vec<Value>),
}

macro_rules! accessor {
    ($name:ident, $variant:ident($value:ident) => $result:expr, $type:ty) => {
        pub fn $name(&self) -> Option<$type> {
            match self {
                Self::$variant($value) => Some($result),
                _ => None,
            }
        }
    };
}

impl Value {
    accessor!(as_bool, Bool(value) => *value, bool);
    accessor!(as_int, Int(value) => *value, i64);
    accessor!(as_float, Float(value) => *value, f64);
    accessor!(as_wide, Wide(value) => *value, i128);
    accessor!(as_bytes, Bytes(value) => value, &[u8]);
    accessor!(as_list, List(value) => value, &[Value]);
    accessor!(as_struct, Struct(value) => value, &[Value]);

    /// A value of a DECIMAL type that has room for it.
    pub fn decimal(unscaled: i128, data_type: &DataType) -> Self {
        if data_type.layout() == Layout::Int { Self::Int(unscaled as i64) } else { Self::Wide(unscaled) }
    }

    /// An integer, or a DECIMAL of either width without its point.
    pub fn as_unscaled(&self) -> Option<i128> {
        self.as_wide().or(self.as_int().map(i128::from))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

/// Sameness, not SQL's `=`: NULL equals NULL, and `0.0` differs from `-0.0`.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Wide(a), Self::Wide(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Struct(a), Self::Struct(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Wide(value) => value.hash(state),
            Self::Bytes(value) => value.hash(state),
            Self::List(values) | Self::Struct(values) => values.hash(state),
        }
    }
}

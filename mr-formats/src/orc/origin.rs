//! Which program wrote an ORC file.

use super::frame::WRITER_VERSION;
use super::proto::{Footer, PostScript};

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// Java's library, as in Hive and Spark. skep has no number of its own, and writes what this version would.
    Java {
        version: u32,
    },
    /// skep 0.1, which declared no calendar and no row index.
    UnmarkedSkep,
    /// The C++ library, as in pyarrow. It names its release from 1.6.11 on.
    Cpp {
        names_release: bool,
    },
    /// Or Trino.
    Presto,
    Other,
}

impl Origin {
    pub fn of(footer: &Footer, postscript: &PostScript) -> Self {
        match (footer.writer, postscript.writer_version()) {
            // Java's library has given its number since before that version.
            (None, WRITER_VERSION) if footer.row_index_stride() == 0 && footer.calendar.is_none() => Self::UnmarkedSkep,
            (None | Some(0), version) => Self::Java { version },
            (Some(1), _) => Self::Cpp { names_release: footer.software_version.is_some() },
            (Some(2 | 4), _) => Self::Presto,
            _ => Self::Other,
        }
    }
}

/// ORC-1024: C++ hashed numbers wrongly until 1.6.12 and 1.7.1.
pub fn has_right_bloom_filters(origin: Origin, footer: &Footer) -> bool {
    match origin {
        Origin::Java { .. } => true,
        Origin::Cpp { names_release } => {
            names_release && !matches!(footer.software_version().split('-').next(), Some("1.6.11" | "1.7.0"))
        }
        _ => false,
    }
}

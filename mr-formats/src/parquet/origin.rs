//! Which program wrote a Parquet file, and what is known about its faults.

/// Hive converts INT96 timestamps under all its settings only if the writer's name starts so. Trino's does too.
const JAVA: &str = "parquet-mr";

pub const CREATED_BY: &str = concat!("parquet-mr-skep version ", env!("CARGO_PKG_VERSION"), " (build none)");

type Version = [u32; 3];

const ANY: Version = [0; 3];
const NONE: Version = [u32::MAX; 3];

/// Kinds of statistics, which writers have got wrong separately.
#[derive(Clone, Copy)]
pub enum Statistic {
    /// Counts of NULLs, and the bounds of what is stored as a number.
    Numbers,
    Strings,
    /// Of decimals that are stored as bytes.
    Decimals,
}

/// For each [`Statistic`] in turn, the first version to be believed. Writers that are not listed never are.
const TRUSTED: &[(&str, [Version; 3])] = &[
    ("skep", [ANY; 3]),
    ("parquet-mr-skep", [ANY; 3]),
    ("parquet-mr-trino", [ANY; 3]),
    // PARQUET-251 and PARQUET-686: bytes were reused, and then compared with a sign.
    (JAVA, [ANY, [1, 10, 0], [1, 10, 0]]),
    // PARQUET-1225: NaN upset the bounds. PARQUET-1655: decimals were compared as signed bytes.
    ("parquet-cpp", [[1, 4, 0], [1, 4, 0], NONE]),
    ("parquet-cpp-arrow", [ANY, ANY, [4, 0, 0]]),
    ("parquet-rs", [[20, 0, 0]; 3]),
    ("impala", [[2, 9, 0]; 3]),
    // These give no version, or did not at first.
    ("DuckDB", [ANY, [1, 0, 0], [1, 0, 0]]),
    ("Polars", [ANY, NONE, NONE]),
];

/// A footer's `created_by`, such as `parquet-mr version 1.8.1 (build 4aba4d)`.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    program: &'a str,
    version: Version,
}

/// The first three numbers of `v1.2.3-beta`. Those that are missing are 0.
pub fn version(text: &str) -> Version {
    let mut numbers = text.trim_start_matches('v').split(['.', '-', '+']).map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| numbers.next().unwrap_or(0))
}

impl<'a> Origin<'a> {
    pub fn new(created_by: Option<&'a str>) -> Self {
        let mut words = created_by.unwrap_or_default().split_whitespace();
        let program = words.next().unwrap_or_default();
        Self { program, version: words.skip_while(|word| *word != "version").nth(1).map_or(ANY, version) }
    }

    pub fn is_java(self) -> bool {
        self.program == JAVA
    }

    pub fn is_skep(self) -> bool {
        self.program == "parquet-mr-skep"
    }

    /// Others, such as Impala, store what the clock showed.
    pub fn converts_int96(self) -> bool {
        self.program.starts_with(JAVA)
    }

    /// PARQUET-816: the size of a chunk left out the header of its dictionary.
    pub fn understates_chunks(self) -> bool {
        self.is_java() && self.version < [1, 2, 9]
    }

    pub fn is_right_about(self, statistic: Statistic) -> bool {
        TRUSTED.iter().any(|(program, since)| *program == self.program && self.version >= since[statistic as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_follows_the_writer_and_its_version() {
        for (created_by, expected) in [
            (CREATED_BY, [true, true, true]),
            ("parquet-mr", [true, false, false]),
            ("parquet-mr version 1.8.1 (build 4aba4d)", [true, false, false]),
            ("parquet-mr version 1.10.99.7.1.7.0-551 (build 1)", [true, true, true]),
            ("parquet-cpp version 1.5.1-SNAPSHOT", [true, true, false]),
            ("parquet-cpp-arrow version 21.0.0", [true, true, true]),
            ("DuckDB version v1.4.1 (build b390a7c376)", [true, true, true]),
            ("fastparquet-python version 2024.2.0 (build 0)", [false, false, false]),
            ("", [false, false, false]),
        ] {
            let kinds = [Statistic::Numbers, Statistic::Strings, Statistic::Decimals];
            assert_eq!(kinds.map(|kind| Origin::new(Some(created_by)).is_right_about(kind)), expected, "{created_by}");
        }
    }
}

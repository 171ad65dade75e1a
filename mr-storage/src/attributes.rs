//! What a file system keeps about a file besides its contents.

/// The block size that Hadoop reports where there are no blocks.
const NOMINAL_BLOCK_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attributes {
    /// The permissions, with the sticky bit and those beside it.
    pub mode: u32,
    pub owner: String,
    pub group: String,
    pub replication: u32,
    pub block_bytes: u64,
    /// Milliseconds since 1970.
    pub accessed: u64,
}

impl Attributes {
    /// What Hadoop makes up for an object store.
    pub(crate) fn nominal(is_folder: bool, user: &str) -> Self {
        Self {
            mode: if is_folder { 0o777 } else { 0o666 },
            owner: user.into(),
            group: user.into(),
            replication: 1,
            block_bytes: NOMINAL_BLOCK_BYTES,
            accessed: 0,
        }
    }
}

/// The totals of a file, or of a folder with all that it holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub folders: u64,
    pub files: u64,
    pub bytes: u64,
    /// With all replicas.
    pub stored: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    Mode(u32),
    Owner {
        user: Option<&'a str>,
        group: Option<&'a str>,
    },
    Replication(u32),
    /// In milliseconds since 1970.
    Times {
        modified: Option<u64>,
        accessed: Option<u64>,
    },
}

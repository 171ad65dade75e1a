//! What a listing notes of a file, so that a reader can tell whether it is still the same.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use mr_core::Error;

/// Three hashes in the 64 bits of [`crate::Entry::version`]. One that is 0 is not known.
///
/// It serves only [`crate::ReadFile::expect`]: two listings of one unchanged file may give different versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    /// Of the inode's number, which differs when another file has taken the name.
    pub(crate) identity: u32,
    /// Of the time of the last write, or of an object's tag.
    pub(crate) change: u32,
    /// Of the first and last bytes, which stay when a file is only appended to.
    pub(crate) sample: u32,
}

const HASH_BITS: u32 = 21;
const HASH_MASK: u32 = (1 << HASH_BITS) - 1;

pub(crate) fn hash(bytes: &[u8]) -> u32 {
    (BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes) as u32 & HASH_MASK).max(1)
}

pub(crate) fn replaced(path: &str) -> Error {
    Error::data(format!("{path} was replaced while it was being read"))
        .with_help("run the statement again once nothing writes to it")
}

impl Version {
    /// Some shared file systems number their inodes anew on each machine.
    pub fn for_another_machine(self) -> Self {
        Self { identity: 0, ..self }
    }
}

impl From<u64> for Version {
    fn from(packed: u64) -> Self {
        let [identity, change, sample] = [2, 1, 0].map(|place| (packed >> (place * HASH_BITS)) as u32 & HASH_MASK);
        Self { identity, change, sample }
    }
}

impl From<Version> for u64 {
    fn from(Version { identity, change, sample }: Version) -> Self {
        [identity, change, sample].into_iter().fold(0, |packed, hash| (packed << HASH_BITS) | u64::from(hash))
    }
}

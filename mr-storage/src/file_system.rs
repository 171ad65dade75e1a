//! The kinds of storage, told apart by a path's scheme.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSystem {
    Local,
    Hdfs,
    S3,
    Azure,
}

const SCHEMES: [(&str, FileSystem); 9] = [
    ("hdfs", FileSystem::Hdfs),
    ("viewfs", FileSystem::Hdfs),
    ("s3", FileSystem::S3),
    ("s3a", FileSystem::S3),
    ("s3n", FileSystem::S3),
    ("abfs", FileSystem::Azure),
    ("abfss", FileSystem::Azure),
    ("wasb", FileSystem::Azure),
    ("wasbs", FileSystem::Azure),
];

impl FileSystem {
    /// Of a resolved path. `None` for a scheme that skep does not have.
    pub fn of(path: &str) -> Option<Self> {
        match crate::path::is_url(path) {
            true => Self::named(path.split_once("://")?.0),
            false => Some(Self::Local),
        }
    }

    pub(crate) fn named(scheme: &str) -> Option<Self> {
        SCHEMES.iter().find(|(name, _)| *name == scheme).map(|(_, file_system)| *file_system)
    }
}

/// Whether folders there are only prefixes of keys, which need no making and vanish with their files, and whether a
/// move is a copy that gives a file a new time.
pub fn is_object_store(path: &str) -> bool {
    matches!(FileSystem::of(path), Some(FileSystem::S3 | FileSystem::Azure))
}

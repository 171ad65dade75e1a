//! The files of `jobs/conf`, built in for `skep tune` and for people who installed skep and have no repository.

pub const FOLDER: &str = "jobs/conf/";

macro_rules! files {
    ($($name:literal)+) => {
        &[$((concat!($name, ".hql"), include_str!(concat!("../jobs/conf/", $name, ".hql")))),+]
    };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = files![
    "bucket_map_join" "correlation" "map_aggregation" "map_join" "no_map_aggregation" "null_key_pile_up" "parallel"
    "reduce_join" "skew_in_data" "skew_join" "skip_null_keys" "sort_merge_bucket_join" "tuned"
];

pub fn text(file: &str) -> Option<&'static str> {
    FILES.iter().find(|(name, _)| *name == file).map(|(_, text)| *text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_built_in() {
        assert_eq!(std::fs::read_dir(super::FOLDER).unwrap().count(), super::FILES.len());
    }
}

//! Table properties whose values skep refuses.

use mr_core::{Error, Result};

use crate::warehouse::records::BUCKETING_VERSION_PROPERTY;

pub(super) fn check(name: &str, value: &str) -> Result<()> {
    match name {
        BUCKETING_VERSION_PROPERTY if value != "1" && value != "2" => {
            Err(Error::invalid(format!("`{name}` takes 1 or 2, not `{value}`")))
        }
        _ => Ok(()),
    }
}

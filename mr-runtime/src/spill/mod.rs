//! Where rows go when memory runs short.

pub mod codec;
mod evict;
mod file;
mod mapped;
mod scratch;
mod store;

pub use evict::WaitingRows;
pub use file::{Fetched, Segment, SpillWriter};
pub use mapped::move_off_heap;
pub use scratch::{LockedFolder, Scratch};
pub use store::SpillingStore;

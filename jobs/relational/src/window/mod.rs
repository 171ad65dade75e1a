//! Window functions, over rows that arrive sorted by partition and then by the window's order.

mod spec;

pub use spec::{Bound, Frame, FrameUnit, WindowCall, WindowSpec};

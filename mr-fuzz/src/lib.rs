//! How long the fuzz tests of all crates run. `scripts/fuzz.sh` runs them at length.

use std::time::{Duration, Instant};

/// The seeds of a test's rounds: just the first, or as many as fit in `SKEP_FUZZ_SECONDS`. They count up from
/// `SKEP_FUZZ_SEED`, and are printed so that a failed test's output ends with the one to run again.
pub fn seeds() -> impl Iterator<Item = u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse().expect("a whole number"));
    let first = number("SKEP_FUZZ_SEED").unwrap_or(1);
    let end = Instant::now() + Duration::from_secs(number("SKEP_FUZZ_SECONDS").unwrap_or(0));
    (first..).take_while(move |&seed| seed == first || Instant::now() < end).inspect(|seed| println!("seed {seed}"))
}

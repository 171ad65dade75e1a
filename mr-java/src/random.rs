//! `java.util.Random`, so that a seed gives the sequence that it gives in Hive.

const MULTIPLIER: u64 = 0x5_DEEC_E66D;
const INCREMENT: u64 = 0xB;
const STATE_BITS: u32 = 48;

/// A linear congruential generator.
#[derive(Clone, Debug)]
pub struct Random {
    state: u64,
}

impl Random {
    pub fn new(seed: i64) -> Self {
        Self { state: seed.cast_unsigned() ^ MULTIPLIER }
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn next_double(&mut self) -> f64 {
        ((self.next_bits(26) << 27) + self.next_bits(27)) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`. A bound below 1 counts as 1.
    #[inline]
    pub fn next_int(&mut self, bound: i32) -> i32 {
        let bound = bound.max(1) as u64;
        if bound.is_power_of_two() {
            return ((bound * self.next_bits(31)) >> 31) as i32;
        }
        loop {
            let bits = self.next_bits(31);
            // The last, incomplete run of `bound` values would favour small results.
            if bits - bits % bound + bound <= 1 << 31 {
                return (bits % bound) as i32;
            }
        }
    }

    #[inline]
    fn next_bits(&mut self, count: u32) -> u64 {
        self.state = self.state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT) & ((1 << STATE_BITS) - 1);
        self.state >> (STATE_BITS - count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_javas_sequence() {
        assert_eq!(Random::new(42).next_double(), 0.7275636800328681);
        let mut random = Random::new(42);
        assert_eq!([10; 5].map(|bound| random.next_int(bound)), [0, 3, 8, 4, 0]);
    }
}

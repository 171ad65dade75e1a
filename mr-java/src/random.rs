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
        let mut random = Random::new(42);
        assert_eq!([random.next_double(), random.next_double()], [0.7275636800328681, 0.6832234717598454]);
    }
}

//! The digits that Java 8 prints for a floating-point number, found by long division.
//!
//! Division stops once the digits so far are nearer to the number than to its neighbours. Java differs from the shortest
//! form in three ways: it does not count a point exactly half way, it halves the margin on both sides of a power of two,
//! and its 64-bit arithmetic may overflow. So `2e23` prints as `1.9999999999999998E23`.

use std::cmp::Ordering;
use std::f64::consts::LOG10_2;
use std::num::Wrapping;

/// The digits of a positive `value`, of which `precision` bits are significant, and the power of ten of the last one.
pub(crate) fn digits(value: f64, precision: i32) -> (u64, i32) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, value.to_bits() & ((1 << 52) - 1));
    let mantissa = fraction | u64::from(biased > 0) << 52;
    let top_bit = biased.max(1) - 1075 + mantissa.ilog2() as i32;
    let odd = mantissa >> mantissa.trailing_zeros();
    let odd_bits = odd.ilog2() as i32 + 1;

    // The tangent to the logarithm at 1.5, so this is the power of the first digit or one above it.
    let leading = odd as f64 / (1u64 << (odd_bits - 1)) as f64;
    let power = ((leading - 1.5) * 0.289529654 + 0.176091259 + f64::from(top_bit) * LOG10_2).floor() as i32;

    // value / 10^power is rest / divisor, and half the gap to a neighbour is margin / divisor.
    let twos = [top_bit + 1 - odd_bits, power, top_bit - precision - i32::from(odd == 1)];
    let [rest_twos, divisor_twos, margin_twos] = twos.map(|each| (each - twos.into_iter().min().unwrap_or(0)) as u32);
    let (up, down) = ((-power).max(0) as u32, power.max(0) as u32);
    let terms = [(odd, up, rest_twos), (1, down, divisor_twos), (1, up, margin_twos)];
    let bits_of_fives = |count: u32| (f64::from(count) * 5f64.log2()).ceil() as u32;
    let bits = (odd_bits as u32 + rest_twos + bits_of_fives(up)).max(divisor_twos + 1 + bits_of_fives(down + 1));
    if bits < 64 { divide::<Wrapping<i64>>(terms, power) } else { divide::<Natural>(terms, power) }
}

/// Each term is a factor, a count of fives and a count of twos.
fn divide<N: Number>(terms: [(u64, u32, u32); 3], mut power: i32) -> (u64, i32) {
    let [mut rest, divisor, mut margin] = terms.map(|(factor, fives, twos)| {
        let mut number = N::new(factor);
        (0..fives).for_each(|_| number.multiply(5));
        (0..twos).for_each(|_| number.multiply(2));
        number
    });
    let mut unit = divisor.clone();
    unit.multiply(10);
    let (mut digits, first_power) = (0, power);
    loop {
        digits *= 10;
        while rest >= divisor {
            rest.subtract(&divisor);
            digits += 1;
        }
        rest.multiply(10);
        margin.multiply(10);
        let has_overflowed = margin <= N::new(0);
        let may_round_down = has_overflowed || rest < margin;
        let may_round_up = has_overflowed || N::reaches(&rest.plus(&margin), &unit);
        // The form with an exponent shows two digits, so both are computed.
        let wants_more = power == first_power && !(-3..8).contains(&power);
        if (may_round_down || may_round_up) && !wants_more {
            let is_nearer_up = rest.plus(&rest).compare_wrapping(&unit).then((digits % 2).cmp(&0)).is_gt();
            return (digits + u64::from(may_round_up && (!may_round_down || is_nearer_up)), power);
        }
        power -= 1;
    }
}

trait Number: Clone + Ord {
    fn new(value: u64) -> Self;
    fn multiply(&mut self, factor: u8);
    fn plus(&self, other: &Self) -> Self;
    /// `other` must not be larger.
    fn subtract(&mut self, other: &Self);
    /// Whether this is enough to round up to `unit`.
    fn reaches(&self, unit: &Self) -> bool;
    fn compare_wrapping(&self, other: &Self) -> Ordering;
}

impl Number for Wrapping<i64> {
    fn new(value: u64) -> Self {
        Self(value as i64)
    }

    fn multiply(&mut self, factor: u8) {
        *self *= i64::from(factor);
    }

    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    fn subtract(&mut self, other: &Self) {
        *self -= other;
    }

    fn reaches(&self, unit: &Self) -> bool {
        self > unit
    }

    fn compare_wrapping(&self, other: &Self) -> Ordering {
        (self - other).0.cmp(&0)
    }
}

/// Enough for the 5^324 of the smallest double, or the 2^1024 of the largest, and the digits made from either.
const LIMBS: usize = 18;

/// The most significant limb is first, so that the derived order is that of the numbers.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Natural([u64; LIMBS]);

impl Natural {
    /// Replaces each limb, from the least, with what `combine` makes of its position and value, carrying the excess.
    fn carry(&mut self, combine: impl Fn(usize, i128) -> i128) {
        let mut carry = 0;
        for (position, limb) in self.0.iter_mut().enumerate().rev() {
            let sum = combine(position, (*limb).into()) + carry;
            (*limb, carry) = (sum as u64, sum >> 64);
        }
    }
}

impl Number for Natural {
    fn new(value: u64) -> Self {
        Self(std::array::from_fn(|position| if position == LIMBS - 1 { value } else { 0 }))
    }

    fn multiply(&mut self, factor: u8) {
        self.carry(|_, limb| limb * i128::from(factor));
    }

    fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.carry(|position, limb| limb + i128::from(other.0[position]));
        sum
    }

    fn subtract(&mut self, other: &Self) {
        self.carry(|position, limb| limb - i128::from(other.0[position]));
    }

    fn reaches(&self, unit: &Self) -> bool {
        self >= unit
    }

    fn compare_wrapping(&self, other: &Self) -> Ordering {
        self.cmp(other)
    }
}

//! Float64 arithmetic on one number or on a vector of them, with the same bits in every lane.
//!
//! Only operations that IEEE 754 rounds exactly are used, and none is fused, so a formula written
//! against [`Lanes`] gives one answer on every processor.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8, u64x4, u64x8};

/// Adding 2⁵² leaves a small whole number in the low bits of a float.
pub const TWO_TO_52: f64 = (1u64 << 52) as f64;
const FRACTION_BITS: u64 = (1 << 52) - 1;

pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// `value` in every lane.
    fn constant(self, value: f64) -> Self;
    fn magnitude(self) -> Self;
    fn root(self) -> Self;
    /// Neither may be NaN.
    fn larger(self, other: Self) -> Self;
    /// `if self < bound { then } else { otherwise }`, lane by lane.
    fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self;
    /// For a positive normal number: its fraction, in [1, 2), and its exponent plus 2⁵² + 1023.
    fn fraction_and_exponent(self) -> (Self, Self);
    /// Turns an exponent plus 2⁵² + 1023 into that power of two.
    fn power_of_two(self) -> Self;
}

impl Lanes for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        if self > other { self } else { other }
    }

    #[inline(always)]
    fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self {
        if self < bound { then } else { otherwise }
    }

    #[inline(always)]
    fn fraction_and_exponent(self) -> (Self, Self) {
        let bits = self.to_bits();
        let fraction = Self::from_bits(bits & FRACTION_BITS | 1f64.to_bits());
        (fraction, Self::from_bits(bits >> 52 | TWO_TO_52.to_bits()))
    }

    #[inline(always)]
    fn power_of_two(self) -> Self {
        Self::from_bits(self.to_bits() << 52)
    }
}

macro_rules! vector_lanes {
    ($vector:ident, $bits:ident) => {
        impl<S: Simd> Lanes for $vector<S> {
            #[inline(always)]
            fn constant(self, value: f64) -> Self {
                Self::splat(self.simd, value)
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn root(self) -> Self {
                self.sqrt()
            }

            #[inline(always)]
            fn larger(self, other: Self) -> Self {
                self.max(other)
            }

            #[inline(always)]
            fn if_below(self, bound: Self, then: Self, otherwise: Self) -> Self {
                self.simd_lt(bound).select(then, otherwise)
            }

            #[inline(always)]
            fn fraction_and_exponent(self) -> (Self, Self) {
                let bits: $bits<S> = self.bitcast();
                let fraction = bits & FRACTION_BITS | 1f64.to_bits();
                (fraction.bitcast(), (bits >> 52 | TWO_TO_52.to_bits()).bitcast())
            }

            #[inline(always)]
            fn power_of_two(self) -> Self {
                (self.bitcast::<$bits<S>>() << 52).bitcast()
            }
        }
    };
}

vector_lanes!(f64x4, u64x4);
vector_lanes!(f64x8, u64x8);

/// 1/1, 1/3, 1/5, …: atanh(s) ÷ s as a series in s², to 2⁻⁵³ for |s| ≤ 0.172.
const ATANH: [f64; 10] = {
    let mut series = [0.0; 10];
    let mut k = 0;
    while k < series.len() {
        series[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// (ln 2)ᵏ ÷ k!: 2ˣ as a series in x, to 2⁻⁵³ for |x| ≤ ½.
const EXP2: [f64; 14] = {
    let mut series = [1.0; 14];
    let mut k = 1;
    while k < series.len() {
        series[k] = series[k - 1] * LN_2 / k as f64;
        k += 1;
    }
    series
};

/// The even and odd terms are summed apart, which halves the chain of dependent operations.
#[inline(always)]
fn polynomial<V: Lanes, const N: usize>(x: V, series: &[f64; N]) -> V {
    let square = x * x;
    let (mut even, mut odd) = (x.constant(series[N - 2]), x.constant(series[N - 1]));
    for k in (0..N / 2 - 1).rev() {
        even = even * square + x.constant(series[2 * k]);
        odd = odd * square + x.constant(series[2 * k + 1]);
    }
    even + odd * x
}

/// `x` to the power `p > 0`, for `x ≥ 0`, within a few times `1 + |log₂ result|` last places.
///
/// The system's `pow` is scalar, and rounds differently from one machine to the next. Results
/// under 2⁻¹⁰²² may read as 0, and those over 2¹⁰²³ as infinity.
#[inline(always)]
pub fn power<V: Lanes>(x: V, p: f64) -> V {
    let (zero, one) = (x.constant(0.0), x.constant(1.0));
    let bias = x.constant(TWO_TO_52 + 1023.0);
    let smallest = x.constant(f64::MIN_POSITIVE);
    let normal = x * x.if_below(smallest, x.constant(TWO_TO_52), one);
    let (fraction, exponent) = normal.fraction_and_exponent();
    let exponent = exponent - bias - x.if_below(smallest, x.constant(52.0), zero);
    let exponent = fraction.if_below(x.constant(SQRT_2), exponent, exponent + one);
    let fraction = fraction.if_below(x.constant(SQRT_2), fraction, fraction * x.constant(0.5));
    let s = (fraction - one) / (fraction + one);
    let logarithm = exponent + s * x.constant(2.0 * LOG2_E) * polynomial(s * s, &ATANH);

    let wanted = (logarithm * x.constant(p)).larger(x.constant(-1023.0));
    let wanted = wanted.if_below(x.constant(1024.0), wanted, x.constant(1024.0));
    let whole = wanted + bias;
    let result = whole.power_of_two() * polynomial(wanted - (whole - bias), &EXP2);
    zero.if_below(x, x.if_below(x.constant(f64::INFINITY), result, x), zero)
}

/// `x` to the power `p ≥ 1`, by repeated squaring.
#[inline(always)]
pub fn whole_power<V: Lanes>(x: V, p: u32) -> V {
    let mut result = x;
    for bit in (0..p.ilog2()).rev() {
        result = result * result;
        if p >> bit & 1 == 1 {
            result = result * x;
        }
    }
    result
}

//! Non-negative decimal numbers of 36 digits, for branch lengths.
//!
//! A branch length is the difference of two heights. In binary floating point the heights cannot
//! always be had back by adding the lengths up; in decimal they can, and 0.3 − 0.1 reads 0.2.

use std::fmt::Write;

const PRECISION: u32 = 36;
/// Exponents are clamped here, far outside what a float can hold.
const MAX_EXPONENT: i32 = 100_000;

const POWERS: [u128; 39] = {
    let mut powers = [1; 39];
    let mut i = 1;
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10;
        i += 1;
    }
    powers
};

/// `digits` × 10^`exponent`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// The shortest decimal that reads back as `value`, which is finite and not negative.
    pub fn from_float(value: f64) -> Self {
        Self::parse(zmij::Buffer::new().format_finite(value)).unwrap_or_default()
    }

    /// Reads an unsigned number such as `12`, `.5` or `1.5e-3`, dropping digits past the precision.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut digits, mut exponent) = (0u128, 0i64);
        let (mut seen_digit, mut seen_point) = (false, false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'0'..=b'9' if digits < POWERS[PRECISION as usize - 1] => {
                    digits = digits * 10 + u128::from(byte - b'0');
                    exponent -= i64::from(seen_point);
                    seen_digit = true;
                }
                b'0'..=b'9' => exponent += i64::from(!seen_point),
                b'.' if !seen_point => seen_point = true,
                b'e' | b'E' => {
                    exponent += i64::from(text[at + 1..].parse::<i32>().ok()?);
                    break;
                }
                _ => return None,
            }
        }
        let exponent = exponent.clamp((-MAX_EXPONENT).into(), MAX_EXPONENT.into()) as i32;
        seen_digit.then_some(Self { digits, exponent })
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub fn plus(self, other: Self) -> Self {
        let (a, b, exponent) = self.align(other);
        Self::new(a + b, exponent)
    }

    /// The difference from a number that is no larger.
    pub fn minus(self, other: Self) -> Self {
        let (a, b, exponent) = self.align(other);
        Self::new(a.saturating_sub(b), exponent)
    }

    pub fn exceeds(self, other: Self) -> bool {
        let (a, b, _) = self.align(other);
        a > b
    }

    pub fn halved(self) -> Self {
        Self::new(self.digits * 5, self.exponent - 1)
    }

    pub fn doubled(self) -> Self {
        Self::new(self.digits * 2, self.exponent)
    }

    /// The nearest float. `scratch` saves an allocation.
    pub fn to_float(self, scratch: &mut String) -> f64 {
        scratch.clear();
        let _ = write!(scratch, "{}e{}", self.digits, self.exponent);
        scratch.parse().unwrap_or(f64::INFINITY)
    }

    /// Appends the number, with an exponent only if it is very large or small.
    pub fn write(self, text: &mut String) {
        if self.is_zero() {
            return text.push('0');
        }
        let start = text.len();
        let _ = write!(text, "{}", self.digits);
        let before_point = (text.len() - start) as i32 + self.exponent;
        text.truncate(text.trim_end_matches('0').len());
        let written = (text.len() - start) as i32;
        match before_point {
            -4..=0 => text.insert_str(start, &"0.0000"[..(2 - before_point) as usize]),
            1..=16 if before_point < written => text.insert(start + before_point as usize, '.'),
            1..=16 => text.extend((written..before_point).map(|_| '0')),
            _ => {
                if written > 1 {
                    text.insert(start + 1, '.');
                }
                let _ = write!(text, "e{}", before_point - 1);
            }
        }
    }

    fn new(digits: u128, exponent: i32) -> Self {
        if digits < POWERS[PRECISION as usize] {
            Self { digits, exponent }
        } else {
            Self { digits: digits / 10, exponent: exponent + 1 }
        }
    }

    /// Both numbers' digits over one exponent: the smaller one, as far as precision allows.
    fn align(self, other: Self) -> (u128, u128, i32) {
        if self.is_zero() || other.is_zero() {
            let exponent = if self.is_zero() { other.exponent } else { self.exponent };
            return (self.digits, other.digits, exponent);
        }
        let swapped = self.exponent < other.exponent;
        let (coarse, fine) = if swapped { (other, self) } else { (self, other) };
        let gap = coarse.exponent.abs_diff(fine.exponent);
        let raise = if gap <= 16 && coarse.digits < POWERS[20] {
            gap
        } else {
            gap.min(PRECISION - 1 - coarse.digits.ilog10())
        };
        let raised = coarse.digits * POWERS[raise as usize];
        let lowered = match gap - raise {
            0 => fine.digits,
            rest => POWERS.get(rest as usize).map_or(0, |power| fine.digits / power),
        };
        let exponent = coarse.exponent - raise as i32;
        if swapped { (lowered, raised, exponent) } else { (raised, lowered, exponent) }
    }
}

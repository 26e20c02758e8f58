//! Distances rounded to 16 bits, so that one instruction compares a whole word of them.
//!
//! Rounding moves a difference by less than [`MARGIN`]. A word with a difference that close to ε is
//! compared again in full precision, so the result is exact.

use fearless_simd::{f64x8, i16x32, prelude::*};

use super::lines::WORD;
use super::square::Square;
use crate::runtime::{Buffer, Job};
use crate::{Result, vectorized};

/// What the larger diameter is rounded to. Differences of twice this still fit.
const RANGE: f64 = 16_000.0;
const MARGIN: i16 = 2;
/// For a point's distance to itself in a bijection: further from all distances than any ε.
const FAR: f64 = -RANGE - 100.0;
const LANES: usize = 8;

pub struct Coarse<'a> {
    pub spaces: [&'a Square; 2],
    diameter: f64,
    entries: [Buffer<i16>; 2],
}

/// A row of a space, in words, both ways.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub exact: &'a [f64],
    pub rounded: &'a [i16],
}

impl<'a> Coarse<'a> {
    pub fn new(spaces: [&'a Square; 2], job: &Job) -> Result<Self> {
        let eccentricities = spaces.iter().flat_map(|space| &space.eccentricities);
        let diameter = eccentricities.fold(f64::MIN_POSITIVE, |most, &own| most.max(own));
        let round = |space: &Square| -> Result<_> {
            let stride = space.row(0).len();
            let mut entries = Buffer::zeroed(space.len() * stride, "a rounded distance matrix")?;
            for (point, rounded) in (0..).zip(entries.chunks_mut(stride)) {
                job.check()?;
                vectorized!(round_row(space.row(point), diameter, rounded));
            }
            Ok(entries)
        };
        Ok(Self { spaces, diameter, entries: [round(spaces[0])?, round(spaces[1])?] })
    }

    #[inline(always)]
    pub fn round(&self, distance: f64) -> i16 {
        round(distance, self.diameter)
    }

    #[inline(always)]
    pub fn row(&self, side: usize, point: u32) -> Row<'_> {
        let exact = self.spaces[side].row(point);
        Row { exact, rounded: &self.entries[side][point as usize * exact.len()..][..exact.len()] }
    }
}

#[inline(always)]
fn round(distance: f64, diameter: f64) -> i16 {
    // Adding this leaves the nearest integer in the low bits.
    const SHIFT: f64 = 1.5 * (1u64 << 52) as f64;
    ((distance / diameter * RANGE).max(FAR) + SHIFT).to_bits() as i16
}

#[inline(always)]
fn round_row(exact: &[f64], diameter: f64, rounded: &mut [i16]) {
    for at in 0..exact.len().min(rounded.len()) {
        rounded[at] = round(exact[at], diameter);
    }
}

/// The distances within ε of a centre. Each comes exact and rounded.
#[derive(Clone, Copy)]
pub struct Window {
    pub centre: (f64, i16),
    pub epsilon: (f64, i16),
}

impl Window {
    /// One bit for each distance in a word of a row. Bits for padding mean nothing.
    #[inline(always)]
    pub fn word<S: Simd>(self, simd: S, row: Row, word: usize) -> u32 {
        let rounded = i16x32::from_slice(simd, &row.rounded[word * WORD..][..WORD]);
        let gaps = (rounded - self.centre.1).abs();
        let surely = gaps.simd_le(self.epsilon.1 - MARGIN).to_bitmask();
        if surely == gaps.simd_le(self.epsilon.1 + MARGIN).to_bitmask() {
            return surely as u32;
        }
        let mut bits = 0;
        for at in 0..WORD / LANES {
            let exact = f64x8::from_slice(simd, &row.exact[word * WORD + at * LANES..][..LANES]);
            let is_near = (exact - self.centre.0).abs().simd_le(self.epsilon.0);
            bits |= (is_near.to_bitmask() as u32) << (at * LANES);
        }
        bits
    }
}

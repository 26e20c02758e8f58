//! A float64 copy of some rows, for the engines that work on coordinates.

use super::reals::power_of_two_below;
use super::{RealMetric, Reals};
use crate::Result;
use crate::runtime::{Buffer, Job, parallel};

/// Squares of this, times the square of any count of points, are still finite.
const ROOMY: f64 = 1e120;
const CHUNK: usize = 1 << 15;

pub struct Coordinates {
    /// Row by row, as [`Reals::load`] gives them, times `scale`.
    pub values: Buffer<f64>,
    /// A power of two that keeps Euclidean sums in range; otherwise 1.
    pub scale: f64,
    /// Smaller distances between these values may have lost digits.
    least_sound: f64,
}

impl Coordinates {
    /// None if sums of terms could overflow.
    pub fn new(reals: &Reals, rows: &[u32], job: &Job) -> Result<Option<Self>> {
        let largest = reals.magnitudes().largest;
        let scale = match reals.metric() {
            RealMetric::Euclidean if reals.is_extreme() || largest > ROOMY => {
                power_of_two_below((ROOMY / largest).min(f64::MAX))
            }
            _ if reals.can_overflow() => return Ok(None),
            _ => 1.0,
        };
        let d = reals.n_columns();
        let mut values = Buffer::zeroed(rows.len() * d, "a float64 copy of the observations")?;
        let at_once = CHUNK.div_ceil(d);
        parallel::for_each(
            rows.chunks(at_once).zip(values.chunks_mut(at_once * d)),
            |(rows, out)| {
                reals.load(rows, out);
                if scale != 1.0 {
                    out.iter_mut().for_each(|value| *value *= scale);
                }
                job.check()
            },
        )?;
        let is_exposed = reals.is_extreme() || scale != 1.0;
        let least_sound = if is_exposed { reals.least_sound() } else { 0.0 };
        Ok(Some(Self { values, scale, least_sound }))
    }

    /// The true distance for one between the values of distinct rows, unless it went out of range.
    #[inline]
    pub fn restore(&self, distance: f64) -> Option<f64> {
        let restored = distance / self.scale;
        let is_sound =
            self.least_sound == 0.0 || distance >= self.least_sound && restored.is_normal();
        is_sound.then_some(restored)
    }
}

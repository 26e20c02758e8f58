//! The min-plus product, for several independent vectors at once: one in each lane.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::runtime::{Buffer, Job};
use crate::{Result, vectorized};

pub const LANES: usize = 16;
/// Rows that share each load of the lanes. Three fill the registers of AVX2.
const ROWS: usize = 3;
/// Rows between checks for cancellation.
const ROWS_PER_CHECK: usize = 64 * ROWS;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const INFINITE: Self = Self([f64::INFINITY; LANES]);

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> [f64x8<S>; 2] {
        [f64x8::from_slice(simd, &self.0[..8]), f64x8::from_slice(simd, &self.0[8..])]
    }
}

/// A symmetric matrix.
pub struct Square {
    pub n: usize,
    pub cells: Buffer<f64>,
}

impl Square {
    pub fn row(&self, i: usize) -> &[f64] {
        &self.cells[i * self.n..][..self.n]
    }

    /// Lowers `to[j]` to the least `from[k] + self[rows.start + j][columns.start + k]`.
    pub fn relax(
        &self,
        to: &mut [Lanes],
        rows: Range<usize>,
        from: &[Lanes],
        columns: Range<usize>,
        job: &Job,
    ) -> Result<()> {
        let (n, cells) = (self.n, &*self.cells);
        let row = |j: usize| &cells[j * n..][columns.clone()];
        for (to, first) in to.chunks_mut(ROWS_PER_CHECK).zip(rows.step_by(ROWS_PER_CHECK)) {
            job.check()?;
            vectorized!(simd => {
                let (groups, rest) = to.as_chunks_mut::<ROWS>();
                let mut j = first;
                for group in groups {
                    relax_rows(simd, group, [row(j), row(j + 1), row(j + 2)], from);
                    j += ROWS;
                }
                for single in rest {
                    relax_rows(simd, std::array::from_mut(single), [row(j)], from);
                    j += 1;
                }
            });
        }
        Ok(())
    }
}

#[inline(always)]
fn relax_rows<S: Simd, const N: usize>(
    simd: S,
    to: &mut [Lanes; N],
    rows: [&[f64]; N],
    from: &[Lanes],
) {
    let mut least = [[f64x8::splat(simd, 0.0); 2]; N];
    for r in 0..N {
        assert_eq!(rows[r].len(), from.len());
        least[r] = to[r].load(simd);
    }
    for (k, from) in from.iter().enumerate() {
        let [low, high] = from.load(simd);
        for r in 0..N {
            let step = f64x8::splat(simd, rows[r][k]);
            least[r] = [least[r][0].min(low + step), least[r][1].min(high + step)];
        }
    }
    for (to, [low, high]) in to.iter_mut().zip(least) {
        low.store_slice(&mut to.0[..8]);
        high.store_slice(&mut to.0[8..]);
    }
}

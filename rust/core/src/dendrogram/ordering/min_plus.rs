//! The min-plus product, for several independent vectors at once: one in each lane.

use std::ops::Range;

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
            vectorized!({
                let (groups, rest) = to.as_chunks_mut::<ROWS>();
                let mut j = first;
                for group in groups {
                    relax_rows(group, [row(j), row(j + 1), row(j + 2)], from);
                    j += ROWS;
                }
                for single in rest {
                    relax_rows(std::array::from_mut(single), [row(j)], from);
                    j += 1;
                }
            });
        }
        Ok(())
    }
}

#[inline(always)]
fn relax_rows<const N: usize>(to: &mut [Lanes; N], rows: [&[f64]; N], from: &[Lanes]) {
    let mut least = *to;
    assert!(rows.iter().all(|row| row.len() == from.len()));
    for (k, from) in from.iter().enumerate() {
        for (least, row) in least.iter_mut().zip(rows) {
            for (least, from) in least.0.iter_mut().zip(from.0) {
                let sum = from + row[k];
                *least = if *least < sum { *least } else { sum };
            }
        }
    }
    *to = least;
}

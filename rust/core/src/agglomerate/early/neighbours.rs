//! Every point's nearest points, from one pass along the rows.

use fearless_simd::{f64x8, prelude::*};

use crate::runtime::simd::{prefetch, set_bits};
use crate::runtime::{Job, parallel};
use crate::space::matrix::{Entry, Matrix};
use crate::{Result, vectorized, with_entries};

/// The low bits of a *key*, which name a point. The rest are an entry's, rounded down.
const POINT: u64 = (1 << 24) - 1;
/// Rows that one thread takes at a time.
const RUN: usize = 16;

/// The least keys, in ascending order.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Neighbourhood([[f64; 8]; 2]);

#[inline(always)]
fn rounded(key: f64) -> f64 {
    f64::from_bits(key.to_bits() & !POINT)
}

impl Neighbourhood {
    /// No point that is not listed has a smaller entry.
    #[inline(always)]
    pub fn bound(&self) -> f64 {
        rounded(self.0[1][7])
    }

    /// All the points below the bound, so that position never decides which are listed.
    pub fn points(&self) -> impl Iterator<Item = usize> {
        let keys = self.0.as_flattened().iter().take_while(|&&key| key < self.bound());
        keys.map(|key| (key.to_bits() & POINT) as usize)
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, key: f64) {
        let (low, high) = (f64x8::load_array(simd, self.0[0]), f64x8::load_array(simd, self.0[1]));
        f64x8::splat(simd, 0.0).slide::<7>(low).max(low.min(key)).store_array(&mut self.0[0]);
        low.slide::<7>(high).max(high.min(key)).store_array(&mut self.0[1]);
    }
}

/// What one thread has seen.
struct Seen {
    neighbourhoods: Vec<Neighbourhood>,
    /// Their bounds, side by side.
    bounds: Vec<f64>,
    passed: Vec<u32>,
}

impl Seen {
    #[inline(always)]
    fn add_row<S: Simd, T: Entry>(&mut self, simd: S, i: usize, row: &[T]) {
        let mut own = self.neighbourhoods[i];
        let (later, bounds) = (&mut self.neighbourhoods[i + 1..], &mut self.bounds[i + 1..]);
        // A stretch at a time: the lists that will change are fetched while the scan goes on.
        for (start, stretch) in (0..).step_by(512).zip(row.chunks(512)) {
            self.passed.clear();
            for (first, block) in (start..).step_by(64).zip(stretch.chunks(64)) {
                let marks = T::below(simd, block, &bounds[first..], own.bound());
                for at in set_bits(marks) {
                    prefetch(&raw const later[first + at]);
                    self.passed.push((first + at) as u32);
                }
            }
            for &at in &self.passed {
                let (at, bits) = (at as usize, row[at as usize].widen().to_bits() & !POINT);
                own.offer(simd, f64::from_bits(bits | (i + 1 + at) as u64));
                later[at].offer(simd, f64::from_bits(bits | i as u64));
                bounds[at] = later[at].bound();
            }
        }
        (self.neighbourhoods[i], self.bounds[i]) = (own, own.bound());
    }
}

/// The entries must be finite.
pub fn of(matrix: &Matrix, job: &Job) -> Result<Vec<Neighbourhood>> {
    let n = matrix.n_points();
    // In sorted data each row in turn would bring every later point a nearer neighbour.
    let mut rows: Vec<usize> = (0..n).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut rows);
    job.begin("neighbours", n);
    let start = || Seen {
        neighbourhoods: vec![Neighbourhood([[f64::MAX; 8]; 2]); n],
        bounds: vec![f64::MAX; n],
        passed: Vec::new(),
    };
    let mut parts = parallel::fold(rows.chunks(RUN), start, |seen, rows| {
        with_entries!(matrix.entries(), entries => vectorized!(simd => for &i in rows {
            seen.add_row(simd, i, &entries[matrix.upper_row(i)]);
        }));
        job.advance(rows.len())
    })?;
    let mut all = parts.swap_remove(0).neighbourhoods;
    for part in parts {
        vectorized!(simd => for (own, other) in all.iter_mut().zip(&part.neighbourhoods) {
            for &key in other.0.as_flattened() {
                own.offer(simd, key);
            }
        });
    }
    Ok(all)
}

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

/// The points nearest to each point.
pub struct Neighbourhoods {
    /// The same number for each point, in ascending order.
    keys: Vec<f64>,
    depth: usize,
}

/// One point's least keys, in ascending order.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Least<const VECTORS: usize>([[f64; 8]; VECTORS]);

#[inline(always)]
fn rounded(key: f64) -> f64 {
    f64::from_bits(key.to_bits() & !POINT)
}

impl Neighbourhoods {
    /// No point that is not listed has a smaller entry.
    #[inline]
    pub fn bound(&self, point: u32) -> f64 {
        rounded(self.keys[(point as usize + 1) * self.depth - 1])
    }

    /// All the points below the bound, so that position never decides which are listed.
    #[inline]
    pub fn points(&self, point: u32) -> impl Iterator<Item = usize> {
        let bound = self.bound(point);
        let keys = self.keys[point as usize * self.depth..].iter();
        keys.take_while(move |&&key| key < bound).map(|key| (key.to_bits() & POINT) as usize)
    }
}

impl<const VECTORS: usize> Least<VECTORS> {
    #[inline(always)]
    fn bound(&self) -> f64 {
        rounded(self.0[VECTORS - 1][7])
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, key: f64) {
        let mut before = f64x8::splat(simd, 0.0);
        for keys in &mut self.0 {
            let own = f64x8::load_array(simd, *keys);
            before.slide::<7>(own).max(own.min(key)).store_array(keys);
            before = own;
        }
    }
}

/// What one thread has seen.
struct Seen<const VECTORS: usize> {
    neighbourhoods: Vec<Least<VECTORS>>,
    /// Their bounds, side by side.
    bounds: Vec<f64>,
    passed: Vec<u32>,
}

impl<const VECTORS: usize> Seen<VECTORS> {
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
                    later[first + at].0.iter().for_each(|keys| prefetch(keys));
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

/// Keeps eight keys a point for each of `VECTORS`. The entries must be finite.
pub fn of<const VECTORS: usize>(matrix: &Matrix, job: &Job) -> Result<Neighbourhoods> {
    let n = matrix.n_points();
    // In sorted data each row in turn would bring every later point a nearer neighbour.
    let mut rows: Vec<usize> = (0..n).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut rows);
    job.begin("neighbours", n);
    let start = || Seen {
        neighbourhoods: vec![Least([[f64::MAX; 8]; VECTORS]); n],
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
    let keys = all.iter().flat_map(|least| least.0.as_flattened()).copied().collect();
    Ok(Neighbourhoods { keys, depth: 8 * VECTORS })
}

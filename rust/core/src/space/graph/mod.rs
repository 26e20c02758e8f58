//! A sparse graph as distances.
//!
//! An absent pair is infinitely far apart, a stored zero is an edge, and so is a pair that is stored
//! one way only. Invariant of [`Graph::new`]: no length is NaN, and a pair that is stored both ways
//! agrees to rounding. The smaller entry then counts.

mod adjacency;
mod forest;
pub mod near;
mod ranks;
pub(super) mod sort;

pub use adjacency::Adjacency;
pub use forest::{keep_connecting, keep_least};
pub use ranks::ranks;

use crate::runtime::{Job, memory, parallel};
use crate::single::forest::Edge;
use crate::space::matrix::Entry;
use crate::space::sparse::Csr;
use crate::{Error, Result};

/// A flaw's size, and its place.
type Flaw = (f64, usize, u32);

#[derive(Debug, Clone, Copy)]
pub struct Graph<'a> {
    csr: Csr<'a>,
    shape: Shape,
}

/// Looking for an entry's mirror image misses the cache, and the usual shapes need none of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Shape {
    Triangle,
    Symmetric,
    Mixed,
}

#[derive(Clone, Copy, Default)]
struct Flaws {
    largest_finite: f64,
    /// NaN, the diagonal, negatives and asymmetry, in the order in which they are reported.
    worst: [Flaw; 4],
    /// A hash of the pairs above the diagonal, and of those below.
    triangles: [u64; 2],
}

impl Flaws {
    /// Keeps the largest of a kind, at its first place.
    fn note(&mut self, kind: usize, flaw @ (size, i, j): Flaw) {
        let worst = &mut self.worst[kind];
        if size > worst.0 || size == worst.0 && (i, j) < (worst.1, worst.2) {
            *worst = flaw;
        }
    }

    fn inspect(&mut self, csr: &Csr, i: usize) {
        for (j, length) in csr.entries(i) {
            if length > self.largest_finite && length.is_finite() {
                self.largest_finite = length;
            }
            let edge = Edge::new(i as u32, j, length);
            let hash =
                ranks::mix(length.to_bits(), u64::from(edge.low) << 32 | u64::from(edge.high));
            let triangle = &mut self.triangles[usize::from((j as usize) < i)];
            *triangle = triangle.wrapping_add(if j as usize == i { 0 } else { hash });
            if length.is_nan() {
                self.note(0, (f64::INFINITY, i, j));
            } else if j as usize == i {
                self.note(1, (length.abs(), i, j));
            } else if length < 0.0 {
                self.note(2, (-length, i, j));
            }
        }
    }

    fn compare_mirrors(&mut self, csr: &Csr, i: usize) {
        for (j, length) in csr.entries(i).take_while(|&(j, _)| (j as usize) < i) {
            if let Some(mirror) = csr.get(j as usize, i as u32).filter(|&mirror| mirror != length) {
                self.note(3, ((mirror - length).abs(), j as usize, i as u32));
            }
        }
    }

    /// Adds what `visit` finds in each row.
    fn survey(&mut self, csr: &Csr, visit: fn(&mut Self, &Csr, usize), job: &Job) -> Result<()> {
        let parts = parallel::fold(csr.runs(), Self::default, |flaws, rows| {
            rows.for_each(|row| visit(flaws, csr, row));
            job.check()
        })?;
        for part in parts {
            self.largest_finite = self.largest_finite.max(part.largest_finite);
            part.worst.into_iter().enumerate().for_each(|(kind, flaw)| self.note(kind, flaw));
            self.triangles = [0, 1].map(|k| self.triangles[k].wrapping_add(part.triangles[k]));
        }
        Ok(())
    }
}

impl<'a> Graph<'a> {
    /// `csr` must be square. `epsilon` is that of the type in which its lengths came.
    pub fn new(csr: Csr<'a>, epsilon: f64, job: &Job) -> Result<Self> {
        let mut flaws = Flaws::default();
        flaws.survey(&csr, Flaws::inspect, job)?;
        let shape = match flaws.triangles {
            [0, _] | [_, 0] => Shape::Triangle,
            [upper, lower] if upper == lower => Shape::Symmetric,
            _ => Shape::Mixed,
        };
        if shape == Shape::Mixed {
            flaws.survey(&csr, Flaws::compare_mirrors, job)?;
        }
        // A graph lists only short distances, but they were rounded on the scale of the long ones.
        let rounding = epsilon.sqrt() * flaws.largest_finite;
        let Some(kind) = flaws.worst.iter().position(|flaw| flaw.0 > rounding) else {
            return Ok(Self { csr, shape });
        };
        let (i, j) = (flaws.worst[kind].1, flaws.worst[kind].2 as usize);
        let at = |i: usize, j: usize| csr.get(i, j as u32).unwrap_or(f64::INFINITY);
        let similarity =
            "; if these are similarities, convert them first, as with g.data = 1 - g.data";
        let cause = match kind {
            0 => String::new(),
            1 => format!(", but the diagonal must be 0 or absent{similarity}"),
            2 => format!(", but distances cannot be negative{similarity}"),
            _ => format!(", but {:?} at ({j}, {i}): the graph is not symmetric", at(j, i)),
        };
        let rows = if i == j { vec![i] } else { vec![i, j] };
        Err(Error::at_rows(format!("the distance at ({i}, {j}) is {:?}{cause}", at(i, j)), rows))
    }

    pub fn n_points(&self) -> usize {
        self.csr.n_rows()
    }

    /// Both ways of every finite pair up to `reach`.
    pub fn adjacency(&self, reach: f64, job: &Job) -> Result<Adjacency> {
        let (csr, reach) = (&self.csr, reach.min(f64::MAX));
        memory::require(csr.values().len() * size_of::<Edge>(), "the graph's edges")?;
        let edges = parallel::map(csr.runs(), |rows| {
            let mut edges = Vec::new();
            for i in rows {
                for (j, length) in csr.entries(i).filter(|&(_, length)| length <= reach) {
                    let mirror = match self.shape {
                        _ if j as usize == i => Some(length),
                        Shape::Triangle => None,
                        Shape::Symmetric => Some(length),
                        Shape::Mixed => csr.get(j as usize, i as u32),
                    };
                    if mirror.is_none_or(|mirror| (length, i) < (mirror, j as usize)) {
                        edges.push(Edge::new(i as u32, j, length.widen()));
                    }
                }
            }
            job.check().map(|()| edges)
        })?;
        Adjacency::new(self.n_points(), edges, job)
    }
}

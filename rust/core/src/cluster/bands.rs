//! Growing the minimum spanning tree of a matrix by a band of rows at a time.
//!
//! A band's rows are new points, and their distances to the earlier points are all that is needed to
//! insert them. So a matrix can be read once, in the order in which it is stored, and forgotten.

use crate::runtime::{Job, parallel};
use crate::single::forest::Edge;
use crate::single::points::{Part, join, tree};

use crate::space::matrix::Entry;
use crate::space::points::{Foreign, Points, RowMeasure, Table, Values};
use crate::ties::Tolerance;
use crate::{Result, vectorized};

/// Columns that are turned at a time: two cache lines of each row.
const TURNED: usize = 16;

/// The rows `first..` of a square matrix, one after another, each `stride` long.
#[derive(Clone, Copy)]
pub struct Band<'a> {
    pub entries: &'a [f64],
    pub stride: usize,
    pub first: usize,
}

/// A band column by column, since insertion takes one old point with all the new ones.
struct Turned<'a> {
    entries: &'a [f64],
    first: usize,
    height: usize,
}

impl Foreign for Turned<'_> {
    fn panel<'a>(&'a self, points: &'a [u32]) -> RowMeasure<'a> {
        let is_run = points.windows(2).all(|pair| pair[1] == pair[0] + 1);
        Box::new(move |row, out| {
            let column = &self.entries[row as usize * self.height..][..self.height];
            let at = |point: u32| point as usize - self.first;
            match is_run {
                true => out.copy_from_slice(&column[at(points[0])..][..out.len()]),
                false => {
                    out.iter_mut().zip(points).for_each(|(to, &point)| *to = column[at(point)])
                }
            }
        })
    }
}

impl Band<'_> {
    fn height(&self) -> usize {
        self.entries.len() / self.stride
    }

    fn turned<'a>(&self, room: &'a mut [f64], job: &Job) -> Result<Turned<'a>> {
        let (first, height) = (self.first, self.height());
        let entries = &mut room[..(first + height) * height];
        let (old, new) = entries.split_at_mut(first * height);
        parallel::for_each(
            (0..).step_by(TURNED).zip(old.chunks_mut(TURNED * height)),
            |(left, out)| {
                let width = out.len() / height;
                for (k, row) in self.entries.chunks(self.stride).enumerate() {
                    for (j, entry) in row[left..][..width].iter().enumerate() {
                        out[j * height + k] = entry.widen();
                    }
                }
                job.check()
            },
        )?;
        for (k, row) in self.entries.chunks(self.stride).enumerate() {
            for (j, entry) in row[first..][..k].iter().enumerate() {
                (new[j * height + k], new[k * height + j]) = (entry.widen(), entry.widen());
            }
        }
        Ok(Turned { entries, first, height })
    }

    /// The tree of the points up to the band's last, given `known`, the ascending tree of those before it.
    /// Only entries left of the diagonal are read, and none may be NaN. Lengths may be infinite.
    ///
    /// `room` is as large as the band. The caller keeps it, so that no band touches fresh pages.
    pub fn insert(&self, known: &[Edge], room: &mut [f64], job: &Job) -> Result<Vec<Edge>> {
        let rows: Vec<u32> = (0..(self.first + self.height()) as u32).collect();

        let (turned, (old, new)) = (self.turned(room, job)?, rows.split_at(self.first));
        let points = Points::foreign(Table::new(Values::U32(&rows), rows.len(), 1)?, &turned);
        let mut among_new = tree(&points, new, Tolerance::EXACT, job)?;
        for edge in &mut among_new {
            (edge.low, edge.high) = (new[edge.low as usize], new[edge.high as usize]);
        }
        let parts = [Part { members: old, tree: known }, Part { members: new, tree: &among_new }];
        join(&points, &rows, parts, Tolerance::EXACT, job)
    }

    /// Adds to each point's balance a hash of its row, less the same hash of its column. Once every
    /// band is in, a point whose balance is not 0 has a row that differs from its column.
    pub fn weigh(&self, balances: &mut [u64], job: &Job) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(0);
        let weights: Vec<u64> = balances.iter().map(|_| random.u64(..) | 1).collect();
        for (i, row) in (self.first..).zip(self.entries.chunks(self.stride)) {
            let own = weights[i];
            let total = vectorized!({
                let mut total = 0_u64;
                for ((balance, &weight), entry) in balances.iter_mut().zip(&weights).zip(row) {
                    let bits = entry.widen().to_bits();
                    let hash = bits ^ bits >> 32;
                    total = total.wrapping_add(hash.wrapping_mul(weight));
                    *balance = balance.wrapping_sub(hash.wrapping_mul(own));
                }
                total
            });
            balances[i] = balances[i].wrapping_add(total);
            job.check()?;
        }
        Ok(())
    }
}

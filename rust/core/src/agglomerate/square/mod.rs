//! Clusters of a small matrix, under a [`Linkage`] that folds: a square of totals that stays in cache.

mod untied;

use fearless_simd::{f64x8, prelude::*};

use super::linkage::{Body, Linkage};
use super::select::{FEWEST, Leaders, Row};
use super::sum::{RowSum, fold_at};
use super::{Clusters, Groups, Neighbour};
use crate::merges::Node;
use crate::runtime::simd::{set_bits, write_column};
use crate::runtime::{Job, Lines};
use crate::space::matrix::Matrix;
use crate::ties::Tolerance;
use crate::{Result, vectorized};

/// Past this the square leaves the cache, and the table's sweeps win (the `small` benchmarks).
pub const MAX_POINTS: usize = 1500;

/// Each cluster has a *seat*: its row and column. A parent takes one of its children's.
pub struct Square {
    linkage: Linkage,
    n: usize,
    /// A whole number of vectors.
    stride: usize,
    cells: Lines,
    /// By seat.
    masses: Lines,
    spreads: Lines,
    nodes: Vec<Node>,
    /// By node.
    seats: Vec<u32>,
    /// The seats in use, in ascending order.
    taken: Vec<u32>,
    sum: RowSum,
}

impl Square {
    pub fn new(matrix: &Matrix, linkage: Linkage) -> Result<Self> {
        let n = matrix.n_points();
        let (cells, stride) = matrix.square(
            #[inline(always)]
            |entry| linkage.leaf_total(entry),
        )?;
        let (mut masses, mut spreads) =
            (Lines::zeroed(stride, "masses")?, Lines::zeroed(stride, "spreads")?);
        masses[..n].fill(Body::LEAF.mass);
        masses[n..].fill(f64::NAN);
        spreads.fill(Body::LEAF.spread);
        let mut seats = Vec::with_capacity(2 * n);
        seats.extend(0..n as u32);
        let (nodes, taken) = (seats.clone(), seats.clone());
        Ok(Self {
            linkage,
            n,
            stride,
            cells,
            masses,
            spreads,
            nodes,
            seats,
            taken,
            sum: RowSum::default(),
        })
    }

    #[inline(always)]
    fn row(&self, seat: usize) -> &[f64] {
        &self.cells[seat * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn body(&self, seat: usize) -> Body {
        Body { mass: self.masses[seat], spread: self.spreads[seat] }
    }

    /// A leaf owns its pairs with later seats, and a merged cluster all its pairs. Returns the first
    /// seat to look at, and from there on the totals, masses and spreads, eight at a time.
    #[inline(always)]
    fn owned(&self, seat: usize) -> (usize, impl Iterator<Item = [&[f64; 8]; 3]>) {
        let first = if self.is_leaf(seat) { seat / 8 * 8 } else { 0 };
        let totals = self.row(seat)[first..].as_chunks().0;
        let (masses, spreads) =
            (self.masses[first..].as_chunks().0, self.spreads[first..].as_chunks().0);
        (first, totals.iter().zip(masses).zip(spreads).map(|((a, b), c)| [a, b, c]))
    }

    #[inline(always)]
    fn leaders<S: Simd>(&self, simd: S, seat: usize) -> Leaders<S> {
        let (own, (first, vectors)) = (self.body(seat), self.owned(seat));
        let (mut leaders, none) = (Leaders::new(simd, first), f64x8::splat(simd, f64::NAN));
        for [totals, masses, spreads] in vectors {
            let values = self.linkage.lanes(simd, own, totals, masses, spreads);
            leaders.offer(leaders.next.simd_eq(seat as u64).select(none, values));
        }
        leaders
    }

    #[inline(always)]
    fn is_leaf(&self, seat: usize) -> bool {
        self.nodes[seat] as usize == seat
    }

    #[inline(always)]
    fn merge_pair(&mut self, a: usize, b: usize) {
        let (linkage, stride) = (self.linkage, self.stride);
        let ranges = [a * stride..(a + 1) * stride, b * stride..(b + 1) * stride];
        let [row, other] = self.cells.get_disjoint_mut(ranges).expect("the seats differ");
        linkage.fold_rows(row, other);
        row[a] = linkage.fold(row[a], row[b]);
        let masses = self.masses[a] + self.masses[b];
        self.vacate(b);
        let at = self.taken.partition_point(|&seat| (seat as usize) < b);
        self.taken.remove(at);
        self.seat_parent(a, masses);
    }

    #[inline(always)]
    fn vacate(&mut self, seat: usize) {
        (self.masses[seat], self.nodes[seat]) = (f64::NAN, Node::MAX);
    }

    /// Seats the next node where its row already is, and copies the row into its column.
    #[inline(always)]
    fn seat_parent(&mut self, seat: usize, masses: f64) {
        let (stride, cells) = (self.stride, &mut *self.cells);
        let place = |other: u32| other as usize * stride + seat;
        write_column(cells, &self.taken, place, |cells, other| {
            cells[seat * stride + other as usize]
        });
        let body = self.linkage.body(masses, cells[seat * stride + seat]);
        (self.masses[seat], self.spreads[seat]) = (body.mass, body.spread);
        self.nodes[seat] = self.seats.len() as Node;
        self.seats.push(seat as u32);
    }

    fn merge_groups(&mut self, groups: &Groups) {
        let mut seated = Groups::default();
        groups
            .iter()
            .for_each(|group| seated.push(group.iter().map(|&node| self.seats[node as usize])));
        let (linkage, stride, mut sum) = (self.linkage, self.stride, std::mem::take(&mut self.sum));
        for group in seated.iter() {
            let Ok(()) = sum.fold(linkage, stride, group.len(), |visit| {
                group.iter().for_each(|&seat| visit(self.row(seat as usize)));
                Ok::<(), std::convert::Infallible>(())
            });
            let row = &mut self.cells[group[0] as usize * stride..][..stride];
            row.copy_from_slice(&sum.totals);
            seated
                .iter()
                .for_each(|other| row[other[0] as usize] = fold_at(linkage, &sum.totals, other));
        }
        self.sum = sum;
        for (index, a) in seated.iter().map(|group| group[0] as usize).enumerate() {
            for b in seated.iter().take(index).map(|group| group[0] as usize) {
                super::sum::reconcile(&mut self.cells, a * stride + b, b * stride + a);
            }
        }
        let masses: Vec<f64> = seated
            .iter()
            .map(|group| group.iter().map(|&seat| self.masses[seat as usize]).sum())
            .collect();
        seated.iter().flat_map(|group| &group[1..]).for_each(|&seat| self.vacate(seat as usize));
        self.taken.retain(|&seat| self.nodes[seat as usize] != Node::MAX);
        seated
            .iter()
            .zip(masses)
            .for_each(|(group, masses)| self.seat_parent(group[0] as usize, masses));
    }

    /// For the longer lists that a cluster asks for when its neighbours keep dying.
    fn many_nearest(&self, seat: usize, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        let (own, (first, _)) = (self.body(seat), self.owned(seat));
        let fill = |at: usize, out: &mut [f64]| {
            let at = first + at;
            self.linkage.values(
                own,
                [self.row(seat), &self.masses, &self.spreads].map(|c| &c[at..]),
                out,
            );
            if let Some(itself) = out.get_mut(seat.wrapping_sub(at)) {
                *itself = f64::NAN;
            }
        };
        Row { clusters: &self.nodes[first..], fill: &fill }.nearest(count, out)
    }
}

impl Clusters for Square {
    fn n_starting(&self) -> usize {
        self.n
    }

    fn height(&self, value: f64) -> f64 {
        self.linkage.height(value)
    }

    fn tolerance(&self, of_heights: Tolerance) -> Tolerance {
        self.linkage.tolerance(of_heights)
    }

    fn shortlist_length(&self) -> usize {
        FEWEST
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        let seat = self.seats[cluster as usize] as usize;
        if count > FEWEST {
            return self.many_nearest(seat, count, out);
        }
        vectorized!(simd => self.leaders(simd, seat).list(&self.nodes, out))
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        let seat = self.seats[cluster as usize] as usize;
        vectorized!(simd => {
            let (own, (first, vectors)) = (self.body(seat), self.owned(seat));
            for (start, [totals, masses, spreads]) in (first..).step_by(8).zip(vectors) {
                let values = self.linkage.lanes(simd, own, totals, masses, spreads);
                for lane in set_bits(values.simd_le(limit).to_bitmask()) {
                    if start + lane != seat {
                        out.push(Neighbour { value: values.to_array()[lane % 8], cluster: self.nodes[start + lane] });
                    }
                }
            }
        });
    }

    fn merge(
        &mut self,
        groups: &Groups,
        _: &mut dyn FnMut(usize, &mut Vec<Node>),
        _: &Job,
    ) -> Result<()> {
        match groups.sole_pair() {
            Some(pair) => {
                let [a, b] = pair.map(|node| self.seats[node as usize] as usize);
                vectorized!(self.merge_pair(a, b));
            }
            None => self.merge_groups(groups),
        }
        Ok(())
    }
}

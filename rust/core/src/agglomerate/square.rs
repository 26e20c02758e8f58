//! Clusters of a small matrix, under a [`Linkage`] that folds: a square of totals that stays in cache.
//!
//! At this size the engine's bookkeeping would cost more than the arithmetic. So as long as the least
//! pair is clear of all others, [`Square::merge_untied`] merges it in a loop of its own. The engine
//! takes over at the first sign of a tie. Both fold the same totals, so when that is changes no bit.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::linkage::{Body, Linkage};
use super::select::{Row, worthwhile_count};
use super::sum::{RowSum, fold_at};
use super::{Clusters, Groups, Neighbour};
use crate::merges::{Merges, Node};
use crate::runtime::{Buffer, Job};
use crate::settings::Settings;
use crate::space::matrix::Matrix;
use crate::ties::Tolerance;
use crate::{Result, vectorized, with_entries};

/// Past this the square leaves the cache, and the table's sweeps win (the `small` benchmarks).
pub const MAX_POINTS: usize = 1500;
/// The low bits of a *key*, which name a seat. The rest are a value's, rounded down.
const SEAT: u64 = MAX_POINTS.next_power_of_two() as u64 - 1;
const LANES: [u64; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

/// Each cluster has a *seat*: its row and column. A parent takes one of its children's.
pub struct Square {
    linkage: Linkage,
    n: usize,
    /// A whole number of vectors.
    stride: usize,
    cells: Buffer<f64>,
    /// By seat.
    masses: Vec<f64>,
    spreads: Vec<f64>,
    nodes: Vec<Node>,
    /// By node.
    seats: Vec<u32>,
    /// The seats in use, in ascending order.
    taken: Vec<u32>,
    sum: RowSum,
}

/// What the last scan of a cluster's row found. Each value is rounded down.
#[derive(Clone, Copy, Default)]
struct Nearest {
    seat: usize,
    node: Node,
    runner_up: f64,
}

#[inline(always)]
fn key_value(key: f64) -> f64 {
    f64::from_bits(key.to_bits() & !SEAT)
}

#[inline(always)]
fn key_seat(key: f64) -> usize {
    (key.to_bits() & SEAT) as usize
}

/// Keys compare as numbers do. This one is above all others.
const NO_KEY: f64 = f64::MAX;

#[inline(always)]
fn least_key<S: Simd>(simd: S, keys: &[f64]) -> f64 {
    let mut least = f64x8::splat(simd, NO_KEY);
    for lane in keys.as_chunks::<8>().0 {
        least = least.min(f64x8::load_array_ref(simd, lane));
    }
    least.reduce_min()
}

impl Square {
    pub fn new(matrix: &Matrix, linkage: Linkage) -> Result<Self> {
        let n = matrix.n_points();
        // An odd number of cache lines, so that a column spreads over the whole cache.
        let stride = (n.div_ceil(8) | usize::from(n > 56)) * 8;
        let mut cells = Buffer::zeroed(n * stride, "the table of merged clusters")?;
        let square = &mut *cells;
        for top in (0..n).step_by(8) {
            let band = top..n.min(top + 8);
            with_entries!(matrix.entries(), entries => vectorized!(for i in band.clone() {
                let row = &mut square[i * stride + i + 1..][..n - i - 1];
                for (total, &entry) in row.iter_mut().zip(&entries[matrix.upper_row(i)]) {
                    *total = linkage.leaf_total(entry);
                }
            }));
            for i in band.clone() {
                (i + 1..band.end).for_each(|j| square[j * stride + i] = square[i * stride + j]);
            }
            if let Some((above, below)) = square.split_at_mut_checked((top + 8) * stride) {
                let rows: [&[f64]; 8] = std::array::from_fn(|k| &above[(top + k) * stride..][..n]);
                for (j, row) in (top + 8..n).zip(below.chunks_exact_mut(stride)) {
                    for (cell, from) in row[top..top + 8].iter_mut().zip(rows) {
                        *cell = from[j];
                    }
                }
            }
        }
        let mut masses = vec![Body::LEAF.mass; stride];
        masses[n..].fill(f64::NAN);
        let mut seats = Vec::with_capacity(2 * n);
        seats.extend(0..n as u32);
        let (nodes, taken, spreads) =
            (seats.clone(), seats.clone(), vec![Body::LEAF.spread; stride]);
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

    /// Scans the seats from about `first` on. Returns the seat's own key, and what it found.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, seat: usize, first: usize) -> (f64, Nearest) {
        let (own, first) = (self.body(seat), first / 8);
        let [totals, masses, spreads] = [self.row(seat), &self.masses, &self.spreads];
        let [totals, masses, spreads] = [
            &totals.as_chunks::<8>().0[first..],
            &masses.as_chunks().0[first..],
            &spreads.as_chunks().0[first..],
        ];
        let none = f64x8::splat(simd, NO_KEY);
        let (mut least, mut second) = (none, none);
        let mut seats = u64x8::load_array(simd, LANES) + 8 * first as u64;
        for ((totals, masses), spreads) in totals.iter().zip(masses).zip(spreads) {
            let values = self.linkage.lanes(simd, own, totals, masses, spreads);
            let keys: f64x8<S> = (values.bitcast::<u64x8<S>>() & !SEAT | seats).bitcast();
            let keys = (values.simd_lt(none) & !seats.simd_eq(seat as u64)).select(keys, none);
            (least, second) = (least.min(keys), second.min(least.max(keys)));
            seats += 8;
        }
        let key = least.reduce_min();
        let runner_up = key_value(least.simd_eq(key).select(second, least).reduce_min());
        let node = self.nodes.get(key_seat(key)).copied().unwrap_or_default();
        let own_key =
            if key == NO_KEY { key } else { f64::from_bits(key.to_bits() & !SEAT | seat as u64) };
        (own_key, Nearest { seat: key_seat(key), node, runner_up })
    }

    /// Merges while no tie is in sight, and tells whether that was to the end.
    pub fn merge_untied(&mut self, settings: &Settings, merges: &mut Merges) -> bool {
        let (tolerance, ceiling) = (self.tolerance(settings.tolerance), settings.ceiling());
        let (mut keys, mut nearest) = (vec![NO_KEY; self.stride], vec![Nearest::default(); self.n]);
        // Scanning again and again could take cubic time, which the engine's shortlists avoid.
        let mut rescans = 8 * self.n;
        vectorized!(simd => {
            for seat in 0..self.n {
                (keys[seat], nearest[seat]) = self.scan(simd, seat, seat + 1);
            }
            let mut least = least_key(simd, &keys);
            while least < NO_KEY {
                let a = key_seat(least);
                let mut suspect = a;
                if self.is_current(nearest[a]) {
                    let b = nearest[a].seat;
                    let value = self.linkage.value(simd, self.row(a)[b], self.body(a), self.body(b));
                    let next_of_b = if nearest[b].node == self.nodes[a] { nearest[b].runner_up } else { key_value(keys[b]) };
                    let own_keys = (keys[a], keys[b]);
                    (keys[a], keys[b]) = (NO_KEY, NO_KEY);
                    least = least_key(simd, &keys);
                    let next = nearest[a].runner_up.min(next_of_b).min(key_value(least));
                    let (height, limit) = (self.linkage.height(value), tolerance.limit(value));
                    if next > limit && height <= ceiling {
                        merges.join([self.nodes[a], self.nodes[b]], height);
                        if self.taken.len() == 2 {
                            return true;
                        }
                        self.merge_pair(a, b);
                        (keys[a], nearest[a]) = self.scan(simd, a, 0);
                        least = least.min(keys[a]);
                        continue;
                    }
                    // The rival may be an old key for this very value, which complete linkage hands on.
                    (keys[a], keys[b]) = own_keys;
                    suspect = if next_of_b <= limit { b } else { key_seat(least) };
                    if keys.get(suspect).is_none_or(|&key| key_value(key) > limit || key == NO_KEY) || self.is_current(nearest[suspect]) {
                        return false;
                    }
                }
                if rescans == 0 {
                    return false;
                }
                rescans -= 1;
                (keys[suspect], nearest[suspect]) = self.scan(simd, suspect, if self.is_leaf(suspect) { suspect + 1 } else { 0 });
                least = least_key(simd, &keys);
            }
            // The engine would find only a value too large for a key.
            self.n == 1
        })
    }

    #[inline(always)]
    fn is_current(&self, nearest: Nearest) -> bool {
        self.nodes[nearest.seat] == nearest.node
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
        for &other in &self.taken {
            cells[other as usize * stride + seat] = cells[seat * stride + other as usize];
        }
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

    /// A leaf owns its pairs with later seats, and a merged cluster all its pairs.
    fn owned<T>(&self, cluster: Node, visit: impl FnOnce(Row) -> T) -> T {
        let seat = self.seats[cluster as usize] as usize;
        let (own, first) = (self.body(seat), if self.is_leaf(seat) { seat + 1 } else { 0 });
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
        visit(Row { clusters: &self.nodes[first..], fill: &fill })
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
        worthwhile_count(self.n)
    }

    fn nearest(&self, cluster: Node, count: usize, out: &mut Vec<Neighbour>) -> f64 {
        self.owned(cluster, |row| row.nearest(count, out))
    }

    fn within(&self, cluster: Node, limit: f64, out: &mut Vec<Neighbour>) {
        self.owned(cluster, |row| row.within(limit, out));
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

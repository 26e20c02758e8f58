//! A few points among which nothing ties, under any linkage but Hausdorff's.
//!
//! At this size the time goes to waiting for one step's answer before the next can start, so the
//! steps are made short and all but free of branches. Every value has a *key*, the high half of its
//! bits, and every cluster knows its least key. A pair merges if no third cluster has a key near
//! theirs. Otherwise this gives up, and a general engine starts afresh: it folds the same totals in
//! the same order, so which of the two finishes changes no bit.
#![allow(clippy::needless_range_loop, reason = "several arrays advance in step")]

use std::cell::RefCell;

use bytemuck::Zeroable;
use fearless_simd::{f64x8, prelude::*, u32x16};

use super::linkage::{Body, Linkage};
use crate::merges::{Merges, Node};
use crate::runtime::Job;
use crate::settings::{Method, Settings};
use crate::space::matrix::Matrix;
use crate::space::points::unrolled;
use crate::{Result, vectorized};

/// A set of seats is one `u128`.
pub const MAX_POINTS: usize = 128;
const LANES: usize = 16;
const LANE_NUMBERS: [u32; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const NO_KEY: u32 = u32::MAX;
const INFINITE_KEY: u32 = (f64::INFINITY.to_bits() >> 32) as u32;
/// The most keys in a relative width of 1.
const KEYS_PER_UNIT: f64 = (1 << 21) as f64;

/// One cell per seat. The spare line spreads a column over the whole cache.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
struct Row<T>([T; MAX_POINTS], [u64; 8]);

impl<T> Row<T> {
    #[inline(always)]
    fn lanes<const N: usize>(&self, vector: usize) -> &[T; N] {
        &self.0.as_chunks().0[vector % (MAX_POINTS / N)]
    }

    #[inline(always)]
    fn lanes_mut<const N: usize>(&mut self, vector: usize) -> &mut [T; N] {
        &mut self.0.as_chunks_mut().0[vector % (MAX_POINTS / N)]
    }
}

impl Row<u32> {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> u32x16<S> {
        u32x16::load_array_ref(simd, self.lanes(vector))
    }
}

/// Each cluster has a *seat*: its row and column. A parent takes one of its children's.
#[derive(Zeroable)]
struct Seats {
    totals: [Row<f64>; MAX_POINTS],
    /// `NO_KEY` on the diagonal, and stale where a seat is vacant.
    keys: [Row<u32>; MAX_POINTS],
    masses: Row<f64>,
    spreads: Row<f64>,
}

thread_local! {
    /// Allocating and clearing this would take as long as using it.
    static SEATS: RefCell<Box<Seats>> = RefCell::new(bytemuck::zeroed_box());
}

/// None if there are too many points, a near tie, or a merge at infinity or above the ceiling.
pub fn merges(matrix: &Matrix, settings: &Settings, job: &Job) -> Result<Option<Merges>> {
    let n = matrix.n_points();
    if n > MAX_POINTS || settings.method == Method::Hausdorff || matrix.is_lopsided() {
        return Ok(None);
    }
    // Single linkage differs from complete only in its fold.
    let takes_least = settings.method == Method::Single;
    let linkage =
        Linkage::new(if takes_least { Method::Complete } else { settings.method }, matrix, job)?;
    Ok(SEATS.with_borrow_mut(|seats| {
        matrix.fill_square(
            #[inline(always)]
            |entry| linkage.leaf_total(entry),
            #[inline(always)]
            |row, vector, totals| {
                *seats.totals[row % MAX_POINTS].lanes_mut(vector) = totals;
            },
        );
        let run = match n.div_ceil(LANES) {
            1 => Run::<1>::merges,
            2 => Run::<2>::merges,
            3..=4 => Run::<4>::merges,
            _ => Run::<8>::merges,
        };
        run(seats, n, linkage, takes_least, settings)
    }))
}

#[inline(always)]
fn keys_of<S: Simd>(front: f64x8<S>, back: f64x8<S>) -> u32x16<S> {
    let [front, back]: [u32x16<S>; 2] = [front.bitcast(), back.bitcast()];
    if cfg!(target_endian = "little") { front.unzip_high(back) } else { front.unzip_low(back) }
}

#[inline(always)]
fn seat_numbers<S: Simd>(simd: S, vector: usize) -> u32x16<S> {
    u32x16::load_array(simd, LANE_NUMBERS) + (LANES * vector) as u32
}

/// Removes the first seat from a set, and returns it.
#[inline(always)]
fn take_first(seats: &mut u128) -> usize {
    let first = seats.trailing_zeros() as usize % MAX_POINTS;
    *seats &= seats.wrapping_sub(1);
    first
}

impl Seats {
    #[inline(always)]
    fn body(&self, seat: usize) -> Body {
        Body { mass: self.masses.0[seat], spread: self.spreads.0[seat] }
    }
}

/// The clustering of up to `V` vectors of seats.
struct Run<'a, const V: usize> {
    seats: &'a mut Seats,
    linkage: Linkage,
    takes_least: bool,
}

/// A merge, whose height is worked out later: its roots and divisions would hold up the search.
#[derive(Clone, Copy)]
struct Step {
    seats: [u8; 2],
    total: f64,
    bodies: [Body; 2],
}

impl Step {
    const NONE: Self =
        Self { seats: [0; 2], total: 0.0, bodies: [Body { mass: 0.0, spread: 0.0 }; 2] };
}

/// What stays in registers.
struct Standing<S: Simd, const V: usize> {
    /// `NO_KEY` for a vacant seat, else 0.
    vacant: [u32x16<S>; V],
    least_keys: [u32x16<S>; V],
}

#[inline(always)]
fn least_of<S: Simd, const V: usize>(keys: [u32x16<S>; V]) -> u32 {
    let mut least = keys[0];
    unrolled!(v < V => least = least.min(keys[v]));
    least.reduce_min()
}

impl<const V: usize> Run<'_, V> {
    fn merges(
        seats: &mut Seats,
        n: usize,
        linkage: Linkage,
        takes_least: bool,
        settings: &Settings,
    ) -> Option<Merges> {
        let reach = 2 + (linkage.tolerance(settings.tolerance).rtol() * KEYS_PER_UNIT) as u32;
        let mut steps = [[Step::NONE; LANES]; V];
        let steps = &mut steps.as_flattened_mut()[..n - 1];
        let mut run = Run::<V> { seats, linkage, takes_least };
        vectorized!(simd => run.find(simd, reach, steps))?;

        let (mut merges, ceiling) = (Merges::new(n), settings.ceiling());
        let mut nodes: [Node; MAX_POINTS] = std::array::from_fn(|seat| seat as Node);
        vectorized!(simd => { for &Step { seats: [a, b], total, bodies } in &*steps {
            let (a, b) = (usize::from(a), usize::from(b));
            let height = linkage.height(linkage.value(simd, total, bodies[0], bodies[1]));
            if height > ceiling {
                return None;
            }
            nodes[a] = merges.join([nodes[a], nodes[b]], height);
        }
        Some(merges) })
    }

    /// Writes each merge, unless a key within `reach` of its own competes.
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, reach: u32, steps: &mut [Step]) -> Option<()> {
        let n = steps.len() + 1;
        // The seats in use, and each seat's place among those.
        let mut taken: [u8; MAX_POINTS] = std::array::from_fn(|seat| seat as u8);
        let mut places = taken;
        let mut standing = self.seat_leaves(simd, n);
        let mut least = least_of(standing.least_keys);
        for (step, left) in steps.iter_mut().zip((1..n).rev()) {
            let mut near = 0;
            unrolled!(v < V => {
                let is_near = standing.least_keys[V - 1 - v].simd_le(least.wrapping_add(reach));
                near = near << LANES | u128::from(is_near.to_bitmask());
            });
            let (a, b) = (take_first(&mut near), take_first(&mut near));
            if near != 0 || least >= INFINITE_KEY {
                return None;
            }
            let (total, bodies) =
                (self.seats.totals[a].0[b], [self.seats.body(a), self.seats.body(b)]);
            *step = Step { seats: [a as u8, b as u8], total, bodies };
            let (place, last) = (places[b], taken[left]);
            taken[usize::from(place) % MAX_POINTS] = last;
            places[usize::from(last) % MAX_POINTS] = place;
            least = self.merge_pair(simd, [a, b], &mut standing);
            let Seats { totals, keys, .. } = self.seats;
            for &other in &taken[..left] {
                let other = usize::from(other) % MAX_POINTS;
                (totals[other].0[a], keys[other].0[a]) = (totals[a].0[other], keys[a].0[other]);
            }
        }
        Some(())
    }

    /// Gives each of `n` leaves its keys.
    #[inline(always)]
    fn seat_leaves<S: Simd>(&mut self, simd: S, n: usize) -> Standing<S, V> {
        let (seats, none) = (&mut *self.seats, u32x16::splat(simd, NO_KEY));
        let (mut vacant, mut least_keys) = ([none; V], [none; V]);
        for seat in 0..n.min(MAX_POINTS) {
            unrolled!(v < V => {
                let totals = seats.totals[seat].lanes::<LANES>(v);
                let front = f64x8::from_slice(simd, &totals[..8]);
                let keys = keys_of(front, f64x8::from_slice(simd, &totals[8..]));
                let keys = seat_numbers(simd, v).simd_eq(seat as u32).select(none, keys);
                keys.store_array(seats.keys[seat].lanes_mut(v));
                least_keys[v] = least_keys[v].min(keys);
            });
        }
        unrolled!(v < V => {
            *seats.masses.lanes_mut(v) = [Body::LEAF.mass; LANES];
            *seats.spreads.lanes_mut(v) = [Body::LEAF.spread; LANES];
            vacant[v] = seat_numbers(simd, v).simd_lt(n as u32).select(!none, none);
            least_keys[v] |= vacant[v];
        });
        Standing { vacant, least_keys }
    }

    /// Gives the parent the row of `a`, though not yet its column. Returns the least key of all.
    #[inline(always)]
    fn merge_pair<S: Simd>(
        &mut self,
        simd: S,
        [a, b]: [usize; 2],
        standing: &mut Standing<S, V>,
    ) -> u32 {
        let (Standing { vacant, least_keys }, linkage) = (standing, self.linkage);
        let Seats { totals, masses, .. } = &*self.seats;
        let [of_a, of_b] = [totals[a].0[a], totals[b].0[b]];
        let across = totals[a].0[b];
        let own_total = linkage.fold(linkage.fold(of_a, across), linkage.fold(across, of_b));
        let body = linkage.body(masses.0[a] + masses.0[b], own_total);
        let none = u32x16::splat(simd, NO_KEY);
        let mut keys = self.fold(simd, [a, b], body);
        let (seats, mut closed, mut orphans) = (&mut *self.seats, [none; V], 0);
        unrolled!(k < V => {
            let v = V - 1 - k;
            vacant[v] = seat_numbers(simd, v).simd_eq(b as u32).select(none, vacant[v]);
            closed[v] = seat_numbers(simd, v).simd_eq(a as u32).select(none, vacant[v]);
            keys[v] |= closed[v];
            // A seat whose least key was with a child, and is not bettered, must look again.
            let before = least_keys[v] | closed[v];
            let children = seats.keys[a].load(simd, v).min(seats.keys[b].load(simd, v));
            let is_orphan = children.simd_eq(before) & before.simd_lt(keys[v]);
            least_keys[v] = is_orphan.select(keys[v], before.min(keys[v]));
            orphans = orphans << LANES | u128::from(is_orphan.to_bitmask());
            keys[v].store_array(seats.keys[a].lanes_mut(v));
        });
        seats.totals[a].0[a] = own_total;
        (seats.masses.0[a], seats.spreads.0[a]) = (body.mass, body.spread);
        let (mut seat, mut least) = (a, least_of(*least_keys));
        loop {
            let key = least_of(keys);
            least = least.min(key);
            unrolled!(v < V => {
                let is_own = seat_numbers(simd, v).simd_eq(seat as u32);
                least_keys[v] = is_own.select(least_keys[v].min(key), least_keys[v]);
            });
            if orphans == 0 {
                return least;
            }
            seat = take_first(&mut orphans);
            unrolled!(v < V => keys[v] = seats.keys[seat].load(simd, v) | closed[v]);
        }
    }

    /// Folds the totals of `b` into those of `a`, and returns the keys of their parent.
    #[inline(always)]
    fn fold<S: Simd>(&mut self, simd: S, [a, b]: [usize; 2], body: Body) -> [u32x16<S>; V] {
        let (Seats { totals, masses, spreads, .. }, linkage) = (&mut *self.seats, self.linkage);
        let mut keys = [u32x16::splat(simd, NO_KEY); V];
        for v in 0..V {
            let mut values = [f64x8::splat(simd, 0.0); 2];
            unrolled!(half < 2 => {
                let at = 2 * v + half;
                let (mut ours, theirs) = (*totals[a].lanes(at), totals[b].lanes::<8>(at));
                if self.takes_least {
                    let theirs = f64x8::load_array_ref(simd, theirs);
                    f64x8::load_array(simd, ours).min(theirs).store_array(&mut ours);
                } else {
                    linkage.fold_rows(&mut ours, theirs);
                }
                *totals[a].lanes_mut(at) = ours;
                values[half] = match linkage.takes_largest() {
                    true => f64x8::load_array(simd, ours),
                    false => linkage.lanes(simd, body, &ours, masses.lanes(at), spreads.lanes(at)),
                };
            });
            keys[v] = keys_of(values[0], values[1]);
        }
        keys
    }
}

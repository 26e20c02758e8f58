//! Merging in a square while the least pair is clear of all others.
//!
//! In a few hundred points the engine's bookkeeping costs half as much again as the arithmetic. It
//! takes over at the first sign of a tie. Both fold the same totals, so when that is changes no bit.

use fearless_simd::{f64x8, prelude::*};

use super::{MAX_POINTS, Square};
use crate::agglomerate::Clusters;
use crate::merges::{Merges, Node};
use crate::settings::Settings;
use crate::vectorized;

/// The low bits of a *key*, which name a seat. The rest are a value's, rounded down.
const SEAT: u64 = MAX_POINTS.next_power_of_two() as u64 - 1;

/// What the last scan of a cluster's row found.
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
    /// The seat's own key, and what a scan of its row finds.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, seat: usize) -> (f64, Nearest) {
        let (value, other, runner_up) = self.leaders(simd, seat).first();
        let node = self.nodes.get(other).copied().unwrap_or_default();
        let key = if value < NO_KEY {
            f64::from_bits(value.to_bits() & !SEAT | seat as u64)
        } else {
            NO_KEY
        };
        (key, Nearest { seat: other, node, runner_up })
    }

    /// Merges while no tie is in sight, and tells whether that was to the end.
    pub fn merge_untied(&mut self, settings: &Settings, merges: &mut Merges) -> bool {
        let (tolerance, ceiling) = (self.tolerance(settings.tolerance), settings.ceiling());
        let (mut keys, mut nearest) = (vec![NO_KEY; self.stride], vec![Nearest::default(); self.n]);
        // Scanning again and again could take cubic time, which the engine's shortlists avoid.
        let mut rescans = 8 * self.n;
        vectorized!(simd => {
            for seat in 0..self.n {
                (keys[seat], nearest[seat]) = self.scan(simd, seat);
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
                        (keys[a], nearest[a]) = self.scan(simd, a);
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
                (keys[suspect], nearest[suspect]) = self.scan(simd, suspect);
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
}

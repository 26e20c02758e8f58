//! The nearest few points of every point in a leaf, found together and without a branch per point.
//!
//! Each lane keeps its least keys in a sorting network. The low bits of a key give way to a ticket
//! that names the neighbour, so a list is in order only to about three digits. That is enough to
//! bound everything off the list; exact lengths are computed for the few edges that could be
//! chosen.
#![expect(
    clippy::needless_range_loop,
    reason = "iterator adapters may not inline into vector code"
)]

use fearless_simd::{Simd, mask32x16, prelude::*, u32x16};

use super::cloud::{INFINITE_KEY, View};
use crate::space::kd::{LANES, Lanes, NO_NODE, lanes_of};
use crate::space::points::terms::Term;
use crate::vectorized;

/// Tuned on the "single" races of `benches/suites/spatial.py`.
pub(super) const LISTED: usize = 7;
const TICKETS: usize = 512;
/// Listed keys are rounded down to a multiple of this.
pub(super) const KEY_STEP: u32 = TICKETS as u32;
/// Neighbours whose distances are computed at one time, to hide the latency of additions.
const BATCH: usize = 4;

/// The leaves of a subtree this small are tested in one go, which saves mispredicted branches.
const FLAT: usize = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Shortlists {
    /// Ascending in each lane, and infinite where there is no neighbour.
    pub keys: [Lanes<u32>; LISTED],
    pub slots: [Lanes<u32>; LISTED],
    /// No point off a lane's list has a smaller key.
    pub floors: Lanes<u32>,
}

pub(super) struct Finder {
    /// The slot that each ticket names.
    holders: [u32; TICKETS],
    issued: usize,
    pending: Vec<(u32, Lanes<u32>)>,
    /// The leaves scanned so far.
    pub scanned: usize,
}

type Lists<S> = [u32x16<S>; LISTED + 1];

impl Finder {
    pub fn new() -> Self {
        Self { holders: [0; TICKETS], issued: 0, pending: Vec::new(), scanned: 0 }
    }

    pub fn shortlists_of(&mut self, view: &View<impl Term>, leaf: usize) -> Shortlists {
        vectorized!(simd => self.search(simd, view, leaf))
    }

    /// Climbs from the leaf, searching the sibling of each ancestor, nearer children first.
    #[inline(always)]
    fn search<S: Simd>(&mut self, simd: S, view: &View<impl Term>, leaf: usize) -> Shortlists {
        let queries = view.columns(leaf);
        let mut lists: Lists<S> = [u32x16::splat(simd, INFINITE_KEY); LISTED + 1];
        self.issued = 0;
        self.scan(simd, view, leaf, leaf, &mut lists);
        let mut floors = lists[LISTED] & !(KEY_STEP - 1);
        let mut kin = view.tree.kin(leaf as u32);
        loop {
            let (node, bounds) = match self.pending.pop() {
                Some((node, bounds)) => (node, u32x16::load_array(simd, bounds)),
                None if kin.parent == NO_NODE => break,
                None => {
                    let sibling = kin.sibling;
                    kin = view.tree.kin(kin.parent);
                    (sibling, view.bounds(simd, queries, sibling).keys())
                }
            };
            if !bounds.simd_lt(floors).any_true() {
                continue;
            }
            let leaves = view.tree.leaves(node);
            match view.tree.children(node) {
                Some([left, right]) if leaves.len() > FLAT => {
                    let to_left = view.bounds(simd, queries, left).keys();
                    let to_right = view.bounds(simd, queries, right).keys();
                    let votes = to_left.simd_lt(to_right).to_bitmask().count_ones();
                    let against = to_right.simd_lt(to_left).to_bitmask().count_ones();
                    let (left, right) = ((left, to_left.to_array()), (right, to_right.to_array()));
                    let (far, near) = if votes < against { (left, right) } else { (right, left) };
                    self.pending.push(far);
                    self.pending.push(near);
                }
                _ => {
                    let (mut open, mut bounds) = (0, [floors; FLAT]);
                    for k in 0..leaves.len() {
                        bounds[k] = view.bounds(simd, queries, leaves.start + k as u32).keys();
                        open |= u64::from(bounds[k].simd_lt(floors).any_true()) << k;
                    }
                    for k in lanes_of(open) {
                        if bounds[k].simd_lt(floors).any_true() {
                            self.scan(simd, view, leaf, leaves.start as usize + k, &mut lists);
                            floors = lists[LISTED] & !(KEY_STEP - 1);
                        }
                    }
                }
            }
        }

        let mut found = Shortlists { floors: floors.to_array(), ..Shortlists::default() };
        for (k, list) in lists[..LISTED].iter().enumerate() {
            found.keys[k] = (*list & !(KEY_STEP - 1)).to_array();
            for lane in 0..LANES {
                found.slots[k][lane] = self.holders[list[lane] as usize % TICKETS];
            }
        }
        found
    }

    #[inline(always)]
    fn scan<S: Simd>(
        &mut self,
        simd: S,
        view: &View<impl Term>,
        leaf: usize,
        other: usize,
        lists: &mut Lists<S>,
    ) {
        self.scanned += 1;
        if self.issued + LANES > TICKETS {
            self.reissue(simd, lists);
        }
        let (queries, candidates) = (view.columns(leaf), view.columns(other));
        let floors = lists[LISTED] & !(KEY_STEP - 1);
        let (mut keys, mut entrants) = ([floors; LANES], 0);
        for batch in 0..LANES / BATCH {
            let totals = view.totals::<S, BATCH>(simd, queries, candidates, batch * BATCH);
            for k in 0..BATCH {
                let lane = batch * BATCH + k;
                keys[lane] = totals[k].keys();
                entrants |= u64::from(keys[lane].simd_lt(floors).any_true()) << lane;
            }
        }
        // A point is no neighbour of itself.
        if other == leaf {
            for lane in 0..LANES {
                let own = mask32x16::from_bitmask(simd, 1 << lane);
                keys[lane] = own.select(u32x16::splat(simd, INFINITE_KEY), keys[lane]);
            }
        }
        let first_ticket = self.issued;
        self.issued += entrants.count_ones() as usize;
        let mut entrants = lanes_of(entrants);
        for ticket in first_ticket..self.issued {
            let lane = entrants.next().unwrap_or(0);
            self.holders[ticket % TICKETS] = (other * LANES + lane) as u32;
            let mut carried = keys[lane % LANES] & !(KEY_STEP - 1) | ticket as u32;
            for list in lists.iter_mut() {
                (*list, carried) = (list.min(carried), list.max(carried));
            }
        }
    }

    /// Takes back the tickets that are on no list.
    #[inline(always)]
    fn reissue<S: Simd>(&mut self, simd: S, lists: &mut Lists<S>) {
        let before = self.holders;
        self.issued = 0;
        for list in lists {
            let mut keys = list.to_array();
            for key in &mut keys {
                self.holders[self.issued] = before[*key as usize % TICKETS];
                *key = *key & !(KEY_STEP - 1) | self.issued as u32;
                self.issued += 1;
            }
            *list = u32x16::load_array(simd, keys);
        }
    }
}

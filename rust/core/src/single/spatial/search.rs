//! The exact search, from the points of one leaf, for the shortest edges that leave their parts.
//!
//! Boxes are tested against all 16 points at once. A subtree is skipped if it lies inside the
//! point's own part, is too far, or could at best tie and holds no rank low enough to win the tie.
//! The last rule keeps far-off clusters, where all lengths round to one value, from costing n².

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::{Simd, mask32x16, prelude::*, u32x16};

use super::cloud::{INFINITE_KEY, View, Wide, key_of};
use super::links::Link;
use super::parts::Choice;
use crate::single::forest::Edge;
use crate::space::kd::{LANES, Lanes, NO_NODE, lanes_of};
use crate::space::points::terms::Term;

/// The label of a node that holds points of several parts.
pub(super) const MIXED: u32 = u32::MAX;

/// For one part, the total at and above which no edge can be its shortest. Threads lower it
/// together.
pub(super) struct Limit(AtomicU64);

impl Limit {
    pub fn new(total: f64) -> Self {
        Self(AtomicU64::new(total.to_bits()))
    }

    #[inline(always)]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    /// A race may undo another thread's lower value, which only costs pruning.
    #[inline(always)]
    pub fn lower(&self, total: f64) {
        if total < self.get() {
            self.0.store(total.to_bits(), Relaxed);
        }
    }
}

/// An edge that may be the shortest out of `part`.
pub(super) struct Offer {
    pub part: u32,
    pub choice: Choice,
}

/// What all threads share during one round.
#[derive(Clone, Copy)]
pub(super) struct Round<'a, T> {
    pub view: View<'a, T>,
    pub labels: &'a [Lanes<u32>],
    pub node_labels: &'a [u32],
    pub limits: &'a [Limit],
}

/// The state of one leaf's search.
struct Packet {
    leaf: usize,
    /// Zero in the lanes that do not search.
    limits: Lanes<f64>,
    /// Totals from here to the limit tie with the best edge, and win only at a rank below the cap.
    ties: Lanes<f64>,
    rank_caps: Lanes<u32>,
    /// The lanes that found an edge, and each one's best.
    finders: u64,
    found: Lanes<(u32, f64)>,
}

/// Nodes still to visit, with their bounds.
pub(super) type Pending = Vec<(u32, Lanes<f64>)>;

impl<T: Term> Round<'_, T> {
    /// Searches from the lanes whose floors are below their parts' limits, and raises those floors.
    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        leaf: usize,
        floors: &mut Lanes<u32>,
        pending: &mut Pending,
        (offers, links): (&mut Vec<Offer>, &mut Vec<Link>),
    ) {
        let (view, labels) = (&self.view, &self.labels[leaf]);
        let mut limits = [self.limits[labels[0] as usize].get(); LANES];
        if self.node_labels[leaf] == MIXED {
            limits = std::array::from_fn(|lane| self.limits[labels[lane] as usize].get());
        }
        let before = u32x16::load_array_ref(simd, floors);
        let active = Wide::of_keys(before).below(Wide::load(simd, &limits));
        if active == 0 {
            return;
        }
        let mut packet = Packet {
            leaf,
            limits,
            ties: [f64::INFINITY; LANES],
            rank_caps: [0; LANES],
            finders: 0,
            found: [(0, 0.0); LANES],
        };
        let reached = self.traverse(simd, &mut packet, active, pending);
        *floors =
            mask32x16::from_bitmask(simd, active).select(before.max(reached), before).to_array();

        for lane in lanes_of(packet.finders) {
            let (from, (to, total)) = ((leaf * LANES + lane) as u32, packet.found[lane]);
            links.push(Link { from, to, key: key_of(total) });
            if total < packet.limits[lane] {
                let target = self.labels.as_flattened()[to as usize];
                let choice = Choice { edge: view.edge(from, to, total), target };
                offers.push(Offer { part: labels[lane], choice });
            }
        }
    }

    /// Returns for each active lane a key that no point of another part is below.
    #[inline(always)]
    fn traverse<S: Simd>(
        &self,
        simd: S,
        packet: &mut Packet,
        active: u64,
        pending: &mut Pending,
    ) -> u32x16<S> {
        let view = &self.view;
        let queries = view.columns(packet.leaf);
        let labels = u32x16::load_array_ref(simd, &self.labels[packet.leaf]);
        let mut reached = u32x16::splat(simd, INFINITE_KEY);
        let mut kin = view.tree.kin(packet.leaf as u32);
        pending.push((packet.leaf as u32, [0.0; LANES]));
        loop {
            let (node, bounds) = match pending.pop() {
                Some((node, bounds)) => (node, Wide::load(simd, &bounds)),
                None if kin.parent == NO_NODE => return reached,
                None => {
                    let sibling = kin.sibling;
                    kin = view.tree.kin(kin.parent);
                    (sibling, view.bounds(simd, queries, sibling))
                }
            };
            let outside = active & labels.simd_ne(self.node_labels[node as usize]).to_bitmask();
            let caps = u32x16::load_array_ref(simd, &packet.rank_caps);
            let may_win = bounds.below(Wide::load(simd, &packet.ties))
                | caps.simd_gt(view.least_ranks[node as usize]).to_bitmask();
            let open = outside & bounds.below(Wide::load(simd, &packet.limits)) & may_win;
            let closed = mask32x16::from_bitmask(simd, outside & !open);
            match view.tree.children(node) {
                Some(children) if open != 0 => {
                    let [left, right] = children;
                    let children = [
                        (left, view.bounds(simd, queries, left).to_array()),
                        (right, view.bounds(simd, queries, right).to_array()),
                    ];
                    let lane = open.trailing_zeros() as usize % LANES;
                    // The nearer goes first, or of two that could only tie, the one of lower rank.
                    let turn = |k: usize| {
                        let bound = children[k].1[lane].min(packet.ties[lane]);
                        (bound.to_bits(), view.least_ranks[children[k].0 as usize])
                    };
                    let near = usize::from(turn(1) < turn(0));
                    pending.extend([children[1 - near], children[near]]);
                }
                _ => {
                    reached = closed.select(reached.min(bounds.keys()), reached);
                    for lane in lanes_of(open) {
                        let least = self.scan(simd, packet, lane % LANES, node as usize);
                        let only = mask32x16::from_bitmask(simd, 1 << lane);
                        reached = only.select(reached.min(least), reached);
                    }
                }
            }
        }
    }

    /// Tries the edges from one lane to the leaf `other`, and returns their least key.
    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, packet: &mut Packet, lane: usize, other: usize) -> u32 {
        let view = &self.view;
        let [totals] = view.totals(simd, view.columns(other), view.columns(packet.leaf), lane);
        let outside = u32x16::load_array_ref(simd, &self.labels[other])
            .simd_ne(self.labels[packet.leaf][lane]);
        let near = outside.to_bitmask() & totals.below(Wide::splat(simd, packet.limits[lane]));
        if near != 0 {
            self.consider(packet, lane, other, near, &totals.to_array());
        }
        outside.select(totals.keys(), u32x16::splat(simd, INFINITE_KEY)).reduce_min()
    }

    #[inline(never)]
    fn consider(
        &self,
        packet: &mut Packet,
        lane: usize,
        other: usize,
        near: u64,
        totals: &Lanes<f64>,
    ) {
        let (view, labels) = (&self.view, &self.labels[packet.leaf]);
        let ranks = &view.ranks[other];
        let contenders = lanes_of(near)
            .filter(|&k| totals[k] < packet.ties[lane] || ranks[k] < packet.rank_caps[lane]);
        let best = contenders.min_by_key(|&k| (view.ruler.length(totals[k]).to_bits(), ranks[k]));
        let Some(best) = best else { return };
        let (to, total) = ((other * LANES + best) as u32, totals[best]);
        packet.found[lane] = (to, total);
        packet.finders |= 1 << lane;

        let Edge { length, low, high } = view.edge((packet.leaf * LANES + lane) as u32, to, total);
        let std::ops::Range { start: ties, end: limit } = view.ruler.totals_of(length);
        self.limits[labels[lane] as usize].lower(limit);
        for (fellow, &rank) in view.ranks[packet.leaf].iter().enumerate() {
            if labels[fellow] == labels[lane] {
                (packet.limits[fellow], packet.ties[fellow]) = (limit, ties);
                packet.rank_caps[fellow] = match rank.cmp(&low) {
                    std::cmp::Ordering::Less => u32::MAX,
                    std::cmp::Ordering::Equal => high,
                    std::cmp::Ordering::Greater => low + u32::from(rank < high),
                };
            }
        }
    }
}

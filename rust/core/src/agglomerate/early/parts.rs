//! Small clusters, known by their points. Totals between them are looked up in the matrix.

use super::neighbours::Neighbourhoods;
use crate::agglomerate::linkage::{Body, Linkage};
use crate::agglomerate::sum;
use crate::merges::{Merges, NO_PARENT, Node};
use crate::runtime::simd::prefetch;
use crate::space::matrix::Matrix;
use crate::with_entries;

/// Bounds the lookups for one pair, and the bits that contraction needs for one sum.
pub const MAX_WEIGHT: u32 = 64;

#[derive(Clone, Copy)]
pub struct Part {
    /// Where its points are in `Parts::points`.
    start: u32,
    pub size: u32,
    pub body: Body,
    /// The sum of its points' weights.
    pub weight: u32,
    /// Its value with any cluster that is not a [candidate](Parts::candidates) is at least this.
    pub floor: f64,
}

#[derive(Default)]
pub struct Scratch {
    places: Vec<usize>,
    terms: Vec<f64>,
    pub totals: Vec<f64>,
}

pub struct Parts<'a> {
    pub matrix: &'a Matrix<'a>,
    pub linkage: Linkage,
    pub merges: Merges,
    /// By node.
    parts: Vec<Part>,
    points: Vec<u32>,
    /// By point. A point's weight is 2 to its doublings, which only weighted linkage gives.
    neighbourhoods: Neighbourhoods,
    part_of: Vec<Node>,
    pub doublings: Vec<u8>,
}

impl<'a> Parts<'a> {
    pub fn new(matrix: &'a Matrix<'a>, linkage: Linkage, neighbourhoods: Neighbourhoods) -> Self {
        let n = matrix.n_points();
        let leaf = |start: u32| {
            let floor = linkage.leaf_total(neighbourhoods.bound(start));
            Part { start, size: 1, body: Body::LEAF, weight: 1, floor }
        };
        let parts = (0..n as u32).map(leaf).collect();
        let points: Vec<u32> = (0..n as u32).collect();
        let (part_of, doublings) = (points.clone(), vec![0; n]);
        Self {
            matrix,
            linkage,
            merges: Merges::new(n),
            parts,
            points,
            neighbourhoods,
            part_of,
            doublings,
        }
    }

    #[inline]
    pub fn get(&self, node: Node) -> Part {
        self.parts[node as usize]
    }

    #[inline]
    pub fn points(&self, node: Node) -> &[u32] {
        let Part { start, size, .. } = self.get(node);
        &self.points[start as usize..][..size as usize]
    }

    #[inline]
    pub fn is_live(&self, node: Node) -> bool {
        self.merges.parents()[node as usize] == NO_PARENT
    }

    pub fn live(&self) -> Vec<Node> {
        (0..self.parts.len() as Node).filter(|&node| self.is_live(node)).collect()
    }

    /// Sets `others` to the clusters that have a point in the neighbourhood of one of this one's.
    pub fn candidates(&self, node: Node, others: &mut Vec<Node>) {
        others.clear();
        for &point in self.points(node) {
            others.extend(self.neighbourhoods.points(point).map(|point| self.part_of[point]));
        }
        let mut kept = 0;
        for at in 0..others.len() {
            let other = others[at];
            let is_known =
                others[..kept].iter().fold(other == node, |known, &seen| known | (seen == other));
            others[kept] = other;
            kept += usize::from(!is_known);
        }
        others.truncate(kept);
    }

    /// Sets `scratch.totals` to a cluster's totals with others, which may include itself.
    pub fn look_up(&self, node: Node, others: &[Node], scratch: &mut Scratch) {
        let (Scratch { places, terms, totals }, own) = (scratch, self.points(node));
        places.clear();
        terms.clear();
        with_entries!(self.matrix.entries(), entries => {
            for &other in others {
                for &j in self.points(other) {
                    places.extend(own.iter().map(|&i| {
                        let place = self.matrix.place(i as usize, j as usize);
                        prefetch(entries.as_ptr().wrapping_add(place));
                        if i == j { usize::MAX } else { place }
                    }));
                }
            }
            let term = |&place: &usize| entries.get(place).map_or(0.0, |&entry| self.linkage.leaf_total(entry));
            terms.extend(places.iter().map(term));
        });
        totals.clear();
        let mut rest = &mut terms[..];
        for &other in others {
            let (terms, mut shares);
            ((terms, rest), shares) =
                (rest.split_at_mut(own.len() * self.points(other).len()), 1.0);
            if self.linkage.weighs_children_equally() {
                let weight = |point: u32| f64::from(1 << self.doublings[point as usize]);
                for (terms, &j) in terms.chunks_mut(own.len()).zip(self.points(other)) {
                    terms.iter_mut().zip(own).for_each(|(term, &i)| *term *= weight(i) * weight(j));
                }
                shares = f64::from(self.get(node).weight * self.get(other).weight);
            }
            totals.push(sum::fold_terms(self.linkage, terms.iter().copied(), shares));
        }
    }

    /// Merges a group, unless it is too heavy.
    pub fn unite(&mut self, group: &[Node], value: f64, scratch: &mut Scratch) -> bool {
        let members = group.iter().map(|&member| self.get(member));
        let heaviest = members.clone().map(|member| member.weight).max().unwrap_or_default();
        let is_even = self.linkage.weighs_children_equally();
        let weight =
            if is_even { 2 * heaviest } else { members.clone().map(|member| member.weight).sum() };
        if weight > MAX_WEIGHT {
            return false;
        }
        let mut floors: Vec<_> = members.map(|member| (member.body.mass, member.floor)).collect();
        let floor = self.linkage.floor(&mut floors, value);
        let node = self.merges.join(group.iter().copied(), self.linkage.height(value));
        let start = self.points.len() as u32;
        for member in group.iter().map(|&member| self.parts[member as usize]) {
            for at in member.start..member.start + member.size {
                let point = self.points[at as usize];
                self.part_of[point as usize] = node;
                self.doublings[point as usize] +=
                    if is_even { (heaviest / member.weight).ilog2() as u8 } else { 0 };
                self.points.push(point);
            }
        }
        let size = self.points.len() as u32 - start;
        self.parts.push(Part {
            start,
            size,
            body: self.linkage.body(size.into(), 0.0),
            weight,
            floor,
        });
        if self.linkage.is_geometric() {
            self.look_up(node, &[node], scratch);
            self.parts[node as usize].body = self.linkage.body(size.into(), scratch.totals[0]);
        }
        true
    }
}

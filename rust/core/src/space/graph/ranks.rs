//! The canonical order of a graph's points, by colour refinement.
//!
//! Lengths are replaced by *grades*, their places in ascending order, which tied lengths share. Points
//! start in one class. A round splits each class by a hash of its members' multisets of (class, grade)
//! to the points whose class has just changed. The largest part of a split class does not count as
//! changed (Hopcroft's rule), so all rounds together read O(m log n) edges.

use std::ops::Range;

use super::Adjacency;
use super::sort::{CHEAP_PIECE, sort_by};
use crate::Result;
use crate::merges::BYTES_PER_LEAF;
use crate::runtime::{Buffer, Job, memory};
use crate::ties::{Ranks, Tolerance};

#[inline]
pub(super) fn mix(a: u64, b: u64) -> u64 {
    let bits = (a ^ a >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(b);
    let bits = (bits ^ bits >> 29).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (bits ^ bits >> 32).wrapping_mul(0x94d0_49bb_1331_11eb)
}

/// The grade of each listed edge.
fn grades(graph: &Adjacency, tolerance: Tolerance, job: &Job) -> Result<Buffer<u64>> {
    let mut sorted = Buffer::<[u64; 2]>::zeroed(graph.lengths.len(), "ranking the graph's points")?;
    for ((entry, length), at) in sorted.iter_mut().zip(&*graph.lengths).zip(0..) {
        *entry = [length.to_bits(), at];
        job.check()?;
    }
    sort_by(&mut sorted, |a, b| a[0].cmp(&b[0]), CHEAP_PIECE, job)?;
    let mut grades = Buffer::zeroed(sorted.len(), "ranking the graph's points")?;
    let ties = |a: &[u64; 2], b: &[u64; 2]| b[0] <= tolerance.limit(f64::from_bits(a[0])).to_bits();
    for (grade, tied) in (0..).zip(sorted.chunk_by(ties)) {
        for entry in tied {
            grades[entry[1] as usize] = grade;
            job.check()?;
        }
    }
    Ok(grades)
}

struct Classes {
    /// The points, class after class, and where each stands.
    order: Vec<u32>,
    place: Vec<u32>,
    /// Classes are numbered as they arise, which no position has a say in.
    class: Vec<u32>,
    spans: Vec<Range<usize>>,
}

impl Classes {
    /// Splits a class by the hashes of its `touched` members, which ascend, and appends the changed.
    fn split(&mut self, touched: &[(u32, u64, u32)], changed: &mut Vec<u32>) {
        let class = touched[0].0 as usize;
        let whole = self.spans[class].clone();
        for (at, &(.., point)) in (whole.start..).zip(touched) {
            let (from, displaced) = (self.place[point as usize], self.order[at]);
            self.order.swap(at, from as usize);
            (self.place[displaced as usize], self.place[point as usize]) = (from, at as u32);
        }
        let mut start = whole.start;
        let sizes = touched.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len);
        let parts: Vec<Range<usize>> = (sizes.chain([whole.len() - touched.len()]))
            .map(|size| {
                start += size;
                start - size..start
            })
            .collect();
        let largest = parts.iter().max_by_key(|part| part.len()).expect("there is a part").clone();
        for part in parts.into_iter().filter(|part| *part != largest && !part.is_empty()) {
            let points = &self.order[part.clone()];
            points.iter().for_each(|&point| self.class[point as usize] = self.spans.len() as u32);
            changed.extend(points);
            self.spans.push(part);
        }
        self.spans[class] = largest;
    }
}

/// `labels` is each point's rank by label, which orders what refinement cannot tell apart.
pub fn ranks(
    graph: &Adjacency,
    tolerance: Tolerance,
    labels: Option<&[u32]>,
    job: &Job,
) -> Result<Ranks> {
    let n = graph.n_points();
    let grades = grades(graph, tolerance, job)?;
    memory::require(n * BYTES_PER_LEAF, "ranking the graph's points")?;
    let mut changed: Vec<u32> = (0..n as u32).collect();
    let (order, place, spans) = (changed.clone(), changed.clone(), std::iter::once(0..n).collect());
    let mut classes = Classes { order, place, class: vec![0; n], spans };
    let mut hashes: Vec<Option<u64>> = vec![None; n];
    let mut touched: Vec<(u32, u64, u32)> = Vec::new();
    while !changed.is_empty() && classes.spans.len() < n {
        for point in changed.drain(..) {
            let (class, span) = (classes.class[point as usize], graph.span(point));
            for (&other, &grade) in graph.others[span.clone()].iter().zip(&grades[span]) {
                let hash = hashes[other as usize].get_or_insert_with(|| {
                    touched.push((classes.class[other as usize], 0, other));
                    0
                });
                *hash = hash.wrapping_add(mix(grade, class.into()));
            }
            job.check()?;
        }
        for (_, hash, point) in &mut touched {
            *hash = hashes[*point as usize].take().unwrap_or_default();
        }
        sort_by(&mut touched, Ord::cmp, CHEAP_PIECE, job)?;
        touched.chunk_by(|a, b| a.0 == b.0).for_each(|class| classes.split(class, &mut changed));
        touched.clear();
    }

    // Identical points have the same row, if each is at 0 from itself.
    let row = |point: u32| {
        let edges = graph.edges(graph.span(point)).chain([(point, 0.0)]);
        edges.map(|(other, length)| mix(length.to_bits(), other.into())).fold(0, u64::wrapping_add)
    };
    let name = |point: u32| labels.map_or(point, |labels| labels[point as usize]);
    let (mut ranks, mut first) = (Ranks::by_position(n), 0);
    for span in classes.spans {
        let mut members: Vec<(u64, u32, u32)> =
            classes.order[span].iter().map(|&point| (row(point), name(point), point)).collect();
        members.sort_unstable();
        let mut twins: Vec<_> = members.chunk_by(|a, b| a.0 == b.0).collect();
        twins.sort_unstable_by_key(|twins| twins[0].1);
        for twins in twins {
            for (rank, &(.., point)) in (first..).zip(twins) {
                (ranks.rank[point as usize], ranks.twin[point as usize]) = (rank, first);
            }
            first += twins.len() as u32;
        }
        job.check()?;
    }
    Ok(ranks)
}

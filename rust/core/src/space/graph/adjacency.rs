//! A graph with each edge listed at both of its ends: 24 bytes an edge.

use std::ops::Range;

use crate::Result;
use crate::merges::BYTES_PER_LEAF;
use crate::runtime::{Buffer, Job, memory};
use crate::single::forest::Edge;

const PURPOSE: &str = "the list of near pairs";
/// Edges placed between two looks at the job.
const RUN: usize = 1 << 16;

pub struct Adjacency {
    starts: Vec<usize>,
    /// Each point's neighbours, in no particular order.
    pub others: Buffer<u32>,
    pub lengths: Buffer<f64>,
}

impl Adjacency {
    /// No pair may be listed twice.
    pub fn new(n: usize, edges: Vec<Vec<Edge>>, job: &Job) -> Result<Self> {
        let ends = 2 * edges.iter().map(Vec::len).sum::<usize>();
        memory::require(
            n * BYTES_PER_LEAF + ends * (size_of::<u32>() + size_of::<f64>()),
            PURPOSE,
        )?;
        let mut starts = vec![0; n + 1];
        for run in edges.iter().flat_map(|edges| edges.chunks(RUN)) {
            for edge in run {
                starts[edge.low as usize] += 1;
                starts[edge.high as usize] += 1;
            }
            job.check()?;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut others = Buffer::zeroed(total, PURPOSE)?;
        let mut lengths = Buffer::zeroed(total, PURPOSE)?;
        for run in edges.iter().flat_map(|edges| edges.chunks(RUN)) {
            let (others, lengths) = (&mut *others, &mut *lengths);
            for edge in run {
                for (from, to) in [(edge.low, edge.high), (edge.high, edge.low)] {
                    let at = &mut starts[from as usize];
                    *at -= 1;
                    (others[*at], lengths[*at]) = (to, edge.length);
                }
            }
            job.check()?;
        }
        Ok(Self { starts, others, lengths })
    }

    pub fn n_points(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a point's edges are.
    #[inline]
    pub fn span(&self, point: u32) -> Range<usize> {
        self.starts[point as usize]..self.starts[point as usize + 1]
    }

    /// The other ends and the lengths in a span.
    #[inline]
    pub fn edges(&self, span: Range<usize>) -> impl Iterator<Item = (u32, f64)> {
        self.others[span.clone()].iter().copied().zip(self.lengths[span].iter().copied())
    }
}

//! Deciding ε between two trees from the top down, after Mémoli, Smith and Wan.
//!
//! Split the taller tree at its root, of height D. The clusters of the other below D − ε cannot be
//! torn apart, so they are [`share`](super::share)d out between the two halves, and each half is
//! then compared with its share, independently. Sorted heights prune, and failures are remembered by
//! their exact lists of gaps. A share that takes too long is dropped for a fresh guess, with twice
//! the patience, so the search is still complete. The stack is explicit, and its size is limited.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::guess::Ideal;
use super::share::Shares;
use super::top::{Level, Tops};
use crate::gh::probe::{Attempt, Halt, Probe};
use crate::gh::{Pair, side_by_side};
use crate::vectorized;

const MAX_STACK_BYTES: usize = 256 << 20;
/// Closed frames are kept for their buffers.
const SPARE_FRAMES: usize = 32;
/// The memory of failures is emptied once it holds this many gaps.
const MAX_REMEMBERED_GAPS: usize = 8 << 20;

/// A part of each tree, as ranges of the stacked leaves.
type Parts = [Range<usize>; 2];

#[derive(Default)]
struct Frame {
    parts: Parts,
    tall: usize,
    /// The halves of the taller part, the smaller first.
    halves: [Range<usize>; 2],
    /// The half that is being compared with its share.
    half: usize,
    shares: Shares,
    /// The lengths of the stack and of the pairs when the frame was opened.
    stacked: usize,
    paired: usize,
    /// The steps that a guess may take, and when this frame or one above it is next due to guess.
    patience: usize,
    due: usize,
    /// The memory of the shares of this frame and those above it.
    bytes: usize,
}

pub struct Splitter {
    leaves: Vec<u32>,
    /// As in a chain, except that the first gap of a range means nothing.
    gaps: Vec<Level>,
    frames: Vec<Frame>,
    depth: usize,
    pairs: Vec<Pair>,
    /// The largest ε at which two lists of gaps are known to fail.
    failures: FxHashMap<Box<[Level]>, f64>,
    remembered: usize,
    key: Vec<Level>,
    sorted: [Vec<Level>; 2],
    random: fastrand::Rng,
}

impl Splitter {
    pub fn new(seed: u64) -> Self {
        Self {
            leaves: Vec::new(),
            gaps: Vec::new(),
            frames: Vec::new(),
            depth: 0,
            pairs: Vec::new(),
            failures: FxHashMap::default(),
            remembered: 0,
            key: Vec::new(),
            sorted: Default::default(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn decide(
        &mut self,
        tops: &Tops,
        reach: &[Level],
        probe: &mut Probe,
    ) -> Attempt<Option<Vec<Pair>>> {
        self.gaps = tops.gaps.concat();
        self.leaves = tops.gaps.iter().flat_map(|gaps| 0..gaps.len() as u32).collect();
        self.depth = 0;
        self.pairs.clear();
        let middle = tops.gaps[0].len();
        // The answer of the comparison that was opened last, or `false` to draw a first share.
        let mut succeeded = self.open([0..middle, middle..tops.len()], reach, probe)?;
        while let Some(top) = self.depth.checked_sub(1) {
            if !succeeded && self.frames[top].due < probe.spent() {
                self.depth =
                    1 + self.frames[..top].partition_point(|frame| frame.due >= probe.spent());
                self.guess(probe)?;
                continue;
            }
            let frame = &mut self.frames[top];
            if succeeded && frame.half == 1 {
                self.depth = top;
                continue;
            }
            frame.half = usize::from(succeeded);
            self.leaves.truncate(frame.stacked);
            self.gaps.truncate(frame.stacked);
            if !succeeded {
                self.pairs.truncate(frame.paired);
                match frame.shares.advance(frame.due, probe)? {
                    Some(true) => {}
                    Some(false) => {
                        self.depth = top;
                        self.remember_failure(top, probe.epsilon);
                        continue;
                    }
                    None => continue,
                }
            }
            let parts = self.stack_share(top);
            succeeded = self.open(parts, reach, probe)?;
        }
        Ok(succeeded.then(|| std::mem::take(&mut self.pairs)))
    }

    /// Copies out the share of a frame's current half, and returns the two.
    fn stack_share(&mut self, depth: usize) -> Parts {
        let frame = &self.frames[depth];
        let (start, offset) = (self.leaves.len(), frame.parts[1 - frame.tall].start);
        let mut gap = 0;
        for (block, half) in frame.shares.assignment() {
            let block = offset + block.start..offset + block.end;
            gap = gap.max(self.gaps[block.start]);
            if half == frame.half {
                self.leaves.extend_from_within(block.clone());
                self.gaps.push(std::mem::take(&mut gap));
                self.gaps.extend_from_within(block.start + 1..block.end);
            }
        }
        let mut parts = [frame.halves[frame.half].clone(), start..self.leaves.len()];
        parts.swap(0, frame.tall);
        parts
    }

    /// Settles a comparison at once if it can. Otherwise it opens a frame and returns `false`.
    fn open(&mut self, parts: Parts, reach: &[Level], probe: &mut Probe) -> Attempt<bool> {
        probe.spend(100 + 15 * (parts[0].len() + parts[1].len()))?;
        let gaps = parts.each_ref().map(|part| &self.gaps[part.start + 1..part.end]);
        let heights = gaps.map(|gaps| gaps.iter().copied().max().unwrap_or(0));
        let tall = usize::from(heights[1] > heights[0]);
        let agree = |(&a, &b): (&Level, &Level)| a.min(b) >= reach[a.max(b) as usize];
        if reach[heights[tall] as usize] == 0
            || gaps[0].len() == gaps[1].len() && gaps[0].iter().zip(gaps[1]).all(agree)
        {
            let [a, b] = parts.map(|part| &self.leaves[part]);
            self.pairs.extend(side_by_side(a, b));
            return Ok(true);
        }
        if !agree((&heights[0], &heights[1])) {
            return Ok(false);
        }
        write_key(&mut self.key, gaps);
        if self.failures.get(&self.key[..]).is_some_and(|&proved| proved >= probe.epsilon) {
            return Ok(false);
        }
        let longest = gaps[0].len().max(gaps[1].len());
        for (sorted, gaps) in self.sorted.iter_mut().zip(gaps) {
            sorted.clear();
            sorted.resize(longest - gaps.len(), 0);
            sorted.extend_from_slice(gaps);
            sorted.sort_unstable();
        }
        if !self.sorted[0].iter().zip(&self.sorted[1]).all(agree) {
            return Ok(false);
        }

        // Of tied gaps the most central keeps the stack shallow.
        let roots = gaps[tall].iter().enumerate().filter(|&(_, &gap)| gap == heights[tall]);
        let root = roots.map(|(at, _)| at).min_by_key(|&at| (2 * at).abs_diff(gaps[tall].len()));
        let Range { start, end } = parts[tall];
        let middle = start + 1 + root.unwrap_or(0);
        let mut halves = [start..middle, middle..end];
        halves.sort_by_key(Range::len);
        self.frames.truncate(self.depth + SPARE_FRAMES);
        if self.frames.len() == self.depth {
            self.frames.push(Frame::default());
        }
        let bytes_above = self.frames[..self.depth].last().map_or(0, |parent| parent.bytes);
        let frame = &mut self.frames[self.depth];
        let insides = halves.each_ref().map(|half| &self.gaps[half.start + 1..half.end]);
        let [own, other] =
            [tall, 1 - tall].map(|side| &self.sorted[side][longest - gaps[side].len()..]);
        let level = reach[heights[tall] as usize];
        vectorized!({
            let ideal = Ideal::new(insides[0], own, other, reach);
            frame.shares.reset(insides, gaps[1 - tall], other, level, reach, &ideal);
        });
        frame.patience = first_patience(own.len() + other.len());
        frame.bytes = bytes_above + frame.shares.bytes();
        if frame.bytes + 8 * self.leaves.len() > MAX_STACK_BYTES {
            return Err(Halt::Full);
        }
        (frame.parts, frame.tall, frame.halves) = (parts, tall, halves);
        (frame.stacked, frame.paired) = (self.leaves.len(), self.pairs.len());
        self.depth += 1;
        self.guess(probe).map(|()| false)
    }

    /// Starts the top frame's shares afresh, with more patience next time, so that it ends at last.
    fn guess(&mut self, probe: &mut Probe) -> Attempt<()> {
        let (above, frames) = self.frames.split_at_mut(self.depth - 1);
        let frame = &mut frames[0];
        let due = probe.spent().saturating_add(frame.patience);
        frame.due = above.last().map_or(due, |parent| due.min(parent.due));
        frame.patience = frame.patience.saturating_mul(2);
        probe.spend(300 + vectorized!(frame.shares.restart(&mut self.random)))
    }

    fn remember_failure(&mut self, depth: usize, epsilon: f64) {
        if self.remembered > MAX_REMEMBERED_GAPS {
            self.failures.clear();
            self.remembered = 0;
        }
        let parts = self.frames[depth].parts.each_ref();
        write_key(&mut self.key, parts.map(|part| &self.gaps[part.start + 1..part.end]));
        self.remembered += self.key.len() + 16;
        self.failures.insert(self.key[..].into(), epsilon);
    }
}

/// The steps that a first guess may take: a few descents, of quadratic cost where a tree is a comb
/// (benches/suites/gh.py, single-linkage trees).
fn first_patience(gaps: usize) -> usize {
    (gaps + 10) * (8 * gaps + 3000)
}

/// No gap is at level 0, so that separates the two lists.
fn write_key(key: &mut Vec<Level>, gaps: [&[Level]; 2]) {
    key.clear();
    key.extend_from_slice(gaps[0]);
    key.push(0);
    key.extend_from_slice(gaps[1]);
}

//! The ways to share out the blocks of one tree between the two halves of another.
//!
//! Cut a share at any level: it must have no more clusters than its half has ε lower, and no fewer
//! than it has ε higher. Below the blocks' own level those counts add up over blocks, so this is
//! bin packing in several dimensions, one *lane* for each level. It is enumerated large blocks first.

use std::ops::Range;

use super::guess::{Goal, Ideal, Profile};
use super::lanes::{Counts, LANES, Levels, add, clusters, each_lane, is_within};
use super::top::Level;
use crate::gh::probe::{Attempt, Probe};

const UNLIMITED: i32 = i32::MAX / 2;
/// Pools are ranked by their costs times a random factor of up to this much above 1.
const NOISE: f32 = 0.5;
/// The cost of each block that neither half could take.
const STRAY_COST: f32 = 1e4;

pub struct Block {
    leaves: Range<usize>,
    pub counts: Counts,
    pub profile: Profile,
    /// The half to try first.
    pub guess: usize,
    /// The level at which it meets its nearest neighbour.
    attachment: Level,
    /// For each half, the cluster that holds it among those low enough to be that half's share.
    groups: [Option<u32>; 2],
    /// It is a sibling and a copy of the block before.
    is_twin: bool,
    is_dominated: bool,
    half: usize,
}

#[derive(Default)]
pub struct Shares {
    blocks: Vec<Block>,
    /// The gap before each block.
    gaps: Vec<Level>,
    goal: Goal,
    /// The runs of blocks from which the first half may draw, the most promising last.
    pools: Vec<(f32, Range<usize>)>,
    is_first_half_a_leaf: bool,
    /// The current pool, large blocks first, and the counts of those not yet decided or taken.
    order: Vec<usize>,
    undecided: Counts,
    taken: Counts,
    /// For each decided block of `order`: whether the other half is still to be tried, and the
    /// group of the second half's share before it.
    trail: Vec<(bool, Option<u32>)>,
    second_group: Option<u32>,
}

impl Shares {
    /// `gaps` are those of the tree to be shared out, `sorted` the same ascending, and blocks are
    /// its clusters below `level`.
    #[inline(always)]
    pub fn reset(
        &mut self,
        halves: [&[Level]; 2],
        gaps: &[Level],
        sorted: &[Level],
        level: Level,
        reach: &[Level],
        ideal: &Ideal,
    ) {
        let inner = &sorted[sorted.partition_point(|&gap| gap == 0)..];
        let inner = &inner[..inner.partition_point(|&gap| gap < level)];
        // A count is the same for every level from `lows[lane]` to `highs[lane]`.
        let (mut lows, mut highs) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            let below = lane * inner.len() / (LANES - 1);
            highs[lane] = inner.get(below).copied().unwrap_or(level);
            lows[lane] = inner[..below].last().map_or(1, |&gap| gap + 1).min(highs[lane]);
        }
        let heights = halves.map(|gaps| gaps.iter().copied().max().unwrap_or(0));
        self.cut_blocks(gaps, level, &highs, heights, reach, ideal);

        let total = clusters(gaps, |gap| gap, &highs);
        let floors = each_lane(|lane| reach[highs[lane] as usize]);
        let (mut needs, mut rooms) = ([[0; LANES]; 2], [[0; LANES]; 2]);
        for half in 0..2 {
            needs[half] = clusters(halves[half], |gap| reach[gap as usize], &lows);
            let counts = clusters(halves[half], |gap| gap, &floors);
            rooms[half] =
                each_lane(|lane| if floors[lane] == 0 { UNLIMITED } else { counts[lane] });
        }
        self.goal = Goal {
            least: each_lane(|lane| needs[0][lane].max(total[lane] - rooms[1][lane])),
            most: each_lane(|lane| rooms[0][lane].min(total[lane] - needs[1][lane])),
            target: ideal.target,
        };
        self.is_first_half_a_leaf = halves[0].is_empty();
    }

    #[inline(always)]
    fn cut_blocks(
        &mut self,
        gaps: &[Level],
        level: Level,
        highs: &Levels,
        heights: [Level; 2],
        reach: &[Level],
        ideal: &Ideal,
    ) {
        self.blocks.clear();
        self.gaps.clear();
        let (mut start, mut before, mut groups) = (0, Level::MAX, [0; 2]);
        let mut previous: (&[Level], Level) = (&[], 0);
        for inside in gaps.split(|&gap| gap >= level) {
            let end = start + inside.len() + 1;
            let after = gaps.get(end - 1).copied().unwrap_or(Level::MAX);
            let height = inside.iter().copied().max().unwrap_or(0);
            let fits = |gap: Level, half: usize| reach[gap as usize] <= heights[half];
            self.blocks.push(Block {
                leaves: start..end,
                counts: clusters(inside, |gap| gap, highs),
                profile: ideal.profile(inside, before.min(after)),
                guess: 1,
                attachment: before.min(after),
                groups: [
                    fits(height, 0).then_some(groups[0]),
                    fits(height, 1).then_some(groups[1]),
                ],
                is_twin: start > 0 && before <= after.min(previous.1) && inside == previous.0,
                is_dominated: false,
                half: 1,
            });
            self.gaps.push(before);
            for (half, group) in groups.iter_mut().enumerate() {
                *group += u32::from(after != Level::MAX && !fits(after, half));
            }
            (previous, start, before) = ((inside, before), end, after);
        }
    }

    pub fn bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<Block>()
    }

    /// Starts the enumeration afresh, from a new guess. Returns the steps taken.
    #[inline(always)]
    pub fn restart(&mut self, random: &mut fastrand::Rng) -> usize {
        self.pools.clear();
        self.trail.clear();
        self.blocks.iter_mut().for_each(|block| (block.half, block.is_dominated) = (1, false));
        if !is_within(&self.goal.least, &self.goal.most) {
            return 0;
        }
        // The second half most likely draws on the largest of its groups.
        let groups = self.blocks.chunk_by(|a, b| a.groups[1] == b.groups[1]);
        let largest =
            groups.max_by_key(|group| group[group.len() - 1].leaves.end - group[0].leaves.start);
        let kept = largest.and_then(|group| group[0].groups[1]);
        let strays = self.blocks.iter().filter(|block| block.groups[1] != kept).count();
        let (mut start, mut steps) = (0, 0);
        for pool in self.blocks.chunk_by_mut(|a, b| a.groups[0] == b.groups[0]) {
            let mut total = [0; LANES];
            for block in &*pool {
                add(&mut total, &block.counts, 1);
            }
            let range = start..start + pool.len();
            start = range.end;
            if pool[0].groups[0].is_none() || !is_within(&self.goal.least, &total) {
                continue;
            }
            self.order.clear();
            self.order.extend((0..pool.len()).filter(|&at| pool[at].groups[1] == kept));
            random.shuffle(&mut self.order);
            let missed = strays - (pool.len() - self.order.len());
            let cost =
                self.goal.climb(pool, &self.order, &mut steps) * (1.0 + NOISE * random.f32());
            self.pools.push((cost + STRAY_COST * missed as f32, range));
        }
        self.pools.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        steps + 20 * self.blocks.len()
    }

    /// Each block's leaves and the half that it goes to.
    pub fn assignment(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.blocks.iter().map(|block| (block.leaves.clone(), block.half))
    }

    /// Moves on to the next way of sharing, if there is one. `None` means that the probe's steps
    /// passed `due` first.
    pub fn advance(&mut self, due: usize, probe: &mut Probe) -> Attempt<Option<bool>> {
        let mut is_viable = false;
        loop {
            probe.spend(10)?;
            if probe.spent() > due {
                return Ok(None);
            }
            is_viable = if is_viable {
                let Some(&block) = self.order.get(self.trail.len()) else { return Ok(Some(true)) };
                self.decide(self.blocks[block].guess, true)
            } else if let Some((has_other, second_group)) = self.trail.pop() {
                let block = &mut self.blocks[self.order[self.trail.len()]];
                let half = std::mem::replace(&mut block.half, 1);
                add(&mut self.undecided, &block.counts, 1);
                add(&mut self.taken, &block.counts, half as i32 - 1);
                self.second_group = second_group;
                has_other && self.decide(1 - half, false)
            } else if let Some((_, pool)) = self.pools.pop() {
                probe.spend(self.blocks.len())?;
                self.enter_pool(pool)
            } else {
                return Ok(Some(false));
            };
        }
    }

    fn enter_pool(&mut self, pool: Range<usize>) -> bool {
        if self.is_first_half_a_leaf && pool.len() == 1 && self.blocks[pool.start].leaves.len() == 1
        {
            if self.blocks[pool.start].is_dominated {
                return false;
            }
            self.dominate(pool.start);
        }
        let mut others = self.blocks[..pool.start].iter().chain(&self.blocks[pool.end..]);
        self.second_group = None;
        if let Some(first) = others.next() {
            self.second_group = first.groups[1];
            if first.groups[1].is_none() || others.any(|block| block.groups[1] != first.groups[1]) {
                return false;
            }
        }
        self.order.clear();
        self.order.extend(pool);
        self.order.sort_by_key(|&block| std::cmp::Reverse(self.blocks[block].leaves.len()));
        (self.taken, self.undecided) = ([0; LANES], [0; LANES]);
        for &block in &self.order {
            add(&mut self.undecided, &self.blocks[block].counts, 1);
        }
        true
    }

    /// Once a lone leaf has been offered to a leaf, no other below its parent need be: the second
    /// half would be left a leaf that is no nearer to anything.
    fn dominate(&mut self, block: usize) {
        let parent = self.blocks[block].attachment;
        let before = self.gaps[..=block].iter().rev().take_while(|&&gap| gap <= parent).count();
        let after = self.gaps[block + 1..].iter().take_while(|&&gap| gap <= parent).count();
        self.blocks[block - before..=block + after].iter_mut().for_each(|b| b.is_dominated = true);
    }

    /// Gives the next block to a half, and tells whether the limits can still be met.
    fn decide(&mut self, half: usize, has_other: bool) -> bool {
        let index = self.order[self.trail.len()];
        let follows_twin = self.blocks[index].is_twin
            && self.order[..self.trail.len()].last() == Some(&(index - 1))
            && self.blocks[index - 1].half == 1;
        self.trail.push((has_other, self.second_group));
        let block = &mut self.blocks[index];
        block.half = half;
        add(&mut self.undecided, &block.counts, -1);
        if half == 0 {
            add(&mut self.taken, &block.counts, 1);
            return !follows_twin && is_within(&self.taken, &self.goal.most);
        }
        let mut possible = self.taken;
        add(&mut possible, &self.undecided, 1);
        block.groups[1].is_some_and(|group| *self.second_group.get_or_insert(group) == group)
            && is_within(&self.goal.least, &possible)
    }
}

//! Backtracking search for pairwise compatible pairs that cover the lines under search.
//!
//! It branches on the line with the fewest partners for the failures that it has caused (dom/wdeg,
//! after Boussemart, Hemery, Lecoutre and Sais), and restarts at growing intervals. A pair that
//! fails is struck from both of its lines. Lines with few partners are kept arc consistent.
//! A node costs O(lines × points / 512) vector operations, and the stack that much for each level.

use std::sync::{Mutex, PoisonError};

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::coarse::Coarse;
use super::lines::{ABSENT, BLOCK, Line, Lines, Vector, WORD};
use crate::gh::Pair;
use crate::gh::probe::{Attempt, Halt, Probe};
use crate::vectorized;

/// Lines with at most this many partners are kept arc consistent (benches/suites/gh.py, graphs).
const FEW_PARTNERS: usize = 3;
const FIRST_RESTART: usize = 300;
/// Weights fade by a tenth after this many failures, and at each new search (the same).
const FADE_FAILURES: usize = 256;
/// Partners are ranked by their agreement with this many of the pairs already chosen.
const GUIDING_PAIRS: usize = 16;
const MAX_STACK_VECTORS: usize = 16 << 20;
/// In the marks of a level: the line has its partner.
const COVERED: u32 = 0;
/// A line is ranked by a float whose low bits are replaced by its place.
const PLACE_BITS: u32 = 0xffff;

/// Pairs that are in no correspondence of the given distortion or less, shared between threads.
pub type Refuted = Mutex<Vec<(Pair, f64)>>;

#[derive(Clone, Copy)]
struct Decision {
    line: usize,
    partner: u32,
    /// How many pairs were chosen before it.
    chosen: usize,
}

enum Node {
    Failed,
    Covered,
    BranchOn(usize),
}

#[derive(Clone)]
pub struct Search<'a> {
    pub lines: Lines<'a>,
    refuted: &'a Refuted,
    /// The reciprocal of each line's weight, in whole blocks.
    ease: Vec<f32>,
    /// Each line's partner in the last solution, which is tried first.
    favourites: Vec<u32>,
    /// For each level, a table and then a mark per line: `COVERED`, or its count when last revised.
    stack: Vec<Vector>,
    decisions: Vec<Decision>,
    failures: usize,
    pub chosen: Vec<Pair>,
    /// Only forks choose at random, so that threads take different branches.
    pub random: Option<fastrand::Rng>,
}

impl<'a> Search<'a> {
    pub fn new(coarse: &'a Coarse<'a>, refuted: &'a Refuted) -> Self {
        Self {
            lines: Lines::new(coarse),
            refuted,
            ease: Vec::new(),
            favourites: Vec::new(),
            stack: Vec::new(),
            decisions: Vec::new(),
            chosen: Vec::new(),
            random: None,
            failures: 0,
        }
    }

    pub fn add(&mut self, line: Line) {
        let place = self.lines.list.len();
        let weights: f32 = self.ease[..place].iter().map(|ease| ease.recip()).sum();
        self.lines.add(line);
        self.ease.resize(self.lines.blocks * BLOCK, 1.0);
        self.ease[place] = (place as f32 / weights).min(1.0);
        self.favourites.push(ABSENT);
    }

    /// Tells whether the lines can be covered; if so `chosen` covers them.
    pub fn cover(&mut self, probe: &mut Probe) -> Attempt<bool> {
        if self.lines.list.len() > PLACE_BITS as usize {
            return Err(Halt::Full);
        }
        self.lines.set_epsilon(probe.epsilon);
        probe.spend(self.lines.table_len() * 64)?;
        self.fade();
        let is_covered = vectorized!(simd => self.run(simd, probe))?;
        if is_covered {
            for pair in self.chosen.iter().rev() {
                for side in 0..2 {
                    let place = self.lines.places[side][pair[side] as usize];
                    if let Some(favourite) = self.favourites.get_mut(place as usize) {
                        *favourite = pair[1 - side];
                    }
                }
            }
        }
        Ok(is_covered)
    }

    /// Fills the root level with the pairs whose eccentricities agree.
    #[inline(always)]
    fn start(&mut self, epsilon: f64) {
        let spaces = self.lines.spaces;
        self.decisions.clear();
        self.chosen.clear();
        self.stack.clear();
        self.stack.resize(self.level_len(), Vector::default());
        for place in 0..self.lines.list.len() {
            let line = self.lines.list[place];
            let own = spaces[line.side].eccentricities[line.point as usize];
            let others = spaces[1 - line.side].eccentricities.chunks(WORD);
            for (vector, others) in self.stack[self.lines.vectors_of(place)].iter_mut().zip(others)
            {
                for (bit, other) in others.iter().enumerate() {
                    vector.0[place % BLOCK] |= u32::from((own - other).abs() <= epsilon) << bit;
                }
            }
            self.mark(place, FEW_PARTNERS as u32 + 1);
        }
    }

    #[inline(always)]
    fn level_len(&self) -> usize {
        self.lines.table_len() + self.lines.blocks
    }

    /// Where the current level starts.
    #[inline(always)]
    fn top(&self) -> usize {
        self.decisions.len() * self.level_len()
    }

    #[inline(always)]
    fn mark(&mut self, line: usize, mark: u32) {
        let marks = self.top() + self.lines.table_len();
        self.stack[marks + line / BLOCK].0[line % BLOCK] = mark;
    }

    #[inline(always)]
    fn for_each_partner(&self, line: usize, mut visit: impl FnMut(u32)) {
        let vectors = &self.stack[self.top()..][self.lines.vectors_of(line)];
        for (word, vector) in vectors.iter().enumerate() {
            let mut bits = vector.0[line % BLOCK];
            while bits != 0 {
                visit((word * WORD) as u32 + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, probe: &mut Probe) -> Attempt<bool> {
        self.start(probe.epsilon);
        let (mut failures, mut restart, mut known) = (0, FIRST_RESTART, 0);
        loop {
            if self.decisions.is_empty() {
                known = self.strike_refuted(known, probe.epsilon);
            }
            match self.propagate(simd, probe)? {
                Node::Covered => return Ok(true),
                Node::BranchOn(line) => {
                    let partner = self.best_partner(line);
                    self.descend(Decision { line, partner, chosen: self.chosen.len() })?;
                    continue;
                }
                Node::Failed => failures += 1,
            }
            let Some(failed) = self.decisions.pop() else { return Ok(false) };
            let pair = self.lines.list[failed.line].with(failed.partner);
            self.chosen.truncate(failed.chosen);
            self.strike(pair);
            if self.decisions.is_empty() {
                let mut refuted = self.refuted.lock().unwrap_or_else(PoisonError::into_inner);
                refuted.push((pair, probe.epsilon));
                failures = 0;
            } else if failures > restart {
                (failures, restart) = (0, restart * 2);
                self.chosen.truncate(self.decisions[0].chosen);
                self.decisions.clear();
            }
        }
    }

    fn strike_refuted(&mut self, known: usize, epsilon: f64) -> usize {
        let refuted = self.refuted.lock().unwrap_or_else(PoisonError::into_inner);
        for &(pair, _) in refuted[known..].iter().filter(|&&(_, proved)| proved >= epsilon) {
            self.strike(pair);
        }
        self.lines.steps += refuted.len() - known;
        refuted.len()
    }

    #[inline(always)]
    fn strike(&mut self, pair: Pair) {
        let top = self.top();
        for side in 0..2 {
            let place = self.lines.places[side][pair[side] as usize];
            if place != ABSENT {
                let (line, partner) = (place as usize, pair[1 - side] as usize);
                let vector = top + self.lines.vectors_of(line).start + partner / WORD;
                self.stack[vector].0[line % BLOCK] &= !(1 << (partner % WORD));
            }
        }
    }

    /// Opens a level in which the line has just this partner.
    #[inline(always)]
    fn descend(&mut self, decision: Decision) -> Attempt<()> {
        let (parent, len) = (self.top(), self.level_len());
        if self.stack.len() < parent + 2 * len {
            if parent > MAX_STACK_VECTORS || self.stack.try_reserve(len).is_err() {
                return Err(Halt::Full);
            }
            self.stack.resize(parent + 2 * len, Vector::default());
        }
        self.stack.copy_within(parent..parent + len, parent + len);
        self.decisions.push(decision);
        let (line, partner) = (decision.line, decision.partner as usize);
        let vectors = &mut self.stack[parent + len..][self.lines.vectors_of(line)];
        for (word, vector) in vectors.iter_mut().enumerate() {
            vector.0[line % BLOCK] = u32::from(word == partner / WORD) << (partner % WORD);
        }
        Ok(())
    }

    /// Revises short lines, the hardest first, until none changes.
    #[inline(always)]
    fn propagate<S: Simd>(&mut self, simd: S, probe: &mut Probe) -> Attempt<Node> {
        let mut tables = [0; FEW_PARTNERS];
        let mut partners = [0; FEW_PARTNERS];
        let (mut count, mut cause) = (0, None);
        // A fresh decision is the first thing to revise.
        let mut next =
            self.decisions.last().filter(|d| d.chosen == self.chosen.len()).map(|d| d.line);
        loop {
            if let Some(line) = next {
                count = 0;
                self.for_each_partner(line, |partner| {
                    partners[count] = partner;
                    count += 1;
                });
                if count == 0 {
                    self.blame([line, cause.unwrap_or(line)]);
                    return Ok(Node::Failed);
                }
                cause = next;
                self.lines.make_room();
                for at in 0..count {
                    tables[at] = self.lines.compatible(simd, line, partners[at]);
                }
                self.mark(line, count as u32);
                if count == 1 {
                    self.choose(line, partners[0]);
                }
            }
            let steps = 20 + (count + 1) * self.lines.table_len() / 2;
            probe.spend(steps + std::mem::take(&mut self.lines.steps))?;
            let [unrevised, uncovered] = match count {
                0 => self.restrict(simd, []),
                1 => self.restrict(simd, [tables[0]]),
                2 => self.restrict(simd, [tables[0], tables[1]]),
                _ => self.restrict(simd, tables),
            };
            next = unrevised;
            if next.is_none() {
                return Ok(uncovered.map_or(Node::Covered, Node::BranchOn));
            }
        }
    }

    #[inline(always)]
    fn blame(&mut self, lines: [usize; 2]) {
        for line in lines {
            self.ease[line] /= 1.0 + self.ease[line];
        }
        self.failures += 1;
        if self.failures.is_multiple_of(FADE_FAILURES) {
            self.fade();
        }
    }

    #[inline(always)]
    fn fade(&mut self) {
        self.ease.iter_mut().for_each(|ease| *ease /= 0.9 + 0.1 * *ease);
    }

    #[inline(always)]
    fn choose(&mut self, line: usize, partner: u32) {
        let own = self.lines.list[line];
        self.chosen.push(own.with(partner));
        self.mark(line, COVERED);
        match self.lines.places[1 - own.side][partner as usize] {
            ABSENT => {}
            across => self.mark(across as usize, COVERED),
        }
    }

    /// Keeps the pairs that are in any of some cached tables, or all if there are none. Returns
    /// the hardest line among those due for revision, and among those not covered.
    #[inline(always)]
    fn restrict<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        starts: [usize; N],
    ) -> [Option<usize>; 2] {
        let (top, len, words) = (self.top(), self.lines.table_len(), self.lines.words);
        let (table, marks) = self.stack[top..][..len + self.lines.blocks].split_at_mut(len);
        let mut tables: [&[Vector]; N] = [&[]; N];
        for at in 0..N {
            tables[at] = &self.lines.cache[starts[at]..][..len];
        }
        let (none, zero) = (u32x16::splat(simd, u32::MAX), u32x16::splat(simd, 0));
        let (mut unrevised, mut uncovered) = (none, none);
        let mut places = u32x16::from_fn(simd, |lane| lane as u32);
        for block in 0..marks.len() {
            let (marks, ease) = (&marks[block], &self.ease[block * BLOCK..][..BLOCK]);
            let mut counts = zero;
            for at in block * words..(block + 1) * words {
                let mut allowed = if N == 0 { none } else { zero };
                for other in tables {
                    allowed |= u32x16::from_slice(simd, &other[at].0);
                }
                allowed &= u32x16::from_slice(simd, &table[at].0);
                allowed.store_slice(&mut table[at].0);
                counts += allowed.count_ones();
            }
            let scores =
                counts.cast_signed().to_float::<f32x16<S>>() * f32x16::from_slice(simd, ease);
            let keys = scores.bitcast::<u32x16<S>>() & !PLACE_BITS | places;
            let marks = u32x16::from_slice(simd, &marks.0);
            unrevised = unrevised.min(counts.simd_lt(marks).select(keys, none));
            uncovered = uncovered.min(marks.simd_eq(COVERED).select(none, keys));
            places += BLOCK as u32;
        }
        let line = |key: u32| (key != u32::MAX).then_some((key & PLACE_BITS) as usize);
        [line(unrevised.reduce_min()), line(uncovered.reduce_min())]
    }

    /// The partner that distorts the distances to the first chosen pairs least.
    #[inline(always)]
    fn best_partner(&mut self, line: usize) -> u32 {
        let Line { side, point } = self.lines.list[line];
        let (own, other) = (self.lines.spaces[side], self.lines.spaces[1 - side]);
        let guides = &self.chosen[..self.chosen.len().min(GUIDING_PAIRS)];
        let eccentricity = own.eccentricities[point as usize];
        let scale = eccentricity.recip();
        let mut random =
            self.random.as_mut().filter(|_| self.decisions.is_empty()).map(|r| r.fork());
        let (mut best, mut steps) = ((f64::INFINITY, ABSENT), 0);
        self.for_each_partner(
            line,
            #[inline(always)]
            |partner| {
                let mut cost =
                    ((eccentricity - other.eccentricities[partner as usize]) * scale).powi(2);
                for guide in guides {
                    let gap = own.row(guide[side])[point as usize]
                        - other.row(guide[1 - side])[partner as usize];
                    cost += (gap * scale).powi(2);
                }
                if partner == self.favourites[line] {
                    cost = -1.0;
                }
                if let Some(random) = &mut random {
                    cost = random.f64();
                }
                if cost < best.0 || best.1 == ABSENT {
                    best = (cost, partner);
                }
                steps += guides.len() + 2;
            },
        );
        self.lines.steps += steps;
        best.1
    }
}

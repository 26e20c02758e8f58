//! What follows from a choice: lines with few partners strike the pairs that suit none of them.
//!
//! A line that is left with no partner gains weight, and so does the one that caused it.

use fearless_simd::Simd;

use super::Search;
use super::restrict::{COVERED, FEW_PARTNERS, Rank, Ranks, restrict};
use crate::gh::metric::lines::{ABSENT, BLOCK, Vector, WORD};
use crate::gh::probe::{Attempt, Probe};

/// Weights fade by a tenth after this many failures, and at each new search (benches/suites/gh.py).
const FADE_FAILURES: usize = 256;

pub enum Node {
    Failed,
    Covered,
    BranchOn(usize),
}

impl Search<'_> {
    /// Revises short lines, the hardest first, until none changes.
    #[inline(always)]
    pub(super) fn propagate<S: Simd>(&mut self, simd: S, probe: &mut Probe) -> Attempt<Node> {
        // A fresh decision is the first thing to revise.
        let fresh = self.decisions.last().filter(|d| d.chosen == self.chosen.len()).map(|d| d.line);
        let mut cause = fresh;
        let mut ranks = match fresh {
            Some(line) => self.revise(simd, [line]),
            None => self.revise(simd, []),
        };
        loop {
            let steps = 30 + 2 * self.lines.table_len();
            probe.spend(steps + std::mem::take(&mut self.lines.steps))?;
            let Some(first) = Rank::least(ranks.due) else {
                let hardest = Rank::least(ranks.uncovered);
                return Ok(hardest.map_or(Node::Covered, |rank| Node::BranchOn(rank.line())));
            };
            if first.has_no_partner() {
                self.blame([first.line(), cause.unwrap_or(first.line())]);
                return Ok(Node::Failed);
            }
            cause = Some(first.line());
            // Two at a time, since a pass is spent mostly in waiting for its ranks.
            ranks = match first.next(simd, ranks.due) {
                Some(second) => self.revise(simd, [first.line(), second.line()]),
                None => self.revise(simd, [first.line()]),
            };
        }
    }

    /// The tables of a short line's partners. The first stands in for any that it lacks.
    #[inline(always)]
    fn supports<S: Simd>(&mut self, simd: S, line: usize) -> [usize; FEW_PARTNERS] {
        let mut partners = [0; 8];
        let mut count = 0;
        let vectors = &self.stack[self.top()..][self.lines.vectors_of(line)];
        for (word, vector) in vectors.iter().enumerate() {
            // Writing too much is cheaper than a branch that cannot be predicted.
            let mut bits = vector.0[line % BLOCK];
            let found = bits.count_ones() as usize;
            for at in count..count + FEW_PARTNERS {
                partners[at % 8] = (word * WORD) as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            count += found;
        }
        let mut starts = [0; FEW_PARTNERS];
        for at in 0..FEW_PARTNERS {
            let partner = partners[at * usize::from(at < count)];
            starts[at] = self.lines.compatible(simd, line, partner);
        }
        // The other line of this pass may have just covered it.
        let mark = self.mark(line);
        *mark = (count as u32).min(*mark);
        if count == 1 {
            self.choose(line, partners[0]);
        }
        starts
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
    pub(super) fn fade(&mut self) {
        self.ease.iter_mut().for_each(|ease| *ease /= 0.9 + 0.1 * *ease);
    }

    #[inline(always)]
    fn choose(&mut self, line: usize, partner: u32) {
        let own = self.lines.list[line];
        self.chosen.push(own.with(partner));
        match self.lines.places[1 - own.side][partner as usize] {
            ABSENT => {}
            across => *self.mark(across as usize) = COVERED,
        }
    }

    /// Keeps the pairs that can live with some partner of each of the lines.
    #[inline(always)]
    fn revise<S: Simd, const N: usize>(&mut self, simd: S, lines: [usize; N]) -> Ranks<S> {
        self.lines.make_room();
        let mut starts = [[0; FEW_PARTNERS]; N];
        for at in 0..N {
            starts[at] = self.supports(simd, lines[at]);
        }
        let (top, len) = (self.top(), self.lines.table_len());
        let (table, marks) = self.stack[top..][..len + self.lines.blocks].split_at_mut(len);
        let mut supports: [[&[Vector]; FEW_PARTNERS]; N] = [[&[]; FEW_PARTNERS]; N];
        for line in 0..N {
            for at in 0..FEW_PARTNERS {
                supports[line][at] = &self.lines.cache[starts[line][at]..][..len];
            }
        }
        let ease = &self.ease;
        // With a constant width the inner loop unrolls.
        match self.lines.words {
            1 => restrict(simd, table, 1, supports, marks, ease),
            2 => restrict(simd, table, 2, supports, marks, ease),
            3 => restrict(simd, table, 3, supports, marks, ease),
            4 => restrict(simd, table, 4, supports, marks, ease),
            words => restrict(simd, table, words, supports, marks, ease),
        }
    }
}
